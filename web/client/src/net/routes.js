/** More redirects than this with no datagram between them may be a loop, and are followed slowly. */
const MAX_QUICK_REDIRECTS = 3;

/** Chooses the host for each attempt. The empty route stands for the first address. */
export class Routes {
  #lastHeard = "";
  /** @type {string | undefined} */
  #redirect;
  /** Both count from the last datagram. */
  #redirects = 0;
  #attempts = 0;

  /** @param {string} route */
  hear(route) {
    this.#lastHeard = route;
    this.#redirects = this.#attempts = 0;
  }

  /** Returns whether to follow it at once. @param {string} route */
  redirect(route) {
    this.#redirect = route;
    return ++this.#redirects <= MAX_QUICK_REDIRECTS;
  }

  /** @param {string[]} fallbacks */
  next(fallbacks) {
    const choices = fallbacks.length > 0 ? [...fallbacks, "", this.#lastHeard] : [this.#lastHeard];
    const route = this.#redirect ?? choices[this.#attempts++ % choices.length];
    this.#redirect = undefined;
    return route;
  }
}
