// A type as the server declared it, with the lanes that follow from it.

/** @import { Audience, Kind, Type as Described } from "../types.js" */

/**
 * @typedef {object} Scale
 * @property {number} min
 * @property {number} max
 * @property {number} precision 0 for a full f32.
 * @property {number} per Steps in a unit.
 * @property {number} low The step of lane 0.
 * @property {number} top
 */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {Type} type
 * @property {Audience} audience
 * @property {string} [group]
 * @property {boolean} position
 * @property {boolean} bulk
 * @property {number} bit Its audience bit, in a component.
 */

export const WORD = 2 ** 32;

/** @param {number} number */
export const highWord = (number) => Math.floor(number / WORD);

/** @param {number} min @param {number} max @param {number} precision @returns {Scale} */
export function scaleOf(min, max, precision) {
  const per = 1 / precision;
  const low = Math.floor(min * per + 0.5);
  return { min, max, precision, per, low, top: precision ? Math.floor(max * per + 0.5) - low : WORD - 1 };
}

/** @param {string} name @param {Type} type @returns {Field} */
export const memberOf = (name, type) => ({ name, type, audience: "everyone", position: false, bulk: false, bit: 1 });

/** Every kind has the same properties, which keeps the code that reads them monomorphic. */
export class Type {
  min = 0;
  max = 0;
  /** @type {Scale[]} */
  scales = [];
  bits = 0;
  /** @type {readonly string[]} */
  variants = [];
  /** What each variant reads as, which is the game's fallback for those that it lacks. @type {readonly string[]} */
  shownAs = [];
  /** Whether a map in it has keys that may read as a fallback. */
  hasFallbackKeys = false;
  maxBytes = 0;
  required = false;
  /** What an option, a list or a map holds. @type {Type} */
  inner = this;
  /** @type {Type} */
  key = this;
  /** @type {Field[]} */
  fields = [];
  #parameters;

  /** @param {Kind} kind @param {Partial<Type>} [parameters] */
  constructor(kind, parameters = {}) {
    this.kind = kind;
    Object.assign(this, (this.#parameters = parameters));
    this.shownAs = this.variants;
    const parts = this.inner === this ? this.fields.map((field) => field.type) : [this.inner];
    /** @type {boolean} */
    this.hasReferences = kind === "reference" || parts.some((part) => part.hasReferences);
    /** 2 if it has a vector, an angle or a rotation in it, else 1 if it has a float, else 0. @type {number} */
    this.mobility = Math.max(Math.min(this.scales.length + this.bits, 2), ...parts.map((part) => part.mobility));
    this.isCollection = kind === "list" || kind === "map";
    const tops = topsOf(this);
    /** @type {boolean} */
    this.plain = tops !== undefined && parts.every((part) => part.plain);
    /** Each lane's largest value, if it is plain. @type {number[]} */
    this.tops = (this.plain && tops) || [];
    this.widths = this.tops.map((top) => Math.max(1, 32 - Math.clz32(top)));
  }

  /** @returns {Described} */
  describe() {
    const { scales, inner, key, fields, ...rest } = this.#parameters;
    return {
      kind: this.kind,
      ...rest,
      ...(scales && { scales: scales.map(({ min, max, precision }) => ({ min, max, precision })) }),
      ...(key && { key: key.describe() }),
      ...(inner && { inner: inner.describe() }),
      ...(fields && { fields: describeFields(fields) }),
    };
  }
}

/** @param {Field[]} fields */
export const describeFields = (fields) =>
  fields.map(({ name, type, audience, group, position, bulk }) => {
    return { name, type: type.describe(), audience, ...(group && { group }), position, bulk };
  });

/** @param {Type} type @returns {number[] | undefined} */
function topsOf({ kind, min, max, scales, bits, variants, inner, fields }) {
  switch (kind) {
    case "bool":
      return [1];
    case "enum":
      return [variants.length - 1];
    case "int":
      return max - min < WORD ? [max - min] : [WORD - 1, highWord(max) - highWord(min)];
    case "float":
    case "vec2":
    case "vec3":
      return scales.map((scale) => scale.top);
    case "angle":
      return [2 ** bits - 1];
    case "rotation":
      return [3, ...Array(3).fill(2 ** bits - 2)];
    case "option":
      return [1].concat(inner.tops);
    case "struct":
      return fields.flatMap((field) => field.type.tops);
    default:
      return undefined;
  }
}
