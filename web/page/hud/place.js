// Where a player is: in a seat, in a safe zone, or on a timed run.

import { safeZonesAround } from "../../client/src/index.js";
import { clockText, el } from "../common/dom.js";
import { ask, single, words } from "../play/game.js";

/** @import { Entity, RemoteClient } from "../../client/src/index.js" */

/** @param {RemoteClient} client @param {Entity} avatar */
export function seats(client, avatar) {
  const { vehicle, index } = client.get(avatar, "Riding") ?? {};
  const { taken, passengers } = (vehicle && client.get(vehicle, "Vehicle")) ?? {};
  if (!taken) return undefined;
  const riders = client.children(vehicle).map((child) => client.get(child, "Seat"));
  const button = (/** @type {boolean} */ isTaken, /** @type {number} */ seat) =>
    el(
      isTaken ? "button" : "button.dim",
      { "aria-pressed": String(seat === index), onclick: () => ask(client, "Board", { seat }, vehicle) },
      `${seat + 1} · ${isTaken ? riders.find((rider) => rider?.index === seat)?.player || "taken" : "free"}`,
    );
  const title = `${index === 0 ? "Driving" : "Riding"} · ${passengers} of ${taken.length} seats`;
  return el("div.card", { id: "seats" }, el("h2", {}, title), el("div.seats", {}, taken.map(button)));
}

/** The safe zones whose alarm this player is told is raised. @param {RemoteClient} client @returns {Entity[]} */
export const alarmed = (client) =>
  client
    .entities("Alarm")
    .map((entity) => client.get(entity, "Alarm"))
    .flatMap(({ zone, raised }) => (raised ? [zone] : []));

/** @param {RemoteClient} client @param {Entity} avatar */
export function safety(client, avatar) {
  return safeZonesAround(client.shown, avatar).map((zone) => {
    const name = client.get(zone, "Name")?.text ?? "Safe zone";
    const isRaised = alarmed(client).includes(zone);
    return isRaised ? el("p.badge.alarm", {}, `${name} · an enemy is near`) : el("p.badge", {}, `${name} · safe`);
  });
}

/** The timer runs from the ticks, with no traffic. @param {RemoteClient} client */
export function run(client) {
  const [rift, timer] = ["Rift", "ScoreTimer"].map((name) => single(client, name));
  if (!timer) return undefined;
  const ticks = typeof timer.since === "number" ? (client.serverTime ?? client.lastTick) - timer.since : 0;
  const seconds = timer.counted / 1e6 + Math.max(0, ticks) / (client.tickRate ?? 1);
  const level = rift && `Level ${rift.level} · ${words(rift.theme)} ${rift.kind}${rift.cleared ? " · cleared" : ""}`;
  return el("div.card", {}, el("p.large.figure", { id: "timer" }, clockText(seconds)), el("p.dim", {}, level));
}
