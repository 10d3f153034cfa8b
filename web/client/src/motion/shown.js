import { shift } from "./blend.js";
import { gather } from "./body.js";

/** @import { Field } from "../schema/type.js" */
/** @import { ComponentName, Entity, Shown, Types } from "../types.js" */
/** @import { Motion } from "./motion.js" */
/** @import { Sample } from "./track.js" */

/**
 * What to draw: predicted fields smoothed, and all others interpolated.
 * @template {Types} T
 * @implements {Shown<T>}
 */
export class Picture {
  #motion;

  /** @param {Motion} motion */
  constructor(motion) {
    this.#motion = motion;
  }

  get time() {
    return this.#motion.shownTime;
  }

  get schema() {
    return this.#motion.session.terms?.schema.describe();
  }

  /** @param {Entity} entity @returns {Sample | undefined} */
  #sample(entity) {
    const { timeline, clock, copies, prediction, settings, shownTime } = this.#motion;
    if (shownTime !== undefined) {
      const sample = timeline?.tracks.get(entity)?.sample(shownTime, clock.ticks(settings.extrapolation));
      if (sample || !prediction.bodies.has(entity)) return sample;
    }
    const state = copies.find(entity);
    return state && { state, gone: !state.held };
  }

  /** @param {Entity} entity */
  contains(entity) {
    return this.#motion.prediction.bodies.has(entity) || this.#sample(entity)?.gone === false;
  }

  /** @param {ComponentName<T>[]} components */
  entities(...components) {
    const { timeline, copies, prediction } = this.#motion;
    return [...(timeline?.tracks ?? copies.held).keys(), ...prediction.entities(true)].filter((entity) => {
      const [body, sample] = [prediction.bodies.get(entity), this.#sample(entity)];
      const has = (/** @type {string} */ name) => sample?.state.layout.named.has(name) || body?.component(name);
      return (body || sample?.gone === false) && components.every(has);
    });
  }

  /** @param {Entity} entity @param {ComponentName<T>} name */
  get(entity, name) {
    const { prediction, clock, inputs } = this.#motion;
    const body = prediction.bodies.get(entity);
    const predicted = body?.component(name);
    if (body && predicted) {
      const { frame } = clock;
      const smoothed = (/** @type {Field} */ field) =>
        frame === undefined
          ? body.state.get(field)
          : body.ease(field, body.between(field, inputs.phase(frame)), frame, prediction.smoothing);
      return gather(predicted, smoothed);
    }
    const sample = this.#sample(entity);
    const fields = sample?.state.component(name);
    if (!sample?.share || !fields) return fields;
    const [from, to] = [sample.from, sample.to].map((state) =>
      state === sample.state ? fields : state?.component(name),
    );
    for (const { name: field, type } of sample.state.layout.named.get(name)?.component.fields ?? []) {
      if (from && to && [fields, from, to].every((values) => Object.hasOwn(values, field))) {
        fields[field] = shift(type, fields[field], from[field], to[field], sample.share);
      }
    }
    return fields;
  }

  /** @param {Entity} entity */
  isExtrapolated(entity) {
    return !this.#motion.prediction.bodies.has(entity) && this.#sample(entity)?.extrapolated === true;
  }
}
