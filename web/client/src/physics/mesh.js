// Triangles in the form that a server bakes them to, and a tree of boxes to find them by.

import { cross, dot, sub } from "./math.js";

/** @import { Vector } from "./math.js" */
/** @typedef {{ turns: number, offset: Vector }} Placement */

const MAGIC = "WCLEVEL1";
/** The steps in one unit of a vertex. */
const GRID = 8192;
const LEAF_TRIANGLES = 8;

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

/** @param {Uint8Array} bytes */
export function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) crc = CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** A range of the triangles, the box around them in steps of the grid, and its halves. @typedef {{ start: number, end: number, box: number[], halves: Branch[] }} Branch */

export class Mesh {
  /** Nine numbers for each triangle, in steps of the grid. */
  #corners;
  /** The triangles' indices, such that those of each branch are together. */
  #order;
  /** It is grown when it is first needed, which for a piece may be never. @type {Branch | undefined} */
  #root;

  /** @param {Int32Array} corners */
  constructor(corners) {
    this.#corners = corners;
    this.#order = Uint32Array.from({ length: corners.length / 9 }, (_, at) => at);
  }

  /** Throws unless they are a baked level. @param {Uint8Array} bytes */
  static read(bytes) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const word = (/** @type {number} */ at) => view.getInt32(MAGIC.length + 4 * at, true);
    const isBaked =
      String.fromCharCode(...bytes.subarray(0, MAGIC.length)) === MAGIC && bytes.length >= MAGIC.length + 8;
    if (!isBaked || bytes.length !== MAGIC.length + 8 + 12 * (word(0) + word(1)))
      throw new Error("it is not a baked level");
    const indices = 2 + 3 * word(0);
    return new Mesh(
      Int32Array.from({ length: 9 * word(1) }, (_, at) => word(2 + 3 * word(indices + Math.floor(at / 3)) + (at % 3))),
    );
  }

  /** @param {{ mesh: Mesh, placement: Placement }[]} pieces */
  static join(pieces) {
    const corners = new Int32Array(pieces.reduce((sum, { mesh }) => sum + mesh.#corners.length, 0));
    let end = 0;
    for (const { mesh, placement } of pieces) {
      const [own, [dx, dy, dz]] = [mesh.#corners, placement.offset.map((part) => part * GRID)];
      for (let at = 0; at < own.length; at += 3, end += 3) {
        let [x, z] = [own[at], own[at + 2]];
        for (let turn = 0; turn < placement.turns; turn++) [x, z] = [z, -x];
        [corners[end], corners[end + 1], corners[end + 2]] = [x + dx, own[at + 1] + dy, z + dz];
      }
    }
    return new Mesh(corners);
  }

  get count() {
    return this.#order.length;
  }

  /** @param {number} index @returns {Vector[]} */
  triangle(index) {
    const all = this.#corners;
    return [9 * index, 9 * index + 3, 9 * index + 6].map((at) => [
      all[at] / GRID,
      all[at + 1] / GRID,
      all[at + 2] / GRID,
    ]);
  }

  /** Splits a range at the middle of its longest side. @param {number} start @param {number} end @returns {Branch} */
  #grow(start, end) {
    const [all, order, box] = [
      this.#corners,
      this.#order,
      [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity],
    ];
    for (let at = start; at < end; at++) {
      for (let part = 0; part < 9; part++) {
        const value = all[9 * order[at] + part];
        box[part % 3] = Math.min(box[part % 3], value);
        box[3 + (part % 3)] = Math.max(box[3 + (part % 3)], value);
      }
    }
    if (end - start <= LEAF_TRIANGLES) return { start, end, box, halves: [] };
    const sides = sub(box.slice(3), box);
    const axis = sides.indexOf(Math.max(...sides));
    let split = start;
    for (let at = start; at < end; at++) {
      const [index, first] = [order[at], 9 * order[at] + axis];
      if ((all[first] + all[first + 3] + all[first + 6]) / 3 < box[axis] + sides[axis] / 2) {
        order[at] = order[split];
        order[split++] = index;
      }
    }
    if (split === start || split === end) split = (start + end) >>> 1;
    return { start, end, box, halves: [this.#grow(start, split), this.#grow(split, end)] };
  }

  /** Does the work that the first search would. */
  prepare() {
    return (this.#root ??= this.#grow(0, this.count));
  }

  /** In the order of the file, the triangles of each leaf whose box passes a test. @param {(box: number[]) => boolean} reaches */
  #search(reaches) {
    const found = [];
    for (let pending = [this.prepare()], branch; (branch = pending.pop());) {
      if (!reaches(branch.box)) continue;
      if (branch.halves.length) pending.push(...branch.halves);
      else found.push(...this.#order.subarray(branch.start, branch.end));
    }
    return found.sort((a, b) => a - b).map((index) => this.triangle(index));
  }

  /** Every triangle that reaches into a box, and perhaps others. @param {Vector} min @param {Vector} max */
  trianglesIn(min, max) {
    return this.#search((box) =>
      min.every((low, axis) => low * GRID <= box[3 + axis] && max[axis] * GRID >= box[axis]),
    );
  }

  /** The first triangle that a ray of unit length meets. @param {Vector} from @param {Vector} way @param {number} range */
  raycast(from, way, range) {
    const isCrossed = (/** @type {number[]} */ box) => {
      const spans = way.map((part, axis) =>
        [box[axis] - 1, box[3 + axis] + 1].map((side) => (side / GRID - from[axis]) / (part || 1e-100)),
      );
      return (
        Math.max(0, ...spans.map((span) => Math.min(...span))) <=
        Math.min(range, ...spans.map((span) => Math.max(...span)))
      );
    };
    let nearest;
    for (const [a, b, c] of this.#search(isCrossed)) {
      const [first, second, start] = [sub(b, a), sub(c, a), sub(from, a)];
      const [across, along] = [cross(way, second), cross(start, first)];
      const [u, v, distance] = [dot(start, across), dot(way, along), dot(second, along)].map(
        (part) => part / dot(first, across),
      );
      if (Math.min(u, v, 1 - u - v) >= -1e-9 && distance >= 0 && distance <= range)
        [nearest, range] = [cross(first, second), distance];
    }
    return nearest && { distance: range, normal: nearest };
  }
}
