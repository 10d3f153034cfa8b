// One entity's recent states, and where a time falls among them. Times are in ticks.

import { clamp } from "../schema/lanes.js";

/** @import { Copy, State } from "../state/copies.js" */
/** @import { Clock } from "./clock.js" */

/**
 * The movement from the frame before begins at `start`, which is `tick` for a jump.
 * @typedef {{ state: State, tick: number, start: number, gone: boolean }} Frame
 */
/**
 * An entity at one time: a state, with a share of the change from one to another on top.
 * @typedef {{ state: State, gone: boolean, from?: State, to?: State, share?: number, extrapolated?: boolean }} Sample
 */
/** What a new state says about movement. An enter, a teleport and a new parent are jumps. @typedef {"jump" | "moved" | "other"} News */

/** The share by which an entity's time may run slow or fast while its lag changes. */
const SLEW = 0.5;

export class Track {
  /** When its last event is shown. */
  lastEvent = 0;
  /** How often its states come. */
  period = 1;
  /** The oldest first, and never empty. @type {Frame[]} */
  #frames;
  /** The tick of its newest state, changed or not, and the packets lost until then. */
  #seen;
  #lost;
  /** When it last moved, or was seen not to. */
  #measured;
  /** The gaps between states from which its period is judged. */
  #gaps = [1, 1, 1, 1, 1];
  /** How far it is shown behind everything else, so that it has a state to move towards. */
  #lag = 0;
  #clock;

  /** @param {Copy} copy @param {number} tick When it is first shown. @param {Clock} clock */
  constructor(copy, tick, clock) {
    this.#frames = [{ state: copy.snapshot(), tick, start: tick, gone: false }];
    this.#seen = this.#measured = copy.tick;
    this.#lost = clock.lost;
    this.#clock = clock;
  }

  get last() {
    return this.#frames[this.#frames.length - 1];
  }

  /** @param {number} tick */
  #measure(tick) {
    const gap = tick - this.#measured;
    this.#measured = tick;
    // No entity is sent less than once a second unless it rests.
    if (gap <= 0 || gap > Math.ceil(this.#clock.rate)) return;
    const explained = gap % this.period === 0 && gap / this.period <= 1 + this.#clock.lost - this.#lost;
    this.#gaps.shift();
    this.#gaps.push(explained ? this.period : gap);
    if (!explained) this.period = [...this.#gaps].sort((a, b) => a - b)[this.#gaps.length >> 1];
  }

  /** Notes that the client's copy, which has not changed, is now that of `tick`. @param {number} tick */
  repeat(tick) {
    if (tick <= this.#seen) return;
    this.#measure(tick);
    this.#seen = tick;
    this.#lost = this.#clock.lost;
  }

  /** @param {Copy} copy @param {News} news */
  push(copy, news) {
    const [clock, last, state] = [this.#clock, this.last, copy.snapshot()];
    const tick = Math.max(copy.tick, last.tick);
    // A reference has resolved, or a bulk field has come.
    if (tick === last.tick && !last.gone) return void (last.state = state);
    // A long gap is a rest, unless the entity was moving and packets were lost in it.
    const gap = Math.max(0, tick - this.#seen);
    const wasMoving = this.#seen === last.tick && last.start < last.tick;
    const missed = wasMoving && gap <= clock.rate ? clock.lost - this.#lost : 0;
    if (news === "moved") this.#measure(tick);
    const span = gap < this.period * (2 + missed) ? gap : Math.min(gap, this.period + clock.missed);
    this.#frames.push({ state, tick, start: news === "jump" ? tick : tick - span, gone: false });
    this.#seen = tick;
    this.#lost = clock.lost;
  }

  leave() {
    const tick = Math.max(this.#clock.newest, this.last.tick);
    this.#frames.push({ state: this.last.state, tick, start: tick, gone: true });
  }

  /**
   * Moves its lag on, and forgets what comes before `time`. Returns whether it has come to rest.
   * @param {number} time @param {number} elapsed @param {number} reach The limit on extrapolation.
   */
  sweep(time, elapsed, reach) {
    const [frames, wanted] = [this.#frames, this.period - 1];
    this.#lag += clamp(wanted - this.#lag, -SLEW * elapsed, SLEW * elapsed);
    time -= Math.max(this.#lag, wanted);
    while (frames.length > 2 && frames[2].tick <= time) frames.shift();
    // One that has left stays readable for a while, for the game to poll its leave.
    const lasts = this.last.gone ? this.#clock.rate : 2 * (reach + this.period);
    if (Math.min(time, this.#clock.newest) - this.last.tick <= lasts) return false;
    this.#frames = [this.last];
    this.#lag = wanted;
    return true;
  }

  /** Nothing before the entity has entered. @param {number} time @param {number} reach @returns {Sample | undefined} */
  sample(time, reach) {
    const frames = this.#frames;
    time -= this.#lag;
    let at = frames.length - 1;
    while (at >= 0 && frames[at].tick > time) at--;
    if (at < 0) return undefined;
    const { state, tick, start, gone } = frames[at];
    const next = frames.at(at + 1);
    if (next && time > next.start) {
      const share = (time - next.start) / (next.tick - next.start);
      return { state, gone, from: state, to: next.state, share };
    }
    const ahead = !next && at > 0 && start < tick ? this.#extrapolation(time - tick, reach) : 0;
    if (ahead <= 0) return { state, gone };
    // The movement may have begun before `start`, so only the whole gap gives a speed that is never too high.
    const before = frames[at - 1];
    return { state, gone, from: before.state, to: state, share: ahead / (tick - before.tick), extrapolated: true };
  }

  /** The ticks by which to carry the last movement on, `past` ticks after it. @param {number} past @param {number} reach */
  #extrapolation(past, reach) {
    const heard = Math.max(0, this.#clock.newest - this.last.tick);
    if (this.#seen > this.last.tick || (heard >= this.period && this.#clock.lost === this.#lost)) return 0;
    // While the server is heard and says nothing of it, it has probably stopped, and goes back.
    return Math.min(past, reach) - Math.max(0, Math.min(past, heard) - reach - this.period);
  }
}
