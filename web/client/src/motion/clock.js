// Follows the server's ticks from when their packets arrive.
//
// A *transit* is the client's time at a packet's arrival, in ticks, less the packet's tick. It includes the unknown
// difference between the two clocks, which cancels out in use.

import { Recent } from "./recent.js";

/** In seconds: how fast a clock closes on its target, and how far behind it must be to jump instead. */
const SETTLING = 0.5;
const JUMP = 1;
/** Packets that stay a jump late for this long, and are this many, show that the server's ticks paused. */
const PAUSE_TIME = 250_000;
const PAUSE_PACKETS = 3;
/** In seconds, what is added to the delay that the link has been seen to need. */
const MARGIN = 0.002;
/** Packets that waited for a busy page are handed over one by one, about this close together. */
const BURST = 2000;

export class Clock {
  /** Ticks in a second. */
  rate = 1;
  /** The newest tick heard. */
  newest = 0;
  /** The packets that never came in time, and how many ticks just before the newest they may have been of. */
  lost = 0;
  missed = 0;
  /** When the last frame began. @type {number | undefined} */
  frame;
  /** The server's time and the shown one at that frame, in ticks. @type {{ server: number, shown: number } | undefined} */
  hands;
  /** @type {number | undefined} */
  #packet;
  #transits = new Recent();
  /** For each tick, how far behind the client's time the picture had to be so as not to run out before it came. */
  #needs = new Recent();
  /** How many packets in a row have been a jump late, and since when. */
  #late = 0;
  #lateSince = 0;

  /** @param {number} microseconds */
  ticks(microseconds) {
    return microseconds * 1e-6 * this.rate;
  }

  /** Notes a packet that has been accepted. @param {number} now @param {number} packet @param {number} tick */
  hear(now, packet, tick) {
    const first = this.#packet === undefined;
    const lost = Math.max(0, packet - (this.#packet ?? packet) - 1);
    this.#packet = Math.max(this.#packet ?? 0, packet);
    this.lost += lost;
    if (!first && tick <= this.newest) return;
    this.missed = first ? 0 : Math.min(lost, tick - this.newest - 1);
    this.newest = tick;

    const transit = this.ticks(now) - tick;
    if (!first && transit > this.#transits.low + JUMP * this.rate) {
      if (!this.#late) this.#lateSince = now;
      if (++this.#late < PAUSE_PACKETS || now - this.#lateSince < PAUSE_TIME) return;
      this.#transits = new Recent();
      this.#needs = new Recent();
    }
    this.#late = 0;
    // Of packets that come together, only the last says how long the link takes.
    const together = now - Math.min(BURST, 250_000 / this.rate);
    const burst = this.#needs.retract(together) ?? -Infinity;
    this.#transits.retract(together);
    // A burst is the link's fault only if frames were drawn while it was held up.
    const waited = this.ticks(now - (this.frame ?? -Infinity));
    this.#needs.push(now, Math.max(transit + 1 + Math.max(this.missed - waited, +first), burst - waited));
    this.#transits.push(now, transit);
  }

  /**
   * Moves both clocks on, and returns the ticks since the last frame.
   * @param {number} now @param {number} roundTrip @param {{ minDelay: number, maxDelay: number }} settings
   */
  advance(now, roundTrip, { minDelay, maxDelay }) {
    now = Math.max(now, this.frame ?? now);
    const elapsed = this.ticks(now - (this.frame ?? now));
    this.frame = now;
    if (this.#transits.isEmpty()) return elapsed;

    const needed = this.#needs.high - this.#transits.low + MARGIN * this.rate;
    const delay = Math.max(Math.min(needed, Math.max(this.ticks(maxDelay), 1)), this.ticks(minDelay));
    const freshest = this.ticks(now) - this.#transits.low;
    const targets = { server: freshest + this.ticks(roundTrip) / 2, shown: freshest - delay };
    const jump = JUMP * this.rate;
    const pull = 1 - Math.exp(-elapsed / (SETTLING * this.rate));
    const follow = (/** @type {number} */ was, /** @type {number} */ target) => {
      const behind = target - (was + elapsed);
      return behind > jump ? target : Math.max(was + elapsed + behind * pull, was);
    };
    // The picture waits for a silent server, since it must not go back if that turns out to have paused.
    const horizon = this.#late ? -Infinity : this.newest + jump + 2;
    const { hands } = this;
    this.hands = !hands
      ? targets
      : {
          server: hands.server - targets.server > jump ? targets.server : follow(hands.server, targets.server),
          shown: Math.max(Math.min(follow(hands.shown, targets.shown), horizon), hands.shown),
        };
    return elapsed;
  }

  /** In ticks, how far the picture is behind the newest state that could have arrived. */
  delay() {
    return this.hands ? Math.max(0, this.ticks(this.frame ?? 0) - this.#transits.low - this.hands.shown) : 0;
  }
}
