// Names that the server does not declare.

import assert from "node:assert/strict";
import test from "node:test";
import { Client, mayFire, pose } from "../src/index.js";
import { Puppet, ship, welcome } from "./puppet.js";

/** The warnings that `use` causes in a client that owns a ship, however often it runs. */
function warnings(t, use) {
  const [puppet, warn] = [new Puppet(), t.mock.method(console, "warn", () => {})];
  puppet.play(2, () => [ship({ x: 1, owned: true })]);
  use(puppet.client);
  use(puppet.client);
  warn.mock.restore();
  return warn.mock.calls.map((call) => call.arguments[0]);
}

function inStep(client, rule) {
  client.predict(["Ship"], rule);
  client.input("Push");
}

const advice = (name, nearest) => [`\`${name}\` is not declared here; did you mean \`${nearest}\`?`];

test("every read warns once of a misspelt component, and finds nothing", (t) => {
  for (const name of ["Shp", "ship", "Sihp", "Ships"]) {
    for (const use of [
      (client) => assert.equal(client.get("0v1", name), undefined),
      (client) => assert.equal(client.predicted("0v1", name), undefined),
      (client) => assert.equal(client.shown.get("0v1", name), undefined),
      (client) => assert.deepEqual(client.entities("Ship", name), []),
      (client) => assert.deepEqual(client.shown.entities(name), []),
      (client) => client.predict([name], assert.fail),
      (client) => inStep(client, (step) => assert.equal(step.get(name), undefined)),
    ]) {
      assert.deepEqual(warnings(t, use), advice(name, "Ship"), String(use));
    }
  }
});

test("a write by a misspelt name says what was meant", (t) => {
  for (const [use, name, nearest] of [
    [(client) => assert.throws(() => client.input("Psuh"), /`Psuh`/), "Psuh", "Push"],
    [(client) => assert.throws(() => client.predictSpawn({ Shop: {} }), /`Shop`/), "Shop", "Ship"],
    [(client) => inStep(client, (step) => assert.throws(() => step.set("Shop", {}), /`Shop`/)), "Shop", "Ship"],
    [(client) => inStep(client, (step) => step.set("Ship", { headng: 1 })), "headng", "heading"],
  ]) {
    assert.deepEqual(warnings(t, use), advice(name, nearest), String(use));
  }
});

test("a component that only other zones have is no fault", (t) => {
  const use = (client) => [client.entities("Inventory"), pose(client, "0v1"), mayFire(client.shown, "0v1")];
  assert.deepEqual(warnings(t, use), []);
});

test("a rule that is given before the welcome is checked after it", (t) => {
  const [puppet, warn] = [new Puppet(), t.mock.method(console, "warn", () => {})];
  puppet.client = new Client();
  puppet.client.predict(["Shpi"], () => {});
  assert.deepEqual([puppet.client.entities("Shpi"), warn.mock.callCount()], [[], 0]);
  puppet.deliver(welcome());
  puppet.play(1, () => []);
  assert.deepEqual(warn.mock.calls[0].arguments, advice("Shpi", "Ship"));
});
