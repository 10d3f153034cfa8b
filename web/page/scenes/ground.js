// A zone on foot, from above: walk, drive, fight and pick things up.

import { alarmNotice, mayFire, pose } from "../../client/src/index.js";
import { run, safety, seats } from "../hud/place.js";
import { inventory, missions, party, status } from "../hud/profile.js";
import { ask, hints, own, single, toast, words } from "../play/game.js";
import { modelsOf } from "../render/stage.js";
import { distance, minus, ring } from "../render/vectors.js";
import { drawDrops, drawFigures, drawGround, drawShots } from "./terrain.js";

/** @import { Entity, Event } from "../../client/src/index.js" */
/** @import { Game, Scene } from "../play/game.js" */
/** @import { Numbers } from "../render/vectors.js" */
/** @import { Shot } from "./terrain.js" */

/** Under the server's five a second. */
const RELOAD_SECONDS = 0.23;
const SHOT_SECONDS = 0.25;
/** For each component that the use key works on: its word, its call, and how near it must be. */
const DEEDS = /** @type {const} */ ([
  ["Pickup", "pick up", "Interact", 3],
  ["Interactable", "open", "Interact", 4],
  ["Portal", "enter the portal", "EnterPortal", 4],
  ["Vehicle", "board", "Board", 6],
  ["Walker", "invite to a party", "Invite", 4],
]);

/** @implements {Scene} */
export class Ground {
  #game;
  /** @type {Shot[]} */
  #shots = [];
  #reload = 0;
  #yaw = 0;
  /** What the use key would do. @type {{ word: string, call: string, entity?: Entity, at?: Numbers } | undefined} */
  #deed;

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
    else if (name === "Received") toast(`+${args.amount} ${words(args.name || args.kind)}`);
  }

  /** @param {number} seconds */
  frame(seconds) {
    const { client, controls, stage } = this.#game;
    while (client.inputDue) {
      const x = 100 * controls.axis(["KeyA", "ArrowLeft"], ["KeyD", "ArrowRight"]);
      const z = 100 * controls.axis(["KeyW", "ArrowUp"], ["KeyS", "ArrowDown"]);
      client.input("Walk", { x, z, yaw: this.#yaw });
    }
    const [{ shown }, avatar] = [client, own(client, "Walker")];
    const here = avatar && pose(shown, avatar)?.position;
    if (!avatar || !here) return;
    stage.camera.orbit([here[0], 0, here[2]], 0, 1, 46);
    this.#act(avatar, here, seconds);

    const models = modelsOf(shown).map((model) => ({ ...model, light: shown.get(model.entity, "Dead") ? 0.3 : 1 }));
    const { floor, overlay } = stage.draw(models);
    drawGround(client, floor, here, client.get(avatar, "Walker").bound);
    if (this.#deed?.at) floor.shapes([ring(this.#deed.at, 1.7, 24)], { stroke: "#f5b950", width: 1.5 });
    drawFigures(client, models, floor, overlay);
    drawDrops(client, overlay);
    drawShots(this.#shots, overlay);
    this.#shots = this.#shots.filter((shot) => (shot.life -= seconds / SHOT_SECONDS) > 0);
  }

  /** @param {Entity} avatar @param {Numbers} here @param {number} seconds */
  #act(avatar, here, seconds) {
    const { client, controls, stage } = this.#game;
    if (controls.pointer) {
      const [x, , z] = minus(here, stage.camera.groundAt(controls.pointer));
      this.#yaw = Math.atan2(x, z);
    }
    this.#reload -= seconds;
    if (controls.holds("Pointer", "Space") && this.#reload <= 0) {
      this.#reload = RELOAD_SECONDS;
      if (mayFire(client.shown, avatar)) client.call("Fire", { yaw: this.#yaw });
      else if (["Pointer", "Space"].some((code) => controls.recent.pressed.has(code)))
        toast("No firing in a safe zone");
    }
    const riding = client.get(avatar, "Riding");
    this.#deed = riding ? { word: "get off", call: "Alight" } : this.#nearestDeed(avatar, here);
    if (this.#deed && controls.recent.pressed.has("KeyE")) ask(client, this.#deed.call, {}, this.#deed.entity);
    const seat = [1, 2, 3, 4].findIndex((digit) => controls.recent.pressed.has(`Digit${digit}`));
    if (riding && seat >= 0) ask(client, "Board", { seat }, riding.vehicle);
  }

  /** @param {Entity} avatar @param {Numbers} here */
  #nearestDeed(avatar, here) {
    const { client } = this.#game;
    const mates = single(client, "Party")?.members ?? [];
    const isUsable = (/** @type {Entity} */ entity) =>
      entity !== avatar && !client.get(entity, "Pickup")?.orb && !mates.includes(client.get(entity, "Name")?.text);
    const offered = DEEDS.filter(([, , call]) => client.schema?.calls.some(({ name }) => name === call));
    const deeds = offered.flatMap(([component, word, call, reach]) =>
      client.entities(component).flatMap((entity) => {
        const at = client.get(entity, "Pickup")?.position ?? pose(client, entity)?.position;
        const range = at ? distance(at, here) : Infinity;
        return range <= reach && isUsable(entity) ? [{ word, call, entity, at, range }] : [];
      }),
    );
    return deeds.sort((a, b) => a.range - b.range).at(0);
  }

  panels() {
    const { client } = this.#game;
    const avatar = own(client, "Walker");
    if (!avatar) return {};
    const keys = { WASD: "move", Click: "fire", ...(this.#deed && { E: this.#deed.word }) };
    return {
      top: [run(client), ...safety(client, avatar)],
      left: [status(client, avatar), seats(client, avatar), party(client), inventory(client)],
      right: [missions(client)],
      bottom: [hints(keys)],
    };
  }
}
