import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import test, { after } from "node:test";
import WebSocket, { WebSocketServer } from "ws";
import { sessionOf } from "../src/client.js";
import { connect } from "../src/index.js";
import { offer } from "../src/wire/protocol.js";
import { Item, Message, startItem, startMessage } from "../src/wire/tags.js";
import { WORLD, join, serve, until } from "./live.js";
import { packet, welcome } from "./puppet.js";

const server = await serve();
after(() => server.stop());

/** A web server that answers every request with `body`. */
async function impostor(t, body) {
  const http = createServer((_, response) => response.end(body));
  await once(http.listen(0, "127.0.0.1"), "listening");
  t.after(() => http.close().closeAllConnections());
  return { http, web: `127.0.0.1:${http.address().port}` };
}

async function scriptedHost(t) {
  const site = await impostor(t, '{"protocol":1,"websocket":"/ws"}');
  const sockets = new WebSocketServer({ server: site.http });
  /** The next connection, and the packet that it starts with. */
  const greeted = () =>
    new Promise((resolve) =>
      sockets.once("connection", (socket) => socket.once("message", (first) => resolve([socket, first]))),
    );
  return { ...site, sockets, greeted };
}

test("each player sees the other, but not the fields that are for the owner or the server", async (t) => {
  const [ada, bo] = ["Ada", "Bo"].map((name) => join(t, server, { name }));
  await Promise.all([ada.client.ready(), bo.client.ready()]);
  await until(() => ada.client.contains(bo.avatar()));
  assert.deepEqual(ada.client.get(bo.avatar(), "Name"), { text: "Bo" });
  assert.deepEqual(ada.client.get(bo.avatar(), "Cart"), { x: 0 });
  assert.deepEqual(ada.client.get(ada.avatar(), "Cart"), { fuel: 7, x: 0 });
  assert.deepEqual([ada.client.transport, ada.client.zone, ada.client.tickRate], ["websocket", "yard", 60]);
});

test("stopping a listener leaves another use of the same function", async (t) => {
  const [{ client }, listener] = [join(t, server), t.mock.fn()];
  const [stop] = [client.on("connected", listener), client.on("connected", listener)];
  stop();
  await client.ready();
  assert.equal(listener.mock.callCount(), 1);
});

test("a listener for no known notification, or one that is no function, is refused", (t) => {
  const { client } = join(t, server);
  assert.throws(() => client.on("entered", () => {}), /`entered` is no notification; there are .* enter, /);
  assert.throws(() => client.on("toString", () => {}), /is no notification/);
  assert.throws(() => client.on("enter"), /must be a function/);
});

test("a lost connection resumes with the same entities, and calls made meanwhile still run", async (t) => {
  const { client, link, told, avatar } = join(t, server);
  await client.ready();
  const before = avatar();
  link.socket.terminate();
  await until(() => client.status === "interrupted");
  await client.request("Shove");
  await until(() => client.get(before, "Cart").x === 10);
  assert.deepEqual(
    ["connected", "interrupted", "resumed"].map((type) => told(type).length),
    [1, 1, 1],
  );
});

test("a move brings another schema, and a zone's state waits until the game has loaded it", async (t) => {
  const { client, events, link, told, avatar } = join(t, server, { loadsZones: true });
  await until(() => client.status === "connected");
  client.finishLoading();
  await client.ready();
  link.loss = 0.2;
  client.call("Travel");
  await until(() => client.zone === "shed");
  const packets = client.stats.packets;
  await until(() => client.stats.packets > packets + 1);
  assert.deepEqual([client.entities(), client.synced, client.tickRate, events.at(-1).type], [[], false, 20, "moved"]);
  assert.equal(told("leave").length, told("enter").length);
  client.finishLoading();
  await client.ready();
  assert.deepEqual(client.get(avatar(), "Cart"), { fuel: 1000, parked: true, x: 1.5 });
});

test("the server's reason for a kick is told, and nobody rejoins after one", async (t) => {
  const { client, events } = join(t, server, { rejoin: true });
  await client.ready();
  client.call("Kick");
  await until(() => client.status === "disconnected");
  assert.deepEqual(events.at(-1), { type: "disconnected", cause: "kicked", message: "no running" });
  await assert.rejects(client.ready(), { name: "DisconnectError", cause: "kicked" });
});

