// WebSocket and WebTransport, as carriers of datagrams.

import { cutText } from "../wire/bits.js";
import { CAUSES } from "../wire/tags.js";

/** @import { Disconnect } from "../types.js" */

/** @typedef {"webtransport" | "websocket"} Transport */
/**
 * An open connection.
 * @typedef {object} Line
 * @property {Transport} transport
 * @property {number} [maxBytes] The largest datagram that it sends, if it has a limit.
 * @property {(bytes: Uint8Array<ArrayBuffer>) => void} send
 * @property {(reason: Disconnect) => void} close
 * @property {(bytes: Uint8Array) => void} [onDatagram]
 * @property {(reason: Disconnect) => void} [onClose]
 */

/**
 * Takes a line and sets its two handlers, before anything can arrive on it. It throws if the line is of no use.
 * @typedef {(line: Line) => void} Adopt
 */
/**
 * What later drafts have added to a session's datagrams.
 * @typedef {object} NewerDatagrams
 * @property {() => WritableStream} [createWritable]
 * @property {number} [incomingMaxBufferedDatagrams]
 * @property {number} [outgoingMaxBufferedDatagrams]
 */

const FIRST_CLOSE_CODE = 4000;
const MAX_CLOSE_BYTES = 123;
/** Past this much unsent, a datagram is dropped as a network would drop it, so that no queue of old acks builds up. */
const MAX_BUFFERED_BYTES = 64 << 10;
const MAX_BUFFERED_DATAGRAMS = 64;

/** @param {Disconnect} reason */
const codeOf = ({ cause }) => FIRST_CLOSE_CODE + CAUSES.indexOf(cause);

/** @returns {Disconnect} */
function reasonOf(code = 0, message = "") {
  if (code < FIRST_CLOSE_CODE) return { cause: "lost", message: "the connection was lost" };
  return { cause: CAUSES[code - FIRST_CLOSE_CODE] ?? "other", message };
}

/** @param {URL} url @param {new (url: string) => any} Socket @param {AbortSignal} signal @param {Adopt} adopt */
export function openWebSocket(url, Socket, signal, adopt) {
  /** @type {WebSocket} */
  const socket = new Socket(url.href);
  socket.binaryType = "arraybuffer";
  signal.onabort = () => socket.close();
  /** @type {Line} */
  const line = {
    transport: "websocket",
    send(bytes) {
      if (socket.readyState === socket.OPEN && socket.bufferedAmount < MAX_BUFFERED_BYTES) socket.send(bytes);
    },
    close: (reason) => socket.close(codeOf(reason), cutText(reason.message, MAX_CLOSE_BYTES)),
  };
  // Text is no packet, and neither is nothing: the client closes with its reason.
  socket.onmessage = ({ data }) => line.onDatagram?.(new Uint8Array(typeof data === "string" ? [] : data));
  socket.onclose = ({ code, reason }) => line.onClose?.(reasonOf(code, reason));
  return new Promise((resolve, reject) => {
    socket.onopen = () => resolve(adopt(line));
    socket.onerror = () => reject(new Error("the WebSocket was refused"));
  });
}

/**
 * @param {URL} url @param {string | null} hash The certificate's SHA-256, in hex.
 * @param {AbortSignal} signal @param {Adopt} adopt
 */
export async function openWebTransport(url, hash, signal, adopt) {
  const value = Uint8Array.from(hash?.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const session = new WebTransport(url, hash ? { serverCertificateHashes: [{ algorithm: "sha-256", value }] } : {});
  const closed = session.closed.then(
    ({ closeCode, reason }) => reasonOf(closeCode, reason),
    () => reasonOf(),
  );
  signal.onabort = () => session.close();
  await session.ready;

  /** @type {WebTransportDatagramDuplexStream & NewerDatagrams} */
  const datagrams = session.datagrams;
  datagrams.incomingMaxBufferedDatagrams = datagrams.outgoingMaxBufferedDatagrams = MAX_BUFFERED_DATAGRAMS;
  // Older browsers know the two by these names.
  datagrams.incomingHighWaterMark = datagrams.outgoingHighWaterMark = MAX_BUFFERED_DATAGRAMS;
  const writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
  const reader = datagrams.readable.getReader();
  // A stream fails only with its session, which `closed` reports.
  const ignore = () => undefined;
  /** @type {Line} */
  const line = {
    transport: "webtransport",
    maxBytes: datagrams.maxDatagramSize,
    send(bytes) {
      // This is 1 less the writes that wait, whatever the size of the buffer behind them.
      if ((writer.desiredSize ?? 0) > -MAX_BUFFERED_DATAGRAMS) writer.write(bytes).catch(ignore);
    },
    close: (reason) => session.close({ closeCode: codeOf(reason), reason: reason.message }),
  };
  adopt(line);
  // Firefox does not end the stream with its session.
  closed.then(() => reader.cancel()).catch(ignore);
  void (async () => {
    for (let bytes; (bytes = (await reader.read().catch(ignore))?.value);) line.onDatagram?.(bytes);
    line.onClose?.(await closed);
  })();
}
