// Turns a population's heat map into a picture, with a pixel for each cell.

/** @import { Heat } from "./api.js" */

const HEAT = 0x3f;
const BLACKED_OUT = 0x40;
const UNWALKABLE = 0x80;

/** @param {Heat} heat */
export function paintHeat({ min, max, cells }) {
  const bytes = Uint8Array.from(atob(cells), (character) => character.charCodeAt(0));
  const side = Math.max(1, Math.floor(Math.sqrt(bytes.length)));
  const hottest = bytes.reduce((most, cell) => Math.max(most, cell & HEAT), 1);
  const image = new ImageData(side, side);
  bytes.subarray(0, side * side).forEach((cell, at) => {
    const warm = [255, 130, 50, (90 * (cell & HEAT)) / hottest];
    image.data.set(cell & UNWALKABLE ? [110, 120, 140, 60] : cell & BLACKED_OUT ? [70, 90, 220, 70] : warm, 4 * at);
  });
  const picture = new OffscreenCanvas(side, side);
  picture.getContext("2d")?.putImageData(image, 0, 0);
  return { min, max, picture };
}
