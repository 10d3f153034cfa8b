// Reads pages: the public plain fields of many entities, coded against snapshots that the server knows are here.

import { MAX_ENTITIES } from "../limits.js";
import { ensure } from "./bits.js";
import { GAIN_SHIFT, RARE, TREND_SHIFT, classOf, readResidual, readTable } from "./codes.js";
import { readLayout } from "./records.js";

/** @import { Layout, Schema } from "../schema/schema.js" */
/** @import { Reader } from "./bits.js" */

/**
 * Member `n`'s lanes go from `starts[n]` to `starts[n + 1]`. Snapshots share a roster until it is edited.
 * @typedef {{ indices: number[], layouts: Layout[], starts: number[] }} Roster
 */
/** @typedef {{ roster: Roster, lanes: Int32Array, skipped: Set<number> | undefined }} Page */

const MAX_PAGES = 32768;
const MAX_AGE = 64;
/** Of members in a page, and of lanes likewise. */
const MAX_PAGE_SIZE = 9200;
const GAINS = [0, 128, 192, 256];

/** The lanes of the page that is being read. */
const work = new Int32Array(MAX_PAGE_SIZE);
/** For each gain, the 256ths of a lane's last movement that it is expected to make again. */
const weights = new Int32Array(GAINS.length);

/** @returns {Roster} */
const emptyRoster = () => ({ indices: [], layouts: [], starts: [0] });

/** Returns where the member's lanes start. @param {Roster} roster @param {number} index @param {Layout} layout */
function addMember({ indices, layouts, starts }, index, layout) {
  const start = starts[indices.length];
  const end = start + layout.pagedWidths.length;
  ensure(indices.length < MAX_PAGE_SIZE && end <= MAX_PAGE_SIZE);
  indices.push(index);
  layouts.push(layout);
  starts.push(end);
  return start;
}

/** A copy of a snapshot without the members that have gone. @param {Reader} reader @param {Page} newer */
function readRemovals(reader, { roster: { indices, layouts, starts }, lanes }) {
  const roster = emptyRoster();
  let member = 0;
  const keepUntil = (/** @type {number} */ end) => {
    work.set(lanes.subarray(starts[member], starts[end]), roster.starts[roster.indices.length]);
    for (; member < end; member++) addMember(roster, indices[member], layouts[member]);
  };
  while (reader.bit()) {
    keepUntil(member + reader.below(3, indices.length - member));
    member++;
  }
  keepUntil(indices.length);
  return roster;
}

/** @param {Reader} reader @param {Schema} schema @param {Roster} roster */
function readAdditions(reader, schema, roster) {
  let left = reader.count();
  const indexBits = left > 0 ? reader.bits(5) : 0;
  for (let layout; left > 0; left--) {
    const index = reader.bits(indexBits);
    if (!reader.bit()) layout = readLayout(reader, schema);
    ensure(layout && index < MAX_ENTITIES);
    let lane = addMember(roster, index, layout);
    for (const width of layout.pagedWidths) work[lane++] = reader.bits(width);
  }
}

/** Adds `signed(residual)` to a lane. @param {number} lane @param {number} residual @param {number} width */
const step = (lane, residual, width) => (lane + ((residual >>> 1) ^ -(residual & 1))) & (-1 >>> (32 - width));

/** @param {Reader} reader @param {Uint16Array} entries @param {Layout} layout @param {number} start */
function readDeltas(reader, entries, { pagedNumbers, pagedWidths }, start) {
  for (let at = 0; at < pagedNumbers.length; at++) {
    const entry = entries[pagedNumbers[at]];
    if (entry & RARE) continue;
    work[start + at] = step(work[start + at], readResidual(reader, entry, pagedWidths[at]), pagedWidths[at]);
  }
}

/**
 * Reads the first `count` members, whose lanes go on as they did since `older`. Returns false on a mismatch.
 * @param {Reader} reader @param {Uint16Array} entries @param {Roster} roster @param {number} count
 * @param {Page} older
 */
function readTrends(reader, entries, roster, count, older) {
  const { indices, layouts, starts } = older.roster;
  const was = older.lanes;
  for (let member = 0, found = 0; member < count; member++, found++) {
    while (found < indices.length && indices[found] !== roster.indices[member]) found++;
    if (layouts[found] !== roster.layouts[member]) return false;
    const { pagedNumbers, pagedWidths } = layouts[found];
    const start = roster.starts[member];
    const oldStart = starts[found];
    for (let at = 0; at < pagedNumbers.length; at++) {
      const entry = entries[pagedNumbers[at]];
      if (entry & RARE) continue;
      const width = pagedWidths[at];
      const lane = work[start + at];
      const moved = ((lane - was[oldStart + at]) << (32 - width)) >> (32 - width);
      const guess = (lane + Math.floor((moved * weights[entry >> GAIN_SHIFT] + 128) / 256)) | 0;
      work[start + at] = step(guess, readResidual(reader, entry >> TREND_SHIFT, width), width);
    }
  }
  return true;
}

