// A zone on foot, from above: walk, drive, fight, build, trade and pick things up.

import { alarmNotice, mayFire, pose } from "../../client/src/index.js";
import { container, equipment, inventory, shop } from "../hud/items.js";
import { run, safety, seats } from "../hud/place.js";
import { leaders, missions, party, status } from "../hud/profile.js";
import { invitations, trade } from "../hud/trade.js";
import { ask, hasCall, hints, own, single, toast, words } from "../play/game.js";
import { modelsOf } from "../render/stage.js";
import { distance, minus, ring } from "../render/vectors.js";
import { drawDrops, drawFigures, drawSafeZones, drawShots, modelsOfLevel } from "./terrain.js";

/** @import { Entity, Event } from "../../client/src/index.js" */
/** @import { Game, Scene } from "../play/game.js" */
/** @import { Numbers } from "../render/vectors.js" */
/** @import { Shot } from "./terrain.js" */

const FIRE_KEYS = ["Pointer", "KeyF"];
/** How far the pointer reaches, and how far below its own eyes an avatar aims at something that is as high up. */
const SIGHT = 500;
const AIM_DROP = 1;
const SHOT_SECONDS = 0.25;
/** For each component that the use key works on: its word, its call, and how near it must be. */
const DEEDS = /** @type {const} */ ([
  ["Pickup", "pick up", "Interact", 3],
  ["Interactable", "open", "Interact", 4],
  ["Container", "open", "OpenContainer", 4],
  ["Barricade", "take down", "Demolish", 4],
  ["Portal", "enter the portal", "EnterPortal", 4],
  ["Vehicle", "board", "Board", 6],
  ["Character", "invite to a party", "Invite", 4],
]);
const SHOP_REACH = 4;
const TRADE_REACH = 10;

/**
 * The entities with a component that are in reach, the nearest first.
 * @param {Game["client"]} client @param {string} component @param {Numbers} here @param {number} reach
 */
function within(client, component, here, reach) {
  const found = client.entities(component).flatMap((entity) => {
    const at = client.get(entity, "Pickup")?.position ?? pose(client, entity)?.position;
    return at ? [{ entity, at, range: distance(at, here) }] : [];
  });
  return found.filter(({ range }) => range <= reach).sort((a, b) => a.range - b.range);
}

/** @implements {Scene} */
export class Ground {
  #game;
  /** @type {Shot[]} */
  #shots = [];
  #aim = { yaw: 0, pitch: 0 };
  #held = { fire: false, jump: false };
  /** What the use key would do. @type {{ word: string, call: string, entity?: Entity, at?: Numbers } | undefined} */
  #deed;
  /** The vendor that is in reach, and the nearest other player. @type {{ shop?: Entity, other?: Entity }} */
  #near = {};

  /** @param {Game} game */
  constructor(game) {
    this.#game = game;
  }

  /** @param {Event} event */
  notify(event) {
    const { client } = this.#game;
    const notice = alarmNotice(client, event);
    if (notice) toast(notice.raised ? "Alarm!" : "All clear", notice.raised ? "alarm" : "");
    // A hidden tab draws no frames, so its shots would pile up.
    if (event.type !== "call" || document.hidden) return;
    const { name, entity, args } = event;
    const from = name === "Shot" && entity && pose(client.shown, entity)?.position;
    if (from) this.#shots.push({ from, to: args.to, hit: args.hit, life: 1 });
    else if (name === "Banner") toast(args.text);
    else if (name === "TradeEnded") toast(`Trade: ${words(args.ending).toLowerCase()}`);
    else if (name === "Received") toast(`+${args.amount} ${words(args.name || args.kind)}`);
  }

