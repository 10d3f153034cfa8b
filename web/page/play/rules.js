// What the demo's scripts do to a ship with an input, for the client to predict. `worlds/demo/README.md` states the rule.

import { add, multiply, normalise, rotate, times, turn } from "../render/vectors.js";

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

/** @param {Client} client */
export function predict(client) {
  const seconds = () => 1 / (client.tickRate ?? 1);
  client.predict(["Transform", "Body", "Ship"], (step) => step.input.name === "Fly" && fly(step, seconds()));
}
