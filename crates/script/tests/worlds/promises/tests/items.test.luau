local kit = require("./kit")
local test = require("@worldcast/test")

local function with_a_tome(world)
	local ann = world:join("Ann")
	kit.run(world, ann, "loot.give(player, 'tome')")
	world:run(1)
	return ann
end

local function saved(world, player, key)
	return world:eval(player, "return require('@worldcast/saves').committed(player, ...) or 0", key)
end

local function tomes_and_lessons(world, player)
	world:run(2)
	return { #player:get("Inventory").Inventory.items, saved(world, player, "learn") }
end

test.case("a used item has its effect once", function(world)
	local ann = with_a_tome(world)
	test.equal(ann:request("UseItem", { item = 1 }).kind, "replied")
	test.equal(tomes_and_lessons(world, ann), { 0, 1 })
	test.equal(tomes_and_lessons(world, world:join("Ann")), { 0, 1 })
end)

test.case("an item that is used on the way to a zone without its handler is back in the bag", function(world)
	local ann = with_a_tome(world)
	kit.run(world, ann, "state.Run = function(who) who:travel('inn') end")
	ann:call("UseItem", { item = 1 })
	ann:call("Run")
	test.equal({ tomes_and_lessons(world, ann), ann.zone }, { { 1, 0 }, "inn" })
end)

test.case("an item that is used on the way out has its effect at the next login", function(world)
	local ann = with_a_tome(world)
	kit.run(world, ann, "state.Run = function(who) who:disconnect('bye') end")
	ann:call("UseItem", { item = 1 })
	ann:call("Run")
	world:run(1)
	test.equal(tomes_and_lessons(world, world:join("Ann")), { 0, 1 })
end)

for moment, left in { before_effect = { 1, 0 }, after_effect = { 0, 1 } } do
	test.case(`a callback that fails {moment} leaves the item or the effect`, function(world)
		local ann = with_a_tome(world)
		kit.run(world, ann, `state.{moment} = function() error('oh') end`)
		ann:call("UseItem", { item = 1 })
		test.equal({ tomes_and_lessons(world, ann), #world:faults() }, { left, 1 })
	end)
end

test.case("a callback reward waits for a zone that handles it", function(world)
	local ann = world:join("Ann", { zone = "inn" })
	world:eval(ann, "for _ = 1, 3 do require('@worldcast/loot').give(player, 'cheer') end")
	world:run(1)
	ann = world:join("Ann")
	world:run(1)
	test.equal(saved(world, ann, "cheer"), 3)
end)

test.case("a handler for a system's request runs first, and may refuse it", function(world)
	local ann = with_a_tome(world)
	for answer, reply in { ["'OutOfRange'"] = "OutOfRange", ["false"] = "NotAllowed", ["nil, 'Gone'"] = "Gone" } do
		kit.run(world, ann, `state.SellItem = function() return {answer} end`)
		test.equal(ann:request("SellItem", { item = 1 }).reply, reply)
	end
	kit.run(world, ann, "state.SellItem = function() error('oh') end")
	test.equal({ ann:request("SellItem", { item = 1 }).kind, #world:faults() }, { "unanswered", 1 })
	test.equal(ann:get("Wallet").Wallet.credits, 0)

	kit.run(world, ann, "state.SellItem = function(_, arguments) print(arguments.item) end")
	test.equal(ann:request("SellItem", { item = 1 }), { kind = "replied" })
	test.equal({ ann:get("Wallet").Wallet.credits, world:output() }, { 3, { "[town] 1" } })
end)

test.case("a handler can refuse a system's call that is no request", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, [[
		endless.open_portal(zone.spawn({ Transform = {} }), party.join(player), state.first_run)
		state.entered = function(_, _, run) print(run.level) end
		state.EnterPortal = function() return state.is_open == true end
	]])
	for _, output in { {}, { "[town] 2" } } do
		world:run(1)
		ann:call("EnterPortal", nil, ann:get("Portal"))
		world:run(1)
		test.equal(world:output(), output)
		kit.run(world, ann, "state.is_open = true")
	end
end)

test.case("an avatar with no health takes no orb, until it lives again", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, "player.avatar.Vitals.health = 0; loot.spawn(player, 'orb', v(3, 0, 0)); loot.give(player, 'orb')")
	world:run(3)
	test.equal({ ann:get("Vitals").Vitals.health, ann:get("Pickup").position }, { 0, vector.create(3, 0, 0) })
	kit.run(world, ann, "player.avatar.Vitals.health = 1")
	world:run(2)
	test.equal({ ann:get("Vitals").Vitals.health, #ann:entities("Pickup") }, { 26, 0 })
end)

test.case("a resting orb wakes for an avatar that comes, and when it is moved to one", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, "loot.spawn(player, 'orb', v(50, 0, 0)); loot.spawn(player, 'orb', v(-50, 0, 0))")
	world:run(3)
	kit.run(world, ann, "player.avatar.position = v(43, 0, 0)")
	world:run(3)
	test.equal(#ann:entities("Pickup"), 1)
	kit.run(world, ann, "zone.entities('Pickup')[1].position = v(40, 0, 0)")
	world:run(3)
	test.equal(#ann:entities("Pickup"), 0)
end)

for deed, left in { ["zone.spawn({})"] = 0, ["zone.after(1, print)"] = 0, ["saves.get(player, 'x')"] = 1 } do
	test.case(`an item comes back only if its callback has failed to no effect: {deed}`, function(world)
		local ann = with_a_tome(world)
		kit.run(world, ann, `state.before_effect = function() {deed}; error('oh') end`)
		ann:call("UseItem", { item = 1 })
		test.equal({ tomes_and_lessons(world, ann), #world:faults() }, { { left, 0 }, 1 })
	end)
end
