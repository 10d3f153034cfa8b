// One tick of a character and of a car. They follow `character.rs` and `car.rs` in `crates/physics/src/movers`.

import { ZERO, add, approach, clamp, dot, flat, groundAxes, radians, sinCos, sub, times, upward } from "./math.js";
import { Walker } from "./walker.js";

/** @import { Vector } from "./math.js" */
/** @import { Obstacles } from "./obstacles.js" */

/** @typedef {{ forward: number, right: number, yaw: number, pitch: number, jump: boolean, sprint: boolean }} Controls */
/** With y up. @typedef {{ obstacles: Obstacles, position: Vector, velocity: Vector, seconds: number }} Start */
/**
 * Takes the mover's component, and changes those of its fields that the walker does not hold. Without controls it coasts.
 * @typedef {(mover: any, controls: Controls | undefined, start: Start) => { walker: Walker, rotation?: Vector }} Stepper
 */

/** @type {Controls} */
const NEUTRAL = { forward: 0, right: 0, yaw: 0, pitch: 0, jump: false, sprint: false };
const COASTING = 0.25;
const TILT_RATE = 2;
const STEADY = 0.004;
const SQUEEZE = 0.01;

/** @type {Stepper} */
export function stepCharacter(character, controls, { obstacles, position, velocity, seconds }) {
  const [{ radius, step, slope, grounded }, { forward, right, yaw, jump, sprint }] = [character, controls ?? NEUTRAL];
  const middle = Math.max(character.height / 2, radius);
  const { ahead, beside } = groundAxes(yaw);
  const tilt = Math.sqrt(forward * forward + right * right);
  const speed = sprint ? character.sprint_speed : character.speed;
  const wish = times(add(times(ahead, forward), times(beside, right)), speed / Math.max(tilt, 1));
  const steering = tilt > 0 ? character.air_acceleration : 0;
  const acceleration = grounded && velocity[1] <= 0 ? character.acceleration : steering;
  const rise = jump && grounded ? Math.max(velocity[1], character.jump_speed) : velocity[1];
  velocity = add(approach(flat(velocity), wish, acceleration * seconds), upward(rise));
  const walker = new Walker(
    obstacles,
    { middle, halfAxis: upward(middle - radius), radius, step, slope },
    position,
    velocity,
    grounded,
  );
  walker.pushOut();
  walker.walk(character.gravity, seconds);
  if (!controls) return { walker };
  character.pitch = controls.pitch;
  const [sin, cos] = sinCos(yaw / 2);
  return { walker, rotation: [0, sin, 0, cos] };
}

/** @param {any} car */
const halfLength = (car) => Math.max(car.length / 2 - car.radius, 0);

/** @param {any} car @param {number} heading @param {number} pitch */
function halfAxis(car, heading, pitch) {
  const [sin, cos] = sinCos(pitch);
  return times(add(times(groundAxes(heading).ahead, cos), upward(sin)), halfLength(car));
}

/** @param {any} car @param {number} speed @param {Controls} controls @param {number} seconds */
function nextSpeed(car, speed, { forward, jump }, seconds) {
  let [wish, rate] = [forward * (forward > 0 ? car.speed : car.reverse_speed), car.acceleration];
  if (jump || forward * speed < 0) [wish, rate] = [0, car.braking];
  else if (forward === 0) [wish, rate] = [0, car.braking * COASTING];
  return speed + clamp(wish - speed, -rate * seconds, rate * seconds);
}

/** @param {any} car @param {Walker} walker @param {number} seconds */
function tiltOf(car, walker, seconds) {
  if (halfLength(car) === 0) return 0;
  const [front, rear] = [1, -1].map((along) => walker.clearance(along, car.radius + car.step));
  const tilt = (rear - front) / (4 * halfLength(car));
  return Math.abs(tilt) < STEADY ? 0 : clamp(tilt, -TILT_RATE * seconds, TILT_RATE * seconds);
}

/** @param {any} car @param {Walker} walker @param {number} turn @param {number} tilt @param {number} depth */
function swing(car, walker, turn, tilt, depth) {
  const [limit, steepest] = [car.radius / Math.max(4 * halfLength(car), car.radius), radians(car.slope)];
  const heading = car.heading + clamp(turn, -limit, limit);
  const pitch = clamp(
    car.pitch + clamp(tilt, -limit, limit),
    Math.min(car.pitch, -steepest),
    Math.max(car.pitch, steepest),
  );
  const before = [walker.position, walker.hull.halfAxis];
  walker.hull.halfAxis = halfAxis(car, heading, pitch);
  if (walker.pushOut() <= Math.max(depth, SQUEEZE)) [car.heading, car.pitch] = [heading, pitch];
  else [walker.position, walker.hull.halfAxis] = before;
}

/** @type {Stepper} */
export function stepCar(car, controls = NEUTRAL, { obstacles, position, velocity, seconds }) {
  const { radius, step, slope, grounded } = car;
  const hull = { middle: radius, halfAxis: halfAxis(car, car.heading, car.pitch), radius, step, slope };
  const walker = new Walker(obstacles, hull, position, velocity, grounded);
  const depth = walker.pushOut();
  if (grounded && velocity[1] <= 0) {
    const { ahead } = groundAxes(car.heading);
    const skid = approach(sub(flat(velocity), times(ahead, dot(velocity, ahead))), ZERO, car.braking * seconds);
    const speed = nextSpeed(car, dot(velocity, ahead), controls, seconds);
    const [turn, tilt] = [((-controls.right * speed) / car.turn_radius) * seconds, tiltOf(car, walker, seconds)];
    if (turn !== 0 || tilt !== 0) swing(car, walker, turn, tilt, depth);
    walker.velocity = add(times(groundAxes(car.heading).ahead, speed), skid);
  }
  walker.walk(car.gravity, seconds);
  if (walker.ground) {
    const lean = -dot(walker.ground.normal, groundAxes(car.heading).beside) - car.roll;
    car.roll += clamp(lean, -TILT_RATE * seconds, TILT_RATE * seconds);
  }
  const [[sy, cy], [sx, cx], [sz, cz]] = [car.heading, car.pitch, car.roll].map((angle) => sinCos(angle / 2));
  const rotation = [
    cy * sx * cz + sy * cx * sz,
    sy * cx * cz - cy * sx * sz,
    cy * cx * sz - sy * sx * cz,
    cy * cx * cz + sy * sx * sz,
  ];
  return { walker, rotation };
}
