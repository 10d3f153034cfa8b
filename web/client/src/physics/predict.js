// The rules by which a client predicts its own characters and cars. They follow `crates/physics/src/predict.rs`.

import { inverse, multiply } from "../motion/geometry.js";
import { pose } from "../systems/pose.js";
import { Levels, fetchFrom, geometryOf } from "./levels.js";
import { ZERO, add, clamp, frameOf, groundAxes, sinCos, sub, times, toLocal, toWorld, upward } from "./math.js";
import { stepCar, stepCharacter } from "./movers.js";
import { Obstacles, obstacleOf } from "./obstacles.js";

/** @import { Client } from "../client.js" */
/** @import { Entity, Step } from "../types.js" */
/** @import { FetchLevel } from "./levels.js" */
/** @import { Stepper } from "./movers.js" */

/** The bit of the level's layer. */
const LEVEL = 1;

/**
 * Has a client predict each `Character` and `Car` that it owns, in every zone that it goes to. Give it `Controls` as its
 * inputs, and draw with `pose(client.shown, entity)`.
 * @param {Client<any>} client
 * @param {string | URL | FetchLevel} [from] The server to fetch levels from, by default the page's own, or a function
 *   that does.
 * @returns {Levels}
 */
export function predictMovers(client, from = globalThis.location?.href) {
  if (!from) throw new TypeError("outside a browser, `predictMovers` needs the server's address, to fetch levels from");
  const levels = new Levels(client, typeof from === "function" ? from : fetchFrom(from));
  for (const [name, stepper] of Object.entries({ Character: stepCharacter, Car: stepCar })) {
    const rule = (/** @type {Step<any>} */ step) => stepMover(client, levels, step, name, stepper);
    client.predict(["Transform", name, "Controlled"], rule);
    client.predict([name, "OnPlatform"], rule);
  }
  return levels;
}

/**
 * Does what the server does for an input. It changes nothing while something that it needs is missing.
 * @param {Client<any>} client @param {Levels} levels @param {Step<any>} step @param {string} name @param {Stepper} stepper
 */
function stepMover(client, levels, step, name, stepper) {
  const [mover, around, transform, place] = [name, "Surroundings", "Transform", "OnPlatform"].map((component) =>
    step.get(component),
  );
  const geometry = around?.colliders && geometryOf(levels, around.geometry);
  if (!geometry || !transform || !client.tickRate) return;
  const frame = frameOf(around.z_up);
  const poseOf = (/** @type {Entity | null} */ entity) => {
    const found = entity && pose(client, entity);
    return found ? { position: frame.inward(found.position), rotation: frame.inward(found.rotation) } : undefined;
  };
  const obstacle = (/** @type {Entity | null} */ entity) =>
    entity ? obstacleOf(client, entity, poseOf(entity), frame, geometry.meshes) : [];
  const obstacles = new Obstacles(
    mover.ignores & LEVEL ? undefined : geometry.mesh,
    around.colliders.flatMap(obstacle),
  );
  const platform = place && poseOf(place.parent);
  if (place && !platform) return;

  const position = platform
    ? toWorld(platform, frame.inward(place.offset))
    : frame.inward(add(transform.position, mover.remainder));
  const start = { obstacles, position, velocity: frame.inward(mover.velocity), seconds: 1 / client.tickRate };
  const { walker, rotation } = stepper(mover, step.input.name === "Controls" ? step.input.value : undefined, start);
  [mover.velocity, mover.grounded] = [frame.outward(walker.velocity), walker.isGrounded];

  if (platform) {
    const turned = rotation ? frame.outward(multiply(inverse(platform.rotation), rotation)) : place.rotation;
    if (!step.set("OnPlatform", { offset: frame.outward(toLocal(platform, walker.position)), rotation: turned }))
      return;
  } else {
    const exact = frame.outward(walker.position);
    if (step.set("Transform", { position: exact, rotation: rotation ? frame.outward(rotation) : transform.rotation })) {
      mover.remainder = sub(exact, step.get("Transform").position).map((part) => clamp(part, -1, 1));
    } else {
      mover.velocity = ZERO;
    }
  }
  step.set(name, mover);
}

/**
 * The direction that a player looks in, which is the one that the server's `aim` gives.
 * @param {{ yaw: number, pitch?: number }} controls @param {"y" | "z"} [up] The zone's axis that points up.
 */
export function aim({ yaw, pitch = 0 }, up = "y") {
  const [sin, cos] = sinCos(clamp(pitch, -Math.PI / 2, Math.PI / 2));
  return frameOf(up === "z").outward(add(times(groundAxes(yaw).ahead, cos), upward(sin)));
}
