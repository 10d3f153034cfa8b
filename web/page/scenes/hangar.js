// The ships that the server lists, each on a pad. A ship and its wingmen are chosen as one.

import { el } from "../common/dom.js";
import { ask, hints } from "../play/game.js";
import { modelsOf } from "../render/stage.js";
import { add, distance, ease, mix, ring } from "../render/vectors.js";

/** @import { Entity } from "../../client/src/index.js" */
/** @import { Game, Scene } from "../play/game.js" */
/** @import { Numbers } from "../render/vectors.js" */

const FLOOR = -4;
/** From ahead, so that the ships face the player. */
const FRONT = Math.PI;

/** A sphere around some models. @param {ReturnType<typeof modelsOf>} models */
function around(models) {
  const centre = [0, 1, 2].map((axis) => {
    const ends = models.flatMap(({ position, scale }) =>
      [-0.5, 0.5].map((half) => position[axis] + half * scale[axis]),
    );
    return models.length > 0 ? (Math.min(...ends) + Math.max(...ends)) / 2 : 0;
  });
  return {
    centre,
    radius: Math.max(1, ...models.map(({ position, scale }) => distance(position, centre) + scale[2] / 2)),
  };
}

/** @implements {Scene} */
export class Hangar {
  #game;
  /** @type {Entity | undefined} */
  #chosen;
  /** Each ship that can be chosen, from left to right. @type {Entity[]} */
  #ships = [];
  /** The camera's target, yaw and range. @type {Numbers | undefined} */
  #view;
  #swing = 0;

  /** @param {Game} game */
  constructor(game) {
    this.#game = game;
  }

  /** @param {number} seconds */
  frame(seconds) {
    const { client, stage } = this.#game;
    const models = modelsOf(client).map((model) => ({ ...model, leader: client.parent(model.entity) ?? model.entity }));
    const groups = client
      .entities("Ship")
      .map((ship) => ({ ship, ...around(models.filter(({ leader }) => leader === ship)) }));
    this.#ships = groups.sort((a, b) => b.centre[0] - a.centre[0]).map(({ ship }) => ship);
    this.#control(groups);

    const chosen = groups.find(({ ship }) => ship === this.#chosen);
    const { centre, radius } = chosen ?? around(models);
    const narrowness = Math.max(1, (1.6 * stage.camera.size[1]) / stage.camera.size[0]);
    const goal = [...centre, FRONT + this.#swing + (chosen ? 0.65 : 0.2), radius * narrowness * (chosen ? 3.1 : 1.85)];
    if (models.length > 0) this.#view = mix(this.#view ?? goal, goal, ease(seconds, 4));
    const [x, y, z, yaw, range] = this.#view ?? goal;
    stage.camera.orbit([x, y + FLOOR / 2 - range / 25, z], yaw, 0.48, range);

    const marked = models.map((model) =>
      model.leader === chosen?.ship ? { ...model, highlight: 1, trail: 0.4 } : { ...model, light: chosen ? 0.5 : 1 },
    );
    const { floor, overlay } = stage.draw(marked);
    floor.grid([0, FLOOR, 0], 10, 60, "#6f9bd810");
    for (const { ship, centre, radius } of groups) {
      const [pad, isChosen] = [[centre[0], FLOOR, centre[2]], ship === this.#chosen];
      floor.shapes([ring(pad, radius * 1.05, 96)], {
        fill: "#0c1220d0",
        stroke: isChosen ? "#4cc9f0" : "#34425f",
        width: 2,
      });
      floor.shapes([ring(pad, radius * 0.92, 96)], { fill: isChosen ? "#4cc9f018" : "#ffffff06" });
      if (!chosen) overlay.label(add(pad, [0, 0, -radius - 9]), this.#describe(ship)[0], "#e4e9f2");
    }
  }

  /** @param {{ ship: Entity, centre: Numbers, radius: number }[]} groups */
  #control(groups) {
    const { controls, stage } = this.#game;
    const { click, drag, pressed } = controls.recent;
    const under = (/** @type {Numbers | undefined} */ pixel) => {
      const misses = groups.map(({ centre, radius }) => {
        const at = stage.camera.project(centre);
        return at && pixel ? distance(pixel, [at.x, at.y]) / (radius * at.scale) : Infinity;
      });
      return groups[misses.indexOf(Math.min(1, ...misses))]?.ship;
    };
    stage.element.style.cursor = under(controls.pointer) ? "pointer" : "grab";
    this.#swing -= drag / 200;
    const step = Number(pressed.has("ArrowRight")) - Number(pressed.has("ArrowLeft"));
    const at = this.#ships.findIndex((ship) => ship === this.#chosen);
    if (click) this.#chosen = under(click);
    else if (step) this.#chosen = this.#ships.at((Math.max(at, -Number(step > 0)) + step) % this.#ships.length);
    else if (at < 0 || pressed.has("Escape")) this.#chosen = undefined;
    if (pressed.has("Enter")) this.#launch();
  }

  #launch() {
    const { client } = this.#game;
    if (this.#chosen && client.contains(this.#chosen)) ask(client, "Choose", {}, this.#chosen);
  }

  /** Its name, and a line about it. @param {Entity} ship */
  #describe(ship) {
    const { client } = this.#game;
    const [wingmen, length] = [client.children(ship).length, client.get(ship, "Body")?.scale[2]];
    return [
      client.get(ship, "Name")?.text ?? ship,
      wingmen ? `Squadron of ${wingmen + 1}` : `${Math.round(length)} m long`,
    ];
  }

  panels() {
    const cards = this.#ships.map((ship) => {
      const [name, about] = this.#describe(ship);
      const attributes = { "aria-pressed": String(ship === this.#chosen), onclick: () => (this.#chosen = ship) };
      return el("button.ship", attributes, el("b", {}, name), el("span.dim", {}, about));
    });
    const launch = el("button.primary.launch", { disabled: !this.#chosen, onclick: () => this.#launch() }, "Launch");
    const help = hints({ Click: "choose a ship", Drag: "look around", Enter: "launch" });
    return { bottom: [el("div.line", {}, cards, launch), help] };
  }
}
