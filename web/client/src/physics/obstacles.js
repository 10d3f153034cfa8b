// The level and the colliders around one mover, as facets. It follows `crates/physics/src/movers/obstacles.rs`.

import { Facet, SKIN } from "./facet.js";
import {
  ZERO,
  add,
  corners,
  grown,
  isBelow,
  least,
  most,
  rotate,
  sub,
  times,
  toLocal,
  toWorld,
  upward,
} from "./math.js";

/** @import { Entity, Reader } from "../types.js" */
/** @import { Capsule } from "./facet.js" */
/** @import { Frame, Pose, Vector } from "./math.js" */
/** @import { Mesh } from "./mesh.js" */

/** A box, a capsule or a mesh about its own centre. @typedef {{ halfSize?: Vector, halfAxis?: Vector, radius?: number, mesh?: Mesh }} Form */
/** @typedef {Form & { pose: Pose }} Obstacle */
/** @typedef {{ share: number, normal: Vector, top: number }} Touch */

const SPARE = [0.35, 0.65, 0.35];
const BOX_TRIANGLES = ["046", "062", "137", "175", "015", "054", "267", "273", "023", "031", "457", "476"];

/** @param {number} radius @param {number} height */
const upright = (radius, height) => ({ halfAxis: upward(Math.max(height / 2 - radius, 0)), radius });

/**
 * The form of an entity's collider, or else of its character, car or agent, and where the centre of that is.
 * @param {Reader} client @param {Entity} entity @param {Frame} frame @param {Map<string, Mesh>} meshes
 * @returns {[Form | undefined, Vector] | undefined}
 */
function volumeOf(client, entity, frame, meshes) {
  const collider = client.get(entity, "Collider");
  if (collider) {
    const { shape, size, radius, height, mesh, offset } = collider;
    /** @type {Record<string, Form | undefined>} */
    const forms = {
      Box: { halfSize: frame.inward(size).map((side) => Math.abs(side) / 2) },
      Sphere: { halfAxis: ZERO, radius },
      Capsule: upright(radius, height),
      Mesh: meshes.has(mesh) ? { mesh: meshes.get(mesh) } : undefined,
    };
    return [forms[shape], frame.inward(offset)];
  }
  const car = client.get(entity, "Car");
  if (car)
    return [{ halfAxis: [0, 0, Math.max(car.length / 2 - car.radius, 0)], radius: car.radius }, upward(car.radius)];
  const walker = client.get(entity, "Character") ?? client.get(entity, "Agent");
  return walker && [upright(walker.radius, walker.height), upward(Math.max(walker.height / 2, walker.radius))];
}

/**
 * @param {Reader} client @param {Entity} entity @param {Pose | undefined} pose @param {Frame} frame @param {Map<string, Mesh>} meshes
 * @returns {Obstacle[]} One, unless the client lacks something of it.
 */
export function obstacleOf(client, entity, pose, frame, meshes) {
  const [form, offset = ZERO] = volumeOf(client, entity, frame, meshes) ?? [];
  return form && pose ? [{ ...form, pose: { position: toWorld(pose, offset), rotation: pose.rotation } }] : [];
}

/** If it is a box that has `point` inside it, the shortest way out. @param {Obstacle} obstacle @param {Vector} point */
function wayOut({ halfSize, pose }, point) {
  if (!halfSize) return undefined;
  const local = toLocal(pose, point);
  const depths = sub(halfSize, local.map(Math.abs));
  const axis = depths.indexOf(Math.min(...depths));
  const outward = local.map((part, at) => (at !== axis ? 0 : part < 0 ? -1 : 1));
  return depths[axis] > 0 ? { way: rotate(pose.rotation, outward), depth: depths[axis] } : undefined;
}

/** @param {Obstacle} obstacle @param {Vector} min @param {Vector} max */
function facetsOf({ halfSize, halfAxis, radius = 0, mesh, pose }, min, max) {
  /** @type {Vector[][]} */
  let triangles = [];
  if (halfAxis) triangles = [[times(halfAxis, -1), halfAxis, halfAxis]];
  if (halfSize) {
    const points = corners(times(halfSize, -1), halfSize);
    triangles = BOX_TRIANGLES.map((indices) => [...indices].map((at) => points[Number(at)]));
  }
  if (mesh) {
    /** @type {Vector[]} */
    const local = corners(min, max).map((corner) => toLocal(pose, corner));
    triangles = mesh.trianglesIn(grown(local.reduce(least), -SKIN), grown(local.reduce(most), SKIN));
  }
  const place = (/** @type {Vector} */ corner) => toWorld(pose, corner);
  return triangles.map((triangle) => new Facet(triangle.map(place), radius));
}

/** All that one mover can collide with in one step. */
export class Obstacles {
  #level;
  #colliders;
  /** Every facet that reaches into `#gathered`, and perhaps others. @type {Facet[]} */
  #facets = [];
  /** @type {Vector[] | undefined} */
  #gathered;

  /** @param {Mesh | undefined} level @param {Obstacle[]} colliders */
  constructor(level, colliders) {
    this.#level = level;
    this.#colliders = colliders;
  }

  /** Drops the boxes that have `point` inside them, and returns the way out of the first. @param {Vector} point */
  dropBoxesAround(point) {
    const ways = this.#colliders.map((collider) => wayOut(collider, point));
    const first = ways.find(Boolean);
    if (first) [this.#colliders, this.#gathered] = [this.#colliders.filter((_, at) => !ways[at]), undefined];
    return first;
  }

  /** @param {Capsule} capsule @param {Vector} motion @param {number} gap */
  #near(capsule, motion, gap) {
    const min = grown(add(least(capsule.a, capsule.b), least(motion, ZERO)), -(capsule.radius + gap));
    const max = grown(add(most(capsule.a, capsule.b), most(motion, ZERO)), capsule.radius + gap);
    if (!this.#gathered || !isBelow(this.#gathered[0], min) || !isBelow(max, this.#gathered[1])) {
      const [low, high] = (this.#gathered = [sub(min, SPARE), add(max, SPARE)]);
      const ofLevel = this.#level?.trianglesIn(low, high).map((triangle) => new Facet(triangle, 0)) ?? [];
      this.#facets = ofLevel.concat(this.#colliders.flatMap((collider) => facetsOf(collider, low, high)));
    }
    return this.#facets.filter(
      (facet) => isBelow(facet.min, max) && isBelow(min, facet.max) && !facet.isClearOf(capsule, motion, gap),
    );
  }

  /** The first thing that the capsule meets. @param {Capsule} capsule @param {Vector} motion */
  sweep(capsule, motion) {
    /** @type {Touch | undefined} */
    let first;
    for (const facet of this.#near(capsule, motion, -SKIN)) {
      const touch = facet.sweep(capsule, motion, first?.share ?? 1);
      if (touch && (!first || touch.share < first.share)) first = { ...touch, top: facet.max[1] };
    }
    return first;
  }

  /** The contacts with a gap below `gap`, each with the normal of its facet. @param {Capsule} capsule @param {number} gap */
  contacts(capsule, gap) {
    const all = this.#near(capsule, ZERO, gap).map((facet) => ({ ...facet.contact(capsule), face: facet.normal }));
    return all.filter((contact) => contact.gap < gap);
  }
}
