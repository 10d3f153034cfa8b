// Invitations to trade, and the trade that is open.

import { el } from "../common/dom.js";
import { single } from "../play/game.js";
import { amountsText, button, itemLine } from "./items.js";

/** @import { RemoteClient } from "../../client/src/index.js" */
/** @import { Counter, Item } from "./items.js" */
/** @typedef {{ items: Item[], money: Map<string, number>, confirmed: boolean }} Offer */

const CREDIT_STEP = 10;

/** @param {RemoteClient} client */
export const invitations = (client) =>
  client.entities("TradeInvitation").map((entity) => {
    const { from, avatar } = client.get(entity, "TradeInvitation");
    const answers = [button(client, "Trade", "AskTrade", {}, avatar), button(client, "No", "CancelTrade")];
    return el("div.card", {}, el("p", {}, `${from} wants to trade.`), el("div.line", {}, answers));
  });

/** @param {RemoteClient} client @returns {Counter | undefined} */
export function trade(client) {
  /** @type {{ id: number, version: number, partner: string, mine?: Offer, theirs: Offer }} */
  const { id, version, partner, mine, theirs } = single(client, "Trade") ?? {};
  if (!mine) return undefined;
  const credits = mine.money.get("credits") ?? 0;
  /** A button that replaces the offer. @param {string} text @param {Item[]} items @param {number} amount */
  const offer = (text, items, amount) =>
    button(client, text, "SetOffer", {
      trade: id,
      items: items.map((item) => ({ item: item.id })),
      money: new Map([["credits", amount]]),
    });
  const without = (/** @type {Item} */ item) => mine.items.filter((other) => other.id !== item.id);
  /** @param {string} who @param {Offer} side */
  const heading = (who, side) => el("p.dim", {}, `${who} ${side.confirmed ? "· confirmed" : ""}`);
  const card = el(
    "div.card",
    { id: "trade" },
    el("h2", {}, `Trade with ${partner}`),
    heading("You give", mine),
    mine.items.map((item) => itemLine(item, offer("Keep", without(item), credits))),
    el(
      "div.line",
      {},
      el("span.grow", {}, `${credits} credits`),
      offer("−", mine.items, Math.max(0, credits - CREDIT_STEP)),
      offer("+", mine.items, credits + CREDIT_STEP),
    ),
    heading("You get", theirs),
    theirs.items.map((item) => itemLine(item)),
    el("p", {}, amountsText(theirs.money)),
    el("div.line", {}, button(client, "Confirm", "ConfirmTrade", { version }), button(client, "Cancel", "CancelTrade")),
  );
  return { card, handOver: (item) => offer("Offer", [...without(item), item], credits) };
}
