// The one shape that movers collide with. It follows `crates/physics/src/movers/facet.rs`, which has the reasons.

import { ZERO, add, clamp, cross, dot, grown, isZero, least, length, most, over, sub, times } from "./math.js";

/** @import { Vector } from "./math.js" */
/** @typedef {{ a: Vector, b: Vector, radius: number }} Capsule */
/** @typedef {{ gap: number, normal: Vector }} Contact */

export const SKIN = 0.0005;
const TOUCH = 1e-5;
const MAX_ADVANCES = 16;

/** A triangle, or with a radius and no area, a capsule or a sphere. */
export class Facet {
  #corners;
  #radius;

  /** @param {Vector[]} corners @param {number} radius */
  constructor(corners, radius) {
    const [a, b, c] = corners;
    const normal = cross(sub(b, a), sub(c, a));
    this.#corners = corners;
    this.#radius = radius;
    this.normal = length(normal) > 1e-12 ? over(normal, length(normal)) : ZERO;
    this.min = grown(least(least(a, b), c), -radius);
    this.max = grown(most(most(a, b), c), radius);
  }

  /** Whether the capsule stays at least `gap` from its plane. @param {Capsule} capsule @param {Vector} motion @param {number} gap */
  isClearOf(capsule, motion, gap) {
    const [a, b] = [this.#height(capsule.a), this.#height(capsule.b)];
    const [rise, needed] = [dot(this.normal, motion), capsule.radius + gap];
    return Math.min(a, b) + Math.min(rise, 0) >= needed || Math.max(a, b) + Math.max(rise, 0) <= -needed;
  }

  /** @param {Vector} point */
  #height(point) {
    return dot(this.normal, sub(point, this.#corners[0]));
  }

  /** @param {Vector} point */
  #covers(point) {
    const isLeft = (/** @type {Vector} */ from, /** @type {number} */ at) =>
      dot(cross(sub(this.#corners[(at + 1) % 3], from), sub(point, from)), this.normal) >= 0;
    return !isZero(this.normal) && this.#corners.every(isLeft);
  }

  /** @param {Capsule} capsule @returns {Contact} */
  contact(capsule) {
    const [a, b] = [this.#height(capsule.a), this.#height(capsule.b)];
    const side = a + b > 0 || (a + b === 0 && this.normal[1] >= 0) ? 1 : -1;
    const [nearest, height] = a * side <= b * side ? [capsule.a, a * side] : [capsule.b, b * side];
    const above = height < 0 ? add(capsule.a, times(sub(capsule.b, capsule.a), a / (a - b))) : nearest;
    const radii = capsule.radius + this.#radius;
    if (this.#covers(above)) return { gap: height - radii, normal: times(this.normal, side) };
    let [shortest, squared] = [ZERO, Infinity];
    for (let edge = 0; edge < 3; edge++) {
      const way = shortestWay(this.#corners[edge], this.#corners[(edge + 1) % 3], capsule.a, capsule.b);
      if (dot(way, way) < squared) [shortest, squared] = [way, dot(way, way)];
    }
    const distance = Math.sqrt(squared);
    const fallback = isZero(this.normal) ? [1, 0, 0] : times(this.normal, side);
    return { gap: distance - radii, normal: distance > 1e-9 ? over(shortest, distance) : fallback };
  }

  /**
   * The share of `motion`, below `limit`, after which the capsule touches it, and the normal there.
   * @param {Capsule} capsule @param {Vector} motion @param {number} limit
   */
  sweep({ a, b, radius }, motion, limit) {
    for (let share = 0, advances = 0; ; advances++) {
      const moved = times(motion, share);
      const { gap, normal } = this.contact({ a: add(a, moved), b: add(b, moved), radius });
      const closing = -dot(normal, motion);
      if (closing <= 1e-9 || gap - closing * (limit - share) >= -SKIN) return undefined;
      if (gap <= TOUCH || advances === MAX_ADVANCES) return { share, normal };
      share += gap / closing;
    }
  }
}

/** @param {number} part @param {number} whole */
const shareOf = (part, whole) => (whole > 1e-18 ? clamp(part / whole, 0, 1) : 0);

/** From the line between `a` and `b` to that between `c` and `d`. @param {Vector} a @param {Vector} b @param {Vector} c @param {Vector} d */
function shortestWay(a, b, c, d) {
  const [first, second, between] = [sub(b, a), sub(d, c), sub(c, a)];
  const [firstSquared, secondSquared, both] = [dot(first, first), dot(second, second), dot(first, second)];
  const [alongFirst, alongSecond] = [dot(first, between), dot(second, between)];
  const guess = shareOf(alongFirst * secondSquared - alongSecond * both, firstSquared * secondSquared - both * both);
  const onSecond = shareOf(guess * both - alongSecond, secondSquared);
  const onFirst = shareOf(onSecond * both + alongFirst, firstSquared);
  return sub(add(between, times(second, onSecond)), times(first, onFirst));
}
