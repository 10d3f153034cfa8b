// Compares the types that a game expects with the server's. A name that only one side has is no fault.

import { byName } from "./names.js";

/** @import { Expected, Member, Schema, Type } from "../types.js" */

/**
 * The first fault that `compare` finds in two things of the same name.
 * @template {{ name: string }} A
 * @template {{ name: string }} B
 * @param {readonly A[] | undefined} ours @param {readonly B[] | undefined} theirs
 * @param {(our: A, their: B) => string | undefined} compare
 */
function pair(ours = [], theirs, compare) {
  for (const our of ours) {
    const their = byName(theirs, our.name);
    const fault = their && compare(our, their);
    if (fault) return our.name + fault;
  }
  return undefined;
}

/**
 * @param {{ fields?: readonly Member[] }} ours @param {{ fields?: readonly Member[] }} theirs
 * @param {boolean} received
 * @returns {string | undefined}
 */
function compareFields(ours, theirs, received) {
  const fault = pair(ours.fields, theirs.fields, (our, their) => compareTypes(our.type, their.type, received));
  return fault && `.${fault}`;
}

/** @param {Type | undefined} our @param {Type | undefined} their @param {boolean} received @returns {string | undefined} */
function compareTypes(our, their, received) {
  if (!our || !their) return undefined;
  const [ourKind, theirKind] = [our, their].map(({ kind }) => (kind === "interned" ? "text" : kind));
  if (ourKind !== theirKind) return ` is ${theirKind} on the server, but ${ourKind} here`;
  const { min = 0, max = 0 } = their;
  if (received && (min < (our.min ?? min) || max > (our.max ?? max))) {
    return ` goes from ${min} to ${max} on the server, but from ${our.min} to ${our.max} here`;
  }
  if (our.fallback !== undefined && !our.variants?.includes(our.fallback)) {
    return ` has the fallback \`${our.fallback}\` here, which is not one of its variants`;
  }
  const closed = received && our.fallback === undefined;
  const stranger = closed && their.variants?.find((variant) => our.variants?.includes(variant) === false);
  if (stranger)
    return ` can be \`${stranger}\` on the server, but not here, and has no \`fallback\` (see \`--fallback\`)`;
  return (
    compareTypes(our.key, their.key, received) ??
    compareTypes(our.inner, their.inner, received) ??
    compareFields(our, their, received)
  );
}

/** What keeps the two from working together, if anything. @param {Expected} ours @param {Schema} theirs */
export function mismatch(ours, theirs) {
  return (
    pair(ours.components, theirs.components, (our, their) => compareFields(our, their, true)) ??
    pair(ours.inputs, theirs.inputs, (our, their) => compareFields(our, their, false)) ??
    pair(ours.calls, theirs.calls, (our, their) => {
      const received = their.caller === "server";
      if (received !== (our.caller === "server")) return " goes the other way on the server";
      if (!our.reply !== !their.reply) return " has a reply on one side only";
      const reply = compareTypes(our.reply, their.reply, !received);
      return compareFields(our, their, received) ?? (reply && `.reply${reply}`);
    })
  );
}
