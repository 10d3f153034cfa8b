// Moves a capsule over the ground. It follows `crates/physics/src/movers/walker.rs`, which has the reasons.

import { SKIN } from "./facet.js";
import {
  ZERO,
  add,
  clamp,
  cross,
  dot,
  flat,
  isZero,
  length,
  over,
  radians,
  sinCos,
  sub,
  times,
  upward,
} from "./math.js";

/** @import { Vector } from "./math.js" */
/** @import { Obstacles, Touch } from "./obstacles.js" */

/** @typedef {{ middle: number, halfAxis: Vector, radius: number, step: number, slope: number }} Hull */
/** @typedef {{ normal: Vector, height: number }} Ground */
/** @typedef {{ position: Vector, velocity: Vector, blocker?: Touch }} Advance */

const MAX_SLIDES = 5;
const MAX_PUSHES = 4;
const MAX_ESCAPE = 1;
const MAX_SPEED = 200;
const TERMINAL_SPEED = 60;
const MIN_LEDGE = 5 * SKIN;
const WEDGED = 0.1;

/** A mover during one step, with y up. */
export class Walker {
  #obstacles;
  /** The sine and the cosine of the steepest ground. */
  #slope;
  /** What the step has ended on. @type {Ground | undefined} */
  ground;

  /** @param {Obstacles} obstacles @param {Hull} hull @param {Vector} position @param {Vector} velocity @param {boolean} isGrounded */
  constructor(obstacles, hull, position, velocity, isGrounded) {
    this.#obstacles = obstacles;
    this.#slope = sinCos(radians(hull.slope));
    this.hull = hull;
    this.position = position;
    this.velocity = velocity;
    this.isGrounded = isGrounded;
  }

