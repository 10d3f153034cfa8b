// Vectors and unit quaternions, as arrays: x, y, z and then w.

/** @typedef {readonly number[]} Numbers */

/** @param {Numbers} a @param {Numbers} b */
export const add = (a, b) => a.map((part, at) => part + b[at]);

/** @param {Numbers} parts */
export function normalise(parts) {
  const length = Math.hypot(...parts);
  return parts.map((part) => part / length);
}

/** The rotation `b` and then `a`. @param {Numbers} a @param {Numbers} b */
export const multiply = ([ax, ay, az, aw], [bx, by, bz, bw]) => [
  aw * bx + ax * bw + ay * bz - az * by,
  aw * by - ax * bz + ay * bw + az * bx,
  aw * bz + ax * by - ay * bx + az * bw,
  aw * bw - ax * bx - ay * by - az * bz,
];

/** @param {Numbers} rotation */
export const inverse = ([x, y, z, w]) => [-x, -y, -z, w];

/** @param {Numbers} rotation @param {Numbers} vector */
export const rotate = (rotation, vector) => multiply(multiply(rotation, [...vector, 0]), inverse(rotation)).slice(0, 3);

/** The rotation by `angle` about an axis of any length. There is none about a zero axis. @param {Numbers} axis @param {number} angle */
export function turn([x, y, z], angle) {
  const length = Math.hypot(x, y, z);
  const scale = Math.sin(angle / 2) / length;
  return length > 0 ? [x * scale, y * scale, z * scale, Math.cos(angle / 2)] : [0, 0, 0, 1];
}
