// A client's CPU time for a tick of the `arena` workload, beside that of Colyseus's decoder for the same values:
// `node client/bench/arena.js`. It records the workload from a real server, and decodes it in fresh processes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { deserialize, serialize } from "node:v8";
import { Decoder, Encoder, schema, t } from "@colyseus/schema";
import WebSocket from "ws";
import { sessionOf } from "../src/client.js";
import { Client, connect } from "../src/index.js";
import { readRecording } from "../src/recording/format.js";
import { Recorder } from "../src/recording/index.js";
import { serve, until } from "../test/live.js";

const [TICKS, RUNS] = [900, 9];
/** Ranges of ticks. In the first, the engine is still compiling. */
const WINDOWS = [
  [50, 150],
  [150, TICKS],
];

const TICK_TIME = 33;

const Body = schema(
  { x: t.uint16(), y: t.uint16(), z: t.uint16(), yaw: t.uint16(), health: t.uint16(), kind: t.uint8() },
  "Body",
);
const State = schema({ bodies: t.map(Body) }, "State");

function replaying() {
  const client = new Client();
  sessionOf(client).replaying = true;
  return client;
}

/** An entity in Colyseus's narrowest types: centimetres, and 1,024ths of a turn. */
function valuesOf(client, entity) {
  const { position, yaw } = client.get(entity, "Transform");
  const [x, y, z] = position.map((metres) => Math.round(metres * 100));
  const [health, kind] = ["Health", "Kind"].map((name) => client.get(entity, name).value);
  return { x, y, z, yaw: Math.round((yaw * 512) / Math.PI) & 1023, health, kind };
}

async function record() {
  const server = await serve("arena");
  const client = connect(server.web, { WebSocket });
  const recorder = new Recorder(client);
  await until(() => client.stats.ticks > TICKS + 1).finally(() => server.stop());
  return readRecording(recorder.finish()).packets;
}

/** For each tick: our packets, and Colyseus's patch for what they changed. */
function transcribe(packets) {
  Encoder.BUFFER_SIZE = 1 << 20;
  const [client, encoder, ticks] = [replaying(), new Encoder(new State()), new Map()];
  const { bodies } = encoder.state;
  let [last, expected] = [undefined, undefined];
  for (const { bytes } of packets) {
    client.handleDatagram(0, bytes);
    const changed = new Set();
    for (let event; (event = client.pollEvent());) if (event.type === "change") changed.add(event.entity);
    if (!ticks.has(client.lastTick)) {
      if (last) last.patch = Uint8Array.from(ticks.size === 1 ? encoder.encodeAll() : encoder.encode());
      encoder.discardChanges();
      if (ticks.size === TICKS) break;
      ticks.set(client.lastTick, (last = { packets: [], moved: 0 }));
    }
    last.packets.push(Uint8Array.from(bytes));
    last.moved += changed.size;
    for (const entity of changed) {
      const key = parseInt(entity).toString(36);
      if (bodies.has(key)) Object.assign(bodies.get(key), valuesOf(client, entity));
      else bodies.set(key, new Body(valuesOf(client, entity)));
    }
    if (ticks.size === TICKS) expected = bodies.toJSON();
  }
  return { ticks: [...ticks.values()], expected };
}

/** Each gives a function that takes a tick, and one that gives the state. */
const decoders = {
  worldcast() {
    const client = replaying();
    const take = ({ packets }, now) => {
      for (const bytes of packets) {
        client.handleDatagram(now, bytes);
        while (client.pollEvent());
        while (client.pollTransmit(now));
      }
    };
    const entry = (entity) => [parseInt(entity).toString(36), valuesOf(client, entity)];
    return [take, () => Object.fromEntries(client.entities().map(entry))];
  },
  colyseus() {
    const decoder = new Decoder(new State());
    return [({ patch }) => patch.length > 0 && decoder.decode(patch), () => decoder.state.bodies.toJSON()];
  },
};

/** For each window, microseconds of the process's CPU in a tick: the compiler's and the collector's threads included. */
function measure(name, { ticks, expected }) {
  const [take, state] = decoders[name]();
  const play = ([first, end]) => {
    const start = process.cpuUsage();
    for (let at = first; at < end; at++) take(ticks[at], at * TICK_TIME);
    const { user, system } = process.cpuUsage(start);
    return Math.round((user + system) / (end - first));
  };
  const [, ...times] = [[0, WINDOWS[0][0]], ...WINDOWS].map(play);
  assert.deepEqual(state(), expected);
  return times;
}

if (process.argv[2]) {
  console.log(JSON.stringify(measure(process.argv[2], deserialize(readFileSync(0)))));
} else {
  const workload = transcribe(await record());
  const moved = workload.ticks.slice(WINDOWS[0][0]).map((tick) => tick.moved);
  console.log(
    `at least ${Math.min(...moved)} of ${Object.keys(workload.expected).length} entities change in each tick`,
  );
  const [input, results] = [serialize(workload), { worldcast: [], colyseus: [] }];
  for (let run = 0; run < RUNS; run++) {
    for (const name in results) {
      results[name].push(JSON.parse(execFileSync("node", [fileURLToPath(import.meta.url), name], { input })));
    }
  }
  for (const [name, runs] of Object.entries(results)) {
    WINDOWS.forEach(([first, end], window) => {
      const times = runs.map((run) => run[window]).sort((a, b) => a - b);
      console.log(`${name}, ticks ${first} to ${end}: ${times[RUNS >> 1]} µs (${times[0]} to ${times.at(-1)})`);
    });
  }
}