test("types that disagree with the server's end the session, and name the field", async (t) => {
  for (const [name, type, message] of [
    ["small", { kind: "text" }, /^Everything\.small is int on the server, but text here/],
    ["small", { kind: "int", min: 0, max: 255 }, /goes from -5 to 100 on the server, but from 0 to 255 here/],
    ["mood", { kind: "enum", variants: ["calm"] }, /Everything\.mood can be `very cross`/],
    ["row", { kind: "list", inner: { kind: "bool" } }, /Everything\.row is int/],
  ]) {
    const expect = { components: [{ name: "Everything", fields: [{ name, type }] }] };
    await assert.rejects(join(t, server, { expect }).client.ready(), { cause: "schema", message });
  }
});

test("with `rejoin`, a client outlasts its server", async (t) => {
  let own = await serve();
  t.after(() => own.stop());
  const { client, told, avatar } = join(t, own, { rejoin: true });
  await client.ready();
  for (const [signal, cause] of [
    ["SIGINT", "shutdown"],
    ["SIGKILL", "expired"],
  ]) {
    await client.request("Shove");
    const before = told("disconnected").length;
    await own.stop(signal);
    own = await serve(WORLD, own.listen);
    await until(() => told("disconnected").length > before);
    assert.equal(told("disconnected")[before].cause, cause);
    await client.ready();
    assert.equal(client.get(avatar(), "Cart").x, 0);
  }
  assert.equal(told("enter").length - told("leave").length, client.entities().length);
});

test("with `rejoin`, a client waits for a server that is not up yet, and without it gives up", async (t) => {
  const absent = await serve();
  await absent.stop();
  const [patient, hasty] = [{ rejoin: true }, {}].map((options) => join(t, absent, options));
  const ready = patient.client.ready();
  await assert.rejects(hasty.client.ready(), { cause: "lost" });
  await until(() => patient.told("disconnected").length >= 2);
  const own = await serve(WORLD, absent.listen);
  t.after(() => own.stop());
  await ready;
  assert.deepEqual([patient.client.status, hasty.client.status], ["connected", "disconnected"]);
  assert.equal(hasty.told("disconnected").length, 1);
});

test("with `rejoin`, leaving between two sessions ends the attempts, and tells those who wait", async (t) => {
  const { client, told } = join(t, await impostor(t, "<html>"), { rejoin: true });
  const ready = client.ready();
  const stop = client.on("disconnected", () => (stop(), client.disconnect("enough")));
  await assert.rejects(ready, { cause: "left", message: "enough" });
  assert.deepEqual(
    told("disconnected").map(({ cause }) => cause),
    ["lost", "left"],
  );
});

test("whatever is not a Worldcast server of this version is named as such", async (t) => {
  const site = await impostor(t, "<html>");
  await assert.rejects(join(t, site).client.ready(), { cause: "lost", message: /something else answers there/ });
  const newer = await impostor(t, '{"protocol":3}');
  await assert.rejects(join(t, newer).client.ready(), { cause: "version", message: /protocol 3.* newer Worldcast/ });
  newer.http.close().closeAllConnections();
  await assert.rejects(join(t, newer).client.ready(), { cause: "lost", message: /cannot reach .* at 127\.0\.0\.1/ });
});

test("a malformed packet closes the socket with its reason", async (t) => {
  for (const message of ["text", new Uint8Array(2000), Uint8Array.of(0)]) {
    const site = await scriptedHost(t);
    const { client } = join(t, site);
    const [socket] = await once(site.sockets, "connection");
    socket.send(message);
    const [code, reason] = await once(socket, "close");
    assert.equal(code, 4003);
    await assert.rejects(client.ready(), { cause: "bad packet", message: String(reason) });
  }
});

test("a WebTransport session's reason is told even if its stream never ends, as in Firefox", async (t) => {
  const site = await impostor(t, '{"protocol":1,"webtransport":"/wt"}');
  let close;
  globalThis.WebTransport = class {
    ready = Promise.resolve();
    closed = new Promise((resolve) => (close = resolve));
    datagrams = {
      readable: new ReadableStream({ start: (it) => it.enqueue(welcome()) }),
      writable: new WritableStream(),
    };
    close() {}
  };
  t.after(() => delete globalThis.WebTransport);
  const { client, events } = join(t, site, { transport: "webtransport" });
  await until(() => client.status === "connected");
  close({ closeCode: 4008, reason: "from elsewhere" });
  await until(() => client.status !== "connected");
  assert.deepEqual(events.at(-1), { type: "disconnected", cause: "replaced", message: "from elsewhere" });
});

