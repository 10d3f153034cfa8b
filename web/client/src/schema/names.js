// Finds what a schema declares by its name, and tells the game of a misspelt one.

/** The most letters by which a name differs from the one that was probably meant. */
const MAX_DISTANCE = 2;

/** The names that each list of declarations has been checked for. @type {WeakMap<object, Set<string>>} */
const checked = new WeakMap();

/** @template {{ name: string }} T @param {readonly T[] | undefined} declared @param {string} name */
export const byName = (declared, name) => declared?.find((other) => other.name === name);

/**
 * The declaration with this name. If there is none, it throws an error that says what the name `is`.
 * @template {{ name: string }} T @param {readonly T[]} declared @param {string} name @param {string} is
 */
export function requireNamed(declared, name, is) {
  const found = byName(declared, name);
  if (found) return found;
  checkSpelling(declared, name);
  throw new TypeError(`\`${name}\` is ${is} here; there are ${declared.map(({ name }) => name).join(", ") || "none"}`);
}

/** How many letters of the longer name the other lacks, whatever their order. @param {string} a @param {string} b */
function distance(a, b) {
  let rest = b;
  for (const letter of a) rest = rest.replace(letter, "");
  return rest.length + Math.max(0, a.length - b.length);
}

/**
 * Warns once if `name` is not declared, but is close to a name that is. It does not throw, since a game
 * may ask for what only another zone, or a newer server, declares.
 * @param {readonly { name: string }[] | undefined} declared @param {string} name
 */
export function checkSpelling(declared, name) {
  if (!declared || checked.get(declared)?.has(name)) return;
  checked.set(declared, (checked.get(declared) ?? new Set()).add(name));
  if (byName(declared, name)) return;
  for (let letters = 0; letters <= MAX_DISTANCE; letters++) {
    const nearest = declared.find((other) => distance(`${name}`, other.name) === letters);
    if (nearest) return console.warn(`\`${name}\` is not declared here; did you mean \`${nearest.name}\`?`);
  }
}
