// What is drawn in a zone on foot besides its entities: the level, safe zones, drops, shots and names.

import { alarmed } from "../hud/place.js";
import { words } from "../play/game.js";
import { add, ring } from "../render/vectors.js";

/** @import { RemoteClient } from "../../client/src/index.js" */
/** @import { Level } from "../../client/src/physics/index.js" */
/** @import { Sketch } from "../render/sketch.js" */
/** @import { modelsOf } from "../render/stage.js" */
/** @import { Numbers } from "../render/vectors.js" */

/** @typedef {{ from: Numbers, to: Numbers, hit: boolean, life: number }} Shot `life` falls from 1 to 0. */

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

/** The level's pieces, as models. @param {Level | undefined} level */
export const modelsOfLevel = (level) =>
  (level?.pieces ?? []).map(({ path, ...pose }) => ({
    look: { model: path.replace(/^assets\//, "") },
    scale: [1, 1, 1],
    ...pose,
  }));

/** @param {RemoteClient} client @param {Sketch} overlay */
export function drawSafeZones(client, overlay) {
  const raised = alarmed(client);
  for (const zone of client.entities("Outline")) {
    const corners = client.get(zone, "Outline").corners.map((/** @type {Numbers} */ [x, , z]) => [x, 0, z]);
    const colour = raised.includes(zone) ? "#ff6b6b" : "#5fd6a0";
    overlay.shapes([corners], { fill: `${colour}14`, stroke: `${colour}b0`, width: 2 });
  }
}

/** Rings, names and health. @param {RemoteClient} client @param {ReturnType<typeof modelsOf>} models @param {Sketch} overlay */
export function drawFigures(client, models, overlay) {
  const { shown } = client;
  for (const { entity, position } of models) {
    const [name, health, walker] = ["Name", "Health", "Character"].map((component) => shown.get(entity, component));
    const colour = client.owns(entity) ? "#4cc9f0" : walker ? "#e4e9f2" : "#ff8f8f";
    if (name && !shown.get(entity, "Riding")) {
      overlay.shapes([ring(position, 0.95, 16)], { stroke: `${colour}70` });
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
    overlay.shapes([[add(from, [0, 1.3, 0]), to]], { stroke: `rgb(255 214 130 / ${life})`, width: 2 });
    if (hit) overlay.glow(to, 1.6 * life, "#ffb050");
  }
}
