// The sky of space, and the dust that shows speed in it.

import { add, normalise, times } from "../render/vectors.js";

/** @import { Camera } from "../render/camera.js" */
/** @import { Sketch } from "../render/sketch.js" */

/** The side of the cube of dust that repeats through space. */
const DUST_CUBE = 500;

const scatter = (/** @type {number} */ count) =>
  Array.from({ length: count }, () => [0, 0, 0].map(() => Math.random() - 0.5));
const STARS = scatter(700).map((way) => times(normalise(way), 1e6));
const DUST = scatter(400).map((place) => times(place, DUST_CUBE));

/** @param {Sketch} sketch @param {Camera} camera */
export function drawSpace({ pen }, camera) {
  STARS.forEach((star, index) => {
    const at = camera.project(add(camera.eye, star));
    pen.fillStyle = index % 5 ? "#aebfe070" : "#ffffffd0";
    if (at) pen.fillRect(at.x, at.y, 1.4, 1.4);
  });
  pen.fillStyle = "#7fb4e080";
  for (const mote of DUST) {
    const at = camera.project(
      mote.map((part, axis) => part + DUST_CUBE * Math.round((camera.eye[axis] - part) / DUST_CUBE)),
    );
    const size = Math.min(0.35 * (at?.scale ?? 0), 2.5);
    if (at) pen.fillRect(at.x, at.y, size, size);
  }
}
