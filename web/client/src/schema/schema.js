// The server's components and calls, and the layouts that entities make of them.

import { MAX_GROUPS, MAX_LAYOUTS, MAX_SCHEMA_LANES } from "../limits.js";
import { ensure } from "../wire/bits.js";
import { Type, WORD, describeFields, memberOf } from "./type.js";

/** @import { Field } from "./type.js" */
/** @import { Schema as Described } from "../types.js" */

/**
 * @typedef {object} CallType
 * @property {string} name
 * @property {Type} args
 * @property {number} attach
 * @property {"server" | "owner" | "anyone"} caller
 * @property {boolean} reliable
 * @property {boolean} ordered
 * @property {Type | undefined} reply
 * @property {number} rate
 * @property {number} timeout In milliseconds.
 */

/** @typedef {{ name: string, args: Type, missing: "skip" | "repeat" | "zero" }} InputType */

/**
 * Some of a component's fields. Sets grow from each other and are remembered, so a change allocates no names.
 * @typedef {{ names: readonly string[], last: number, next: (FieldSet | undefined)[] }} FieldSet
 */

/**
 * A field's place in a layout: `at` among all its fields, and `lane` among all its lanes.
 * @typedef {{ field: Field, at: number, lane: number }} Slot
 */

/**
 * A component's place in a layout. Its paged lanes end at `pagedEnd`.
 * @typedef {{ component: Component, slots: Slot[], pagedEnd: number }} Part
 */

export const OWNER_BIT = 2;
const AUDIENCE_BITS = { everyone: 1, owner: OWNER_BIT, others: 4, server: 0 };
const FIRST_GROUP_BIT = 8;
const ATTACHMENTS = /** @type {const} */ (["pre", "post", "none", "fast"]);
const MAX_REMEMBERED_SETS = 1024;

export class Component {
  /** @type {FieldSet} */
  noFields = { names: Object.freeze([]), last: -1, next: [] };
  #remembered = 0;

  /** @param {number} id @param {string} name @param {Field[]} fields @param {number} firstLane In the schema. */
  constructor(id, name, fields, firstLane) {
    this.id = id;
    this.name = name;
    this.fields = fields;
    this.firstLane = firstLane;
  }

  /** @param {FieldSet} set @param {number} place A field's, after all in `set`. */
  withField(set, place) {
    let grown = set.next[place];
    if (grown) return grown;
    grown = { names: Object.freeze([...set.names, this.fields[place].name]), last: place, next: [] };
    if (this.#remembered++ < MAX_REMEMBERED_SETS) set.next[place] = grown;
    return grown;
  }
}

export class Layout {
  /** @type {Part[]} */
  parts = [];
  /** @type {Map<string, Part>} */
  named = new Map();
  /** @type {Slot[]} */
  slots = [];
  laneCount = 0;
  /** For each paged lane: its place in a copy, its number in the schema, its bits, and its field's place. */
  pagedPlaces = /** @type {number[]} */ ([]);
  pagedNumbers = /** @type {number[]} */ ([]);
  pagedWidths = /** @type {number[]} */ ([]);
  pagedFields = /** @type {number[]} */ ([]);

  /** @param {Component[]} components */
  constructor(components) {
    for (const component of components) {
      const numberOffset = component.firstLane - this.laneCount;
      const slots = component.fields.map((field, place) => {
        const slot = { field, at: this.slots.length, lane: this.laneCount };
        this.slots.push(slot);
        for (const width of field.type.widths) {
          const lane = this.laneCount++;
          if (field.audience !== "everyone") continue;
          this.pagedPlaces.push(lane);
          this.pagedNumbers.push(lane + numberOffset);
          this.pagedWidths.push(width);
          this.pagedFields.push(place);
        }
        return slot;
      });
      const part = { component, slots, pagedEnd: this.pagedPlaces.length };
      this.parts.push(part);
      this.named.set(component.name, part);
    }
    /** The `mobility` that a field needs for its changes to count as movement. */
    this.mobility = this.slots.some((slot) => slot.field.type.mobility > 1) ? 2 : 1;
    this.referring = this.slots.filter((slot) => slot.field.type.hasReferences);
  }
}

export class Schema {
  /** The bits of every lane. @type {number[]} */
  widths = [];
  /** @type {Map<string, Layout>} */
  #layouts = new Map();
  /** @type {Described | undefined} */
  #described;

  /** @param {{ name: string, fields: Field[] }[]} declared @param {CallType[]} calls @param {InputType[]} inputs */
  constructor(declared, calls, inputs) {
    const link = memberOf("entity", new Type("reference", { required: true }));
    const parent = { name: "Parent", fields: [link, memberOf("order", new Type("int", { min: 0, max: WORD - 1 }))] };
    /** @type {(string | undefined)[]} */
    const groups = [];
    this.components = [parent, ...declared].map(({ name, fields }, id) => {
      const component = new Component(id, name, fields, this.widths.length);
      for (const field of fields) {
        const { audience, group } = field;
        if (group && !groups.includes(group)) ensure(groups.push(group) <= MAX_GROUPS);
        field.bit = audience === "group" ? FIRST_GROUP_BIT << groups.indexOf(group) : AUDIENCE_BITS[audience];
        this.widths.push(...field.type.widths);
      }
      return component;
    });
    ensure(this.widths.length <= MAX_SCHEMA_LANES);
    this.calls = calls;
    this.inputs = inputs;
  }

  /** The one layout with these components. @param {Component[]} components */
  layout(components) {
    const key = components.map((component) => component.id).join();
    let layout = this.#layouts.get(key);
    if (!layout) {
      ensure(this.#layouts.size < MAX_LAYOUTS);
      this.#layouts.set(key, (layout = new Layout(components)));
    }
    return layout;
  }

  /** @returns {Described} */
  describe() {
    return (this.#described ??= {
      components: this.components.map(({ name, fields }) => ({ name, fields: describeFields(fields) })),
      calls: this.calls.map(({ args, attach, reply, ...settings }) => ({
        ...settings,
        fields: describeFields(args.fields),
        attach: ATTACHMENTS[attach],
        ...(reply && { reply: reply.describe() }),
      })),
      inputs: this.inputs.map(({ name, args, missing }) => ({ name, fields: describeFields(args.fields), missing })),
    });
  }
}
