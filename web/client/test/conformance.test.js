import assert from "node:assert/strict";
import test from "node:test";
import { sessionOf } from "../src/client.js";
import { Client } from "../src/index.js";
import { taped, tapes } from "./tapes.js";

const KINDS = "call change connected edit enter interrupted leave outcome owned remove resumed stale synced";

function withState(client, event) {
  const { type, entity, component } = event;
  if (!entity || type === "call") return event;
  const state = {
    held: client.contains(entity),
    tick: client.tickOf(entity) ?? null,
    owned: client.owns(entity),
    stale: client.isStale(entity),
    parent: client.parent(entity),
    children: client.children(entity),
    components: client.components(entity),
  };
  return { ...event, state, values: type === "change" ? client.get(entity, component) : undefined };
}

/** Does what the Rust client did, at the same times, and expects to be told the same. */
function follow(name, lines, counts) {
  const client = new Client();
  sessionOf(client).replaying = true;
  let next = 0;
  const poll = (time) => {
    for (;;) {
      const event = client.pollEvent();
      const told = event && { event: taped(withState(client, event)), lastTick: client.lastTick };
      try {
        assert.deepEqual(told, lines[next]?.event && lines[next]);
      } catch (fault) {
        throw new Error(`${name}, line ${next + 1}: ${fault.message}`);
      }
      if (!event) break;
      if (event.isRequest) client.reply(event, 0);
      counts[event.type] = (counts[event.type] ?? 0) + 1;
      next++;
    }
    while (client.pollTransmit(time / 1000));
  };
  while (next < lines.length) {
    const line = lines[next++];
    const after = lines[next];
    if ("step" in line) {
      if (!(after?.time <= line.step)) poll(line.step);
    } else if ("packet" in line) {
      client.handleDatagram(line.time / 1000, Buffer.from(line.packet, "hex"));
      if (after?.time !== line.time) poll(line.time);
    } else if ("cut" in line) {
      client.handleClose(line.cut / 1000, { cause: "lost", message: "" });
    } else if ("resume" in line) {
      client.resume();
    } else {
      assert.ok(line.call, `${name}, line ${next}: nothing was polled for ${JSON.stringify(line)}`);
      client.call(line.call, line.args, { entity: line.entity, receipt: line.receipt });
    }
  }
  assert.equal(client.stats.mismatches, 0, name);
  counts.checksums = (counts.checksums ?? 0) + client.stats.checksums;
}

test("it is told exactly what the Rust client is told, in each of the simulator's runs", (t) => {
  const counts = {};
  let clients = 0;
  for (const { name, lines } of tapes("0..400")) {
    follow(name, lines, counts);
    clients++;
  }
  t.diagnostic(`${clients} clients: ${JSON.stringify(counts)}`);
  if (process.env.WORLDCAST_SEEDS) return;
  for (const kind of [...KINDS.split(" "), "checksums"]) assert.ok(counts[kind] > 0, `no tape had any ${kind}`);
});
