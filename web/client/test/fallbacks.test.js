// A client whose enum lacks some of the server's variants.

import assert from "node:assert/strict";
import test from "node:test";
import { Client } from "../src/index.js";
import { Writer } from "../src/wire/bits.js";
import { Item, startItem, startMessage } from "../src/wire/tags.js";
import { packet, report, types, welcome } from "./puppet.js";

const VARIANTS = ["bored", "calm", "smug", "cross"];
const [BORED, CALM, SMUG] = VARIANTS.keys();
const mood = (writer) => VARIANTS.reduce((all, name) => all.text(name), writer.bits(7, 5).number(4, 0));
const [past, counts] = [(writer) => mood(writer.bits(14, 5)), (writer) => types.byte(mood(writer.bits(15, 5)))];

const known = { kind: "enum", variants: ["cross", "calm", "other"], fallback: "other" };

function start(type = known) {
  const fields = [
    { name: "mood", type },
    { name: "past", type: { kind: "list", inner: type } },
    { name: "counts", type: { kind: "map", key: type, inner: { kind: "int" } } },
  ];
  const calls = ["server", "anyone"].map((caller) => ({ name: caller, caller, fields, reply: type }));
  const client = new Client({ expect: { components: [{ name: "Mind", fields }], calls } });
  const deliver = (bytes) => {
    const events = [];
    client.handleDatagram(0, bytes);
    for (let event; (event = client.pollEvent());) events.push(event);
    return events;
  };
  const declared = { fields: { mood, counts }, reply: mood };
  const events = deliver(welcome({ Mind: { mood, past, counts } }, undefined, { server: declared, anyone: declared }));
  return { client, deliver, events };
}

const map = (...entries) =>
  entries.reduce((all, [key, count]) => all.bits(key, 2).bits(count, 8), new Writer().number(entries.length, 0));

/** The owned entity `0v1` enters as smug, having been bored and calm. */
function mind(counts) {
  const enter = new Writer().bits(7, 4).number(1, 1).bit(false).number(1, 1).number(1, 0).number(1, 2);
  return enter.bits(SMUG, 2).number(2, 0).bits(BORED, 2).bits(CALM, 2).append(counts);
}

const read = (count) => ({ mood: "other", past: ["other", "calm"], counts: new Map().set("other", count) });

test("a variant that the game lacks reads as its fallback, also where it is shown and predicted", () => {
  const { client, deliver } = start();
  client.interpolate();
  client.predict(["Mind"], (step) => step.set("Mind", { ...step.get("Mind"), past: ["other"] }));
  deliver(packet(1, 1, mind(map([BORED, 1], [SMUG, 2])), report(0)));
  client.beginFrame(0);
  assert.deepEqual([client.get("0v1", "Mind"), client.shown.get("0v1", "Mind")], [read(1), read(1)]);
  client.input("Push", { by: 1 });
  assert.deepEqual(client.predicted("0v1", "Mind"), { ...read(1), past: ["other"] });
});

test("of keys that read as the fallback the first stays, and splices still count them all", () => {
  const { client, deliver } = start();
  deliver(packet(1, 1, mind(map([BORED, 1], [SMUG, 2]))));
  const splice = (tick, at, inserted) => {
    const update = new Writer().bits(3, 5).bit(true).number(1, 0).bits(4, 3).bit(true);
    update.number(1, 0).number(0, 1).number(1, 0).number(at, 4).number(1, 0).append(inserted).bit(false);
    const edits = deliver(packet(tick, tick, update)).filter(({ type }) => type !== "change");
    return edits.map(({ key, before, after }) => [key, before, after]);
  };
  assert.deepEqual([splice(2, 1, map([SMUG, 3])), splice(3, 0, map())], [[], [["other", 1, 3]]]);
  assert.deepEqual(client.get("0v1", "Mind"), read(3));
});

test("calls and replies read the fallback, and it is never sent as another variant", () => {
  const { client, deliver } = start();
  assert.throws(() => client.call("anyone", { mood: "other" }), /one of bored, calm, smug, cross/);
  const id = client.call("anyone", { mood: "cross" });
  const call = startItem(Item.CALLS).bits(0, 3).number(0, 0).number(0, 1).number(0, 2).number(0, 0).number(0, 8);
  call.bits(BORED, 2).append(map([SMUG, 7]));
  const reply = startMessage(4).number(id, 8).bits(SMUG, 2).finish();
  const [called, replied] = deliver(packet(1, 1, call, startItem(Item.FRAGMENT).number(0, 8).bits(15, 4).blob(reply)));
  assert.deepEqual([called.args, replied.value], [{ mood: "other", counts: read(7).counts }, "other"]);
});

test("without a sound fallback the client is refused, and told how to have one", () => {
  assert.match(start({ ...known, fallback: undefined }).events[0].message, /Mind.mood can be `bored`.*--fallback/);
  assert.match(start({ ...known, fallback: "smug" }).events[0].message, /`smug` here, which is not one of/);
});
