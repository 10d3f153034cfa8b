// Builds and updates elements. Strings only ever become text nodes, so no name or field can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {{ onclick?: (event: MouseEvent) => void, [attribute: string]: unknown }} Attributes */

/**
 * @param {string} name A tag and its classes, such as `"p.note"`.
 * @param {Attributes} attributes One that is false or missing is left out.
 * @param {(Child | Child[])[]} children
 */
export function el(name, { onclick, ...attributes } = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  element.onclick = onclick ?? null;
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(key, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {(Child | Child[])[]} children */
const nodes = (children) =>
  children.flat().flatMap((child) => (!child ? [] : typeof child === "string" ? new Text(child) : child));

/**
 * Makes an element's children like these, changing only what differs, so that focus and a click under way survive.
 * @param {Element} parent @param {(Child | Child[])[]} children
 */
export function render(parent, ...children) {
  const [fresh, old] = [nodes(children), [...parent.childNodes]];
  old.slice(fresh.length).forEach((node) => node.remove());
  fresh.forEach((node, at) => {
    const present = old[at];
    if (!present) parent.append(node);
    else if (present.nodeName !== node.nodeName) present.replaceWith(node);
    else if (present instanceof HTMLElement && node instanceof HTMLElement) update(present, node);
    else if (present.nodeValue !== node.nodeValue) present.nodeValue = node.nodeValue;
  });
}

/** @param {HTMLElement} present @param {HTMLElement} fresh */
function update(present, fresh) {
  present.onclick = fresh.onclick;
  for (const name of present.getAttributeNames()) if (!fresh.hasAttribute(name)) present.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (present.getAttribute(name) !== value) present.setAttribute(name, value);
  }
  render(present, [...fresh.childNodes]);
}

/**
 * An element that the page's HTML has.
 * @template {HTMLElement} [E=HTMLElement]
 * @param {string} id @param {new () => E} [type]
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {E} */ (element);
}

/** Gives a canvas as many pixels as it covers, up to two to a CSS pixel. @param {HTMLCanvasElement} canvas */
export function fitCanvas(canvas) {
  const density = Math.min(devicePixelRatio, 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * density));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return density;
}

/** Clears a canvas, and returns a pen that draws on it in CSS pixels. @param {HTMLCanvasElement} canvas */
export function freshPen(canvas) {
  const density = fitCanvas(canvas);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(density, 0, 0, density, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return pen;
}

/** As minutes, seconds and tenths. @param {number} seconds */
export function clockText(seconds) {
  const tenths = Math.floor(Math.max(0, seconds) * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}
