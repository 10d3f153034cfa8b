// The keyboard and the pointer. Keys go by their place, so that they are the same on any layout.

/** A pointer that has moved further than this, in pixels, drags and does not click. */
const CLICK_SLACK = 5;

export class Controls {
  /** In CSS pixels, once it has moved. @type {number[] | undefined} */
  pointer;
  /** What has happened since the last frame. @type {{ pressed: Set<string>, click?: number[], drag: number }} */
  recent = { pressed: new Set(), drag: 0 };
  /** The codes of keys, and `Pointer`. @type {Set<string>} */
  #held = new Set();

  /** @param {HTMLElement} surface */
  constructor(surface) {
    let travelled = 0;
    addEventListener("keydown", (event) => {
      // A focused button keeps its own keys.
      const isButtons = event.target instanceof HTMLButtonElement && ["Enter", "Space"].includes(event.code);
      if (!isButtons && !event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat) this.#press(event.code);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("blur", () => this.#held.clear());
    addEventListener("pointerup", () => this.#held.delete("Pointer"));
    // A clicked button must not take the focus, or the next shot would press it again.
    addEventListener(
      "mousedown",
      (event) => event.target instanceof Element && event.target.closest("button") && event.preventDefault(),
    );
    addEventListener("pointermove", ({ clientX, clientY, movementX, movementY }) => {
      this.pointer = [clientX, clientY];
      if (!this.#held.has("Pointer")) return;
      this.recent.drag += movementX;
      travelled += Math.hypot(movementX, movementY);
    });
    surface.onpointerdown = ({ button }) => {
      travelled = 0;
      if (button === 0) this.#press("Pointer");
    };
    surface.onclick = ({ clientX, clientY }) => {
      if (travelled < CLICK_SLACK) this.recent.click = [clientX, clientY];
    };
  }

  /** @param {string} code */
  #press(code) {
    this.#held.add(code);
    this.recent.pressed.add(code);
  }

  /** Whether one of these is down, or was since the last frame. @param {string[]} codes */
  holds(...codes) {
    return codes.some((code) => this.#held.has(code) || this.recent.pressed.has(code));
  }

  /** -1, 0 or 1. @param {string[]} less @param {string[]} more */
  axis(less, more) {
    return Number(this.holds(...more)) - Number(this.holds(...less));
  }

  endFrame() {
    this.recent = { pressed: new Set(), drag: 0 };
  }
}
