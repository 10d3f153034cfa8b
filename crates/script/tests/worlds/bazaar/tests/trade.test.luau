local kit = require("./kit")
local test = require("@worldcast/test")

local ask, bag, credits, item, join, run = kit.ask, kit.bag, kit.credits, kit.item, kit.join, kit.run

local BAD = { link = { rtt = 0.1, loss = 0.2, duplication = 0.1 } }

local function deal(player: test.Player): any
	return player:get("Trade").Trade
end

local function begin(world: test.World, first: test.Player, second: test.Player)
	test.equal(ask(first, "AskTrade", {}, first:get("Place", { name = second.name })), "ok")
	local invitation = world:wait(function()
		return second:find("TradeInvitation", { from = first.name })
	end)
	test.equal(ask(second, "AskTrade", {}, invitation.TradeInvitation.avatar), "ok")
	world:run(1)
end

local function offer(world: test.World, player: test.Player, items: any, money: any?): string
	local answer = ask(player, "SetOffer", { trade = deal(player).id, items = items, money = money or {} })
	world:run(1)
	return answer
end

local function confirm(player: test.Player): string
	return ask(player, "ConfirmTrade", { version = deal(player).version })
end

local function ending(player: test.Player): string
	local calls = player:calls("TradeEnded")
	return calls[#calls].ending
end

test.case("both confirm, and the goods change hands", function(world)
	local ann = join(world, "Ann", { { item = "sword" }, { item = "arrow", amount = 9 } }, BAD)
	local bob, cy = join(world, "Bob", { { credits = 100 } }, BAD), world:join("Cy")
	world:run(2)
	local uid = item(ann, 1).uid
	begin(world, ann, bob)
	offer(world, ann, { { item = 1 }, { item = 2, count = 4 } })
	offer(world, bob, {}, { credits = 70 })
	world:run(1)
	test.equal({ kit.list(deal(bob).theirs.items), deal(bob).partner, cy:find("Trade") }, { "sword, 4 arrow", "Ann" })
	test.equal(ask(cy, "AskTrade", {}, cy:get("Place", { name = "Ann" })), "NotAllowed")
	local version = deal(ann).version
	test.equal({ confirm(ann), confirm(ann), confirm(bob) }, { "ok", "ok", "ok" })
	test.equal(ask(bob, "ConfirmTrade", { version = version }), "Gone")
	world:run(2)
	test.equal({ bag(ann), credits(ann), bag(bob), credits(bob) }, { "5 arrow", 70, "sword, 4 arrow", 30 })
	test.equal({ item(bob, 1).uid, ending(ann), ann:find("Trade") }, { uid, "Done" })
	test.equal(world:output(), { "[market] Ann gave 2, and Bob 70" })
end)

test.case("any change withdraws the confirmations, also one that is on its way", function(world)
	local ann, bob = join(world, "Ann", { { item = "sword" }, { item = "ring" } }), join(world, "Bob", { { credits = 9 } })
	begin(world, ann, bob)
	offer(world, ann, { { item = 1 }, { item = 2 } })
	confirm(bob)
	local seen = deal(bob).version
	offer(world, ann, { { item = 2 } })
	test.equal({ deal(bob).mine.confirmed, confirm(ann), ask(bob, "ConfirmTrade", { version = seen }) }, { false, "ok", "Gone" })
	ask(ann, "Equip", { item = 2 })
	world:run(1)
	test.equal({ deal(bob).theirs.confirmed, deal(bob).theirs.items }, { false, {} })
	offer(world, ann, { { item = 1 } })
	confirm(ann)
	ann:call("DropItem", { item = 1 })
	test.equal({ confirm(bob), bag(bob) }, { "Gone", "" })
end)

test.case("an offer has only what its player has and may give", function(world)
	local ann = join(world, "Ann", { { item = "arrow", amount = 5 }, { item = "medal" }, { credits = 5 } })
	local bob, guest = world:join("Bob"), world:join("")
	test.equal(ask(ann, "AskTrade", {}, ann:get("Place", { name = "Ann" })), "NotAllowed")
	test.equal(ask(ann, "AskTrade", {}, ann:get("Shop")), "Gone")
	test.equal(ask(guest, "AskTrade", {}, guest:get("Place", { name = "Ann" })), "NotAllowed")
	world:run(1)
	begin(world, ann, bob)
	for items, refusal in {
		[{ { item = 9 } }] = "Gone",
		[{ { item = 1, count = 6 } }] = "Gone",
		[{ { item = 1, count = 0 } }] = "NotAllowed",
		[{ { item = 1, count = 3 }, { item = 1, count = 3 } }] = "NotAllowed",
		[{ { item = 2 } }] = "NotAllowed",
	} do
		test.equal(offer(world, ann, items), refusal)
	end
	test.equal({ offer(world, ann, {}, { credits = 6 }), offer(world, ann, {}, { beans = 1 }) }, { "CannotAfford", "NotAllowed" })
	test.equal(ask(ann, "SetOffer", { trade = deal(ann).id + 1, items = {}, money = {} }), "Gone")
	test.equal(deal(bob).theirs, { items = {}, money = {}, confirmed = false })
end)

test.case("nothing moves if a bag has no room, and a trade ends with distance, a logout or a word", function(world)
	local ann, bob = join(world, "Ann", { { item = "sword" } }), join(world, "Bob", { { item = "ring", amount = 4 } })
	begin(world, ann, bob)
	offer(world, ann, { { item = 1 } })
	test.equal({ confirm(bob), confirm(ann), bag(ann) }, { "ok", "InventoryFull", "sword" })
	kit.move(world, bob, 11)
	test.equal({ ending(ann), ask(ann, "AskTrade", {}, ann:get("Place", { name = "Bob" })) }, { "OutOfRange", "OutOfRange" })
	kit.move(world, bob, 0)
	begin(world, ann, bob)
	test.equal({ run(world, ann, "return trade.partner(player).name, trade.cancel(player)") }, { "Bob", true })
	world:run(1)
	test.equal(ending(bob), "Cancelled")
	begin(world, ann, bob)
	bob:leave()
	world:run(1)
	test.equal({ ending(ann), bag(ann) }, { "Left", "sword" })
end)

test.case("a crash at any moment leaves both halves of a trade, or neither", function(world)
	join(world, "Ann", { { item = "arrow", amount = 20 } })
	join(world, "Bob", { { credits = 20 } })
	local paid = 0
	for ticks = 0, 5 do
		local ann, bob = world:join("Ann"), world:join("Bob")
		world:run(0.5)
		paid = credits(ann)
		test.equal({ item(ann, 1).count, credits(bob), bag(bob) }, { 20 - paid, 20 - paid, kit.list({ item(bob, 1) }) })
		test.equal(if paid > 0 then item(bob, 1).count else 0, paid)
		begin(world, ann, bob)
		offer(world, ann, { { item = 1, count = 1 } })
		offer(world, bob, {}, { credits = 1 })
		confirm(ann)
		bob:call("ConfirmTrade", { version = deal(bob).version })
		for _ = 1, ticks do
			world:step()
		end
		world:crash()
	end
	assert(paid > 0 and paid < 5, `{paid} of 5 trades were made`)
end)
