// Flies the player's ship, seen from behind. Its wingmen are attached, so they follow the prediction.

import { el } from "../common/dom.js";
import { hints, own } from "../play/game.js";
import { modelsOf } from "../render/stage.js";
import { add, distance, dot, ease, mix, multiply, normalise, rotate, times, turn } from "../render/vectors.js";
import { drawSpace } from "./stars.js";

/** @import { Entity } from "../../client/src/index.js" */
/** @import { Game, Scene } from "../play/game.js" */
/** @import { Numbers } from "../render/vectors.js" */

const LOOK_DOWN = turn([1, 0, 0], -0.14);
/** The speed at which a trail is as long as its ship. */
const TRAIL_SPEED = 50;

/** @implements {Scene} */
export class Flight {
  #game;
  /** The camera's rotation, which trails the ship's. @type {Numbers | undefined} */
  #heading;

  /** @param {Game} game */
  constructor(game) {
    this.#game = game;
  }

  /** @param {Entity} entity */
  #speed(entity) {
    const { client } = this.#game;
    return Math.hypot(...(client.shown.get(client.parent(entity) ?? entity, "Body")?.velocity ?? []));
  }

  /** @param {number} seconds */
  frame(seconds) {
    const { client, controls, stage } = this.#game;
    while (client.inputDue) {
      client.input("Fly", {
        throttle: controls.axis(["KeyS"], ["KeyW"]),
        pitch: controls.axis(["ArrowDown"], ["ArrowUp"]),
        yaw: controls.axis(["KeyD", "ArrowRight"], ["KeyA", "ArrowLeft"]),
        roll: controls.axis(["KeyE"], ["KeyQ"]),
      });
    }
    const [{ shown }, pilot] = [client, own(client, "Pilot")];
    const models = modelsOf(shown).map((model) => ({ ...model, trail: this.#speed(model.entity) / TRAIL_SPEED }));
    const ship = models.find(({ entity }) => entity === pilot);
    if (ship) {
      const from = this.#heading ?? ship.rotation;
      // A rotation and its negative are the same, and the nearer is the short way round.
      const goal = times(ship.rotation, dot(from, ship.rotation) < 0 ? -1 : 1);
      this.#heading = normalise(mix(from, goal, ease(seconds, 5)));
      const wingmen = models.filter(({ entity }) => client.parent(entity) === pilot);
      const size = Math.max(ship.scale[2], ...wingmen.map(({ position }) => 1.4 * distance(position, ship.position)));
      stage.camera.eye = add(ship.position, rotate(this.#heading, [0, 0.55 * size, 2.2 * size]));
      stage.camera.rotation = multiply(this.#heading, LOOK_DOWN);
    }
    const { floor, overlay } = stage.draw(ship ? models : []);
    if (!ship) return;
    drawSpace(floor, stage.camera);
    for (const { entity, position, scale } of models) {
      const name =
        shown.get(entity, "Pilot")?.name ?? (!shown.get(entity, "Attachment") && shown.get(entity, "Name")?.text);
      const above = add(position, rotate(stage.camera.rotation, [0, 0.3 * scale[1], 0]));
      const range = distance(position, ship.position).toFixed(0);
      if (name && entity !== pilot) overlay.label(above, `${name} · ${range} m`, "#9fdcf2");
    }
  }

  panels() {
    const ship = own(this.#game.client, "Pilot");
    const speed = ship && el("p.large.figure", { id: "speed" }, `${this.#speed(ship).toFixed(0)} m/s`);
    return { bottom: [speed, hints({ "W S": "thrust", "A D": "turn", "↑ ↓": "pitch", "Q E": "roll" })] };
  }
}
