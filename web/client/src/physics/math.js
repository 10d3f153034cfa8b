// The arithmetic of `crates/physics`, sum for sum: a prediction must have the very bits that the server gets.

import { inverse } from "../motion/geometry.js";

/** @typedef {readonly number[]} Vector */
/** @typedef {{ position: Vector, rotation: Vector }} Pose */

/** @type {Vector} */
export const ZERO = [0, 0, 0];

/** @param {Vector} a @param {Vector} b */
export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
/** @param {Vector} a @param {Vector} b */
export const sub = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
/** @param {Vector} a @param {number} factor */
export const times = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
/** @param {Vector} a @param {number} divisor */
export const over = (a, divisor) => [a[0] / divisor, a[1] / divisor, a[2] / divisor];
/** @param {Vector} a @param {Vector} b */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @param {Vector} a @param {Vector} b */
export const cross = (a, b) => [a[1] * b[2] - b[1] * a[2], a[2] * b[0] - b[2] * a[0], a[0] * b[1] - b[0] * a[1]];
/** @param {Vector} a */
export const length = (a) => Math.sqrt(dot(a, a));
/** @param {Vector} a */
export const isZero = (a) => a[0] === 0 && a[1] === 0 && a[2] === 0;
/** @param {Vector} a @param {Vector} b */
export const least = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.min(a[2], b[2])];
/** @param {Vector} a @param {Vector} b */
export const most = (a, b) => [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.max(a[2], b[2])];
/** Whether no part of `a` is above that of `b`. @param {Vector} a @param {Vector} b */
export const isBelow = (a, b) => a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2];
/** @param {Vector} a @param {number} amount */
export const grown = (a, amount) => [a[0] + amount, a[1] + amount, a[2] + amount];
/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
/** A vector without its height. @param {Vector} a */
export const flat = (a) => [a[0], 0, a[2]];
/** @param {number} height */
export const upward = (height) => [0, height, 0];
/** @param {number} degrees */
export const radians = (degrees) => (degrees * Math.PI) / 180;

/** The sine and the cosine. Those of `Math` differ from engine to engine. @param {number} angle */
export function sinCos(angle) {
  const quarters = Math.floor(angle / (Math.PI / 2) + 0.5);
  const rest = angle - quarters * (Math.PI / 2);
  const series = (/** @type {number[]} */ divisors) =>
    divisors.reduce((sum, divisor) => 1 - ((rest * rest) / divisor) * sum, 1);
  const [sin, cos] = [rest * series([156, 110, 72, 42, 20, 6]), series([132, 90, 56, 30, 12, 2])];
  const turned = [sin, cos, -sin, -cos];
  return [turned[quarters & 3], turned[(quarters + 1) & 3]];
}

/** Goes from `from` towards `to`, by at most `limit`. @param {Vector} from @param {Vector} to @param {number} limit */
export function approach(from, to, limit) {
  const way = sub(to, from);
  return length(way) <= limit ? to : add(from, times(way, limit / length(way)));
}

/** The way ahead and the way to the right, for a yaw. @param {number} yaw */
export function groundAxes(yaw) {
  const [sin, cos] = sinCos(yaw);
  return { ahead: [-sin, 0, -cos], beside: [cos, 0, -sin] };
}

/** @param {Vector} rotation @param {Vector} vector */
export function rotate(rotation, vector) {
  const twist = times(cross(rotation, vector), 2);
  return add(add(vector, times(twist, rotation[3])), cross(rotation, twist));
}

/** @param {Pose} pose @param {Vector} point */
export const toWorld = (pose, point) => add(pose.position, rotate(pose.rotation, point));
/** @param {Pose} pose @param {Vector} point */
export const toLocal = (pose, point) => rotate(inverse(pose.rotation), sub(point, pose.position));

/** The corners of a box. Bits 0, 1 and 2 of an index say whether it has the greater x, y and z. @param {Vector} min @param {Vector} max */
export const corners = (min, max) =>
  Array.from({ length: 8 }, (_, at) => min.map((low, axis) => (at & (1 << axis) ? max[axis] : low)));

/**
 * In this module, y is up. A frame crosses to and from a zone's own axes, for a vector or a rotation.
 * @typedef {{ inward: (parts: Vector) => Vector, outward: (parts: Vector) => Vector }} Frame
 */
/** @type {Frame} */
const Y_UP = { inward: (parts) => parts, outward: (parts) => parts };
/** @type {Frame} */
const Z_UP = { inward: ([x, y, z, ...w]) => [x, z, -y, ...w], outward: ([x, y, z, ...w]) => [x, -z, y, ...w] };

/** @param {boolean} isZUp */
export const frameOf = (isZUp) => (isZUp ? Z_UP : Y_UP);
