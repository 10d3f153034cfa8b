// What a player has: health, money, a party and missions, and who leads the boards.

import { el } from "../common/dom.js";
import { ask, hasCall, single, words } from "../play/game.js";

/** @import { Entity, RemoteClient } from "../../client/src/index.js" */
/** @typedef {{ text: string, progress: number, count: number }} Objective */

/** @param {string} name @param {string | number} value */
const fact = (name, value) => el("div.line", {}, el("span.grow.dim", {}, name), el("span.figure", {}, `${value}`));

/** @param {RemoteClient} client @param {Entity} avatar */
export function status(client, avatar) {
  const [vitals, health] = ["Vitals", "Health"].map((name) => client.get(avatar, name));
  const [value, max] = vitals ? [vitals.health, vitals.max_health] : [health?.points, health?.max];
  const [wallet, progress] = ["Wallet", "Progress"].map((name) => single(client, name));
  return el(
    "div.card",
    {},
    el("div.line", {}, el("b.grow", {}, client.get(avatar, "Name")?.text), progress && `Level ${progress.level}`),
    max > 0 && el("div", {}, fact("Health", `${value} / ${max}`), el("progress.health", { value, max })),
    progress && fact("Experience", progress.experience),
    wallet && [["credits", wallet.credits], ...wallet.currencies].map(([name, amount]) => fact(words(name), amount)),
  );
}

/** @param {RemoteClient} client */
export function party(client) {
  /** @type {{ name: string, zone?: string }[]} */
  const members = single(client, "Party")?.everyone ?? [];
  const leave = hasCall(client, "LeaveParty") && el("button", { onclick: () => ask(client, "LeaveParty") }, "Leave");
  const names = members.map(({ name, zone }) =>
    zone === client.zone ? el("p", {}, name) : el("p.dim", {}, `${name} · ${zone ?? "offline"}`),
  );
  return members.length > 1 && el("div.card", {}, el("div.line", {}, el("h2.grow", {}, "Party"), leave), names);
}

/** The player's own missions and its party's. @param {RemoteClient} client */
export function missions(client) {
  const lines = client.entities("Mission").flatMap((entity) => {
    const { text, player, objectives, done, reroll } = client.get(entity, "Mission");
    if (player && !client.owns(entity)) return [];
    const swap = { title: `Costs ${reroll} credits`, onclick: () => ask(client, "Reroll", {}, entity) };
    const goals = objectives.flatMap((/** @type {Objective} */ { text, progress, count }) => [
      fact(words(text), `${progress} / ${count}`),
      el("progress", { value: progress, max: count }),
    ]);
    const button = typeof reroll === "number" && !done && el("button", swap, "Reroll");
    return el(done ? "div.done" : "div", {}, el("div.line", {}, el("span.grow", {}, text), button), goals);
  });
  return lines.length > 0 && el("div.card", { id: "missions" }, el("h2", {}, "Missions"), lines);
}

/** @param {RemoteClient} client */
export const leaders = (client) =>
  client.entities("Leaders").map((entity) => {
    /** @type {{ board: string, top: { name: string, score: number }[] }} */
    const { board, top } = client.get(entity, "Leaders");
    const lines = top.map(({ name, score }, at) => fact(`${at + 1}. ${name}`, Math.round(score)));
    return top.length > 0 && el("div.card.leaders", {}, el("h2", {}, words(board)), lines);
  });
