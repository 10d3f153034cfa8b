const WINDOW = 4_000_000;
/** A quiet link gives few samples, so some stay whatever their age. */
const LEAST = 8;
const MOST = 256;
/** One sample in this many counts as an outlier. */
const OUTLIERS = 50;

const sorted = new Float64Array(MOST);

/** The low and the high end of a measurement that keeps changing. */
export class Recent {
  /** Of each sample, the oldest first. @type {number[]} */
  #times = [];
  /** @type {number[]} */
  #values = [];
  /** The lowest sample, and the highest that is no outlier. */
  low = 0;
  high = 0;

  isEmpty() {
    return this.#times.length === 0;
  }

  /** Takes back the last sample, if it is from `since` or later. @param {number} since */
  retract(since) {
    if ((this.#times.at(-1) ?? -Infinity) < since) return undefined;
    this.#times.pop();
    return this.#values.pop();
  }

  /** @param {number} time @param {number} value */
  push(time, value) {
    const times = this.#times;
    const values = this.#values;
    times.push(time);
    values.push(value);
    while (times.length > MOST || (times.length > LEAST && time - times[0] > WINDOW)) {
      times.shift();
      values.shift();
    }
    sorted.set(values);
    this.low = sorted.subarray(0, values.length).sort()[0];
    this.high = sorted[values.length - 1 - Math.floor(values.length / OUTLIERS)];
  }
}
