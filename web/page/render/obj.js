// Reads Wavefront OBJ models and the colours of their MTL materials.

import { cross, minus } from "./vectors.js";

/** @typedef {Map<string, { Kd: number[], Ke: number[] }>} Materials */

/** The floats of a vertex: position, normal, texture coordinates, colour and emitted colour. */
export const LAYOUT = [3, 3, 2, 3, 3];
export const VERTEX_FLOATS = LAYOUT.reduce((sum, floats) => sum + floats);

const plain = () => ({ Kd: [0.8, 0.8, 0.8], Ke: [0, 0, 0] });

/** The words of each line. @param {string} text */
const statements = (text) => text.split(/[\r\n]+/).map((line) => line.split("#")[0].trim().split(/\s+/));

/** Those left out are zero. @param {string[]} words @param {number} count */
function numbers(words, count) {
  const parts = Array.from({ length: count }, (_, at) => Number(words[at] ?? 0));
  if (!parts.every(Number.isFinite)) throw new Error(`"${words.join(" ")}" are not numbers`);
  return parts;
}

/** The file of materials that a model names, if any. @param {string} text */
export const libraryOf = (text) => /^\s*mtllib[ \t]+(.*\S)/m.exec(text)?.[1];

/** @param {string} text @returns {Materials} */
export function parseMaterials(text) {
  const materials = new Map();
  let material = plain();
  for (const [keyword, ...words] of statements(text)) {
    if (keyword === "newmtl") materials.set(words.join(" "), (material = plain()));
    else if (keyword === "Kd" || keyword === "Ke") material[keyword] = numbers(words, 3);
  }
  return materials;
}

/** Counts from 1, or back from the end. @param {number[][]} list @param {string} word */
function refer(list, word) {
  const found = list[Number(word) < 0 ? list.length + Number(word) : Number(word) - 1];
  if (!found) throw new Error(`a face refers to "${word}", which the file does not have`);
  return found;
}

/** The vertices of its triangles. Faces without normals are flat. @param {string} text @param {Materials} materials */
export function parseModel(text, materials) {
  /** @type {Record<"v" | "vn" | "vt", number[][]>} */
  const lists = { v: [], vn: [], vt: [] };
  const floats = [];
  let material = plain();
  for (const [keyword, ...words] of statements(text)) {
    if (keyword === "v" || keyword === "vn" || keyword === "vt") {
      lists[keyword].push(numbers(words, keyword === "vt" ? 2 : 3));
    } else if (keyword === "usemtl") {
      material = materials.get(words.join(" ")) ?? plain();
    } else if (keyword === "f") {
      const corners = words.map((word) => word.split("/"));
      for (let at = 2; at < corners.length; at++) {
        const triangle = [corners[0], corners[at - 1], corners[at]];
        const places = triangle.map(([place]) => refer(lists.v, place));
        const flat = cross(minus(places[1], places[0]), minus(places[2], places[0]));
        for (const [corner, [, texture, normal]] of triangle.entries()) {
          const [u, v] = texture ? refer(lists.vt, texture) : [0, 0];
          const facing = normal ? refer(lists.vn, normal) : flat;
          floats.push(...places[corner], ...facing, u, 1 - v, ...material.Kd, ...material.Ke);
        }
      }
    }
  }
  if (floats.length === 0) throw new Error("it has no faces, so it may not be an OBJ file");
  return new Float32Array(floats);
}
