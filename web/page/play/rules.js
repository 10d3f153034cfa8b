// What the demo's scripts do with an input, for the client to predict. `worlds/demo/README.md` states each rule.

import { UP, add, multiply, normalise, rotate, times, turn } from "../render/vectors.js";

/** @import { Client, Step } from "../../client/src/index.js" */

const LEAST_SPEED = 0.6;
const LEAST_SPIN = 0.01;

/** @param {Step} step @param {number} seconds */
function fly(step, seconds) {
  const { throttle, pitch, yaw, roll } = step.input.value;
  const [{ position, rotation }, body, ship] = ["Transform", "Body", "Ship"].map((name) => step.get(name));
  const stops = throttle === 0 && Math.hypot(...body.velocity) < LEAST_SPEED;
  const steadies = !pitch && !yaw && !roll && Math.hypot(...body.angular_velocity) < LEAST_SPIN;
  const push = times(rotate(rotation, [0, 0, -throttle * ship.thrust]), seconds / body.mass);
  const twist = times([pitch, yaw, roll], (ship.torque * seconds) / body.inertia);
  const velocity = times(add(body.velocity, push), stops ? 0 : 1 / (1 + ship.drag * seconds));
  const spin = times(add(body.angular_velocity, twist), steadies ? 0 : 1 / (1 + ship.angular_drag * seconds));
  step.set("Body", { velocity, angular_velocity: spin });
  step.set("Transform", {
    position: add(position, times(velocity, seconds)),
    rotation: normalise(multiply(rotation, turn(spin, Math.hypot(...spin) * seconds))),
  });
}

/** Moves by whole centimetres. @param {Step} step @param {number} dx @param {number} dz @param {number} bound @param {number} yaw */
function shift(step, dx, dz, bound, yaw) {
  const along = (/** @type {number} */ start, /** @type {number} */ way) =>
    Math.min(Math.max((Math.round(start * 100) + Math.round(way)) / 100, -bound), bound);
  const [x, y, z] = step.get("Transform").position;
  step.set("Transform", { position: [along(x, dx), y, along(z, dz)], rotation: turn(UP, yaw) });
}

/** @param {Step} step */
function walk(step) {
  const [{ x, z, yaw }, { stride, bound }] = [step.input.value, step.get("Walker")];
  const scale = stride / Math.max(100, Math.sqrt(x * x + z * z));
  shift(step, x * scale, z * scale, bound, yaw);
}

/** @param {Step} step */
function drive(step) {
  const [{ x, z }, truck] = [step.input.value, step.get("Truck")];
  const heading = (truck.heading + Math.sign(x * z) * truck.turn + 360) % 360;
  const [yaw, way] = [(heading * Math.PI) / 180, (truck.stride * z) / 100];
  step.set("Truck", { heading });
  shift(step, Math.sin(yaw) * way, Math.cos(yaw) * way, truck.bound, yaw);
}

/** @param {Client} client */
export function predict(client) {
  const seconds = () => 1 / (client.tickRate ?? 1);
  client.predict(["Transform", "Body", "Ship"], (step) => step.input.name === "Fly" && fly(step, seconds()));
  client.predict(["Transform", "Walker"], (step) => step.input.name === "Walk" && walk(step));
  client.predict(["Transform", "Truck"], (step) => step.input.name === "Walk" && drive(step));
}
