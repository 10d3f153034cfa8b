// Any world at all: each entity that has a position is a dot on a map.

import { byId, el } from "../common/dom.js";
import { Plane, flatterAxis } from "../common/plane.js";
import { hints } from "../play/game.js";

/** @import { Game, Scene } from "../play/game.js" */

/** With more dots than this, they are small and have no names. */
const CROWD = 200;

/** @implements {Scene} */
export class Dots {
  #client;
  #plane = new Plane(byId("dots", HTMLCanvasElement));
  /** The component and the name of each field that is a position. */
  #positions;
  #count = 0;

  /** @param {Game} game */
  constructor({ client }) {
    this.#client = client;
    this.#positions = (client.schema?.components ?? []).flatMap(({ name, fields }) =>
      fields.filter(({ position }) => position).map((field) => [name, field.name]),
    );
  }

  frame() {
    const [client, plane] = [this.#client, this.#plane];
    const { shown } = client;
    const dots = this.#positions
      .flatMap(([name, field]) =>
        shown.entities(name).map((entity) => ({ entity, at: shown.get(entity, name)[field] })),
      )
      .filter(({ at }) => at);
    const points = dots.map(({ at }) => at);
    if (points.length > this.#count) {
      const up = flatterAxis(points);
      if (up !== plane.up) plane.reset();
      plane.up = up;
      this.#count = points.length;
    }
    plane.frame(points);
    const [pen, project, crowded] = [plane.begin(), plane.projection(), dots.length > CROWD];
    for (const { entity, at } of dots) {
      const [x, y] = project(at);
      pen.fillStyle = client.owns(entity) ? "#f5b950" : "#4cc9f0";
      pen.beginPath();
      pen.arc(x, y, crowded ? 2 : 4, 0, 2 * Math.PI);
      pen.fill();
      const name = !crowded && (shown.get(entity, "Name")?.text ?? shown.get(entity, "Track")?.id);
      pen.fillStyle = "#8b97ab";
      if (name) pen.fillText(name, x + 8, y + 4);
    }
  }

  panels() {
    const isBare = this.#count === 0 && this.#client.synced;
    return {
      top: [isBare && el("p.card", {}, "Nothing in view has a position. The inspector lists every entity.")],
      bottom: [hints({ Drag: "move", Wheel: "zoom" })],
    };
  }
}
