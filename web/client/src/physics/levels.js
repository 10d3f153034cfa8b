// Fetches the level and the meshes that a zone names, and checks that they are the server's.

import { add, dot, frameOf, length, over, sinCos, times } from "./math.js";
import { Mesh, crc32 } from "./mesh.js";

/** @import { Client } from "../client.js" */
/** @import { Frame, Vector } from "./math.js" */
/** @import { Placement } from "./mesh.js" */

/**
 * Gets the baked form of a level, which `worldcast serve` has at `/levels/PATH?hash=HASH`.
 * @typedef {(path: string, hash: string) => Promise<ArrayBuffer | Uint8Array>} FetchLevel
 */
/** @typedef {{ mesh?: Mesh, level?: Level, meshes: Map<string, Mesh> }} Geometry */

/** After a failure, prediction waits this long before it tries again. */
const RETRY_MS = 2000;

/** @param {number} hash */
const hex = (hash) => hash.toString(16).padStart(8, "0");

/** @param {string | URL} server @returns {FetchLevel} */
export const fetchFrom = (server) => async (path, hash) => {
  const address = String(server).replace(/^ws/, "http");
  const root = new URL("/levels/", address.includes("://") ? address : `http://${address}`);
  const response = await fetch(new URL(`./${path.split("/").map(encodeURIComponent).join("/")}?hash=${hash}`, root));
  if (!response.ok) throw new Error(`the server answers ${response.status}`);
  return response.arrayBuffer();
};

/** A zone's level, in the zone's own axes. */
export class Level {
  #mesh;
  #frame;

  /** @param {Mesh} mesh @param {Frame} frame @param {{ path: string, placement: Placement }[]} pieces */
  constructor(mesh, frame, pieces) {
    this.#mesh = mesh;
    this.#frame = frame;
    /** Each file that it is made of, and where to draw that once it is scaled and stands upright. */
    this.pieces = pieces.map(({ path, placement: { offset, turns } }) => {
      const [sin, cos] = sinCos((turns * Math.PI) / 4);
      return { path, position: frame.outward(offset), rotation: frame.outward([0, sin, 0, cos]) };
    });
  }

  /** Nine numbers for each triangle, to draw a level that has no model of its own. */
  triangles() {
    const numbers = new Float32Array(9 * this.#mesh.count);
    for (let at = 0; at < this.#mesh.count; at++)
      numbers.set(this.#mesh.triangle(at).flatMap(this.#frame.outward), 9 * at);
    return numbers;
  }

  /**
   * Where a ray first meets the level, as for a camera or a pointer.
   * @param {Vector} from @param {Vector} direction @param {number} range
   * @returns {{ distance: number, position: Vector, normal: Vector } | undefined}
   */
  raycast(from, direction, range) {
    if (![from, direction].every((it) => it?.length === 3) || !(range >= 0))
      throw new TypeError("`raycast` takes a start and a direction, each an array of three numbers, and then a range");
    const way = over(direction, length(direction));
    const hit = this.#mesh.raycast(this.#frame.inward(from), this.#frame.inward(way), range);
    if (!hit) return undefined;
    const normal = this.#frame.outward(over(hit.normal, length(hit.normal)));
    return {
      distance: hit.distance,
      position: add(from, times(way, hit.distance)),
      normal: dot(normal, way) > 0 ? times(normal, -1) : normal,
    };
  }
}

/** @type {WeakMap<Levels, (checksum: number) => Geometry | undefined>} */
const lookups = new WeakMap();

/** The geometry with a checksum, if it is there. If not, it is sent for. @param {Levels} levels @param {number} checksum */
export const geometryOf = (levels, checksum) => lookups.get(levels)?.(checksum);

/** The levels of one client. It keeps those of the zone that the client is in. */
export class Levels {
  #client;
  #fetch;
  /** By their hashes. @type {Map<number, Mesh>} */
  #files = new Map();
  /** What was last asked for. @type {{ checksum: number, loading: Promise<Geometry>, geometry?: Geometry, failed?: number } | undefined} */
  #current;

  /** @param {Client<any>} client @param {FetchLevel} fetch */
  constructor(client, fetch) {
    this.#client = client;
    this.#fetch = fetch;
    lookups.set(this, (checksum) => (checksum ? this.#geometry(checksum) : { meshes: new Map() }));
  }

  #wanted() {
    const [entity] = this.#client.entities("LevelGeometry");
    return entity && this.#client.get(entity, "LevelGeometry");
  }

  /** The zone's level, once it has been fetched. Asking for it starts that. @returns {Level | undefined} */
  get level() {
    return this.#geometry(this.#wanted()?.checksum)?.level;
  }

  /**
   * Resolves with the zone's level, or with nothing if it has none. Rejects if a file cannot be fetched, or is not the
   * server's. Call it once the client is synced: until it has resolved, the client's own movers only follow the server.
   * @returns {Promise<Level | undefined>}
   */
  async load() {
    if (!this.#client.synced) throw new Error("the client has not heard of its level yet: wait for `ready()`");
    const wanted = this.#wanted();
    return wanted ? (await this.#request(wanted, 0).loading).level : undefined;
  }

  /** @param {number | undefined} checksum */
  #geometry(checksum) {
    if (this.#current?.geometry && this.#current.checksum === checksum) return this.#current.geometry;
    const wanted = this.#wanted();
    if (wanted && wanted.checksum === checksum) this.#request(wanted, RETRY_MS);
    return undefined;
  }

  /** @param {any} wanted @param {number} patience The milliseconds for which a failure stands. */
  #request(wanted, patience) {
    const known = this.#current;
    if (known?.checksum === wanted.checksum && known && !(Date.now() - (known.failed ?? NaN) >= patience)) return known;
    /** @type {NonNullable<typeof known>} */
    const request = { checksum: wanted.checksum, loading: this.#read(wanted) };
    request.loading.then(
      (geometry) => (request.geometry = geometry),
      (fault) => {
        request.failed = Date.now();
        if (patience) console.error(`Nothing is predicted without the level: ${fault.message}`);
      },
    );
    return (this.#current = request);
  }

  /** @param {any} wanted @returns {Promise<Geometry>} */
  async #read({ files, pieces, z_up }) {
    /** @type {Mesh[]} */
    const read = await Promise.all(
      files.map((/** @type {any} */ { file, hash }) => this.#files.get(hash) ?? this.#readFile(file.path, hash)),
    );
    this.#files = new Map(read.map((mesh, at) => [files[at].hash, mesh]));
    // Of two files with one path, a collider means the first.
    const meshes = new Map(read.map((mesh, at) => /** @type {const} */ ([files[at].file.path, mesh])).reverse());
    if (pieces.length === 0) return { meshes };
    const placed = pieces.map((/** @type {any} */ { file, placement }) => ({
      mesh: read[file],
      path: files[file].file.path,
      placement,
    }));
    const mesh = Mesh.join(placed);
    mesh.prepare();
    return { mesh, level: new Level(mesh, frameOf(z_up), placed), meshes };
  }

  /** @param {string} path @param {number} hash */
  async #readFile(path, hash) {
    try {
      const bytes = new Uint8Array(await this.#fetch(path, hex(hash)));
      if (crc32(bytes) !== hash)
        throw new Error(`it is not the server's: its hash is ${hex(crc32(bytes))}, not ${hex(hash)}`);
      return Mesh.read(bytes);
    } catch (cause) {
      throw new Error(`${path}: ${cause instanceof Error ? cause.message : cause}`, { cause });
    }
  }
}
