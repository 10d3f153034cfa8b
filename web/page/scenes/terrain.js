// What is drawn flat in a zone on foot: the ground, safe zones, drops, shots and names.

import { alarmed } from "../hud/place.js";
import { words } from "../play/game.js";
import { add, ring } from "../render/vectors.js";

/** @import { RemoteClient } from "../../client/src/index.js" */
/** @import { Sketch } from "../render/sketch.js" */
/** @import { modelsOf } from "../render/stage.js" */
/** @import { Numbers } from "../render/vectors.js" */

/** @typedef {{ from: Numbers, to: Numbers, hit: boolean, life: number }} Shot `life` falls from 1 to 0. */

const GROUNDS = new Map(Object.entries({ field: "#1a2a22", rift: "#221c33" }));
/** By a drop's name, or else its rarity. */
const DROPS = new Map(
  Object.entries({
    health_orb: "#5fd6a0",
    spirit_orb: "#4cc9f0",
    credits: "#f5c850",
    common: "#c9d2e0",
    rare: "#6db3ff",
  }),
);

/** @param {RemoteClient} client @param {Sketch} floor @param {Numbers} centre @param {number} bound */
export function drawGround(client, floor, centre, bound) {
  const square = [-bound, bound, bound, -bound].map((x, at) => [x, 0, at < 2 ? -bound : bound]);
  floor.shapes([square], { fill: GROUNDS.get(client.zone ?? "") ?? "#1c2433", stroke: "#4a556c", width: 2 });
  floor.grid([centre[0], 0, centre[2]], 5, 16, "#ffffff0a");
  const raised = alarmed(client);
  for (const zone of client.entities("Outline")) {
    const corners = client.get(zone, "Outline").corners.map((/** @type {Numbers} */ [x, , z]) => [x, 0, z]);
    const colour = raised.includes(zone) ? "#ff6b6b" : "#5fd6a0";
    floor.shapes([corners], { fill: `${colour}14`, stroke: `${colour}b0`, width: 2 });
  }
}

/** Shadows, names and health. @param {RemoteClient} client @param {ReturnType<typeof modelsOf>} models @param {Sketch} floor @param {Sketch} overlay */
export function drawFigures(client, models, floor, overlay) {
  const { shown } = client;
  for (const { entity, position } of models) {
    const [name, health, walker] = ["Name", "Health", "Walker"].map((component) => shown.get(entity, component));
    const colour = client.owns(entity) ? "#4cc9f0" : walker ? "#e4e9f2" : "#ff8f8f";
    if (name && !shown.get(entity, "Riding")) {
      floor.shapes([ring(position, 0.95, 16)], { fill: "#00000040", stroke: `${colour}70` });
    }
    const share = health && health.points < health.max ? health.points / health.max : undefined;
    const text = client.owns(entity) ? "" : (name?.text ?? "");
    if (text || share !== undefined) overlay.label(add(position, [0, 2.6, 0]), text, colour, share);
  }
}

/** @param {RemoteClient} client @param {Sketch} overlay */
export function drawDrops({ shown }, overlay) {
  for (const entity of shown.entities("Pickup")) {
    const { position, name, rarity, amount, orb, size } = shown.get(entity, "Pickup");
    const [at, colour] = [add(position, [0, 0.5, 0]), DROPS.get(name) ?? DROPS.get(rarity) ?? "#c792ff"];
    overlay.glow(at, 0.4 + 0.5 * size, colour);
    if (!orb) overlay.label(at, `${amount > 1 ? `${amount} ` : ""}${words(name)}`, colour);
  }
}

/** @param {Shot[]} shots @param {Sketch} overlay */
export function drawShots(shots, overlay) {
  for (const { from, to, hit, life } of shots) {
    const [start, end] = [from, to].map((point) => add(point, [0, 1.3, 0]));
    overlay.shapes([[start, end]], { stroke: `rgb(255 214 130 / ${life})`, width: 2 });
    if (hit) overlay.glow(end, 1.6 * life, "#ffb050");
  }
}
