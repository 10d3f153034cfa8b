// Code tables, and the residuals that they describe.

import { PEEK_BITS, ensure, trailingZeros } from "./bits.js";

/** @import { Reader } from "./bits.js" */

// A table's entry keeps the bits as they are sent: two codes (an order and a Rice flag each), a gain, a rare flag.
export const TREND_SHIFT = 6;
export const GAIN_SHIFT = 12;
export const RARE = 1 << 14;
const ENTRY_BITS = 15;
const RICE = 32;
/** This many zeros announce a residual in full. */
const ESCAPE = 12;
/** The youngest age of each class. */
const CLASS_AGES = [1, 2, 3, 4, 5, 7, 10, 16];

/** The entries for a baseline of this age. @param {Uint16Array} table @param {number} age */
export function classOf(table, age) {
  const lanes = table.length / CLASS_AGES.length;
  let place = CLASS_AGES.length - 1;
  while (CLASS_AGES[place] > age) place--;
  return table.subarray(place * lanes, (place + 1) * lanes);
}

/** @param {number[]} widths The bits of each of the schema's lanes. */
export function initialTable(widths) {
  const entries = widths.map((width) => (width >> 2) * (1 + (1 << TREND_SHIFT)));
  return Uint16Array.from(CLASS_AGES.flatMap(() => entries));
}

/** An edited copy of a table. @param {Reader} reader @param {Uint16Array} base */
export function readTable(reader, base) {
  const table = base.slice();
  for (let left = reader.count(), at = -1; left > 0; left--) {
    at += 1 + reader.number(0);
    ensure(at < table.length);
    table[at] = reader.bits(ENTRY_BITS);
  }
  return table;
}

/**
 * A residual modulo 2³², as a signed integer.
 * @param {Reader} reader @param {number} code In its low six bits. @param {number} width The lane's.
 */
export function readResidual(reader, code, width) {
  const word = reader.peek();
  const zeros = trailingZeros(word | (1 << ESCAPE));
  if (zeros === ESCAPE) {
    reader.skip(ESCAPE);
    return reader.bits(width) | 0;
  }
  const order = code & 31;
  const tail = code & RICE ? order : order + zeros;
  const base = (code & RICE ? zeros : (1 << zeros) - 1) << order;
  if (zeros + 1 + tail <= PEEK_BITS) {
    reader.skip(zeros + 1 + tail);
    return base + ((word >> (zeros + 1)) & ((1 << tail) - 1));
  }
  reader.skip(zeros + 1);
  return (base + reader.bits(tail)) | 0;
}
