local kit = require("./kit")
local test = require("@worldcast/test")

local ask, bag, credits, item, join, run = kit.ask, kit.bag, kit.credits, kit.item, kit.join, kit.run

local function open(player: test.Player, name: string): test.Entity
	local container = player:get("Container", { name = name })
	test.equal(ask(player, "OpenContainer", {}, container), "ok")
	test.equal(player:get("Contents").Contents.container.id, container.id)
	return container
end

local function contents(player: test.Player): { any }
	return player:get("Contents").Contents.items
end

test.case("a stash is its player's own, in every zone", function(world)
	local ann = join(world, "Ann", { { item = "sword" }, { item = "arrow", amount = 9 }, { item = "medal" } })
	local uid = item(ann, 1).uid
	test.equal(ask(ann, "PutItem", { item = 1 }, ann:get("Container", { name = "stash" })), "NotAllowed")
	local stash = open(ann, "stash")
	test.equal({ ask(ann, "PutItem", { item = 1 }, stash), ask(ann, "PutItem", { item = 1 }, stash) }, { "ok", "Gone" })
	test.equal(ask(ann, "PutItem", { item = 2, count = 4 }, stash), "ok")
	test.equal(ask(ann, "PutItem", { item = 3 }, stash), "InventoryFull")
	test.equal({ bag(ann), kit.list(contents(ann)) }, { "5 arrow, medal", "sword, 4 arrow" })
	kit.move(world, ann, 4)
	test.equal({ ask(ann, "TakeItem", { item = 1 }, stash), ann:find("Contents") }, { "OutOfRange" })
	world:crash()
	local bob = world:join("Bob")
	open(bob, "stash")
	test.equal(contents(bob), {})
	ann = world:join("Ann", { zone = "port" })
	stash = open(ann, "stash")
	test.equal(ask(ann, "TakeItem", { item = contents(ann)[1].id }, stash), "ok")
	test.equal({ item(ann, 3).uid, kit.list(contents(ann)) }, { uid, "4 arrow" })
end)

test.case("of two who take one thing from a shared chest in two zones, one gets it", function(world)
	local ann = join(world, "Ann", { { item = "sword" }, { item = "medal" } })
	local bob, guest = world:join("Bob", { zone = "port" }), join(world, "", { { item = "ring" } })
	local chests = { open(ann, "chest"), open(bob, "chest") }
	test.equal(ask(ann, "PutItem", { item = 2 }, chests[1]), "NotAllowed")
	test.equal(ask(guest, "PutItem", { item = 1 }, open(guest, "chest")), "NotAllowed")
	test.equal(ask(ann, "PutItem", { item = 1 }, chests[1]), "ok")
	world:run(0.5)
	local id = contents(bob)[1].id
	bob:call("TakeItem", { item = id }, chests[2])
	ann:call("TakeItem", { item = id }, chests[1])
	world:run(1)
	test.equal({ ask(guest, "CloseContainer"), guest:find("Contents") }, { "ok" })
	test.equal({ #ann:get("Inventory").Inventory.items + #bob:get("Inventory").Inventory.items, contents(ann) }, { 2, {} })
end)

test.case("a crash at any moment leaves an item in the bag or in the chest", function(world)
	join(world, "Ann", { { item = "arrow", amount = 20 } })
	for ticks = 0, 5 do
		local ann = world:join("Ann")
		local chest = open(ann, "chest")
		-- This waits until a lock of the crashed server has lapsed.
		test.equal(ask(ann, "TakeItem", { item = 99 }, chest), "Gone")
		ann:call("PutItem", { item = 1, count = 1 }, chest)
		for _ = 1, ticks do
			world:step()
		end
		world:crash()
	end
	local ann = world:join("Ann")
	open(ann, "chest")
	test.equal(item(ann, 1).count + contents(ann)[1].count, 20)
	assert(contents(ann)[1].count < 6, "no crash came before a commit")
end)

test.case("a vendor sells within its range, its stock and the buyer's means", function(world)
	local ann = join(world, "Ann", { { credits = 200 }, { currency = "gems", amount = 2 } })
	local bob = join(world, "Bob", { { credits = 60 }, { currency = "gems" } }, { zone = "port" })
	local shop = ann:get("Shop")
	for order, answer in {
		[{ item = "ring" }] = "Gone",
		[{ item = "axe" }] = "NotAllowed",
		[{ item = "arrow", count = 0 }] = "NotAllowed",
		[{ item = "arrow", count = 67 }] = "CannotAfford",
		[{ item = "arrow", count = 4e9 }] = "InventoryFull",
		[{ item = "sword", count = 2 }] = "Gone",
	} do
		test.equal(ask(ann, "Buy", order, shop), answer)
	end
	test.equal(ask(ann, "Buy", { item = "arrow" }, ann:get("Container")), "Gone")
	test.equal({ ask(ann, "Buy", { item = "arrow", count = 25 }, shop), ask(ann, "Buy", { item = "sword" }, shop) }, { "ok", "ok" })
	test.equal({ bag(ann), credits(ann) }, { "20 arrow, 5 arrow, sword", 65 })
	world:run(0.5)
	test.equal({ bob:get("Shop").Shop.wares[2].stock, ask(bob, "Buy", { item = "sword" }, bob:get("Shop")) }, { 0, "Gone" })
	kit.move(world, ann, 4)
	test.equal(ask(ann, "Buy", { item = "arrow" }, shop), "OutOfRange")
	world:restart()
	bob = join(world, "Bob", { { vendor = "smith", amount = 10 } })
	test.equal(bob:get("Shop").Shop.wares[2].stock, 0)
	world:set_clock(world:clock() + 3600)
	world:run(0.5)
	test.equal(bob:get("Shop").Shop.wares[2].stock, 1)
	test.equal({ ask(bob, "Buy", { item = "sword" }, bob:get("Shop")), ask(bob, "Buy", { item = "axe" }, bob:get("Shop")) }, { "ok", "ok" })
end)

test.case("a sale can be undone once, for what it brought", function(world)
	local ann = join(world, "Ann", { { item = "sword" }, { item = "arrow", amount = 9 }, { item = "medal" } })
	local shop, uid = ann:get("Shop"), item(ann, 1).uid
	test.equal(ann:get("Appraisal").Appraisal.values, { sword = 50, arrow = 2, medal = 0 })
	test.equal({ ask(ann, "SellItem", { item = 1 }), ask(ann, "Sell", { item = 3 }, shop) }, { "OutOfRange", "NotAllowed" })
	test.equal({ ask(ann, "Sell", { item = 1 }, shop), ask(ann, "Sell", { item = 2, count = 4 }, shop) }, { "ok", "ok" })
	test.equal({ bag(ann), credits(ann), ann:get("BuyBacks").BuyBacks.sold[1].price }, { "5 arrow, medal", 29, 25 })
	test.equal({ ask(ann, "BuyBack", { item = 1 }, shop), ask(ann, "BuyBack", { item = 1 }, shop) }, { "ok", "Gone" })
	test.equal({ item(ann, 3).uid, credits(ann) }, { uid, 4 })
	run(world, ann, "loot.pay(player, { credits = 1 })")
	test.equal(ask(ann, "BuyBack", { item = ann:get("BuyBacks").BuyBacks.sold[1].item.id }, shop), "CannotAfford")
end)
