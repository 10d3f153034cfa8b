local kit = require("./kit")
local test = require("@worldcast/test")

test.case("a write to what a system owns is an error that says what to call", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, [[
		loot.spawn(player, "tome", v(30, 0, 0))
		missions.start(player, "hunt")
		dialog.ask(player, { text = "sure" })
		endless.open_portal(zone.spawn({ Transform = {} }), party.join(player), state.first_run)
		seats.enter(player.avatar, zone.spawn({ Transform = {}, seats = { mounts = { v(0, 1, 0) } } }))
		local safe = zone.spawn({ SafeZone = {} })
		for _, at in { v(0, 0, 0), v(9, 0, 0), v(0, 0, 9) } do
			zone.spawn({ Transform = { position = at }, SafePoint = { zone = safe } })
		end
	]])
	world:run(1)
	for write, advice in {
		["the('Wallet').Wallet.credits = 500"] = "`loot.give`",
		["the('Wallet').Wallet = { credits = 500 }"] = "`loot.give`",
		["the('Wallet'):set('Wallet.currencies', 'gold', 1)"] = "`loot.give`",
		["the('Wallet').Inventory = nil"] = "`loot.take_item`",
		["the('Wallet'):despawn()"] = "`loot.give`",
		["the('Pickup').Pickup.amount = 9"] = "`loot.spawn`",
		["the('Mission').Mission.done = true"] = "`missions.report`",
		["the('Mission'):despawn()"] = "`missions.abandon`",
		["the('Party').Party.members = {}"] = "`party.leave`",
		["the('Dialog').Dialog.text = 'other'"] = "`dialog.ask`",
		["the('Portal').Portal.tier = 9"] = "`endless.open_portal`",
		["the('Vehicle').Vehicle.passengers = 0"] = "`seats.leave`",
		["the('Seat').Seat.player = 'Bob'"] = "`seats.enter`",
		["the('Seat').relevancy = 'always'"] = "its rider",
		["player.avatar.Riding = nil"] = "`seats.leave`",
		["zone.spawn({ Riding = {} })"] = "`seats.enter`",
		["player.avatar.parent = the('Portal')"] = "`bodies.attach`",
		["player.avatar.Carried.position = v(1, 1, 1)"] = "`bodies.detach`",
		["the('Outline').Outline.corners = {}"] = "points",
		["the('Alarm').Alarm.raised = true"] = "searches",
	} do
		kit.refused(world, ann, `local function the(name) return zone.entities(name)[1] end; {write}`, advice)
	end
	test.equal(kit.run(world, ann, "return zone.spawn({ Wallet = { credits = 5 } }).Wallet.credits"), 5)
end)

test.case("the writes that a system allows take effect and last", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, [[
		player.avatar.Vitals.max_health = 300
		loot.give(player, "vigour")
		loot.spawn(player, "tome", v(30, 0, 0))
		zone.entities("Pickup")[1].position = v(1, 0, 0)
		state.cart = zone.spawn({ Transform = {}, seats = { mounts = { v(0, 1, 0) } } })
		state.cart:insert("SeatPlan.mounts", { offset = v(0, 2, 0) })
		state.lamp = zone.spawn({ attach = { parent = state.cart, offset = v(4, 0, 0) } })
		state.lamp.Attachment.outlives_parent = true
		state.spy = zone.spawn({ Name = { text = "Spy" }, hidden = true, attach = { parent = "Late" } })
	]])
	world:run(1)
	test.equal({ ann:get("Vitals").Vitals.max_health, ann:get("Vehicle").Vehicle.taken }, { 305, { false, false } })
	test.equal(ann:request("Interact", nil, ann:get("Pickup")), { kind = "replied" })
	kit.run(world, ann, "state.cart:despawn(); zone.spawn({ Transform = {}, Name = { text = 'Late' } })")
	world:run(1)
	test.equal({ kit.run(world, ann, "return state.lamp.position, state.spy.parent ~= nil") }, { vector.create(4, 0, 0), true })
	test.equal(ann:find("Name", { text = "Spy" }), nil)
end)

local LEDGER = "state.it = zone.spawn({ Ledger = { numbers = { 1, 2, 3 }, tally = { a = 1 } } }); "

