// The chosen entity: why the chosen client has it or not, and its fields.

import { byId, el, render } from "../common/dom.js";

/** @import { Field, State } from "./api.js" */

/** @param {Field} field */
const fieldLine = ({ name, value, audience }) => [
  el("dt", {}, name, audience && el("small", { title: "Its audience" }, audience)),
  el("dd", {}, value),
];

/** @param {State} state @param {string} chosen */
export function showEntity({ entity, client, clients }, chosen) {
  if (!entity) return render(byId("entity"), chosen && el("p.dim", {}, `There is no ${chosen} now.`));
  const nameOf = (/** @type {string | undefined} */ id) => clients?.find((line) => line.id === id)?.name || id;
  render(
    byId("entity"),
    el("h2", {}, "Entity ", el("code", {}, entity.id)),
    entity.owner && el("p.dim", {}, `Owned by ${nameOf(entity.owner)}`),
    entity.why
      ? el("p", { id: "why" }, el("b", {}, `For ${nameOf(client?.id)}, `), entity.why)
      : !!clients?.length && el("p.dim", {}, "Choose a client to see why it has this or not."),
    entity.components.flatMap(({ name, fields }) => [el("h3", {}, name), el("dl", {}, fields.flatMap(fieldLine))]),
  );
}
