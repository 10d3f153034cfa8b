// Fetches a world's models and textures by their asset paths.

import { libraryOf, parseMaterials, parseModel } from "./obj.js";

const ROOT = new URL("../../assets/", import.meta.url);

/** Throws if the path leads out of the assets. @param {string} path @param {URL} [from] A file that it counts from. */
export function assetUrl(path, from = ROOT) {
  const url = new URL(`./${path.split(/[/\\]/).map(encodeURIComponent).join("/")}`, from);
  if (!url.href.startsWith(ROOT.href)) throw new Error("its path leads out of the world's assets");
  return url;
}

/** @param {URL} url */
async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answers ${response.status}`);
  return response;
}

/** A model whose materials cannot be had is grey. @param {string} path */
export async function loadModel(path) {
  const url = assetUrl(path);
  const text = await (await download(url)).text();
  const library = libraryOf(text);
  const materials = async () => parseMaterials(library ? await (await download(assetUrl(library, url))).text() : "");
  return parseModel(text, await materials().catch(() => new Map()));
}

/** @param {string} path */
export async function loadImage(path) {
  return createImageBitmap(await (await download(assetUrl(path))).blob(), { premultiplyAlpha: "none" });
}

/**
 * Returns a function from a path to its asset, which is nothing while that loads and the stand-in if it cannot.
 * @template T
 * @param {(path: string) => Promise<T>} load @param {T} standIn
 * @returns {(path: string) => T | undefined}
 */
export function cache(load, standIn) {
  /** @type {Map<string, T | undefined>} */
  const assets = new Map();
  return (path) => {
    if (!assets.has(path)) {
      assets.set(path, undefined);
      const replace = (/** @type {Error} */ fault) => {
        console.warn(`The asset ${JSON.stringify(path)} gets a stand-in: ${fault.message}`);
        return standIn;
      };
      void load(path)
        .catch(replace)
        .then((asset) => assets.set(path, asset));
    }
    return assets.get(path);
  };
}
