local kit = require("./kit")
local test = require("@worldcast/test")

local ask, run = kit.ask, kit.run

local function count(world: test.World, where: any, component: string): number
	return run(world, where, "return #zone.entities(...)", component)
end

local function enter_base(world: test.World, key: string?): test.Player
	local ann = world:join("Ann")
	run(world, ann, "player:travel('base', { key = ... })", key)
	world:wait(function()
		return ann.zone == "base" and ann.synced
	end)
	return ann
end

test.case("components, parents, references and owners come back before on_start", function(world)
	run(
		world,
		world:join("Ann"),
		[[local wall = zone.spawn({ Wall = { height = 3, colour = "red", tags = { "old" } }, persist = true })
		local passing, late = zone.spawn({ Wall = {} }), zone.spawn({ Wall = { height = 7 } })
		local first = zone.spawn({ Sign = { text = "first", points_at = wall }, parent = wall, persist = true })
		local second = zone.spawn({ Sign = { text = "second", points_at = passing }, parent = wall, persist = true })
		wall:order_children({ second, first })
		zone.spawn({ Sign = { text = "third", points_at = late }, persist = true })
		zone.spawn({ Vault = { code = 42 }, owner = player, relevancy = "owner", persist = true })
		zone.spawn({ Wall = { height = 99 }, hidden = true, persist = true })
		zone.after(3, function() persist.keep(late) end)]]
	)
	world:run(6)
	world:crash()
	test.equal(run(world, "town", "return state.at_start, persist.owner(zone.entities('Vault')[1])"), 7)
	local bob = world:join("Bob")
	local wall = bob:get("Wall", { height = 3, colour = "red", tags = { "old" } })
	test.equal({ wall.children[1].Sign.text, wall.children[2].Sign.text }, { "second", "first" })
	test.equal(bob:get("Sign", { text = "first" }).Sign.points_at.id, wall.id)
	test.equal(bob:get("Sign", { text = "second" }).Sign.points_at, nil)
	test.equal(bob:get("Sign", { text = "third" }).Sign.points_at.Wall.height, 7)
	test.equal({ #bob:entities("Wall"), #bob:entities("Vault") }, { 2, 0 })
	test.equal(run(world, "town", "return persist.owner(zone.entities('Vault')[1])"), "Ann")
	local ann = world:join("Ann")
	test.equal({ ann:get("Vault").owned, ann:get("Vault").Vault.code }, { true, 42 })
	test.equal(count(world, "port", "Wall"), 0)
end)

test.case("what has despawned or been released stays away, and its id is not used again", function(world)
	run(world, "town", "for height = 1, 3 do zone.spawn({ Wall = { height = height }, persist = true }) end")
	run(world, "town", "zone.spawn({ persist = true })")
	world:restart()
	run(world, "town", "local all = persist.entities(); all[4]:despawn(); all[3]:despawn(); persist.release(all[2])")
	world:restart()
	test.equal(run(world, "town", "return state.at_start"), 1)
	test.equal(run(world, "town", "return persist.id(zone.spawn({ persist = true }))"), 5)
end)

test.case("a crash loses a few seconds at most, and leaves the entities as they were at one moment", function(world)
	run(
		world,
		"town",
		[[local walls = {}
		for at = 1, 500 do walls[at] = zone.spawn({ Wall = {}, persist = true }) end
		zone.every(0.1, function()
			walls[1].Wall.height += 1
			walls[math.random(2, 500)].Wall.height -= 1
		end)]]
	)
	world:run(11)
	world:crash()
	local sum = "local sum = 0 for _, it in persist.entities() do sum += it.Wall.height end return sum"
	test.equal(run(world, "town", sum), 0)
	local height = run(world, "town", "return persist.entities()[1].Wall.height")
	assert(height >= 60 and height < 110, `{height}`)
end)

test.case("what a handler builds is committed with what it saves", function(world)
	local outcomes = {}
	for ticks = 0, 2 do
		local ann = world:join("Ann")
		local before = count(world, "town", "Wall")
		run(world, ann, "saves.set(player, 'paid', ...); zone.spawn({ Wall = {}, persist = true })", ticks)
		for _ = 1, ticks do
			world:step()
		end
		world:crash()
		local paid = run(world, world:join("Ann"), "return saves.get(player, 'paid')") == ticks
		table.insert(outcomes, { paid, count(world, "town", "Wall") - before })
	end
	test.equal(outcomes, { { false, 0 }, { true, 1 }, { true, 1 } })
end)

test.case("an instance with a key has its own entities, and one without has none", function(world)
	local ann = enter_base(world, "ann")
	run(world, ann, "zone.spawn({ Wall = {}, persist = true }); player.state.counts_leaves = true")
	ann:leave()
	world:wait(function()
		return #world:zones() == 2
	end)
	world:crash()
	ann = enter_base(world, "ann")
	test.equal({ #ann:entities("Wall"), ann:get("Sign").Sign.text }, { 1, "Ann was here" })
	test.equal(#enter_base(world, "bob"):entities("Wall"), 0)
	world:output()
	test.equal(run(world, enter_base(world), "zone.spawn({ persist = true }); return persist.is_stored()"), false)
	assert(world:output()[1]:find("nothing persists here"))
end)

test.case("what no longer fits is reported and kept, and comes back when it fits again", function(world)
	run(world, "town", "zone.spawn({ Wall = { height = 50, colour = 'red', tags = { 'a' } }, persist = true })")
	run(world, "town", "zone.spawn({ Wall = { height = 60 }, Sign = { text = 'hi' }, Vault = { code = 4 }, persist = true })")
	world:restart({ town = "zones/later.luau" })
	local log = table.concat(world:output(), "\n")
	for _, name in { "`Sign` no", "`Wall.height` no longer fits the schema. Its 2 ", "`Wall.colour`", "`Wall.tags`" } do
		assert(log:find(name, 1, true), log)
	end
	local ann = world:join("Ann")
	ann:get("Wall", { height = 0, tags = 0, width = 2 })
	ann:get("Vault", { code = 4 })
	local misfits = run(world, "town", "return persist.misfits(persist.entities()[1])")
	test.equal(misfits[2], { component = "Wall", field = "height", value = 50 })
	run(world, "town", "local all = persist.entities(); all[1].Wall.width = 3; all[2].Wall.height = 6")
	world:restart()
	ann = world:join("Ann")
	ann:get("Wall", { height = 50, colour = "red", tags = { "a" } })
	test.equal(ann:get("Wall", { height = 6 }).Sign.text, "hi")
	local second = run(world, "town", "return persist.take_misfits(persist.entities()[2])")
	test.equal({ #second, second[2].value }, { 2, 60 })
	world:restart()
	test.equal(run(world, "town", "return persist.misfits(persist.entities()[2])"), {})
end)

test.case("a vehicle comes back with what its seats carry, and what was attached to a passing thing is put down", function(world)
	ask(
		world,
		"town",
		[[local at = vector.create
		local truck = zone.spawn({ Transform = { position = at(10, 0, 0) }, seats = { mounts = { at(1, 0, 0), at(2, 0, 0) } }, persist = true })
		zone.spawn({ Sign = { text = "gun" }, attach = { parent = seats.seat(truck, 1), offset = at(0, 1, 0) }, persist = true })
		seats.enter(zone.spawn({ Sign = { text = "guard" }, Transform = {}, persist = true }), truck, 0)
		local raft = zone.spawn({ Transform = { position = at(50, 0, 0) } })
		zone.spawn({ Sign = { text = "crate" }, attach = { parent = raft, offset = at(0, 0, 1) }, persist = true })
		persist.commit(hear)]]
	)
	world:crash()
	world:run(10)
	local places = run(
		world,
		"town",
		[[local places = { taken = zone.entities("Vehicle")[1].Vehicle.taken }
		for _, it in zone.entities("Sign") do places[it.Sign.text] = bodies.pose(it) end
		return places]]
	)
	local at = vector.create
	test.near(places, { taken = { true, false }, gun = at(12, 1, 0), guard = at(11, 0, 0), crate = at(50, 0, 1) }, 0.01)
end)

test.case("a reference outlasts its target's being released and kept again", function(world)
	run(world, "town", "zone.spawn({ Sign = { points_at = zone.spawn({ Wall = { height = 4 }, persist = true }) }, persist = true })")
	world:run(3)
	run(world, "town", "local wall = zone.entities('Wall')[1]; persist.release(wall); persist.keep(wall)")
	world:restart()
	test.equal(run(world, "town", "return zone.entities('Sign')[1].Sign.points_at.Wall.height"), 4)
end)
