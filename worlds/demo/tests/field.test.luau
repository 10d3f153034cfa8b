--!strict

local test = require("@worldcast/test")

local FIELD: test.JoinOptions = { zone = "field", link = { rtt = 0.1, jitter = 0.03, loss = 0.2, duplication = 0.05 } }

local function avatar(player: test.Player, name: string?): test.Entity
	return player:get("Name", { text = name or player.name })
end

--- Drops a player's avatar from above the hills.
local function put(world: test.World, player: test.Player, x: number, z: number)
	world:eval(player, "player.avatar.position = ...", vector.create(x, 7, z))
end

local function nearest(player: test.Player, component: string): test.Entity?
	local at = avatar(player).position
	local best: test.Entity? = nil
	for _, entity in player:entities(component) do
		if not best or vector.magnitude(entity.position - at) < vector.magnitude(best.position - at) then
			best = entity
		end
	end
	return best
end

local function yaw_along(way: vector): number
	return math.atan2(-way.x, -way.z)
end

--- The controls that lead round the next corner on the way to a goal.
local function controls_towards(world: test.World, player: test.Player, goal: vector): { [string]: any }
	local path = world:eval(player, [[return (require("@worldcast/navigation").path(player.avatar.position, ...))]], goal)
	local at = avatar(player).position
	local corner = path[if #path > 2 and vector.magnitude(path[2] - at) < 1.5 then 3 else 2]
	return { forward = 1, yaw = yaw_along(corner - at) }
end

local function walk_to(world: test.World, player: test.Player, goal: vector, near: number)
	local is_there = vector.magnitude(goal - avatar(player).position) <= near
	player:input("Controls", if is_there then {} else controls_towards(world, player, goal))
	return is_there
end

--- Plays as a person would, with inputs alone, until `done` holds.
local function fight(world: test.World, players: { test.Player }, done: () -> any)
	for _ = 1, 600 do
		if done() then
			for _, player in players do
				player:input("Controls", {})
			end
			return
		end
		for _, player in players do
			local foe, eyes = nearest(player, "Enemy"), avatar(player).position + vector.create(0, 1.8, 0)
			local way = if foe then foe.position + vector.create(0, 1, 0) - eyes else vector.one
			local wall = [[local from, way = ...
				return require("@worldcast/physics").raycast(from, way, vector.magnitude(way), { layers = { 0 } }) ~= nil]]
			if foe and (vector.magnitude(way) > 20 or world:eval(player, wall, eyes, way)) then
				player:input("Controls", controls_towards(world, player, foe.position))
			else
				player:input("Controls", { yaw = yaw_along(way), pitch = math.asin(vector.normalize(way).y), fire = foe ~= nil })
			end
		end
		world:run(0.25)
	end
	error("the fight did not end")
end

local function dialog(world: test.World, player: test.Player, text: string)
	return world:wait(function()
		return player:find("Dialog", { text = text, answered = false })
	end).Dialog
end

local function answer(world: test.World, player: test.Player, text: string, button: number)
	player:call("Answer", { dialog = dialog(world, player, text).id, button = button })
end

local function form_party(world: test.World)
	local ann, bo = world:join("Ann", FIELD), world:join("Bo", FIELD)
	local guest = world:wait(function()
		return ann:find("Name", { text = "Bo" })
	end)
	test.equal(ann:request("Invite", {}, guest).reply, "asked")
	test.equal(dialog(world, bo, "party.invite").values, { from = "Ann" })
	answer(world, bo, "party.invite", 1)
	world:run(2)
	test.equal(bo:get("Party").Party.members, { "Ann", "Bo" })
	return ann, bo
end

--- Uses the player's rift key, asks the party to go through, and returns the key.
local function open_portal(world: test.World, player: test.Player)
	local key = world:wait(function()
		return player:get("Inventory").Inventory.items[1]
	end)
	test.equal(player:request("UseItem", { item = key.id }).reply, nil)
	player:call("EnterPortal", {}, world:wait(function()
		return player:find("Portal")
	end))
	return key
end

local function is_at(player: test.Player, level: number)
	return player.zone == "rift" and player:find("Rift", { level = level }) ~= nil
end

local function arrive(world: test.World, players: { test.Player }, level: number)
	for _, player in players do
		world:wait(function()
			return is_at(player, level) and player:find("Name", { text = player.name })
		end)
	end
	world:run(1)
	return players[1]:get("Rift").Rift
end

test.case("the field is populated around the camp, and a hunt earns loot", function(world: test.World)
	local ann, bo = world:join("Ann", FIELD), world:join("Bo", FIELD)
	world:run(3)
	assert(#ann:entities("Enemy") >= 10)
	local foe = assert(nearest(ann, "Enemy"))
	assert(vector.magnitude(foe.position) > 25)
	test.near(assert(nearest(bo, "Enemy")).position, foe.position, 6)
	fight(world, { ann }, function()
		return ann:get("Progress").Progress.experience >= 50
	end)
	world:wait(function()
		local orb = ann:find("Pickup", { kind = "Credits" })
		walk_to(world, ann, (orb or avatar(ann)).position, 0.5)
		return ann:get("Wallet").Wallet.credits > 50
	end)
	test.equal(bo:get("Progress").Progress.experience, 0)
	world:restart()
	bo = world:join("Bo", FIELD)
	world:run(4)
	test.equal(bo:get("Leaders", { board = "kills" }).Leaders.top[1].name, "Ann")
end)

test.case("new ground is populated ahead of a walker", function(world: test.World)
	local ann = world:join("Ann", FIELD)
	put(world, ann, -200, 0)
	ann:input("Controls", { forward = 1 })
	world:eval(ann, "player.avatar.Vitals = { health = 9999, max_health = 9999 }")
	world:run(15)
	local ahead = 0
	for _, foe in ann:entities("Enemy") do
		ahead += if foe.position.z < -90 then 1 else 0
	end
	assert(ahead >= 5)
end)

test.case("a broken crate comes back", function(world: test.World)
	local ann = world:join("Ann", FIELD)
	put(world, ann, 8, 0)
	local function crates()
		return #ann:entities("Health") - #ann:entities("Enemy")
	end
	world:run(2)
	ann:input("Controls", { yaw = math.pi, pitch = -0.2, fire = true })
	world:run(0.5)
	ann:input("Controls", {})
	world:run(17.5)
	test.equal(crates(), 2)
	world:run(4)
	test.equal(crates(), 3)
end)

test.case("the guards of the eastern chest call their warlord", function(world: test.World)
	local ann = world:join("Ann", FIELD)
	put(world, ann, 82, 0)
	fight(world, { ann }, function()
		return ann:find("Name", { text = "Warlord" })
	end)
end)

test.case("a party of two plays through the boss to the treasure room", function(world: test.World)
	local ann, bo = form_party(world)
	local both, eve = { ann, bo }, world:join("Eve", FIELD)
	local key = open_portal(world, ann)
	local theme, counted = ({ "forest", "ruins" })[key.seed % 2 + 1], 0
	for level, kind in { "challenge", "challenge", "boss", "treasure" } do
		answer(world, ann, "rift.enter", 1)
		world:run(3)
		test.equal({ dialog(world, bo, "rift.enter").confirmed, is_at(ann, level) }, { 1, false } :: { any })
		test.equal({ eve:find("Portal"), eve:find("Dialog") }, {})
		answer(world, bo, "rift.enter", 1)

		local rift, timer = arrive(world, both, level), bo:get("ScoreTimer").ScoreTimer
		test.equal({ rift.kind, rift.theme, rift.tier }, { kind, theme, key.tier })
		for _, affix in { "crowded", "bountiful" } do
			test.equal(table.find(rift.affixes, affix) ~= nil, key.affixes[affix] ~= nil)
		end
		test.equal(bo:get("Party").Party.members, { "Ann", "Bo" })
		test.near(timer.counted, counted, 1)
		test.equal({ timer.since ~= nil, timer.ended }, { kind ~= "treasure", kind == "treasure" })
		fight(world, both, function()
			return bo:get("Rift").Rift.cleared and bo:get("ScoreTimer").ScoreTimer.since == nil
		end)
		assert(kind == "treasure" or bo:get("ScoreTimer").ScoreTimer.counted > counted)
		counted = bo:get("ScoreTimer").ScoreTimer.counted
	end
	for _, player in both do
		assert(table.find(player:get("Titles").Titles.unlocked, "Giant Slayer"))
		local chest = assert(nearest(player, "Interactable"))
		world:wait(function()
			return walk_to(world, player, chest.position, 2.5)
		end)
		test.equal(player:request("Interact", {}, chest).reply, nil)
		local drop = world:wait(function()
			return player:find("Pickup", { kind = "Item" })
		end)
		world:wait(function()
			return walk_to(world, player, drop.position, 1.5)
		end)
		local before = #player:get("Inventory").Inventory.items
		test.equal(player:request("Interact", {}, drop).reply, nil)
		world:run(1)
		test.equal(#player:get("Inventory").Inventory.items, before + 1)
	end
	test.equal(eve.zone, "field")
end)

test.case("a refusal keeps the party in the field, and the portal asks again", function(world: test.World)
	local ann, bo = form_party(world)
	open_portal(world, ann)
	answer(world, ann, "rift.enter", 1)
	answer(world, bo, "rift.enter", 2)
	world:run(3)
	test.equal({ ann.zone, bo.zone, ann:find("Dialog") } :: { any }, { "field", "field" })
	ann:call("EnterPortal", {}, ann:find("Portal"))
	answer(world, ann, "rift.enter", 1)
	bo:call("LeaveParty")
	arrive(world, { ann }, 1)
	test.equal({ ann:get("Party").Party.members, bo.zone, bo:find("Portal") }, { { "Ann" }, "field" } :: { any })
end)

test.case("two parties get an instance each, and are still parties when they come back", function(world: test.World)
	local ann, bo = form_party(world)
	local eve = world:join("Eve", FIELD)
	world:run(1)
	open_portal(world, ann)
	open_portal(world, eve)
	for _, player in { ann, bo, eve } do
		answer(world, player, "rift.enter", 1)
	end
	arrive(world, { ann, bo, eve }, 1)
	test.equal({ #ann:entities("Character"), #eve:entities("Character") }, { 2, 1 })
	for _, player in { ann, bo } do
		player:call("Travel", { zone = "field" })
		world:run(3)
	end
	test.equal({ ann.zone, ann:get("Party").Party.members }, { "field", { "Ann", "Bo" } } :: { any })
end)

test.case("tier and affixes pass from a treasure room into the next theme, whose timer starts afresh", function(world: test.World)
	local ann = world:join("Ann", FIELD)
	local run = { seed = 6, tier = 3, affixes = { "bountiful" }, level = 4 }
	world:eval(ann, [[player:travel("rift", { settings = { run = ..., seconds = 90 } })]], run)
	test.equal({ arrive(world, { ann }, 4).theme, #ann:entities("Interactable") }, { "forest", 2 } :: { any })
	ann:call("EnterPortal", {}, ann:find("Portal"))
	answer(world, ann, "rift.enter", 1)
	local rift = arrive(world, { ann }, 5)
	test.equal({ rift.theme, rift.tier, rift.affixes }, { "ruins", 3, run.affixes } :: { any })
	test.equal(ann:get("ScoreTimer").ScoreTimer.counted, 0)
	assert(ann:find("Mission", { name = "rift_purge" }))
end)
