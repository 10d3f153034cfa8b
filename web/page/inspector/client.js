// The zone's clients, and the chosen one's link.

import { byId, el, render } from "../common/dom.js";
import { poster } from "./api.js";
import { byteRate } from "./figures.js";

/** @import { State } from "./api.js" */
/** @import { Figures } from "./figures.js" */

/** After a slider is moved, the server's older answers must not move it back. */
const HOLD_MS = 1000;

const [delay, loss] = ["delay", "loss"].map((id) => byId(id, HTMLInputElement));
let touched = -Infinity;

function showSliders() {
  render(byId("delay-text"), `${delay.value} ms`);
  render(byId("loss-text"), `${loss.value} %`);
}

/** @param {{ zone: string, client: string }} choice Read whenever a slider moves. */
export function connectSliders(choice) {
  const post = poster("link");
  delay.oninput = loss.oninput = () => {
    touched = performance.now();
    showSliders();
    void post({ zone: choice.zone, client: choice.client, delay_ms: delay.value, loss: `${loss.valueAsNumber / 100}` });
  };
}

/** @param {State} state @param {Figures} figures @param {(id: string) => void} choose */
export function showClients({ clients = [], client }, figures, choose) {
  const lines = clients.map(({ id, name, connected }) =>
    el(
      "button.row",
      { "aria-pressed": String(id === client?.id), onclick: () => choose(id === client?.id ? "" : id) },
      el(connected ? "i.held" : "i.absent", { title: connected ? "Connected" : "Interrupted" }),
      el("span.grow", {}, name || id),
      el("span.dim.figure", {}, byteRate(figures.traffic(id))),
    ),
  );
  const list = lines.length > 0 ? el("div", {}, lines) : el("p.dim", {}, "Nobody is in this zone.");
  render(byId("clients"), el("h2", {}, "See it as a client"), list);
  byId("link").hidden = !client;
  if (!client) return render(byId("client"));

  if (performance.now() - touched > HOLD_MS) {
    delay.valueAsNumber = client.added.delay_ms;
    loss.valueAsNumber = 100 * client.added.loss;
    showSliders();
  }
  const facts = Object.entries({
    "Round trip": client.round_trip_ms === null ? "unknown" : `${client.round_trip_ms.toFixed(0)} ms`,
    "Packets lost": `${(100 * client.loss).toFixed(0)} %`,
    "Entities held": `${client.entities}`,
    "Budget a tick": `${client.budget} B`,
    "Calls waiting": `${client.queued_calls}`,
  });
  const terms = facts.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  render(byId("client"), el("dl", {}, terms));
}
