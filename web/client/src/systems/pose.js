import { add, multiply, normalise, rotate, turn } from "../motion/geometry.js";

/** @import { Entity, Reader } from "../types.js" */
/** @typedef {{ position: readonly number[], rotation: readonly number[] }} Pose */

const MAX_CHAIN = 256;

/** @param {Pose} parent @param {any} attachment @returns {Pose} */
function mount(parent, { lock, offset, rotation, aim, arm, orbit, angle }) {
  if (lock === "Orbital" || lock === "RotatableOrbital") offset = add(offset, rotate(turn(orbit, angle), arm));
  if (lock === "Turret" || lock === "RotatableOrbital") rotation = multiply(rotation, aim);
  return {
    position: add(parent.position, rotate(parent.rotation, offset)),
    rotation: normalise(multiply(parent.rotation, rotation)),
  };
}

/** @param {Reader} reader @param {Entity} entity @param {number} links @returns {Pose | undefined} */
function poseWithin(reader, entity, links) {
  // The owner of a mover on a platform predicts its place there, which is drawn as an attachment is.
  const platform = reader.smoothPose && reader.get(entity, "OnPlatform")?.parent;
  const attachment = links && reader.get(entity, platform ? "OnPlatform" : "Attachment");
  const base = attachment ? poseWithin(reader, attachment.parent, links - 1) : reader.get(entity, "Transform");
  const { position, rotation = [0, 0, 0, 1] } = base ?? {};
  if (!position) return undefined;
  const pose = attachment ? mount(base, attachment) : { position, rotation };
  return reader.smoothPose?.(entity, pose, platform) ?? pose;
}

/**
 * An entity's place and rotation in the world: its `Transform`, or that of its root carried through each `Attachment`.
 * @param {Reader} reader A client, or to draw with, its `shown`, which smooths a change of parent.
 * @param {Entity} entity
 * @returns {Pose | undefined}
 */
export const pose = (reader, entity) => poseWithin(reader, entity, MAX_CHAIN);
