// Turns a population's heat map into a picture, with a pixel for each cell.

/** @import { Heat } from "./api.js" */

const HEAT = 0x3f;
const BLACKED_OUT = 0x40;
const UNWALKABLE = 0x80;

/** Heat comes in whole units, so a thin one is a speckle. The mean of this many cells to each side shows its density. */
const BLUR = 2;

/** @param {Uint8Array} cells @param {number} side @param {number} at */
function meanHeat(cells, side, at) {
  const [x, y] = [at % side, Math.floor(at / side)];
  let [sum, count] = [0, 0];
  for (let row = Math.max(y - BLUR, 0); row <= Math.min(y + BLUR, side - 1); row++) {
    for (let column = Math.max(x - BLUR, 0); column <= Math.min(x + BLUR, side - 1); column++, count++) {
      sum += cells[row * side + column] & HEAT;
    }
  }
  return sum / count;
}

/** @param {Heat} heat */
export function paintHeat({ min, max, cells }) {
  const bytes = Uint8Array.from(atob(cells), (character) => character.charCodeAt(0));
  const side = Math.max(1, Math.floor(Math.sqrt(bytes.length)));
  const means = Float32Array.from({ length: side * side }, (_, at) => meanHeat(bytes, side, at));
  const hottest = means.reduce((most, mean) => Math.max(most, mean), 1);
  const image = new ImageData(side, side);
  means.forEach((mean, at) => {
    const warm = [255, 130, 50, (90 * mean) / hottest];
    const cell = bytes[at];
    image.data.set(cell & UNWALKABLE ? [110, 120, 140, 60] : cell & BLACKED_OUT ? [70, 90, 220, 70] : warm, 4 * at);
  });
  const picture = new OffscreenCanvas(side, side);
  picture.getContext("2d")?.putImageData(image, 0, 0);
  return { min, max, picture };
}
