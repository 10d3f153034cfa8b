// A perspective camera, which looks along its own -z.

import { UP, add, inverse, minus, mix, multiply, rotate, times, turn } from "./vectors.js";

/** @import { Numbers } from "./vectors.js" */

export const NEAR = 1;

export class Camera {
  /** @type {Numbers} */
  eye = [0, 0, 0];
  /** @type {Numbers} */
  rotation = [0, 0, 0, 1];
  /** In CSS pixels. */
  size = [1, 1];
  /** The distance at which the picture is one unit high. */
  lens = 1.3;

  /** Looks down on a point by `pitch`, from `range` away. @param {Numbers} target @param {number} yaw @param {number} pitch @param {number} range */
  orbit(target, yaw, pitch, range) {
    this.rotation = multiply(turn(UP, yaw), turn([1, 0, 0], -pitch));
    this.eye = add(target, rotate(this.rotation, [0, 0, range]));
  }

  /** The pixels that a unit covers, one unit away. */
  get focus() {
    return this.lens * this.size[1];
  }

  /** @param {Numbers} point */
  #local(point) {
    return rotate(inverse(this.rotation), minus(point, this.eye));
  }

  /** @param {Numbers} local */
  #pixel([x, y, z]) {
    const scale = this.focus / -z;
    return { x: this.size[0] / 2 + x * scale, y: this.size[1] / 2 - y * scale, scale };
  }

  /** A point's pixel, and the pixels of a unit there, unless it is behind. @param {Numbers} point */
  project(point) {
    const local = this.#local(point);
    return local[2] < -NEAR ? this.#pixel(local) : undefined;
  }

  /** The direction from the eye through a pixel. @param {Numbers} pixel */
  rayThrough([x, y]) {
    return rotate(this.rotation, [x - this.size[0] / 2, this.size[1] / 2 - y, -this.focus]);
  }

  /** The point of the ground that is under a pixel. @param {Numbers} pixel */
  groundAt(pixel) {
    const ray = this.rayThrough(pixel);
    return add(this.eye, times(ray, this.eye[1] / Math.max(-ray[1], 1e-6)));
  }

  /** Adds what is in front of a line or a polygon to the pen's path. @param {CanvasPath} pen @param {readonly Numbers[]} points */
  trace(pen, points) {
    const clipped = points
      .map((point) => this.#local(point))
      .flatMap((from, at, all) => {
        const to = all[(at + 1) % all.length];
        const crosses = from[2] < -NEAR !== to[2] < -NEAR;
        return [
          ...(from[2] < -NEAR ? [from] : []),
          ...(crosses ? [mix(from, to, (-NEAR - from[2]) / (to[2] - from[2]))] : []),
        ];
      });
    clipped.map((local) => this.#pixel(local)).forEach(({ x, y }, at) => (at ? pen.lineTo(x, y) : pen.moveTo(x, y)));
    if (clipped.length > 2) pen.closePath();
  }
}
