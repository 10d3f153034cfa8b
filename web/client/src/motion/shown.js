import { blend } from "./blend.js";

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
  /** Filled in for each read, so that sampling allocates nothing. */
  #latest = /** @type {Sample} */ ({});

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

  /** It is good until the next call. @param {Entity} entity @returns {Sample | undefined} */
  #sample(entity) {
    const { timeline, clock, copies, prediction } = this.#motion;
    const sample = this.#latest;
    if (timeline && clock.hands) {
      if (timeline.tracks.get(entity)?.sample(sample)) return sample;
      if (!prediction.bodies.has(entity)) return undefined;
    }
    const state = copies.find(entity);
    if (!state) return undefined;
    sample.state = state;
    sample.offset = sample.share = 0;
    return sample;
  }

  /** @param {Entity} entity */
  contains(entity) {
    return this.#motion.prediction.bodies.has(entity) || !!this.#sample(entity)?.state.held;
  }

  /** @param {ComponentName<T>[]} components */
  entities(...components) {
    const { timeline, copies, prediction } = this.#motion;
    return [...(timeline?.tracks ?? copies.held).keys(), ...prediction.entities(true)].filter((entity) => {
      const state = this.#sample(entity)?.state;
      for (const name of components) {
        if (!state?.layout.named.has(name) && !prediction.bodies.get(entity)?.component(name)) return false;
      }
      return state?.held || prediction.bodies.has(entity);
    });
  }

  /** @param {Entity} entity @param {ComponentName<T>} name */
  get(entity, name) {
    const body = this.#motion.prediction.bodies.get(entity);
    const predicted = body?.component(name);
    if (predicted) return body?.shown(predicted, this.#motion);
    const sample = this.#sample(entity);
    return sample && blend(sample, name);
  }

  /** @param {Entity} entity */
  isExtrapolated(entity) {
    return !this.#motion.prediction.bodies.has(entity) && (this.#sample(entity)?.share ?? 0) < 0;
  }
}
