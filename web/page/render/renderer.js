// Draws entities by their `Look`, with WebGL2, on a canvas that shows what is behind it.

import { fitCanvas } from "../common/dom.js";
import { cache, loadImage, loadModel } from "./assets.js";
import { LAYOUT, VERTEX_FLOATS, parseModel } from "./obj.js";
import { FRAGMENT, VERTEX } from "./shaders.js";
import { add, inverse, minus, rotate } from "./vectors.js";

/** @import { Camera } from "./camera.js" */
/** @import { Numbers } from "./vectors.js" */

/**
 * @typedef {object} Model
 * @property {Record<string, string>} look
 * @property {Numbers} position
 * @property {Numbers} rotation
 * @property {Numbers} scale
 * @property {number} [highlight] From 0 to 1.
 * @property {number} [light] 1 is full.
 * @property {number} [trail] Its length, in lengths of the model.
 */

/** In the order of their units, each with the colour that stands for none. */
const TEXTURES = [
  { name: "colour", blank: [255, 255, 255] },
  { name: "specular", blank: [50, 50, 50] },
  { name: "emissive", blank: [0, 0, 0] },
  { name: "normal", blank: [128, 128, 255] },
];

/** A dart that points along -z. */
const STAND_IN = `v 0 0 -.5\nv -.35 0 .5\nv .35 0 .5\nv 0 .25 .3\nv 0 -.1 .3
  f 1 2 4\nf 1 4 3\nf 2 3 4\nf 1 5 2\nf 1 3 5\nf 2 5 3`;
/** Two crossed strips along +z. */
const TRAIL = `v -.1 0 0\nv .1 0 0\nv .1 0 1\nv -.1 0 1\nv 0 -.07 0\nv 0 .07 0\nv 0 .07 1\nv 0 -.07 1
  vt 0 0\nvt 0 1\nvt 1 1\nvt 1 0\nf 1/1 2/2 3/3 4/4\nf 5/1 6/2 7/3 8/4`;

/** @param {WebGL2RenderingContext} gl */
function link(gl) {
  const program = gl.createProgram();
  for (const [type, source] of /** @type {const} */ ([
    [gl.VERTEX_SHADER, VERTEX],
    [gl.FRAGMENT_SHADER, FRAGMENT],
  ])) {
    const shader = gl.createShader(type);
    if (!shader) continue;
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  return program;
}

/** @param {WebGL2RenderingContext} gl @param {Float32Array} floats */
function makeMesh(gl, floats) {
  const array = gl.createVertexArray();
  gl.bindVertexArray(array);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, floats, gl.STATIC_DRAW);
  let offset = 0;
  LAYOUT.forEach((count, location) => {
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, count, gl.FLOAT, false, 4 * VERTEX_FLOATS, 4 * offset);
    offset += count;
  });
  return { array, vertices: floats.length / VERTEX_FLOATS };
}

/** @param {WebGL2RenderingContext} gl @param {TexImageSource} image */
function makeTexture(gl, image) {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
  gl.generateMipmap(gl.TEXTURE_2D);
  return texture;
}

/** All that a lost context takes with it. @param {WebGL2RenderingContext} gl */
function equip(gl) {
  const program = link(gl);
  const count = gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS);
  const names = Array.from({ length: count }, (_, at) => gl.getActiveUniform(program, at)?.name ?? "");
  const uniforms = Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)]));
  TEXTURES.forEach(({ name }, unit) => gl.uniform1i(uniforms[`${name}Texture`], unit));
  gl.enable(gl.DEPTH_TEST);
  gl.enable(gl.BLEND);
  gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  const standIn = makeMesh(gl, parseModel(STAND_IN, new Map()));
  return {
    uniforms,
    standIn,
    trail: makeMesh(gl, parseModel(TRAIL, new Map())),
    /** For each unit, the texture of a look that has none. */
    blanks: TEXTURES.map(({ blank }) => makeTexture(gl, new ImageData(Uint8ClampedArray.of(...blank, 255), 1))),
    mesh: cache(async (path) => makeMesh(gl, await loadModel(path)), standIn),
    texture: cache(async (path) => makeTexture(gl, await loadImage(path)), /** @type {WebGLTexture | null} */ (null)),
  };
}

export class Renderer {
  #canvas;
  #gl;
  #kit;

  /** Nothing, in a browser without WebGL2. @param {HTMLCanvasElement} canvas */
  static on(canvas) {
    const gl = canvas.getContext("webgl2");
    return gl ? new Renderer(canvas, gl) : undefined;
  }

  /** @param {HTMLCanvasElement} canvas @param {WebGL2RenderingContext} gl */
  constructor(canvas, gl) {
    this.#canvas = canvas;
    this.#gl = gl;
    this.#kit = equip(gl);
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => (this.#kit = equip(gl)));
  }

  /** @param {Camera} camera @param {Model[]} models */
  draw(camera, models) {
    const [gl, { uniforms, mesh, standIn, texture, trail }] = [this.#gl, this.#kit];
    if (gl.isContextLost()) return;
    fitCanvas(this.#canvas);
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.depthMask(true);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniform4fv(uniforms.view, inverse(camera.rotation));
    gl.uniform2f(uniforms.focus, (2 * camera.focus) / camera.size[0], (2 * camera.focus) / camera.size[1]);
    gl.uniform1i(uniforms.isTrail, 0);
    for (const model of models) {
      const { look } = model;
      const textures = TEXTURES.map(({ name }) => look[`${name}_texture`]);
      this.#drawOne(camera, model, look.model ? mesh(look.model) : standIn, textures);
    }
    gl.depthMask(false);
    gl.uniform1i(uniforms.isTrail, 1);
    for (const { look, position, rotation, scale, trail: length } of models) {
      if (!length || !look.trail || !texture(look.trail)) continue;
      const stern = add(position, rotate(rotation, [0, 0, 0.48 * scale[2]]));
      const plume = { look, position: stern, rotation, scale: [scale[0], scale[1], scale[2] * length] };
      this.#drawOne(camera, plume, trail, [look.trail]);
    }
  }

  /** @param {Camera} camera @param {Model} model @param {ReturnType<typeof makeMesh> | undefined} mesh @param {string[]} paths */
  #drawOne(camera, { position, rotation, scale, highlight = 0, light = 1 }, mesh, paths) {
    const [gl, { uniforms, texture, blanks }] = [this.#gl, this.#kit];
    if (!mesh) return;
    blanks.forEach((blank, unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, (paths[unit] && texture(paths[unit])) || blank);
    });
    gl.uniform3fv(uniforms.fromEye, minus(position, camera.eye));
    gl.uniform3fv(uniforms.scale, [...scale]);
    gl.uniform4fv(uniforms.rotation, [...rotation]);
    gl.uniform1f(uniforms.highlight, highlight);
    gl.uniform1f(uniforms.light, light);
    gl.bindVertexArray(mesh.array);
    gl.drawArrays(gl.TRIANGLES, 0, mesh.vertices);
  }
}
