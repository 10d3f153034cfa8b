// The question that the server asks, in the demo's words.

import { el } from "../common/dom.js";
import { single, words } from "../play/game.js";

/** @import { RemoteClient } from "../../client/src/index.js" */

const TEXTS = new Map([
  ["party.invite", "{from} invites you to a party."],
  ["party.join", "Join"],
  ["party.decline", "Decline"],
  ["rift.enter", "Enter level {level} of a tier {tier} rift?"],
  ["rift.go", "Go"],
  ["rift.stay", "Stay"],
]);

/** @param {RemoteClient} client */
export function dialog(client) {
  const open = single(client, "Dialog");
  if (!open) return undefined;
  const text = (/** @type {string} */ key) =>
    TEXTS.get(key)?.replace(/\{(\w+)\}/g, (_, name) => open.values.get(name) ?? "") ?? words(key);
  /** @param {{ text: string, style: string }} button @param {number} at */
  const press = (button, at) =>
    el(
      `button.${button.style.toLowerCase()}`,
      { disabled: open.answered, onclick: () => client.call("Answer", { dialog: open.id, button: at + 1 }) },
      text(button.text),
    );
  const left = Math.max(0, (open.closes - (client.serverTime ?? client.lastTick)) / (client.tickRate ?? 1));
  const agreed = open.asked > 1 ? `${open.confirmed} of ${open.asked} agree · ` : "";
  return el(
    `div.card.${open.placement}`,
    { role: "dialog" },
    el("p", {}, text(open.text)),
    el("div.line", {}, el("span.grow.dim.figure", {}, `${agreed}${Math.ceil(left)} s`), open.buttons.map(press)),
  );
}
