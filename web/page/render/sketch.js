// Flat drawing at places in the world, under the models or over them.

import { freshPen } from "../common/dom.js";

/** @import { Camera } from "./camera.js" */
/** @import { Numbers } from "./vectors.js" */

const MAX_LABEL_CHARS = 32;

export class Sketch {
  #camera;

  /** Clears the canvas. @param {HTMLCanvasElement} canvas @param {Camera} camera */
  constructor(canvas, camera) {
    this.pen = freshPen(canvas);
    this.#camera = camera;
  }

  /** Lines or polygons. @param {(readonly Numbers[])[]} shapes @param {{ fill?: string, stroke?: string, width?: number }} style */
  shapes(shapes, { fill, stroke, width = 1 }) {
    const { pen } = this;
    pen.beginPath();
    shapes.forEach((points) => this.#camera.trace(pen, points));
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, lineJoin: "round" });
    if (fill) pen.fill();
    if (stroke) pen.stroke();
  }

  /** A level grid that is fixed in the world, around a point. @param {Numbers} centre @param {number} step @param {number} lines @param {string} stroke */
  grid([x, y, z], step, lines, stroke) {
    const [left, top, reach] = [Math.round(x / step) * step, Math.round(z / step) * step, step * lines];
    const offsets = Array.from({ length: 2 * lines + 1 }, (_, at) => (at - lines) * step);
    const ends = [-reach, reach];
    const along = offsets.map((by) => ends.map((end) => [left + by, y, top + end]));
    const across = offsets.map((by) => ends.map((end) => [left + end, y, top + by]));
    this.shapes([...along, ...across], { stroke });
  }

  /** A ball of light. @param {Numbers} centre @param {number} radius @param {string} colour As `#rrggbb`. */
  glow(centre, radius, colour) {
    const at = this.#camera.project(centre);
    if (!at) return;
    const size = Math.max(radius * at.scale, 0.1);
    const gradient = this.pen.createRadialGradient(at.x, at.y, 0, at.x, at.y, size);
    ["#ffffff", colour, `${colour}30`, `${colour}00`].forEach((stop, index) => gradient.addColorStop(index / 3, stop));
    this.pen.fillStyle = gradient;
    this.pen.fillRect(at.x - size, at.y - size, 2 * size, 2 * size);
  }

  /** Text over a point, and under it a bar that is `share` full. @param {Numbers} point @param {string} text @param {string} colour @param {number} [share] */
  label(point, text, colour, share) {
    const [{ pen }, at] = [this, this.#camera.project(point)];
    if (!at) return;
    const shown = text.length > MAX_LABEL_CHARS ? `${text.slice(0, MAX_LABEL_CHARS)}…` : text;
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "center", lineWidth: 3, lineJoin: "round" });
    Object.assign(pen, { strokeStyle: "#0b0f17b0", fillStyle: colour });
    pen.strokeText(shown, at.x, at.y - 10);
    pen.fillText(shown, at.x, at.y - 10);
    if (share === undefined) return;
    pen.fillRect(at.x - 15, at.y - 6, 30 * share, 3);
    pen.fillStyle = "#0b0f17c0";
    pen.fillRect(at.x - 15 + 30 * share, at.y - 6, 30 * (1 - share), 3);
  }
}
