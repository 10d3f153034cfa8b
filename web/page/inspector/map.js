// The zone from above: its ground, its heat, the chosen client's view, and every entity that has a position.

import { byId } from "../common/dom.js";
import { Plane, flatterAxis } from "../common/plane.js";
import { GroundLayers } from "./ground.js";
import { paintHeat } from "./heat.js";

/** @import { Heat, Row, State } from "./api.js" */

const COLOURS = { "": "#4cc9f0", held: "#5fd6a0", entering: "#4cc9f0", fading: "#f5b950", absent: "#727f99" };
const PICK_PIXELS = 12;
/** With more entities than this, dots are small and only the chosen one is labelled. */
const CROWD = 300;

export class ZoneMap {
  ground = new GroundLayers(() => this.#draw());
  #plane;
  #only = byId("only", HTMLInputElement);
  #showsHeat = byId("heat", HTMLInputElement);
  /** @type {State | undefined} */
  #state;
  /** @type {ReturnType<typeof paintHeat>[]} */
  #heat = [];
  /** What was last drawn. @type {{ row: Row, pixel: number[] }[]} */
  #dots = [];

  /** @param {(entity: string) => void} choose */
  constructor(choose) {
    const draw = () => this.#draw();
    this.#plane = new Plane(byId("map", HTMLCanvasElement), { move: draw, click: (at) => choose(this.#pick(at)) });
    this.#only.onchange = this.#showsHeat.onchange = draw;
    byId("fit").onclick = () => {
      this.#plane.reset();
      draw();
    };
  }

  reset() {
    this.#plane.reset();
    this.#heat = [];
    this.ground.set(null);
  }

  /** @param {Heat[]} maps */
  setHeat(maps) {
    this.#heat = maps.map(paintHeat);
  }

  /** @param {State} state */
  show(state) {
    this.#state = state;
    byId("heat-label").hidden = this.#heat.length === 0;
    byId("only-label").hidden = byId("legend").hidden = !state.client;
    this.#draw();
  }

  /** @param {readonly number[]} at */
  #pick([x, y]) {
    let [nearest, reach] = ["", PICK_PIXELS];
    for (const { row, pixel } of this.#dots) {
      const distance = Math.hypot(pixel[0] - x, pixel[1] - y);
      if (distance < reach) [nearest, reach] = [row[0], distance];
    }
    return nearest;
  }

  #draw() {
    if (!this.#state) return;
    const [plane, { entities, client, entity, up }] = [this.#plane, this.#state];
    const placed = entities.rows.filter((row) => row[4] && !(this.#only.checked && row[5] === "absent"));
    const points = placed.map((row) => row[4] ?? []);
    const viewpoints = client?.viewpoints ?? [];
    plane.up = up ?? flatterAxis(points);
    const reaches = viewpoints.flatMap(({ at, radius }) => [-radius, radius].map((by) => at.map((part) => part + by)));
    plane.frame([...points, ...reaches, ...this.ground.corners, ...this.#heat.flatMap(({ min, max }) => [min, max])]);
    const [pen, project] = [plane.begin(), plane.projection()];

    this.ground.drawUnder(pen, plane);
    for (const { min, max, picture } of this.#showsHeat.checked ? this.#heat : []) {
      const [from, to] = [project(min), project(max)];
      pen.save();
      pen.transform(to[0] - from[0], 0, 0, to[1] - from[1], from[0], from[1]);
      pen.drawImage(picture, 0, 0, 1, 1);
      pen.restore();
    }
    this.ground.drawOver(pen, project);
    for (const { at, radius } of viewpoints) {
      circle(pen, project(at), radius * plane.scale, "#5fd6a014");
      pen.strokeStyle = "#5fd6a0a0";
      pen.stroke();
    }
    const crowded = placed.length > CROWD;
    this.#dots = placed.map((row, at) => ({ row, pixel: project(points[at]) }));
    // Those that the client has come first, and belong on top.
    for (const { row, pixel } of [...this.#dots].reverse()) circle(pen, pixel, crowded ? 1.7 : 3.5, COLOURS[row[5]]);

    const chosen = this.#dots.filter(({ row }) => row[0] === entity?.id);
    for (const { pixel } of chosen) {
      circle(pen, pixel, 7, "transparent");
      pen.strokeStyle = "#ffffff";
      pen.stroke();
    }
    label(pen, crowded ? chosen : [...chosen, ...this.#dots]);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {number[]} centre @param {number} radius @param {string} fill */
function circle(pen, [x, y], radius, fill) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = fill;
  pen.fill();
}

/** Labels each dot that has room, in order. @param {CanvasRenderingContext2D} pen @param {{ row: Row, pixel: number[] }[]} dots */
function label(pen, dots) {
  /** @type {number[][]} */
  const taken = [];
  for (const { row, pixel } of dots) {
    const [[x, y], { width }] = [pixel, pen.measureText(row[1])];
    if (!row[1] || taken.some(([left, right, at]) => Math.abs(y - at) < 13 && x < right && x + width + 12 > left))
      continue;
    taken.push([x, x + width + 12, y]);
    pen.fillStyle = row[5] === "absent" ? "#8b97ab" : "#e4e9f2";
    pen.fillText(row[1], x + 10, y + 4);
  }
}
