// The three layers of a 3D picture, which share a camera: a sketch, the models, and another sketch.

import { pose } from "../../client/src/index.js";
import { byId } from "../common/dom.js";
import { Camera } from "./camera.js";
import { Renderer } from "./renderer.js";
import { Sketch } from "./sketch.js";

/** @import { Entity, Readable } from "../../client/src/index.js" */
/** @import { Model } from "./renderer.js" */

/** Everything that has a look and a place. @param {Readable} shown @returns {(Model & { entity: Entity })[]} */
export function modelsOf(shown) {
  return shown.entities("Look").flatMap((entity) => {
    const [placed, scale = [1, 1, 1]] = [pose(shown, entity), shown.get(entity, "Body")?.scale];
    return placed ? [{ entity, look: shown.get(entity, "Look"), scale, ...placed }] : [];
  });
}

export class Stage {
  element = byId("stage");
  camera = new Camera();
  renderer = Renderer.on(byId("models", HTMLCanvasElement));

  /** Starts a picture of these models, from where the camera is. @param {Model[]} models */
  draw(models) {
    this.camera.size = [this.element.clientWidth, this.element.clientHeight];
    this.renderer?.draw(this.camera, models);
    const [floor, overlay] = ["floor", "overlay"].map((id) => new Sketch(byId(id, HTMLCanvasElement), this.camera));
    return { floor, overlay };
  }
}
