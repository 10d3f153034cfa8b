// The numbers that name items, messages and causes.

import { Writer } from "./bits.js";
import { readExtensions } from "./protocol.js";

/** @import { Reader } from "./bits.js" */

export const Packet = /** @type {const} */ ({ HELLO: 1, RESUME: 2, DATA: 3 });

/** An item. Records and pages have shorter codes than the others' `u3`. */
export const Item = /** @type {const} */ ({
  LEAVE: 0,
  CALLS: 1,
  BULK: 2,
  FRAGMENT: 3,
  ACKS: 4,
  RESYNC: 5,
  INPUTS: 6,
  END: 7,
  RECORD: 8,
  PAGE: 9,
});

export const TAG_BITS = 5;

export const Message = /** @type {const} */ ({
  UNIT: 0,
  TABLE: 1,
  SYNCED: 2,
  VERDICT: 3,
  REPLY: 4,
  CALL: 5,
  INTERPOLATES: 6,
  FALLBACKS: 7,
});

/** The causes that end a connection. Each one's place is its code. */
export const CAUSES = Object.freeze(
  /** @type {const} */ ([
    "left",
    "shutdown",
    "kicked",
    "bad packet",
    "version",
    "schema",
    "full",
    "timed out",
    "replaced",
    "expired",
    "limit",
    "lost",
    "moved",
    "other",
  ]),
);

/** After *end*, it passes over any extensions, since this release knows no kind of them. @param {Reader} reader */
export function readTag(reader) {
  const tag = reader.bit() ? Item.RECORD : reader.bit() ? Item.PAGE : reader.bits(3);
  if (tag === Item.END) readExtensions(reader);
  return tag;
}

/** @param {number} tag */
export const startItem = (tag) => new Writer().bits(tag << 2, TAG_BITS);

/** @param {number} kind */
export const startMessage = (kind) => new Writer().number(kind, 2);
