local kit = require("./kit")
local test = require("@worldcast/test")

local v = vector.create
local RIDE = "state.cart = zone.spawn({ Transform = {}, seats = { mounts = { v(0, 1, 0) } } }); "

for how, hide in {
	secret = "avatar.relevancy = { owner = true, secret = true }",
	group = "avatar.relevancy = { group = 'spies' }",
	revoked = "avatar:revoke()",
	hidden = "avatar:hide()",
	far = "avatar.relevancy = { within = 5 }",
} do
	for _, is_seen_first in { false, true } do
		test.case(`a seat does not name a rider that is {how} (seen first: {is_seen_first})`, function(world)
			local ann = world:join("Ann")
			kit.run(world, ann, RIDE .. "player:join_group('spies'); seats.enter(player.avatar, state.cart)")
			kit.run(world, ann, "state.join = function(other) other.avatar.position = v(30, 0, 0) end")
			local bob = is_seen_first and world:join("Bob")
			test.equal(bob and bob:get("Seat").Seat.player, is_seen_first and "Ann")
			kit.run(world, ann, `local avatar = player.avatar; {hide}`)
			bob = bob or world:join("Bob")
			world:run(if is_seen_first then 12 else 1)
			test.equal({ #bob:entities("Riding"), #bob:entities("Seat"), #bob:entities("Vehicle") }, { 0, 0, 1 })
			if how ~= "revoked" and how ~= "hidden" then
				test.equal(ann:get("Seat").Seat.player, "Ann")
			end
		end)
	end
end

test.case("an orb that all can see does not drift towards a hidden avatar", function(world)
	local ann, bob = world:join("Ann"), world:join("Bob")
	kit.run(world, ann, "player.avatar.position = v(55, 0, 0); player.avatar.relevancy = 'owner'")
	kit.run(world, bob, "loot.spawn(player, 'orb', v(50, 0, 0))")
	world:run(3)
	test.equal(bob:get("Pickup").position, v(50, 0, 0))
end)

test.case("what outlives a parent is put down at once, where that last was", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, RIDE .. [[
		state.ship = zone.spawn({ Transform = {} })
		bodies.attach(state.cart, { parent = state.ship, offset = v(2, 0, 0) })
		state.flag = zone.spawn({ attach = { parent = state.cart, offset = v(0, 5, 0), outlives_parent = true } })
		seats.enter(player.avatar, state.cart)
	]])
	world:run(1)
	local wreck = "state.ship.position = v(90, 0, 0); state.ship:despawn(); "
	local places = { kit.run(world, ann, wreck .. "return player.avatar.position, state.flag.position") }
	test.equal(places, { v(92, 1, 0), v(92, 5, 0) })
	kit.run(world, ann, "assert(not player.avatar.Riding); player.avatar.position = v(7, 0, 0)")
	world:run(1)
	test.equal(ann:get("Vitals").position, v(7, 0, 0))
end)

test.case("a child that waits long for a name is logged once", function(world)
	kit.run(world, "town", "for _, name in { 'Tnak', 'Tnak', 'Tank' } do zone.spawn({ attach = { parent = name } }) end")
	world:run(5)
	kit.run(world, "town", "zone.spawn({ Transform = {}, Name = { text = 'Tank' } })")
	world:run(30)
	local output = world:output()
	assert(#output == 1 and string.find(output[1], "waits for a parent named `Tnak`"), output[1])
end)

local SAFE = [[
	state.safe = zone.spawn({ SafeZone = { band = 5 } })
	for order, at in { v(0, 0, 0), v(60, 0, 0), v(60, 0, 60), v(40, 0, 60), v(40, 0, 20), v(20, 0, 20), v(20, 0, 60), v(0, 0, 60) } do
		zone.spawn({ Transform = { position = at }, SafePoint = { zone = state.safe, order = order } })
	end
]]

local function are_safe(world, points)
	return kit.run(world, "town", "local all = {}; for i, at in ... do all[i] = #safe_zones.at(at) > 0 end; return all", points)
end

test.case("a level safe zone has a floor and a ceiling", function(world)
	kit.run(world, "town", SAFE)
	world:run(1)
	local column = { v(5, -10.01, 5), v(5, -10, 5), v(5, 50, 5), v(5, 50.01, 5) }
	test.equal(are_safe(world, column), { false, true, true, false })
end)

test.case("a point without an order joins the nearest edge", function(world)
	kit.run(world, "town", SAFE)
	world:run(1)
	kit.run(world, "town", "zone.spawn({ Transform = { position = v(70, 0, 30) }, SafePoint = { zone = state.safe } })")
	world:run(1)
	test.equal(are_safe(world, { v(30, 1, 40), v(65, 1, 30), v(10, 1, 50) }), { false, true, true })
end)

test.case("a resting safe zone notices a friend who turns, and holds its alarm for a minute", function(world)
	local function is_raised()
		return kit.run(world, "town", "return safe_zones.alarm(state.safe)")
	end
	kit.run(world, "town", SAFE .. "state.friend = zone.spawn({ Transform = {}, Faction = {} })")
	world:run(21)
	assert(not is_raised())
	kit.run(world, "town", "state.friend.Faction.name = 'raiders'")
	world:wait(is_raised, 1)
	local sighted = world:time()
	kit.run(world, "town", "state.friend.position = v(500, 0, 0)")
	world:wait(function()
		return not is_raised()
	end, 70)
	test.near(world:time() - sighted, 60, 0.05)
end)

test.case("spawns land on walkable ground, and a traveller's out of its sight", function(world)
	world:join("Ann", { zone = "moor" })
	world:run(2)
	local arrival = world:eval("moor", "return #zone.state.spawns")
	world:run(40)
	local spawns, in_sight = world:eval("moor", "return zone.state.spawns"), 0
	for index, spawn in spawns do
		assert(spawn.is_on_ground, `one of the {spawn.source} stands in water`)
		in_sight += if index > arrival and spawn.distance < 80 then 1 else 0
	end
	test.equal({ arrival > 150, #spawns > arrival + 100, in_sight }, { true, true, 0 })
end)

test.case("a handler can ask for a level", function(world)
	local scenario = { levels = 2, themes = { { name = "ice", boss = "lair", treasure = "vault" } } }
	test.equal(kit.run(world, "town", "return endless.level(..., state.first_run).layout", scenario), "vault")
end)
