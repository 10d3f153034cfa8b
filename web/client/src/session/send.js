// Builds the client's packets.

import { MAX_NAME_BYTES, MAX_TOKEN_BYTES, MIN_PACKET_BYTES } from "../limits.js";
import { Writer, encoder } from "../wire/bits.js";
import { OLDEST_VERSION, offer } from "../wire/protocol.js";
import { Item, Packet, TAG_BITS, startItem } from "../wire/tags.js";

/** @import { ClientOptions } from "../types.js" */
/** @import { Session } from "./session.js" */

const GREETING_INTERVAL = 100_000;
const HEARTBEAT_INTERVAL = 500_000;
/** The packets that say `loaded` early: one at once, and the others at the pace of greetings. */
export const REMINDERS = 4;

/** The hello and the resume of a new session. @param {ClientOptions} options */
export function greetings({ name = "", zone = "", token = "", loadsZones = false }) {
  const key = crypto.getRandomValues(new Uint8Array(16));
  const [hello, resume] = [Packet.HELLO, Packet.RESUME].map((kind) => {
    return key.reduce((packet, byte) => packet.bits(byte, 8), new Writer().bits(kind, 8).bits(OLDEST_VERSION, 16));
  });
  for (const [what, text] of Object.entries({ name, zone, token })) {
    const most = what === "token" ? MAX_TOKEN_BYTES : MAX_NAME_BYTES;
    if (typeof text !== "string") throw new TypeError(`the option \`${what}\` must be a string`);
    if (encoder.encode(text).length > most)
      throw new RangeError(`the option \`${what}\` may have at most ${most} bytes`);
    hello.text(text);
  }
  return { hello: hello.bit(loadsZones), resume };
}

/** The hello, or after a welcome the resume. @param {Session} session */
export function greeting({ terms, greetings, stay }) {
  const packet = new Writer().append(terms ? greetings.resume : greetings.hello);
  if (terms) packet.bits(stay.number, 32);
  return packet.append(offer()).finish();
}

/** The next datagram, if one is due. @param {Session} session */
export function nextDatagram(session) {
  const { stay, now } = session;
  const quiet = now - session.lastSent;
  if (session.greeting) return quiet < GREETING_INTERVAL ? undefined : greeting(session);

  const packetBytes = stay.terms?.packetBytes ?? MIN_PACKET_BYTES;
  const room = 8 * packetBytes - TAG_BITS;
  const fragments = stay.outbox.isReady(now, packetBytes);
  const reminding = stay.reminders === REMINDERS || (stay.reminders > 0 && quiet >= GREETING_INTERVAL);
  const acking = stay.accepted.owed || quiet >= HEARTBEAT_INTERVAL;
  if (!(fragments || reminding || acking || stay.resync || stay.loose.length > 0)) return undefined;

  const number = stay.sent++;
  const packet = new Writer().bits(Packet.DATA, 8).number(stay.number, 0).bit(stay.loaded).number(number, 8);
  if (acking) packet.append(stay.accepted.write(room / 2));
  if (stay.resync) packet.append(startItem(Item.RESYNC));
  stay.resync = false;
  if (stay.reminders > 0) stay.reminders--;
  // An unreliable call would be dropped if it overtook its predecessor.
  if (!fragments || stay.outbox.fill(packet, room, number, now)) {
    while (stay.loose.length > 0 && packet.length + stay.loose[0].length <= room) {
      packet.append(stay.loose[0]);
      stay.looseBytes -= stay.loose.splice(0, 1)[0].length / 8;
    }
  }
  return packet.append(startItem(Item.END)).finish();
}