test.case("a collection is not copied for each read, and an assignment leaves the old table as it was", function(world)
	kit.run(world, "town", LEDGER .. [[
		local first = state.it.Ledger.numbers
		state.it.Ledger.title = "other"
		assert(rawequal(first, state.it.Ledger.numbers) and table.isfrozen(first))
		state.it.Ledger.numbers = { 4 }
		assert(#first == 3 and state.it.Ledger.numbers[1] == 4)
	]])
end)

test.case("one element is inserted, set or removed", function(world)
	local ann = world:join("Ann", { link = { rtt = 0.1, loss = 0.2 } })
	kit.run(world, ann, LEDGER .. "state.numbers, state.tally = state.it.Ledger.numbers, state.it.Ledger.tally")
	world:run(1)
	local removed = kit.run(world, ann, [[
		local it = state.it
		it:insert("Ledger.numbers", 4)
		it:insert("Ledger.numbers", 1, 0)
		it:set("Ledger.numbers", 3, 20)
		it:set("Ledger.numbers", 6, 5)
		it:insert("Ledger.rows", { name = "Ann", score = 1 })
		it:set("Ledger.tally", "c", 3)
		it:set("Ledger.tally", "b", 2)
		it:set("Ledger.tally", "c", nil)
		return { it:remove("Ledger.numbers", 2), it:remove("Ledger.numbers"), it:remove("Ledger.tally", "a") }
	]])
	world:run(2)
	local held, wanted = ann:get("Ledger").Ledger, { { 0, 20, 3, 4 }, { b = 2 } }
	test.equal({ removed, held.rows }, { { 1, 5, 1 }, { { name = "Ann", score = 1 } } })
	test.equal({ held.numbers, held.tally }, wanted)
	test.equal({ kit.run(world, ann, "return state.numbers, state.tally") }, wanted)
	assert(kit.run(world, ann, "return rawequal(state.numbers, state.it.Ledger.numbers)"))
end)

test.case("a wrong edit says why, and changes nothing", function(world)
	kit.run(world, "town", LEDGER)
	for edit, why in {
		["set('Ledger.numbers', 5, 1)"] = "Ledger.numbers: there is no place 5 in a list of 3",
		["remove('Ledger.numbers', 0)"] = "there is no place 0",
		["set('Ledger.numbers', 'a', 1)"] = "expected an index",
		["insert('Ledger.numbers', 'x')"] = "expected a whole number",
		["insert('Ledger.numbers')"] = "takes a field and a value",
		["insert('Ledger.tally', 1)"] = "is a map",
		["insert('Ledger.title', 1)"] = "no list or map",
		["insert('Ledger.numbrs', 1)"] = "did you mean `numbers`",
		["insert('numbers', 1)"] = 'as in "Bag.items"',
	} do
		kit.refused(world, "town", `state.it:{edit}`, why)
	end
	test.equal(kit.run(world, "town", "return state.it.Ledger.numbers"), { 1, 2, 3 })
end)

test.case("a list that was read loses an entity as soon as that despawns", function(world)
	kit.run(world, "town", LEDGER .. [[
		local a, b = zone.spawn({}), zone.spawn({})
		state.it:insert("Ledger.crew", a)
		state.it:insert("Ledger.crew", b)
		assert(#state.it.Ledger.crew == 2)
		a:despawn()
		assert(#state.it.Ledger.crew == 1 and state.it:remove("Ledger.crew", 1) == b)
	]])
end)

test.case("what a system keeps alive can neither be despawned nor given a parent", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, [[
		party.join(player)
		for _, kept in { loot.profile(player), zone.entities("Party")[1] } do
			assert(not pcall(kept.despawn, kept))
			local _, why = pcall(function() kept.parent = player.avatar end)
			assert(string.find(tostring(why), "cannot be given a parent", 1, true), why)
		end
	]])
end)

test.case("an attachment may be written with its parent, and moved by a parent's name", function(world)
	kit.run(world, "town", [[
		local post = zone.spawn({ Transform = { position = v(1, 0, 0) } })
		zone.spawn({ Transform = { position = v(9, 0, 0) }, Name = { text = "Mast" } })
		state.flag = zone.spawn({ parent = post, Attachment = { parent = post } })
	]])
	world:run(1)
	test.equal(kit.run(world, "town", "return state.flag.position"), vector.create(1, 0, 0))
	kit.run(world, "town", "state.flag.Attachment.parent_name = 'Mast'")
	world:run(1)
	test.equal(kit.run(world, "town", "return state.flag.position"), vector.create(9, 0, 0))
end)

test.case("a flood of outcomes does not cost a player its leave", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, [[
		state.leave = function() state.has_left = true end
		player:disconnect("bye")
		for _ = 1, 270000 do player:call("Hello") end
	]])
	world:run(1)
	assert(kit.run(world, "town", "return state.has_left"))
end)

test.case("an index of nil removes nothing", function(world)
	kit.run(world, "town", [[
		local it = zone.spawn({ Ledger = { numbers = { 1 } } })
		assert(not pcall(it.remove, it, "Ledger.numbers", table.find(it.Ledger.numbers, 7)))
		assert(#it.Ledger.numbers == 1)
	]])
end)
