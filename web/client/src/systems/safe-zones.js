// The server's test for safe zones. It runs on whole hundredths, so that both sides get the same answer.

import { pose } from "./pose.js";

/** @import { Entity, Event, Reader } from "../types.js" */

/** The two ground coordinates and then the height. @param {readonly number[]} point @param {boolean} zUp */
function snap([x, y, z], zUp) {
  return (z === undefined ? [x, y, 0] : zUp ? [x, y, z] : [x, z, y]).map((part) => Math.floor(part * 100 + 0.5));
}

/** @param {number} value @param {number} a @param {number} b */
const between = (value, a, b) => (value - a) * (value - b) <= 0;

/** @param {number[][]} corners @param {number[]} spot */
function encloses(corners, [u, v]) {
  let inside = false;
  for (const [at, [au, av]] of corners.entries()) {
    const [bu, bv] = corners[(at + 1) % corners.length];
    const side = (bu - au) * (v - av) - (bv - av) * (u - au);
    if (side === 0 && between(u, au, bu) && between(v, av, bv)) return true;
    if (av > v !== bv > v && side > 0 === bv > av) inside = !inside;
  }
  return inside;
}

/**
 * The valid safe zones that a point is in. The outline itself counts as inside.
 * @param {Reader} reader A client, or its `shown`.
 * @param {readonly number[]} point Two numbers stand for a point on the ground.
 */
export function safeZonesAt(reader, point) {
  return reader.entities("OutlineBox", "Outline").filter((zone) => {
    const { min, max, z_up: zUp } = reader.get(zone, "OutlineBox");
    const [spot, low, high] = [point, min, max].map((place) => snap(place, zUp));
    if (!spot.every((part, axis) => between(part, low[axis], high[axis]))) return false;
    return encloses(
      reader.get(zone, "Outline").corners.map((/** @type {number[]} */ corner) => snap(corner, zUp)),
      spot,
    );
  });
}

/** @param {Reader} reader @param {Entity} entity */
function declaredPosition(reader, entity) {
  for (const { name, fields } of reader.schema?.components ?? []) {
    const field = fields.find(({ position }) => position);
    const place = field && reader.get(entity, name)?.[field.name];
    if (place) return place;
  }
  return undefined;
}

/** The safe zones that an entity is in, attached or not. @param {Reader} reader @param {Entity} entity */
export function safeZonesAround(reader, entity) {
  const point = pose(reader, entity)?.position ?? declaredPosition(reader, entity);
  return point ? safeZonesAt(reader, point) : [];
}

/** Whether an entity is in no safe zone. The server checks it again. @param {Reader} reader @param {Entity} entity */
export const mayFire = (reader, entity) => !safeZonesAround(reader, entity).length;

/**
 * The alarm or the all-clear to show for a notification. Walking out gives none, nor does walking in while all is calm.
 * @param {Reader} reader @param {Event<any>} event
 * @returns {{ zone: Entity, raised: boolean } | undefined}
 */
export function alarmNotice(reader, event) {
  if (event.type !== "change" || event.component !== "Alarm") return undefined;
  const alarm = reader.get(event.entity, "Alarm");
  return alarm?.raised || !event.initial ? alarm : undefined;
}
