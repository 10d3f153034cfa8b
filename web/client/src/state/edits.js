// Finds the edits that turn one list or map into another.

import { compareKeys, equal } from "../schema/values.js";

/** @import { Type } from "../schema/type.js" */
/** @typedef {(key: any, before: unknown, after: unknown) => void} Emit */
/** Replaces `old[a..b]` with `new[c..d]`. @typedef {[a: number, b: number, c: number, d: number]} Step */

/** The most insertions and removals that the search for a shorter script tries. */
const MAX_DISTANCE = 128;

/** @param {Step[]} script @param {Step} step */
function join(script, step) {
  const last = script.at(-1);
  if (last && last[1] === step[0] && last[3] === step[2]) [last[1], last[3]] = [step[1], step[3]];
  else script.push(step);
  return script;
}

/** @param {Step[]} script */
const cost = (script) => script.reduce((sum, [a, b, c, d]) => sum + Math.max(b - a, d - c), 0);

/** Myers's shortest script, if it is near enough. @param {unknown[]} old @param {unknown[]} now */
function myers(old, now) {
  /** How far into `old` a path gets, by its edits and the removals among them. @type {number[][]} */
  const far = [];
  const removes = (/** @type {number} */ edits, /** @type {number} */ removals) =>
    removals === edits + 1 || (removals > 0 && far[edits][removals - 1] >= far[edits][removals]);
  for (let edits = 0; edits <= MAX_DISTANCE; edits++) {
    far.push([]);
    for (let removals = 0; removals <= edits; removals++) {
      let at = 0;
      if (edits > 0) at = removes(edits - 1, removals) ? far[edits - 1][removals - 1] + 1 : far[edits - 1][removals];
      const shift = edits - 2 * removals;
      while (at < old.length && at + shift < now.length && equal(old[at], now[at + shift])) at++;
      far[edits].push(at);
      if (at !== old.length || at + shift !== now.length) continue;
      /** @type {Step[]} */
      const steps = [];
      while (edits-- > 0) {
        const removed = +removes(edits, removals);
        removals -= removed;
        const from = far[edits][removals];
        const to = from + edits - 2 * removals;
        steps.unshift([from, from + removed, to, to + 1 - removed]);
      }
      return steps.reduce(join, /** @type {Step[]} */ ([]));
    }
  }
  return undefined;
}

/** @param {readonly unknown[]} before @param {readonly unknown[]} after @param {Emit} emit */
function editList(before, after, emit) {
  const shortest = Math.min(before.length, after.length);
  let prefix = 0;
  let suffix = 0;
  while (prefix < shortest && equal(before[prefix], after[prefix])) prefix++;
  while (prefix + suffix < shortest && equal(before.at(-1 - suffix), after.at(-1 - suffix))) suffix++;
  const [old, now] = [before, after].map((list) => list.slice(prefix, list.length - suffix));
  const shared = shortest - prefix - suffix;

  /** @type {Step[]} */
  let script = [];
  for (let at = 0; at < shared; at++) if (!equal(old[at], now[at])) join(script, [at, at + 1, at, at + 1]);
  if (old.length !== now.length) join(script, [shared, old.length, shared, now.length]);
  if (cost(script) > Math.max(1, Math.abs(old.length - now.length))) {
    const shorter = myers(old, now);
    if (shorter && cost(shorter) < cost(script)) script = shorter;
  }
  for (const [a, b, c, d] of script) {
    for (let step = 0; step < Math.max(b - a, d - c); step++) {
      const was = step < b - a ? old[a + step] : undefined;
      const is = step < d - c ? now[c + step] : undefined;
      if (!equal(was, is)) emit(prefix + c + Math.min(step, d - c), was, is);
    }
  }
}

/** Emits the edits of a list or a map, in order. @param {Type} type @param {any} before @param {any} after @param {Emit} emit */
export function findEdits(type, before, after, emit) {
  if (type.kind === "list") return editList(before, after, emit);
  const keys = [...new Set([...before.keys(), ...after.keys()])];
  const changed = keys.filter((key) => !equal(before.get(key), after.get(key)));
  for (const key of changed.sort((a, b) => compareKeys(type.key, a, b))) emit(key, before.get(key), after.get(key));
}
