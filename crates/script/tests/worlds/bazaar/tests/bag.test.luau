local kit = require("./kit")
local test = require("@worldcast/test")

local ask, bag, item, join, run = kit.ask, kit.bag, kit.item, kit.join, kit.run

local KEEN = { name = "sword", rarity = "rare", affixes = { keen = 7 }, level = 3 }

test.case("only what declares it stacks, and stacks split and merge", function(world)
	local ann = join(world, "Ann", { { item = "arrow", amount = 15 }, { item = "arrow", amount = 10 }, { item = "medal" } })
	test.equal(bag(ann), "20 arrow, 5 arrow, medal")
	for count, refusal in { [0] = "NotAllowed", [20] = "NotAllowed", [21] = "Gone" } do
		test.equal(ask(ann, "SplitStack", { item = item(ann, 1).id, count = count }), refusal)
	end
	test.equal(ask(ann, "SplitStack", { item = item(ann, 1).id, count = 8 }), "ok")
	test.equal(ask(ann, "SplitStack", { item = item(ann, 1).id, count = 1 }), "InventoryFull")
	test.equal(bag(ann), "12 arrow, 5 arrow, medal, 8 arrow")
	test.equal(ask(ann, "MergeStack", { item = item(ann, 3).id }), "NotAllowed")
	test.equal(ask(ann, "MergeStack", { item = item(ann, 2).id }), "ok")
	test.equal(bag(ann), "17 arrow, medal, 8 arrow")
end)

test.case("a script gives what it has worked out, takes by name, and puts back the very same", function(world)
	local ann = join(world, "Ann", { { experience = 137 }, { item = KEEN }, { item = "arrow", amount = 25 } })
	local sword = item(ann, 1)
	test.equal({ ann:get("Progress").Progress.experience, sword.affixes, sword.level }, { 137, { keen = 7 }, 3 })
	assert(sword.uid > 0)
	test.equal({ run(world, ann, "return select(2, loot.take(player, 'arrow', 26))") }, { "CannotAfford" })
	run(world, ann, "player.state.sword = loot.take_item(player, ...); assert(loot.take(player, 'arrow', 22))", sword.id)
	world:run(1)
	test.equal(bag(ann), "3 arrow")
	local put_back = "return select(2, loot.give(player, { { item = player.state.sword } }))"
	test.equal({ run(world, ann, put_back) }, {})
	test.equal({ run(world, ann, put_back) }, { "NotAllowed" })
	world:run(1)
	test.equal({ bag(ann), item(ann, 2).uid, item(ann, 2).affixes }, { "3 arrow, sword", sword.uid, sword.affixes })
end)

test.case("a reward that the data lacks is an error that names it", function(world)
	local ann = world:join("Ann")
	for gift, problem in { [{ item = "swrod" }] = "swrod", [{ item = { name = "sword", affixes = { dull = 1 } } }] = "dull" } do
		local _, message = run(world, ann, "local ok, why = pcall(loot.give, player, { ... }); return ok, tostring(why)", gift)
		assert(message:find(problem), message)
	end
end)

