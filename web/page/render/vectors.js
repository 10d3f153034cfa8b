// Vectors and rotations, as arrays.

export { add, inverse, multiply, normalise, rotate, turn } from "../../client/src/motion/geometry.js";

/** @typedef {readonly number[]} Numbers */

export const UP = [0, 1, 0];

/** @param {Numbers} vector @param {number} factor */
export const times = (vector, factor) => vector.map((part) => part * factor);

/** @param {Numbers} a @param {Numbers} b */
export const minus = (a, b) => a.map((part, axis) => part - b[axis]);

/** @param {Numbers} a @param {Numbers} b */
export const distance = (a, b) => Math.hypot(...minus(a, b));

/** @param {Numbers} a @param {Numbers} b @param {number} share */
export const mix = (a, b, share) => a.map((part, axis) => part + (b[axis] - part) * share);

/** @param {Numbers} a @param {Numbers} b */
export const dot = (a, b) => a.reduce((sum, part, axis) => sum + part * b[axis], 0);

/** @param {Numbers} a @param {Numbers} b */
export const cross = ([ax, ay, az], [bx, by, bz]) => [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx];

/** The share of the way to a goal that a frame goes, whatever the frame rate. @param {number} seconds @param {number} rate */
export const ease = (seconds, rate) => 1 - Math.exp(-seconds * rate);

/** A level circle. @param {Numbers} centre @param {number} radius */
export const ring = ([x, y, z], radius, corners = 48) =>
  Array.from({ length: corners }, (_, at) => (2 * Math.PI * at) / corners).map((angle) => [
    x + radius * Math.cos(angle),
    y,
    z + radius * Math.sin(angle),
  ]);
