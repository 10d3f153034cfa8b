import { sessionOf } from "../client.js";
import { RecordingWriter } from "./format.js";

/** @import { Client } from "../client.js" */

/** Records one session of a client, through its resumes and moves, for a `Playback` or `worldcast replay`. */
export class Recorder {
  #session;
  #writer = new RecordingWriter();

  /** @param {Client<any>} client One that has had no packet yet. */
  constructor(client) {
    this.#session = sessionOf(client);
    if (client.stats.packets > 0 || this.#session.recorder) {
      throw new Error("a recording starts with the welcome: make one `Recorder`, right after `connect`");
    }
    this.#session.recorder = this.#writer;
  }

  /** The bytes since the last call, to append to the file. */
  take() {
    return this.#writer.take();
  }

  /** Stops, and returns the last bytes, which mark the file as complete. */
  finish() {
    const session = this.#session;
    session.recorder?.finish(session.now, session.ending);
    session.recorder = undefined;
    return this.take();
  }
}
