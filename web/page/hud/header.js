// The bar at the top: the zone, its exits, and the link's figures.

import { byId, el, render } from "../common/dom.js";
import { ask, own, single, words } from "../play/game.js";

/** @import { RemoteClient } from "../../client/src/index.js" */

const TRANSPORTS = { webtransport: "WebTransport", websocket: "WebSocket" };
const SAMPLE_MS = 1000;

export class Header {
  #client;
  #name;
  #sample = { time: 0, bytes: 0, rate: 0 };

  /** @param {RemoteClient} client @param {string} name The player's, or nothing for a guest. */
  constructor(client, name) {
    this.#client = client;
    this.#name = name;
  }

  /** @param {number} now @param {boolean} offersExits */
  show(now, offersExits) {
    const client = this.#client;
    const { zone = "", id = "", transport, stats } = client;
    if (now - this.#sample.time >= SAMPLE_MS) {
      const rate = Math.max(0, stats.bytes - this.#sample.bytes) / (now - this.#sample.time);
      this.#sample = { time: now, bytes: stats.bytes, rate };
    }
    /** @type {string[]} */
    const exits = (offersExits && single(client, "Exits")?.zones) || [];
    const exit = (/** @type {string} */ zone) =>
      el("button", { onclick: () => ask(client, "Travel", { zone }) }, `→ ${words(zone)}`);
    const figures = `${client.entities().length} entities · ${this.#sample.rate.toFixed(1)} kB/s`;
    render(byId("zone"), zone);
    render(byId("exits"), exits.map(exit));
    render(byId("link"), transport ? `${TRANSPORTS[transport]} · ${figures}` : "Connecting…");
    // A client is not told which instance of a zone it is in, so the inspector looks for its name. Only an avatar has a guest's.
    const avatar = own(client, "Character");
    const player = (avatar && client.get(avatar, "Name")?.text) || this.#name;
    byId("inspect", HTMLAnchorElement).search = String(new URLSearchParams({ zone, client: String(id), player }));
  }
}