  /** @param {Vector} position */
  #capsule(position) {
    const middle = add(position, upward(this.hull.middle));
    return { a: sub(middle, this.hull.halfAxis), b: add(middle, this.hull.halfAxis), radius: this.hull.radius };
  }

  /** @param {Vector} position @param {Vector} motion */
  #sweep(position, motion) {
    return this.#obstacles.sweep(this.#capsule(position), motion);
  }

  /** How far an end of the capsule is above the ground. @param {number} along 1 or -1. @param {number} limit */
  clearance(along, limit) {
    const end = add(add(this.position, upward(this.hull.middle)), times(this.hull.halfAxis, along));
    return (this.#obstacles.sweep({ a: end, b: end, radius: this.hull.radius }, upward(-limit))?.share ?? 1) * limit;
  }

  #deepestOverlap() {
    const contacts = this.#obstacles.contacts(this.#capsule(this.position), -2 * SKIN);
    return contacts.length
      ? contacts.reduce((deepest, contact) => (contact.gap < deepest.gap ? contact : deepest))
      : undefined;
  }

  /** Leaves whatever it overlaps, and returns how deep it still is. */
  pushOut() {
    const escape = this.#obstacles.dropBoxesAround(add(this.position, upward(this.hull.middle)));
    if (escape) this.#shift(times(escape.way, Math.min(escape.depth + this.hull.radius, MAX_ESCAPE)));
    for (let pushes = 0; ; pushes++) {
      const contact = this.#deepestOverlap();
      if (!contact || pushes === MAX_PUSHES) return contact ? -contact.gap : 0;
      this.#shift(times(contact.normal, -contact.gap));
    }
  }

  /** @param {Vector} motion */
  #shift(motion) {
    this.position = this.#slide(this.position, motion, false).position;
  }

  /**
   * @param {Vector} position @param {Vector} motion @param {boolean} lands Whether ground stops it.
   * @returns {{ position: Vector, ground?: Ground, isFree?: boolean }}
   */
  #slide(position, motion, lands) {
    /** @type {Vector | undefined} */
    let last;
    for (let slides = 0; slides < MAX_SLIDES; slides++) {
      const touch = this.#sweep(position, motion);
      if (!touch) return { position: add(position, motion), isFree: !last };
      position = add(position, times(motion, touch.share));
      const ground = lands && this.#groundAt(position, touch);
      if (ground) return { position, ground };
      motion = times(motion, 1 - touch.share);
      motion = sub(motion, times(touch.normal, dot(motion, touch.normal)));
      if (last && dot(motion, last) < 0) {
        const crease = cross(last, touch.normal);
        const squared = dot(crease, crease);
        motion = squared > 1e-12 ? times(crease, dot(motion, crease) / squared) : ZERO;
      }
      last = touch.normal;
    }
    return { position };
  }

  /** @param {Vector} position @param {Touch} touch */
  #groundAt(position, touch) {
    const [{ radius, step }, [, flattest]] = [this.hull, this.#slope];
    /** @param {{ normal: Vector, face: Vector }} contact @returns {Ground | undefined} */
    const ground = ({ normal, face }) => {
      const height = radius * (1 - normal[1]);
      const isLedge = normal[1] > 0 && normal[1] * normal[1] * radius >= 2 * MIN_LEDGE && height <= step;
      if (normal[1] >= flattest) return { normal, height };
      return isLedge && Math.abs(face[1]) >= flattest ? { normal: times(face, Math.sign(face[1])), height } : undefined;
    };
    const contacts = () => this.#obstacles.contacts(this.#capsule(position), 4 * SKIN);
    return ground({ normal: touch.normal, face: ZERO }) ?? contacts().map(ground).find(Boolean);
  }

  /** @param {Vector} position @param {Vector} motion @returns {Advance} */
  #advance(position, motion) {
    let [velocity, gradient, lastWall] = [flat(this.velocity), ZERO, ZERO];
    /** @type {Touch | undefined} */
    let blocker;
    for (let slides = 0; slides < MAX_SLIDES; slides++) {
      const rise = Math.max(dot(motion, gradient), 0);
      const way = add(motion, upward(rise));
      const touch = this.#sweep(position, way);
      if (!touch) return { position: add(position, way), velocity, blocker };
      position = add(position, times(way, touch.share));
      motion = times(motion, 1 - touch.share);
      if (touch.normal[1] >= this.#slope[1]) {
        gradient = over(flat(touch.normal), -touch.normal[1]);
        continue;
      }
      blocker ??= touch;
      const leaning = add(flat(touch.normal), times(gradient, rise > 0 ? Math.min(touch.normal[1], 0) : 0));
      if (length(leaning) < 1e-6) break;
      const wall = over(leaning, length(leaning));
      motion = sub(motion, times(wall, Math.min(dot(motion, wall), 0)));
      velocity = sub(velocity, times(wall, Math.min(dot(velocity, wall), 0)));
      if (dot(motion, lastWall) < -1e-9) return { position, velocity: ZERO, blocker };
      lastWall = wall;
    }
    return { position, velocity, blocker };
  }

  /** @param {Vector} motion */
  #advanceOverSteps(motion) {
    const [start, { step }] = [this.position, this.hull];
    let best = this.#advance(start, motion);
    if (!best.blocker) return best;
    const needed = best.blocker.top - start[1] + 0.01;
    const isFurther = (/** @type {Vector} */ position) =>
      dot(sub(position, best.position), motion) > 0.01 * dot(motion, motion);
    for (const lift of (needed >= step ? [step] : [needed, step]).filter((lift) => lift > 0)) {
      const above = this.#advance(add(start, upward(lift * (this.#sweep(start, upward(lift))?.share ?? 1))), motion);
      if (!isFurther(above.position)) continue;
      const { position, ground } = this.#slide(above.position, upward(start[1] - above.position[1] - step), true);
      if (isFurther(position) && ground && position[1] + ground.height - start[1] <= step + 0.01)
        best = { ...above, position };
      if (!best.blocker) break;
    }
    return best;
  }

  /** Moves by its velocity for one tick. @param {number} gravity @param {number} seconds */
  walk(gravity, seconds) {
    const [motion, start] = [times(flat(this.velocity), seconds), this.position];
    const isWalking = this.isGrounded && this.velocity[1] <= 0;
    if (!isZero(motion)) {
      const { position, velocity } = isWalking ? this.#advanceOverSteps(motion) : this.#advance(start, motion);
      [this.position, this.velocity] = [position, add(velocity, upward(this.velocity[1]))];
    }
    if (isWalking) {
      this.velocity = flat(this.velocity);
      const descent = Math.max(this.hull.step, (length(motion) * this.#slope[0]) / this.#slope[1] + 0.01);
      const drop = descent + Math.max(this.position[1] - start[1], 0);
      const { position, ground } = this.#slide(this.position, upward(-drop), true);
      if (ground) [this.position, this.ground] = [position, ground];
    }
    this.isGrounded = !!this.ground;
    if (!this.isGrounded) this.#fall(gravity, seconds);
    this.velocity = this.velocity.map((part) => clamp(part, -MAX_SPEED, MAX_SPEED));
  }

  /** @param {number} gravity @param {number} seconds */
  #fall(gravity, seconds) {
    const [x, before, z] = this.velocity;
    let after = Math.max(before - gravity * seconds, Math.min(before, -TERMINAL_SPEED));
    const rise = ((before + after) / 2) * seconds;
    const { position, ground, isFree } = this.#slide(this.position, upward(rise), rise < 0);
    const risen = position[1] - this.position[1];
    const isWedged = !ground && rise < 0 && risen > rise * WEDGED && this.#isWedged(position);
    if (rise > 0 && !isFree) after = Math.min(after, Math.max(risen, 0) / seconds);
    if (ground || isWedged) [this.isGrounded, this.ground, after] = [true, ground, 0];
    if (!isWedged) this.position = position;
    this.velocity = [x, after, z];
  }

  /** @param {Vector} position */
  #isWedged(position) {
    const fall = this.hull.radius / 4;
    return this.#slide(position, upward(-fall), false).position[1] - position[1] > -fall * WEDGED;
  }
}
