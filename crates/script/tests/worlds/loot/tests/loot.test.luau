local test = require("@worldcast/test")

local BAD = { rtt = 0.1, loss = 0.2, duplication = 0.1 }

local function run(world, player, source, ...)
	return world:eval(player, "local loot, missions, saves = zone.state.loot, zone.state.missions, zone.state.saves\n" .. source, ...)
end

local function credits(world, player)
	world:run(2)
	return player:find("Wallet").Wallet.credits
end

test.case("a chest drops for its opener alone, once a day", function(world)
	local ann, bob = world:join("Ann", { link = BAD }), world:join("Bob", { link = BAD })
	local chest = ann:find("Interactable")
	test.equal(ann:request("Interact", {}, chest), { kind = "replied" })
	test.equal(world:output(), { "[camp] opened chest", "[camp] level 2", "[camp] banner for Ann" })
	local sword = world:wait(function()
		return ann:find("Pickup", { name = "sword" })
	end)
	test.equal(bob:find("Pickup"), nil)
	test.equal(ann:request("Interact", {}, sword).reply, nil)
	test.equal(ann:request("Interact", {}, chest).reply, "CoolingDown")
	world:set_clock("2026-01-06T05:00:00Z")
	world:step()
	test.equal(ann:request("Interact", {}, chest).reply, nil)
	test.equal(run(world, ann, "return loot.sell_item(player, 1)"), true)
	test.equal(credits(world, ann), 3)
end)

test.case("a kill drops by rank, and its orb is collected", function(world)
	local ann = world:join("Ann", { link = BAD })
	test.equal(run(world, ann, "return loot.killed(player, 'wolf', vector.zero)"), { { kind = "credits", name = "", amount = 10 } })
	test.equal(run(world, ann, "return loot.killed(player, 'wolf', vector.zero, 'elite')[1].item.name"), "sword")
	test.equal({ run(world, ann, "return select(2, loot.killed(player, 'wolf', vector.one * 99))") }, { "OutOfRange" })
	test.equal(credits(world, ann), 10)
end)

test.case("terms are met or nothing happens", function(world)
	local ann = world:join("Ann")
	local buy = "return select(2, loot.give(player, 'key', { price = { credits = 6 }, cooldown = 'daily', data = { bought = ... } }))"
	test.equal(run(world, ann, buy, 1), "CannotAfford")
	run(world, ann, "loot.give(player, 'wage') loot.give(player, 'wage')")
	run(world, ann, buy, 2)
	test.equal(run(world, ann, buy, 3), "CoolingDown")
	test.equal(run(world, ann, "return loot.pay(player, { credits = 1 })"), true)
	test.equal({ credits(world, ann), run(world, ann, "return saves.get(player, 'bought')") }, { 13, 2 })
end)

test.case("an item is used only in a zone that handles it, and travels there with its commit in flight", function(world)
	local ann = world:join("Ann", { link = BAD })
	run(world, ann, "loot.give(player, 'key')")
	test.equal(ann:request("UseItem", { item = 1 }).reply, "NotAllowed")
	run(world, ann, "loot.give(player, 'wage') player:travel('cave')")
	world:run(3)
	test.equal(ann:request("UseItem", { item = 1 }).reply, nil)
	test.equal({ ann.zone, credits(world, ann), world:output() }, { "cave", 10, { "[cave] portal to tier 2" } })
end)

test.case("a mission counts deeds, pays, and is rerolled by a plain call", function(world)
	local ann = world:join("Ann", { link = BAD })
	run(world, ann, "missions.start(player, 'hunt') missions.report(player, 'kill', 'wolf', 2)")
	test.equal(credits(world, ann), 10)
	test.equal(world:output(), { "[camp] started nil", "[camp] objective 1", "[camp] completed nil" })
	local mission = ann:find("Mission")
	local name = mission.Mission.name
	test.equal(ann:request("Reroll", {}, mission).reply, nil)
	test.equal({ credits(world, ann), ann:find("Mission").Mission.name }, { 6, name == "a" and "b" or "a" })
end)

test.case("a script's own data is committed later, and a second login has it", function(world)
	local first = world:join("Ann")
	local set = "saves.set(player, 'home', { at = vector.one }, function() print('saved') end)"
	test.equal(run(world, first, set .. " return saves.get(player, 'home') ~= nil and saves.committed(player, 'home') == nil"), true)
	test.equal(world:output(), {})
	world:run(0.1)
	test.equal(world:output(), { "[camp] saved" })
	run(world, first, "loot.give(player, 'wage')")
	local second = world:join("Ann", { link = BAD })
	test.equal({ first.status, credits(world, second) }, { "disconnected", 10 })
	test.equal(run(world, second, "return saves.committed(player, 'home')"), { at = vector.one })
end)
