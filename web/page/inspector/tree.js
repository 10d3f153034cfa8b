// The entities, each under its parent.

import { byId, el, render } from "../common/dom.js";

/** @import { Entities, Row } from "./api.js" */

const MAX_ROWS = 400;

/** @param {Entities} entities @param {string} chosen @param {boolean} searching @param {(id: string) => void} choose */
export function showTree({ rows, kinds, total }, chosen, searching, choose) {
  const listed = new Set(rows.map(([id]) => id));
  /** @type {Map<string | null, Row[]>} */
  const children = new Map();
  for (const row of rows) {
    const parent = row[3] !== null && listed.has(row[3]) ? row[3] : null;
    if (!children.get(parent)?.push(row)) children.set(parent, [row]);
  }
  let shown = 0;
  /** @param {Row} row @returns {HTMLElement[]} */
  const branch = ([id, label, kind, , , presence]) => {
    if (shown === MAX_ROWS) return [];
    shown++;
    const line = el(
      "button.row",
      { "aria-pressed": String(id === chosen), title: kinds[kind], onclick: () => choose(id) },
      el(`i.${presence}`),
      el(label ? "span.grow" : "span.grow.dim", {}, label || kinds[kind] || "No components"),
      el("code", {}, id),
    );
    const below = children.get(id)?.flatMap(branch);
    return below ? [line, el("div.branch", {}, below)] : [line];
  };
  const roots = children.get(null)?.flatMap(branch) ?? [el("p.dim", {}, searching ? "No match." : "No entities.")];
  const more = shown < (searching ? rows.length : total);
  render(byId("tree"), roots, more && el("p.dim", {}, `The first ${shown} are listed. Search for others.`));
}
