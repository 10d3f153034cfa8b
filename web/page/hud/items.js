// A player's bag and equipment, and the shop or the container that it stands at.

import { el } from "../common/dom.js";
import { ask, hasCall, single, words } from "../play/game.js";

/** @import { Entity, RemoteClient } from "../../client/src/index.js" */
/** @import { Child } from "../common/dom.js" */
/** @typedef {{ id: number, name: string, rarity: string, affixes: Map<string, number>, count: number }} Item */
/** @typedef {{ item: string, price: Map<string, number>, stock?: number, level: number }} Ware */

/** The demo's items that do something when they are used, and those that can be worn. */
const USABLE = ["rift_key"];
const WEARABLE = ["sword", "shield", "ring"];

/** @param {Map<string, number>} amounts */
export const amountsText = (amounts) =>
  Array.from(amounts, ([name, amount]) => `${amount} ${words(name).toLowerCase()}`).join(", ");

/** @param {RemoteClient} client @param {string} text @param {string} call @param {object} [args] @param {Entity} [on] */
export const button = (client, text, call, args, on) =>
  el("button", { onclick: () => ask(client, call, args, on) }, text);

/** @param {Item} item @param {Child[]} buttons */
export const itemLine = ({ name, rarity, affixes, count }, ...buttons) =>
  el(
    "div.line",
    { title: [rarity, ...Array.from(affixes, (affix) => affix.join(" "))].join(", ") },
    el("span", { class: `grow ${rarity}` }, count > 1 ? `${words(name)} × ${count}` : words(name)),
    buttons,
  );

/**
 * @param {RemoteClient} client
 * @param {((item: Item) => Child) | undefined} handOver The button for a trade, a shop or a container that is open.
 */
export function inventory(client, handOver) {
  /** @type {Item[]} */
  const items = single(client, "Inventory")?.items ?? [];
  const [word, call] = hasCall(client, "DropItem") ? ["Drop", "DropItem"] : ["Sell", "SellItem"];
  const line = (/** @type {Item} */ item) =>
    itemLine(
      item,
      USABLE.includes(item.name) && button(client, "Use", "UseItem", { item: item.id }),
      WEARABLE.includes(item.name) && hasCall(client, "Equip") && button(client, "Equip", "Equip", { item: item.id }),
      handOver ? handOver(item) : button(client, word, call, { item: item.id }),
    );
  return items.length > 0 && el("div.card", { id: "bag" }, el("h2", {}, "Items"), items.map(line));
}

/** @param {RemoteClient} client */
export function equipment(client) {
  /** @type {{ items?: Map<string, Item>, stats: Map<string, number> }} */
  const { items, stats } = single(client, "Equipment") ?? {};
  if (!items?.size) return undefined;
  const lines = Array.from(items, ([slot, item]) => itemLine(item, button(client, "Take off", "Unequip", { slot })));
  return el("div.card", { id: "equipment" }, el("h2", {}, "Equipment"), lines, el("p.dim", {}, amountsText(stats)));
}

/** @typedef {{ card: Child, handOver: (item: Item) => Child }} Counter What a player deals with. */

/** @param {RemoteClient} client @param {Entity} entity @returns {Counter} */
export function shop(client, entity) {
  const { vendor, wares } = client.get(entity, "Shop");
  const ware = (/** @type {Ware} */ { item, price, stock }) =>
    el(
      "div.line",
      {},
      el("span.grow", {}, typeof stock === "number" ? `${words(item)} (${stock})` : words(item)),
      el("span.dim", {}, amountsText(price)),
      button(client, "Buy", "Buy", { item }, entity),
    );
  const sale = (/** @type {{ item: Item, price: number }} */ { item, price }) =>
    itemLine(item, button(client, `Buy back for ${price}`, "BuyBack", { item: item.id }, entity));
  const sales = single(client, "BuyBacks")?.sold.map(sale);
  return {
    card: el("div.card", { id: "shop" }, el("h2", {}, words(vendor)), wares.map(ware), sales),
    handOver: (item) => button(client, "Sell", "Sell", { item: item.id }, entity),
  };
}

/** @param {RemoteClient} client @returns {Counter | undefined} */
export function container(client) {
  const { container: entity, items, slots } = single(client, "Contents") ?? {};
  const name = entity && client.get(entity, "Container")?.name;
  if (!name) return undefined;
  const line = (/** @type {Item} */ item) =>
    itemLine(item, button(client, "Take", "TakeItem", { item: item.id }, entity));
  const title = el("h2", {}, `${words(name)} · ${items.length} of ${slots}`);
  return {
    card: el("div.card", { id: "container" }, title, items.map(line)),
    handOver: (item) => button(client, "Put", "PutItem", { item: item.id }, entity),
  };
}
