import { add, multiply, normalise, rotate, turn } from "../motion/geometry.js";

/** @import { Entity, Reader } from "../types.js" */
/** @typedef {{ position: readonly number[], rotation: readonly number[] }} Pose */

const MAX_CHAIN = 256;

/** @param {Pose} parent @param {any} attachment @returns {Pose} */
function mount(parent, { lock, offset, rotation, aim, arm, orbit, angle }) {
  const orbits = lock === "Orbital" || lock === "RotatableOrbital";
  const turns = lock === "Turret" || lock === "RotatableOrbital";
  const local = orbits ? add(offset, rotate(turn(orbit, angle), arm)) : offset;
  return {
    position: add(parent.position, rotate(parent.rotation, local)),
    rotation: normalise(multiply(parent.rotation, turns ? multiply(rotation, aim) : rotation)),
  };
}

/**
 * An entity's place and rotation in the world: its `Transform`, or that of its root carried through each `Attachment`.
 * @param {Reader} reader A client, or to draw with, its `shown`.
 * @param {Entity} entity
 * @returns {Pose | undefined}
 */
export function pose(reader, entity) {
  const chain = [];
  for (let attachment; chain.length < MAX_CHAIN && (attachment = reader.get(entity, "Attachment"));) {
    chain.push(attachment);
    entity = attachment.parent;
  }
  const { position, rotation = [0, 0, 0, 1] } = reader.get(entity, "Transform") ?? {};
  return position && chain.reduceRight(mount, { position, rotation });
}
