// Fetches a world's models and textures by their asset paths.

import { libraryOf, parseMaterials, parseModel } from "./obj.js";

const ROOT = new URL("../../assets/", import.meta.url);
const RETRY_MS = 2000;

/** The server did not answer, which says nothing of the asset. */
class Unreachable extends Error {}

/** Throws if the path leads out of the assets. @param {string} path @param {URL} [from] A file that it counts from. */
export function assetUrl(path, from = ROOT) {
  const url = new URL(`./${path.split(/[/\\]/).map(encodeURIComponent).join("/")}`, from);
  if (!url.href.startsWith(ROOT.href)) throw new Error("its path leads out of the world's assets");
  return url;
}

/** @param {URL} url */
async function download(url) {
  const unreachable = () => Promise.reject(new Unreachable("the server does not answer"));
  const response = await fetch(url).catch(unreachable);
  if (!response.ok) throw new Error(`the server answers ${response.status}`);
  return response.blob().catch(unreachable);
}

/** A model whose materials cannot be had is grey. @param {string} path */
export async function loadModel(path) {
  const url = assetUrl(path);
  const text = await (await download(url)).text();
  const library = libraryOf(text);
  const materials = async () => parseMaterials(library ? await (await download(assetUrl(library, url))).text() : "");
  const grey = (/** @type {Error} */ fault) => (fault instanceof Unreachable ? Promise.reject(fault) : new Map());
  return parseModel(text, await materials().catch(grey));
}

/** @param {string} path */
export async function loadImage(path) {
  // A colour profile would bend the directions in a normal texture.
  return createImageBitmap(await download(assetUrl(path)), { premultiplyAlpha: "none", colorSpaceConversion: "none" });
}

/**
 * Returns a function from a path to its asset, which is nothing while that loads and the stand-in if it cannot.
 * One that failed for want of a server is fetched again.
 * @template T
 * @param {(path: string) => Promise<T>} load @param {T} standIn
 * @returns {(path: string) => T | undefined}
 */
export function cache(load, standIn) {
  /** @type {Map<string, T>} */
  const assets = new Map();
  /** @type {Set<string>} */
  const asked = new Set();
  return (path) => {
    if (!asked.has(path)) {
      asked.add(path);
      const replace = (/** @type {Error} */ fault) => {
        console.warn(`The asset ${JSON.stringify(path)} gets a stand-in: ${fault.message}`);
        if (fault instanceof Unreachable) setTimeout(() => asked.delete(path), RETRY_MS);
        return standIn;
      };
      void load(path)
        .catch(replace)
        .then((asset) => assets.set(path, asset));
    }
    return assets.get(path);
  };
}