  /** @param {number} seconds */
  frame(seconds) {
    const { client, stage, levels } = this.#game;
    const [{ shown }, avatar] = [client, own(client, "Character")];
    const here = avatar && pose(shown, avatar)?.position;
    if (!avatar || !here) return;
    stage.camera.orbit(here, 0, 1, 46);
    this.#aimFrom(here);
    this.#giveInputs(avatar);
    this.#act(avatar, here);

    const models = modelsOf(shown).map((model) => ({ ...model, light: shown.get(model.entity, "Dead") ? 0.3 : 1 }));
    const { overlay } = stage.draw([...models, ...modelsOfLevel(levels.level)]);
    drawSafeZones(client, overlay);
    if (this.#deed?.at) overlay.shapes([ring(this.#deed.at, 1.7, 24)], { stroke: "#f5b950", width: 1.5 });
    drawFigures(client, models, overlay);
    drawDrops(client, overlay);
    drawShots(this.#shots, overlay);
    this.#shots = this.#shots.filter((shot) => (shot.life -= seconds / SHOT_SECONDS) > 0);
  }

  /** Aims at whatever would stand on the ground under the pointer. @param {Numbers} here */
  #aimFrom(here) {
    const { controls, stage, levels } = this.#game;
    const ground =
      controls.pointer && levels.level?.raycast(stage.camera.eye, stage.camera.rayThrough(controls.pointer), SIGHT);
    if (!ground) return;
    const [x, y, z] = minus(here, ground.position);
    this.#aim = { yaw: Math.atan2(x, z), pitch: Math.atan2(-y - AIM_DROP, Math.hypot(x, z)) };
  }

  /** @param {Entity} avatar */
  #giveInputs(avatar) {
    const { client, controls } = this.#game;
    // A press may come in a frame that has no input due.
    this.#held = {
      fire: this.#held.fire || controls.holds(...FIRE_KEYS),
      jump: this.#held.jump || controls.holds("Space"),
    };
    const east = controls.axis(["KeyA", "ArrowLeft"], ["KeyD", "ArrowRight"]);
    const north = controls.axis(["KeyS", "ArrowDown"], ["KeyW", "ArrowUp"]);
    // On foot the keys go by the compass, while the controls go by the way that the avatar faces.
    const yaw = client.get(avatar, "Riding") ? 0 : this.#aim.yaw;
    const [sin, cos] = [Math.sin(yaw), Math.cos(yaw)].map((part) => part / (yaw ? Math.hypot(east, north) || 1 : 1));
    const stick = { forward: north * cos - east * sin, right: east * cos + north * sin };
    const sprint = controls.holds("ShiftLeft", "ShiftRight");
    if (!client.inputDue) return;
    while (client.inputDue) client.input("Controls", { ...stick, ...this.#aim, ...this.#held, sprint });
    this.#held = { fire: false, jump: false };
  }

  /** @param {Entity} avatar @param {Numbers} here */
  #act(avatar, here) {
    const { client, controls } = this.#game;
    if (FIRE_KEYS.some((code) => controls.recent.pressed.has(code)) && !mayFire(client.shown, avatar)) {
      toast("No firing in a safe zone");
    }
    const riding = client.get(avatar, "Riding");
    this.#deed = riding ? { word: "get off", call: "Alight" } : this.#nearestDeed(avatar, here);
    if (this.#deed && controls.recent.pressed.has("KeyE")) ask(client, this.#deed.call, {}, this.#deed.entity);
    const [shop] = within(client, "Shop", here, SHOP_REACH);
    const others = hasCall(client, "AskTrade") ? within(client, "Character", here, TRADE_REACH) : [];
    this.#near = { shop: shop?.entity, other: others.find(({ entity }) => entity !== avatar)?.entity };
    if (this.#near.other && controls.recent.pressed.has("KeyT")) ask(client, "AskTrade", {}, this.#near.other);
    if (controls.recent.pressed.has("KeyB") && hasCall(client, "Build")) ask(client, "Build", { yaw: this.#aim.yaw });
    const seat = [1, 2, 3, 4].findIndex((digit) => controls.recent.pressed.has(`Digit${digit}`));
    if (riding && seat >= 0) ask(client, "Board", { seat }, riding.vehicle);
  }

  /** @param {Entity} avatar @param {Numbers} here */
  #nearestDeed(avatar, here) {
    const { client } = this.#game;
    const mates = single(client, "Party")?.members ?? [];
    const isUsable = (/** @type {Entity} */ entity) =>
      entity !== avatar &&
      !client.get(entity, "Pickup")?.orb &&
      !mates.includes(client.get(entity, "Name")?.text) &&
      (client.owns(entity) || !client.get(entity, "Barricade"));
    const deeds = DEEDS.filter(([, , call]) => hasCall(client, call)).flatMap(([component, word, call, reach]) =>
      within(client, component, here, reach).map((found) => ({ word, call, ...found })),
    );
    return deeds.sort((a, b) => a.range - b.range).find(({ entity }) => isUsable(entity));
  }

  panels() {
    const { client } = this.#game;
    const avatar = own(client, "Character");
    if (!avatar) return {};
    const keys = {
      WASD: "move",
      Shift: "run",
      Space: "jump",
      Click: "fire",
      ...(hasCall(client, "Build") && { B: "build" }),
      ...(this.#near.other && { T: "trade" }),
      ...(this.#deed && { E: this.#deed.word }),
    };
    const vendor = this.#near.shop && client.get(this.#near.shop, "Shop") && shop(client, this.#near.shop);
    const counter = trade(client) ?? container(client) ?? vendor;
    const bag = inventory(client, counter?.handOver);
    return {
      top: [run(client), ...safety(client, avatar)],
      left: [status(client, avatar), seats(client, avatar), party(client), equipment(client), bag],
      right: [...invitations(client), counter?.card, ...leaders(client), missions(client)],
      bottom: [hints(keys)],
    };
  }
}
