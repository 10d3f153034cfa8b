// The inputs item, each way: a client's inputs, and the server's report on them.

import { equal } from "../schema/values.js";
import { Writer } from "./bits.js";
import { Item, startItem } from "./tags.js";

/** @import { Entity } from "../types.js" */
/** @import { Reader } from "./bits.js" */
/**
 * An input, with its kind and value as `bits`, and the time that was shown.
 * @typedef {{ name: string, value: unknown, bits: Writer, view: number }} Entry
 */
/** @typedef {ReturnType<typeof readReport>} Report */

/** A report says of this many inputs whether they spawned something. */
export const SPAWN_BITS = 16;
const FRACTION_BITS = 8;
/** In microseconds. */
const WAIT_STEP = 500;

/** @param {Reader} reader */
export function readReport(reader) {
  const applied = reader.number(8);
  const waiting = reader.number(1);
  const waited = reader.bit() ? reader.number(6) * WAIT_STEP : undefined;
  const spawns = reader.bit() ? reader.bits(SPAWN_BITS) : 0;
  /** The ticks since each of some predicted entities changed. @type {Map<Entity, number>} */
  const resting = new Map();
  for (let entity; (entity = reader.entity());) resting.set(entity, reader.number(4) + 1);
  return { applied, waiting, waited, spawns, resting };
}

/** @param {Entry} entry @param {Entry | undefined} before */
function writeEntry({ name, value, bits, view }, before) {
  const writer = new Writer().bit(true);
  const tick = Math.floor(view);
  const step = tick - Math.floor(before?.view ?? 0);
  if (before) writer.number(step < 0 ? -2 * step - 1 : 2 * step, 2);
  else writer.number(tick, 8);
  writer.bits(Math.floor((view - tick) * 2 ** FRACTION_BITS), FRACTION_BITS);
  const same = before?.name === name && equal(before.value, value);
  if (before) writer.bit(same);
  return same ? writer : writer.append(bits);
}

/**
 * An item of at most `room` bits, and how many of the entries it took.
 * @param {number} first The input tick of the first. @param {Entry[]} entries @param {Entity[]} predicted @param {number} room
 */
export function writeRun(first, entries, predicted, room) {
  const item = startItem(Item.INPUTS).number(first, 8);
  // A bit is left to end each list.
  const add = (/** @type {Writer} */ part) => item.length + part.length + 2 <= room && item.append(part);
  let count = 0;
  while (count < entries.length && add(writeEntry(entries[count], entries[count - 1]))) count++;
  item.bit(false);
  for (const entity of predicted) add(new Writer().entity(entity));
  return { item: item.entity(null), count };
}
