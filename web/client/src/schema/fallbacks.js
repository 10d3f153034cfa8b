// Has the variants that a game lacks read as the fallbacks that it expects.

import { byName } from "./names.js";

/** @import { Expected, Member, Type as Described } from "../types.js" */
/** @import { Schema } from "./schema.js" */
/** @import { Field, Type } from "./type.js" */

/** @param {Described | undefined} ours @param {Type | undefined} theirs */
function rename(ours, theirs) {
  if (!ours || !theirs) return;
  const { variants, fallback } = ours;
  if (fallback !== undefined)
    theirs.shownAs = theirs.variants.map((name) => (variants?.includes(name) ? name : fallback));
  rename(ours.key, theirs.key);
  rename(ours.inner, theirs.inner);
  renameInFields(ours.fields, theirs.fields);
  theirs.hasFallbackKeys =
    ours.key?.fallback !== undefined ||
    theirs.inner.hasFallbackKeys ||
    theirs.fields.some(({ type }) => type.hasFallbackKeys);
}

/** @param {readonly Member[] | undefined} ours @param {Field[]} theirs */
function renameInFields(ours, theirs) {
  for (const { name, type } of theirs) rename(byName(ours, name)?.type, type);
}

/**
 * Changes a server's schema that has been found to match. What the client sends keeps the server's names, so that a
 * fallback is never sent as some other variant.
 * @param {Expected} ours @param {Schema} theirs
 */
export function applyFallbacks({ components, calls }, theirs) {
  for (const { name, fields } of theirs.components) {
    renameInFields(byName(components, name)?.fields, fields);
  }
  for (const { name, caller, args, reply } of theirs.calls) {
    const call = byName(calls, name);
    if (caller === "server") rename({ kind: "struct", fields: call?.fields }, args);
    else rename(call?.reply, reply);
  }
}
