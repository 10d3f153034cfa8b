// A recording's file: a header, and then chunks that each carry their own checksum.

import { MAX_PACKET_BYTES } from "../limits.js";
import { Writer, encoder } from "../wire/bits.js";
import { NEWEST_VERSION, OLDEST_VERSION } from "../wire/protocol.js";
import { CAUSES } from "../wire/tags.js";

/** @import { Disconnect } from "../types.js" */

const MAGIC = [0x89, ...encoder.encode("Worldcast\r\n")];
const FORMAT = 1;
const HEADER_BYTES = 16;
const [PACKET, END] = [1, 2];
/** A chunk's kind, length and time, and its checksum. */
const HEAD_BYTES = 7;
const SUM_BYTES = 4;

/** FNV-1a. @param {Uint8Array} bytes */
const checksum = (bytes) => bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0;

export class RecordingWriter {
  #file = MAGIC.reduce((file, byte) => file.bits(byte, 8), new Writer())
    .bits(FORMAT, 16)
    .bits(NEWEST_VERSION, 16);
  /** @type {number | undefined} */
  #last;

  /** @param {number} kind @param {number} now @param {ArrayLike<number> & Iterable<number>} payload */
  #chunk(kind, now, payload) {
    const pause = Math.min(now - (this.#last ?? now), 2 ** 32 - 1);
    const chunk = new Writer().bits(kind, 8).bits(payload.length, 16).bits(pause, 32);
    for (const byte of payload) chunk.bits(byte, 8);
    this.#file.append(chunk).bits(checksum(chunk.finish()), 32);
    this.#last = now;
  }

  /** @param {number} now @param {Uint8Array} bytes */
  packet(now, bytes) {
    this.#chunk(PACKET, now, bytes);
  }

  /** @param {number} now @param {Disconnect | undefined} reason */
  finish(now, reason) {
    this.#chunk(END, now, reason ? [CAUSES.indexOf(reason.cause), ...encoder.encode(reason.message)] : []);
  }

  /** The bytes since the last call. */
  take() {
    const bytes = this.#file.finish();
    this.#file = new Writer();
    return bytes;
  }
}

/**
 * Splits a file into its packets, with their times in microseconds, for as far as it is sound.
 * @param {Uint8Array} file
 */
export function readRecording(file) {
  const view = new DataView(file.buffer, file.byteOffset, file.length);
  if (!file.subarray(0, MAGIC.length).every((byte, at) => byte === MAGIC[at]))
    throw new Error("it is not a Worldcast recording");
  if (file.length < HEADER_BYTES)
    throw new Error("the recording is empty, or was cut short before anything was recorded");
  const [format, protocol] = [view.getUint16(MAGIC.length, true), view.getUint16(MAGIC.length + 2, true)];
  if (format !== FORMAT || protocol < OLDEST_VERSION || protocol > NEWEST_VERSION) {
    throw new Error(`the recording has format ${format} and protocol ${protocol}: play it with a newer Worldcast`);
  }

  /** @type {{ time: number, bytes: Uint8Array }[]} */
  const packets = [];
  let [at, time] = [HEADER_BYTES, 0];
  /** @param {"complete" | "cut" | "damaged"} ending @param {Disconnect} [reason] */
  const end = (ending, reason) => ({ packets, duration: time, ending, reason });
  while (at + HEAD_BYTES <= file.length) {
    const length = view.getUint16(at + 1, true);
    const sum = at + HEAD_BYTES + length;
    // A client keeps one byte too many of a packet that is too large.
    if (length > MAX_PACKET_BYTES + 1) return end("damaged");
    if (sum + SUM_BYTES > file.length) break;
    if (view.getUint32(sum, true) !== checksum(file.subarray(at, sum))) return end("damaged");
    const bytes = file.subarray(at + HEAD_BYTES, sum);
    time += view.getUint32(at + 3, true);
    if (file[at] === PACKET) packets.push({ time, bytes });
    if (file[at] === END) {
      const reason = { cause: CAUSES[bytes[0]] ?? "other", message: new TextDecoder().decode(bytes.subarray(1)) };
      return end("complete", length > 0 ? reason : undefined);
    }
    at = sum + SUM_BYTES;
  }
  return end("cut");
}