test("WebTransport's buffers are sized under both names, and a stalled one takes a bounded queue", async (t) => {
  const site = await impostor(t, '{"protocol":1,"webtransport":"/wt"}');
  const writer = new WritableStream({ write: () => new Promise(() => {}) }).getWriter();
  const datagrams = {
    readable: new ReadableStream({ start: (it) => it.enqueue(welcome()) }),
    writable: { getWriter: () => writer },
  };
  globalThis.WebTransport = class {
    ready = Promise.resolve();
    closed = new Promise(() => {});
    datagrams = datagrams;
    close() {}
  };
  t.after(() => delete globalThis.WebTransport);
  const { client } = join(t, site, { transport: "webtransport" });
  await until(() => client.status === "connected");
  for (const name of ["HighWaterMark", "MaxBufferedDatagrams"]) {
    assert.deepEqual([datagrams[`incoming${name}`], datagrams[`outgoing${name}`]], [64, 64]);
  }
  // Each of these sends a greeting.
  for (let count = 0; count < 100; count++) {
    client.resume();
    await until(() => sessionOf(client).lastSent > -Infinity);
  }
  assert.equal(writer.desiredSize, -64);
});

test("a WebTransport that never opens is closed, and WebSocket takes over", async (t) => {
  const close = t.mock.fn();
  globalThis.WebTransport = class {
    ready = new Promise(() => {});
    closed = this.ready;
    close = close;
  };
  t.after(() => delete globalThis.WebTransport);
  const { client } = join(t, server);
  await client.ready();
  assert.deepEqual([client.transport, close.mock.callCount()], ["websocket", 1]);
});

test("a redirect is followed in silence, and a fallback takes over from a host that is lost", async (t) => {
  const [door, home, spare] = await Promise.all([t, t, t].map(scriptedHost));
  const { client, events } = join(t, door);
  const [atDoor, hello] = await door.greeted();
  atDoor.close(4012, `${home.web} ${"0".repeat(64)}`);
  const [atHome, again] = await home.greeted();
  assert.deepEqual(again, hello);

  const fallbacks = startMessage(Message.FALLBACKS).number(2, 0).text("[no route").text(spare.web).finish();
  atHome.send(welcome());
  atHome.send(packet(1, 1, startItem(Item.FRAGMENT).number(0, 8).bits(15, 4).blob(fallbacks)));
  await until(() => client.fallbacks.length === 2);
  atHome.terminate();
  const [atSpare, resume] = await spare.greeted();
  assert.deepEqual([...resume], [2, ...hello.subarray(1, 19), 0, 0, 0, 0, ...offer().finish()]);
  atSpare.send(packet(2, 2));
  await until(() => client.status === "connected");
  assert.deepEqual(
    events.map(({ type }) => type),
    ["connected", "interrupted", "resumed"],
  );
});

test("a listener that throws is reported, and the others are still told", async (t) => {
  const reported = [];
  const enqueue = queueMicrotask;
  t.mock.method(globalThis, "queueMicrotask", (task) =>
    enqueue(() =>
      Promise.resolve()
        .then(task)
        .catch((fault) => reported.push(fault.message)),
    ),
  );
  const { client, told } = join(t, server);
  client.on("connected", () => assert.fail("a bug in the game"));
  await client.ready();
  await until(() => reported.length > 0);
  assert.deepEqual([reported, told("connected").length], [["a bug in the game"], 1]);
});

test("options that cannot work are refused at once", () => {
  for (const [address, options, message] of [
    [server.web, { WebSocket: null }, /import WebSocket from "ws"/],
    [server.web, { WebSocket, transport: "webtransport" }, /no WebTransport here/],
    [server.web, { WebSocket, transport: "udp" }, /must be "webtransport" or "websocket"/],
    [server.web, { WebSocket, name: "é".repeat(65) }, /`name` may have at most 128 bytes/],
    ["ftp://127.0.0.1", { WebSocket }, /is no address/],
    [undefined, { WebSocket }, /is no address/],
  ]) {
    assert.throws(() => connect(address, options), message);
  }
});

test("an address may be written in any of the usual ways", async (t) => {
  for (const web of [
    ` ${server.listen}\n`,
    `WS://${server.listen}`,
    `${server.web}index.html?x#y`,
    new URL(server.web),
  ]) {
    await join(t, { web }).client.ready();
  }
});