test.case("equipment adds up, swaps, and outlasts a restart", function(world)
	local ann = join(world, "Ann", { { item = KEEN }, { item = "ring" }, { item = "ring" }, { item = "axe" } })
	local bob, uid = world:join("Bob"), item(ann, 1).uid
	test.equal(ask(ann, "Equip", { item = item(ann, 4).id }), "NotAllowed")
	test.equal(ask(ann, "Equip", { item = item(ann, 1).id, slot = "left" }), "NotAllowed")
	test.equal(ask(ann, "Equip", { item = 99 }), "Gone")
	for _ = 1, 3 do
		test.equal(ask(ann, "Equip", { item = item(ann, 1).id }), "ok")
	end
	test.equal(ann:get("Equipment").Equipment.stats, { damage = 17, max_health = 40, magic_find = 10000 })
	world:run(0.5)
	test.equal(bob:get("Place", { name = "Ann" }).Worn.items, { hand = "sword", left = "ring", right = "ring" })
	test.equal(#bob:entities("Equipment"), 1)
	world:restart()
	ann = join(world, "Ann", { { experience = 100 } })
	test.equal({ run(world, ann, "return player.state.damage, player.avatar.Vitals.max_health") }, { 17, 140 })
	test.equal(ask(ann, "Equip", { item = item(ann, 1).id }), "ok")
	test.equal({ bag(ann), item(ann, 1).uid }, { "sword", uid })
	test.equal({ ask(ann, "Unequip", { slot = "left" }), ask(ann, "Unequip", { slot = "left" }) }, { "ok", "Gone" })
	test.equal(run(world, ann, "return player.avatar.Vitals.max_health"), 120)
end)

test.case("magic find makes rare items commoner, and an item's level sets its affixes", function(world)
	local ann = join(world, "Ann", { { item = "ring" } })
	local function rares(terms: any): (number, any)
		return run(
			world,
			ann,
			[[local count, affixes = 0, {}
			for _ = 1, 300 do
				local item = loot.spawn(player, "sword", vector.one * 500, ...)[1].item
				count += if item.rarity == "rare" then 1 else 0
				for name, value in item.affixes do affixes[name] = value end
			end
			return count, affixes]],
			terms
		)
	end
	assert(rares({}) < 15)
	local count, affixes = rares({ magic_find = 9800, level = 11 })
	test.near({ count, affixes }, { 150, { keen = 25 } }, 35)
	test.equal(affixes, { keen = 25 })
	test.equal(select(2, rares({ magic_find = 9800, level = 50 })), { keen = 103, late = 1 })
	ask(ann, "Equip", { item = item(ann, 1).id })
	test.near((rares({})), 102, 35)
end)

test.case("a dropped item shows what it is, and is the same for whoever takes it", function(world)
	local ann, bob = join(world, "Ann", { { item = KEEN }, { item = "medal" } }), world:join("Bob")
	local uid = item(ann, 1).uid
	test.equal({ ask(ann, "DropItem", { item = item(ann, 1).id }), ask(ann, "DropItem", { item = 1 }) }, { "ok", "Gone" })
	test.equal(ask(ann, "DropItem", { item = item(ann, 1).id }), "ok")
	world:run(0.5)
	test.equal({ #ann:entities("Pickup"), #bob:entities("Pickup") }, { 2, 1 })
	local drop = bob:get("Pickup")
	test.equal({ drop.Pickup.item.uid, drop.Pickup.item.affixes }, { uid, { keen = 7 } })
	test.equal(ask(bob, "Interact", {}, drop), "ok")
	test.equal({ item(bob, 1).uid, item(bob, 1).affixes, bag(ann) }, { uid, { keen = 7 }, "" })
end)

test.case("a party's drop is for its members alone, and for the first of them", function(world)
	local ann, bob, cy = world:join("Ann"), world:join("Bob"), world:join("Cy")
	run(world, ann, "party.join(zone.players()[2], party.join(player)); loot.spawn(player, 'sword', vector.zero, { party = true })")
	world:run(0.5)
	test.equal(cy:find("Pickup"), nil)
	test.equal({ run(world, cy, "return select(2, loot.interact(player, zone.entities('Pickup')[1]))") }, { "Gone" })
	ann:get("Pickup")
	test.equal(ask(bob, "Interact", {}, bob:get("Pickup")), "ok")
	world:run(0.5)
	test.equal({ bag(bob), ann:find("Pickup") }, { "sword" })
end)

test.case("what is sent to an offline player arrives once, and is the item that was taken", function(world)
	local ann = join(world, "Ann", { { item = KEEN } })
	local uid = item(ann, 1).uid
	run(world, ann, "loot.send('Bob', { { item = loot.take_item(player, 1) }, { credits = 5 } })")
	world:run(1)
	for ticks = 0, 4 do
		world:crash()
		world:join("Bob", { wait = false })
		for _ = 1, ticks do
			world:step()
		end
	end
	world:restart()
	local bob = join(world, "Bob", {}, { zone = "port" })
	test.equal({ bag(bob), item(bob, 1).uid, kit.credits(bob), bag(world:join("Ann")) }, { "sword", uid, 5, "" })
end)