/** @param {Reader} reader @param {Uint16Array} entries @param {Roster} roster */
function readRareLanes(reader, entries, { layouts, starts }) {
  for (let member = -1; reader.bit();) {
    member += 1 + reader.below(3, layouts.length - member - 1);
    const { pagedNumbers, pagedWidths } = layouts[member];
    let at = -1;
    do {
      for (let left = reader.number(0); left >= 0;) {
        ensure(++at < pagedNumbers.length);
        if (entries[pagedNumbers[at]] & RARE) left--;
      }
      const residual = readResidual(reader, entries[pagedNumbers[at]], pagedWidths[at]);
      work[starts[member] + at] = step(work[starts[member] + at], (residual + 1) | 0, pagedWidths[at]);
    } while (reader.bit());
  }
}

/** @param {Roster} roster */
function checksum({ indices, starts }) {
  let hash = 0x811c9dc5 | 0;
  for (let member = 0; member < indices.length; member++) {
    hash = Math.imul(hash ^ indices[member], 0x01000193);
    for (let at = starts[member]; at < starts[member + 1]; at++) hash = Math.imul(hash ^ work[at], 0x01000193);
  }
  return (hash >>> 16) ^ (hash & 0xffff);
}

/** @param {Reader} reader @param {Roster} roster */
function readSkipped(reader, { indices }) {
  let skipped;
  for (let member = -1; reader.bit();) {
    member += 1 + reader.below(0, indices.length - member - 1);
    (skipped ??= new Set()).add(member);
  }
  return skipped;
}

/** The snapshots and the code tables of one stay. */
export class Pages {
  /** By page, then by tick, the oldest first. @type {Map<number, Map<number, Page>>} */
  #snapshots = new Map();
  #schema;
  #stats;
  #tables;
  #lastTable = 0;
  /** The pages in the packet that is being read. @type {Set<number>} */
  #seen = new Set();
  #next = 0;

  /** @param {Schema} schema @param {Uint16Array} table @param {{ checksums: number }} stats */
  constructor(schema, table, stats) {
    this.#schema = schema;
    this.#tables = [table, table];
    this.#stats = stats;
  }

  /** @param {Reader} reader */
  readTable(reader) {
    const table = readTable(reader, this.#tables[this.#lastTable]);
    this.#tables[(this.#lastTable ^= 1)] = table;
  }

  startPacket() {
    this.#seen.clear();
    this.#next = 0;
  }

  /** Returns nothing on a mismatch. @param {Reader} reader @param {number} tick @param {number} table */
  read(reader, tick, table) {
    const number = reader.bit() ? this.#next : reader.number(1);
    ensure(number < MAX_PAGES && !this.#seen.has(number));
    this.#seen.add(number);
    this.#next = number + 2;
    const age = reader.number(1);
    const span = age > 0 ? reader.number(1) : 0;
    ensure(age + span < MAX_AGE, "a page's baseline is too old");
    const edited = age === 0 || reader.bit();
    /** @type {Map<number, Page>} */
    const snapshots = this.#snapshots.get(number) ?? new Map();

    let roster;
    if (age === 0) {
      roster = emptyRoster();
    } else {
      const newer = snapshots.get(tick - age);
      const older = snapshots.get(tick - age - span);
      if (!newer || !older) return undefined;
      if (!edited) work.set(newer.lanes);
      roster = edited ? readRemovals(reader, newer) : newer.roster;
      const { layouts, starts } = roster;
      const young = edited ? reader.below(0, layouts.length + 1) : 0;
      const entries = classOf(this.#tables[table], age);
      const trending = span > 0 ? layouts.length - young : 0;
      for (let gain = 0; gain < GAINS.length; gain++) weights[gain] = (GAINS[gain] * age) / span;
      if (!readTrends(reader, entries, roster, trending, older)) return undefined;
      for (let at = trending; at < layouts.length; at++) readDeltas(reader, entries, layouts[at], starts[at]);
      readRareLanes(reader, entries, roster);
    }
    if (edited) readAdditions(reader, this.#schema, roster);
    if (reader.bit()) {
      if (reader.bits(16) !== checksum(roster)) return void this.#snapshots.delete(number);
      this.#stats.checksums++;
    }

    const skipped = readSkipped(reader, roster);
    const oldest = tick - (age > 0 ? age + span : MAX_AGE);
    // A snapshot that is forgotten has long been applied, so its memory can be used again.
    /** @type {Int32Array | undefined} */
    let lanes;
    for (const kept of snapshots.keys()) {
      if (kept >= oldest) break;
      lanes = snapshots.get(kept)?.lanes;
      snapshots.delete(kept);
    }
    const length = roster.starts[roster.indices.length];
    if (lanes?.length !== length) lanes = new Int32Array(length);
    lanes.set(work.subarray(0, length));
    const page = { roster, lanes, skipped };
    this.#snapshots.set(number, snapshots.set(tick, page));
    return page;
  }
}
