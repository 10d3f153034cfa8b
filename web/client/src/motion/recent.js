const WINDOW = 4_000_000;
/** A quiet link gives few samples, so some stay whatever their age. */
const LEAST = 8;
const MOST = 256;
/** One sample in this many counts as an outlier. */
const OUTLIERS = 50;

/** The low and the high end of a measurement that keeps changing. */
export class Recent {
  /** @type {{ time: number, value: number }[]} */
  #samples = [];
  /** The lowest sample, and the highest that is no outlier. */
  low = 0;
  high = 0;

  isEmpty() {
    return this.#samples.length === 0;
  }

  /** Takes back the last sample, if it is from `since` or later. @param {number} since */
  retract(since) {
    return (this.#samples.at(-1)?.time ?? -Infinity) >= since ? this.#samples.pop()?.value : undefined;
  }

  /** @param {number} time @param {number} value */
  push(time, value) {
    const samples = this.#samples;
    samples.push({ time, value });
    while (samples.length > MOST || (samples.length > LEAST && time - samples[0].time > WINDOW)) samples.shift();
    const values = new Float64Array(samples.map((sample) => sample.value)).sort();
    this.low = values[0];
    this.high = values[values.length - 1 - Math.floor(values.length / OUTLIERS)];
  }
}
