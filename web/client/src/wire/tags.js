// The numbers that name items, messages and causes.

import { Writer } from "./bits.js";
import * as Item from "./kinds/item.js";
import * as Message from "./kinds/message.js";
import * as Packet from "./kinds/packet.js";
import { readExtensions } from "./protocol.js";

/** @import { Reader } from "./bits.js" */

// As modules, and not objects, they let a bundler put each number in place of its name.
export { Item, Message, Packet };

export const TAG_BITS = 5;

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
