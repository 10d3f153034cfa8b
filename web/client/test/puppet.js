// A scripted server in virtual time, at 50 ticks a second. It writes packets by hand, and reads none.

import { Client } from "../src/index.js";
import { Writer } from "../src/wire/bits.js";
import { Item, startItem } from "../src/wire/tags.js";

export const TICK = 20;

const f64 = (writer, number) => new Uint8Array(Float64Array.of(number).buffer).forEach((byte) => writer.bits(byte, 8));

/** Each writes a type. */
export const types = {
  float: (writer) => [-1024, 1023, 1].forEach(f64.bind(null, writer.bits(2, 5))),
  vec3: (writer) =>
    Array(3)
      .fill([-1024, 1023, 1])
      .flat()
      .forEach(f64.bind(null, writer.bits(4, 5))),
  angle: (writer) => writer.bits(5, 5).bits(8, 5),
  byte: (writer) => writer.bits(1, 5).number(0, 4).number(510, 4),
};

const COMPONENTS = {
  Ship: { x: types.float, heading: types.angle },
  Teleports: { count: types.byte },
  Predicted: { input: types.byte, nth: types.byte },
};

function declare(writer, declarations, after = () => {}) {
  writer.number(Object.keys(declarations).length, 0);
  for (const [name, fields] of Object.entries(declarations)) {
    writer.text(name).number(Object.keys(fields).length, 0);
    for (const [field, type] of Object.entries(fields)) {
      type(writer.text(field));
      writer.number(0, 0).number(0, 0);
    }
    after(name);
  }
}

/**
 * A welcome with a timeout of 5 s and a grace of 30 s. Without `extensions` it is one of release 0.1. Each of `requests`
 * is named after its caller, `server` or `anyone`, and has `fields` and a `reply`.
 */
export function welcome(components = COMPONENTS, extensions = new Writer(), requests = {}) {
  const body = new Writer().bits(0, 32).bits(1, 32);
  f64(body, 1000 / TICK);
  body.number(1150, 0).number(5000, 8).number(30000, 8).text("");
  declare(body, components);
  const calls = Object.fromEntries(Object.entries(requests).map(([name, { fields }]) => [name, fields]));
  declare(body, calls, (name) => {
    requests[name].reply(
      body
        .number(1, 0)
        .number(name === "server" ? 0 : 2, 0)
        .number(7, 0),
    );
    f64(body, 10);
    body.number(1000, 0);
  });
  declare(body, { Push: { by: types.float } }, () => body.number(0, 0));
  body.number(0, 0).append(extensions);
  const fragment = startItem(Item.FRAGMENT).number(0, 8).bits(15, 4).blob(body.finish());
  return new Writer().bits(0, 2).bits(0, 56).bits(0, 32).append(fragment).append(startItem(Item.END)).finish();
}

export function packet(number, tick, ...items) {
  const header = new Writer().bits(2, 3).bits(number, 56).bits(tick, 56);
  return [...items, startItem(Item.END)].reduce((all, item) => all.append(item), header).finish();
}

/** The whole state of the next entity, from `0v1` on. The heading is in 256ths of a turn. */
export function ship({ x, heading = 0, teleports = 0, owned = false, input = 0 }) {
  const enter = new Writer().bits(7, 4).number(1, 1).bit(false).number(3, 1).number(1, 0).number(0, 0).number(0, 0);
  return enter
    .number(+owned, 2)
    .bits(x + 1024, 11)
    .bits(heading, 8)
    .bits(teleports, 8)
    .bits(input, 8)
    .bits(0, 8);
}

export const despawnFirst = () => startItem(Item.LEAVE).bit(true).bits(1, 2);

/** `waited` is how many milliseconds the input of this tick waited, if there was one. */
export function report(applied, spawns = 0, waited = undefined) {
  const item = startItem(Item.INPUTS)
    .number(applied, 8)
    .number(0, 1)
    .bit(waited !== undefined);
  if (waited !== undefined) item.number(Math.round(2 * waited), 6);
  return item.bit(true).bits(spawns, 16).entity(null);
}

export class Puppet {
  client = new Client();
  events = [];
  now = 0;
  /** How fast the client's clock runs. */
  speed = 1;

  constructor(components = COMPONENTS) {
    this.deliver(welcome(components));
  }

  deliver(bytes) {
    if (bytes) this.client.handleDatagram(this.now * this.speed, bytes);
    while (this.client.pollTransmit(this.now * this.speed));
    for (let event; (event = this.client.pollEvent());) this.events.push(event);
  }

  /**
   * Plays ticks, with four frames in each. `items` gives a tick's items, or nothing to lose its packet; `frame` is called
   * in each frame.
   */
  play(ticks, items, frame = () => {}) {
    for (const end = this.now + ticks * TICK; this.now < end; this.now += TICK / 4) {
      const tick = this.now / TICK + 1;
      const sent = Number.isInteger(tick) && items(tick);
      this.deliver(sent && packet(tick, tick, ...sent));
      this.client.beginFrame(this.now * this.speed);
      frame(this.client.shown);
    }
  }

  told(type) {
    return this.events.filter((event) => event.type === type);
  }
}

/** A player who gives every input that is due, and the server's queue of them a round trip away. */
export class InputLine {
  /** The ticks that had no input, and how long each of the others' inputs waited. */
  missing = 0;
  waits = [];
  #arrivals = [];

  constructor(puppet, roundTrip) {
    Object.assign(this, { puppet, roundTrip });
  }

  give() {
    while (this.puppet.client.inputDue) {
      this.puppet.client.input("Push", { by: 1 });
      this.#arrivals.push(this.puppet.now + this.roundTrip);
    }
  }

  /** Spends a tick's input. Returns whether there was one, and the report. */
  spend() {
    const waited = this.puppet.now - this.#arrivals[this.waits.length];
    if (waited >= 0) this.waits.push(waited);
    else this.missing++;
    return [waited >= 0, report(this.waits.length, 0, waited >= 0 ? waited : undefined)];
  }
}
