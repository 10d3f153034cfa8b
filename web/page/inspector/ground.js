// The zone's level, navmesh and colliders from above, and the path of the chosen agent.

import { byId } from "../common/dom.js";

/** @import { Plane, Point } from "../common/plane.js" */
/** @import { Ground, Layer } from "./api.js" */

/** A face whose normal has less height than this is drawn as a wall. */
const STEEP = 0.6;

/** @param {string} shapes Base64 of floats: each polygon's count of corners, and then those. @returns {Point[][]} */
function unpack(shapes) {
  const numbers = new Float32Array(Uint8Array.from(atob(shapes), (character) => character.charCodeAt(0)).buffer);
  const polygons = [];
  for (let at = 0; at < numbers.length; at += 1 + 3 * numbers[at]) {
    polygons.push(
      Array.from({ length: numbers[at] }, (_, corner) => [
        ...numbers.subarray(at + 1 + 3 * corner, at + 4 + 3 * corner),
      ]),
    );
  }
  return polygons;
}

/** @param {CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D} pen @param {Point[]} pixels */
function trace(pen, pixels) {
  pen.beginPath();
  pixels.forEach(([x, y]) => pen.lineTo(x, y));
}

/** The corners of the convex hull of some pixels, in order. @param {Point[]} pixels */
function hull(pixels) {
  const sorted = [...pixels].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const half = (/** @type {Point[]} */ points) =>
    points.reduce((/** @type {Point[]} */ chain, [x, y]) => {
      const turnsBack = (/** @type {Point[]} */ [a, b]) => (b[0] - a[0]) * (y - a[1]) <= (b[1] - a[1]) * (x - a[0]);
      while (chain.length > 1 && turnsBack(chain.slice(-2))) chain.pop();
      return [...chain, [x, y]];
    }, []);
  return [...half(sorted), ...half(sorted.reverse())];
}

/** Floors are lighter the higher they are. Ceilings, and walls but for their lines, are left out. @param {OffscreenCanvasRenderingContext2D} pen @param {Point[][]} triangles @param {Plane} plane */
function paintLevel(pen, triangles, plane) {
  const [project, axis] = [plane.projection(), plane.up === "z" ? 2 : 1];
  const faces = triangles.map((corners) => {
    const [u, v] = corners.slice(1).map((corner) => corner.map((part, at) => part - corners[0][at]));
    const normal = [0, 1, 2].map((at) => u[(at + 1) % 3] * v[(at + 2) % 3] - u[(at + 2) % 3] * v[(at + 1) % 3]);
    return {
      corners,
      rise: normal[axis] / Math.hypot(...normal),
      height: corners.reduce((sum, corner) => sum + corner[axis], 0),
    };
  });
  const floors = faces.filter(({ rise }) => rise >= STEEP).sort((a, b) => a.height - b.height);
  const [lowest, highest] = [floors.at(0)?.height ?? 0, floors.at(-1)?.height ?? 0];
  for (const { corners, height } of floors) {
    trace(pen, corners.map(project));
    pen.fillStyle = pen.strokeStyle = `hsl(220 16% ${13 + (17 * (height - lowest)) / (highest - lowest || 1)}%)`;
    pen.fill();
    pen.stroke();
  }
  pen.strokeStyle = "#8b97ab70";
  for (const { corners } of faces.filter(({ rise }) => Math.abs(rise) < STEEP)) {
    trace(pen, corners.map(project));
    pen.stroke();
  }
}

/** @param {OffscreenCanvasRenderingContext2D} pen @param {Point[][]} polygons @param {Plane} plane */
function paintNavmesh(pen, polygons, plane) {
  const project = plane.projection();
  Object.assign(pen, { fillStyle: "#4c8df018", strokeStyle: "#4c8df038" });
  for (const corners of polygons) {
    trace(pen, corners.map(project));
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
}

/** Many polygons that seldom change. They are painted once for each view. */
class Backdrop {
  version = 0;
  /** @type {Point[][]} */
  polygons = [];
  #paint;
  /** @type {{ view: string, canvas: OffscreenCanvas } | undefined} */
  #painted;

  /** @param {typeof paintNavmesh} paint */
  constructor(paint) {
    this.#paint = paint;
  }

  /** Returns whether it has changed. @param {Layer} layer */
  set({ version, shapes }) {
    if (shapes === null) return false;
    [this.version, this.polygons, this.#painted] = [version, unpack(shapes), undefined];
    return true;
  }

  /** @param {CanvasRenderingContext2D} pen @param {Plane} plane */
  draw(pen, plane) {
    const { width, height, clientWidth, clientHeight } = pen.canvas;
    if (this.polygons.length === 0 || width * height === 0) return;
    const view = String([width, height, plane.scale, plane.projection()([0, 0])]);
    if (this.#painted?.view !== view) {
      this.#painted = { view, canvas: new OffscreenCanvas(width, height) };
      const own = this.#painted.canvas.getContext("2d");
      own?.setTransform(pen.getTransform());
      if (own) this.#paint(own, this.polygons, plane);
    }
    pen.drawImage(this.#painted.canvas, 0, 0, clientWidth, clientHeight);
  }
}

export class GroundLayers {
  /** Of the box around the level. @type {Point[]} */
  corners = [];
  #backdrops = { level: new Backdrop(paintLevel), navmesh: new Backdrop(paintNavmesh) };
  /** @type {Ground | null} */
  #ground = null;

  /** @param {() => void} redraw */
  constructor(redraw) {
    byId("ground-layers").onchange = redraw;
  }

  /** Whether the zone has physics. */
  get isPresent() {
    return this.#ground !== null;
  }

  /** What it has, for the server to leave out. */
  get versions() {
    return { level: String(this.#backdrops.level.version), navmesh: String(this.#backdrops.navmesh.version) };
  }

  /** @param {Ground | null} ground */
  set(ground) {
    const none = { version: 0, shapes: "" };
    this.#ground = ground;
    byId("ground-layers").hidden = !ground;
    this.#backdrops.navmesh.set(ground?.navmesh ?? none);
    if (!this.#backdrops.level.set(ground?.level ?? none)) return;
    const points = this.#backdrops.level.polygons.flat();
    const extreme = (/** @type {typeof Math.min} */ pick) =>
      points.reduce((a, b) => a.map((part, at) => pick(part, b[at])));
    this.corners = points.length ? [Math.min, Math.max].map(extreme) : [];
  }

  /** @param {CanvasRenderingContext2D} pen @param {Plane} plane */
  drawUnder(pen, plane) {
    for (const [id, backdrop] of Object.entries(this.#backdrops))
      if (byId(id, HTMLInputElement).checked) backdrop.draw(pen, plane);
  }

  /** @param {CanvasRenderingContext2D} pen @param {(point: Point) => Point} project */
  drawOver(pen, project) {
    const { colliders = [], path = [] } = this.#ground ?? {};
    for (const { trigger, points } of byId("colliders", HTMLInputElement).checked ? colliders : []) {
      trace(pen, hull(points.map(project)));
      pen.strokeStyle = trigger ? "#c792ff" : "#e4e9f2a0";
      pen.stroke();
    }
    trace(pen, path.map(project));
    Object.assign(pen, { strokeStyle: "#ff5fd2", lineWidth: 2 });
    pen.stroke();
    pen.lineWidth = 1;
  }
}
