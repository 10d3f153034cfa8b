// Keeps a track for each entity, and holds notifications back until the picture reaches them.

import { Track } from "./track.js";

/** @import { Type } from "../schema/type.js" */
/** @import { Copy } from "../state/copies.js" */
/** @import { Entity, Event } from "../types.js" */
/** @import { Motion } from "./motion.js" */
/** @import { News } from "./track.js" */

/** The most seconds of states, and the most notifications, that are kept for a game that draws no frames. */
const MAX_BACKLOG = 6;
const MAX_EVENTS = 1 << 18;

/**
 * Whether a change is movement, whose pace shows the entity's send rate. A float counts only in an entity with nothing
 * more spatial, so that health that returns once a second does not pass for a slow rate.
 * @param {Copy} copy @param {{ component: string, fields: readonly string[] }} change
 */
function isMovement({ layout }, { component, fields }) {
  const changes = (/** @type {(type: Type) => boolean} */ test) =>
    layout.named.get(component)?.slots.some(({ field }) => test(field.type) && fields.includes(field.name));
  const flat = () => !layout.slots.some(({ field }) => field.type.isSpatial);
  return changes((type) => type.isSpatial) || (changes((type) => type.hasFloats) && flat());
}

export class Timeline {
  /** @type {Map<Entity, Track>} */
  tracks = new Map();
  /** Those with a past or a future. @type {Set<Entity>} */
  #active = new Set();
  /** By the tick at which they are shown. @type {Map<number, Event[]>} */
  #waiting = new Map();
  #waitingCount = 0;
  /** Those that the picture has reached, the last first. @type {Event[]} */
  #due = [];
  #motion;

  /** @param {Motion} motion */
  constructor(motion) {
    this.#motion = motion;
    this.adopt();
  }

  /** Shows these copies, or all that are held, without waiting for the picture to reach them. @param {Iterable<Copy>} copies */
  adopt(copies = this.#motion.copies.held.values()) {
    for (const copy of copies) this.tracks.set(copy.entity, new Track(copy, -Infinity, this.#motion.clock));
  }

  /** Forgets every state, and makes what waits due at once. What is about fields goes, as their values have. */
  restart() {
    this.tracks.clear();
    this.#active.clear();
    const events = [...this.#due.splice(0).reverse(), ...this.#take(Infinity)];
    for (const event of events) if (!("component" in event)) this.#hold(0, event);
  }

  /** @param {number} until @param {Event} event */
  #hold(until, event) {
    const others = this.#waiting.get(until);
    if (others) others.push(event);
    else this.#waiting.set(until, [event]);
    if (++this.#waitingCount > MAX_EVENTS) this.#thin();
  }

  /** Keeps the last of each repeated change, so that a hidden tab misses no enter or leave for all the movement. */
  #thin() {
    const seen = new Set();
    const isNews = (/** @type {Event} */ event) =>
      event.type !== "change" ||
      event.initial ||
      seen.size < seen.add([event.entity, event.component, event.fields].join()).size;
    const kept = this.#take(Infinity).reverse().filter(isNews);
    for (const event of kept.slice(0, MAX_EVENTS / 2).reverse()) this.#hold(0, event);
  }

  /** @param {number} time */
  #take(time) {
    const ticks = [...this.#waiting.keys()].filter((tick) => tick <= time).sort((a, b) => a - b);
    const events = ticks.flatMap((tick) => this.#waiting.get(tick) ?? []);
    for (const tick of ticks) this.#waiting.delete(tick);
    this.#waitingCount -= events.length;
    return events;
  }

  poll() {
    if (this.#due.length === 0) this.#due = this.#take(Math.max(0, this.#motion.clock.hands?.shown ?? 0)).reverse();
    return this.#due.pop();
  }

  /** Takes in the notifications of one stage of a packet, while the copies are as they say. @param {Event[]} events */
  observe(events) {
    const { copies, clock, settings } = this.#motion;
    /** An entity gets one state for all of its notifications. @type {Map<Copy, News>} */
    const changed = new Map();
    for (const event of events) {
      if (event.type === "leave") this.#touch(event.entity)?.leave();
      const copy = "entity" in event && event.type !== "call" && copies.held.get(event.entity);
      if (!copy || (changed.get(copy) ?? "other") !== "other") continue;
      const moved = event.type === "change" && isMovement(copy, event);
      changed.set(copy, event.type === "enter" ? "jump" : moved ? "moved" : "other");
    }
    for (const [copy, news] of changed) {
      const track = this.#touch(copy.entity);
      if (track) track.push(copy, track.last.state.marks() === copy.marks() ? news : "jump");
      else this.tracks.set(copy.entity, new Track(copy, copy.tick, clock));
    }
    for (const event of settings.events ? events : []) {
      const track = "entity" in event && event.entity && this.tracks.get(event.entity);
      if (track) track.lastEvent = Math.max(track.lastEvent, clock.newest + track.period - 1);
      this.#hold(track ? track.lastEvent : clock.newest, event);
    }
  }

  /** @param {Entity} entity */
  #touch(entity) {
    const track = this.tracks.get(entity);
    if (track) this.#active.add(entity);
    return track;
  }

  /** Notices the entities that were sent again unchanged, and forgets what the picture has passed. @param {number} elapsed */
  sweep(elapsed) {
    const { copies, clock, settings } = this.#motion;
    const time = Math.max(clock.hands?.shown ?? -Infinity, clock.newest - MAX_BACKLOG * clock.rate);
    for (const entity of this.#active) {
      const track = /** @type {Track} */ (this.tracks.get(entity));
      track.repeat(copies.held.get(entity)?.tick ?? 0);
      if (!track.sweep(time, elapsed, clock.ticks(settings.extrapolation))) continue;
      this.#active.delete(entity);
      if (track.last.gone) this.tracks.delete(entity);
    }
  }
}
