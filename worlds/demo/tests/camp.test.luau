--!strict

local test = require("@worldcast/test")

local FIELD: test.JoinOptions = { zone = "field", link = { rtt = 0.1, jitter = 0.03, loss = 0.2, duplication = 0.05 } }

local function item(player: test.Player, name: string): any
	for _, held in player:get("Inventory").Inventory.items do
		if held.name == name then
			return held
		end
	end
	return nil
end

local function arrive(world: test.World, name: string, x: number, z: number): test.Player
	local player = world:join(name, FIELD)
	world:eval(player, "player.avatar.position = ...", vector.create(x, 0.5, z))
	world:run(3)
	return player
end

test.case("a shield from the smith raises its bearer's health", function(world: test.World)
	local ann = arrive(world, "Ann", -5, 3)
	test.equal(ann:request("Buy", { item = "shield" }, ann:get("Shop")).reply, nil)
	test.equal(ann:request("Equip", { item = item(ann, "shield").id }).reply, nil)
	world:run(2)
	test.equal(ann:get("Wallet").Wallet.credits, 20)
	assert(ann:get("Vitals").Vitals.max_health >= 120)
end)

test.case("two players trade a sword for credits", function(world: test.World)
	local ann, bo = arrive(world, "Ann", 0, 0), arrive(world, "Bo", 2, 0)
	ann:request("AskTrade", {}, ann:get("Name", { text = "Bo" }))
	bo:request("AskTrade", {}, bo:get("Name", { text = "Ann" }))
	world:run(2)
	local id = ann:get("Trade").Trade.id
	ann:request("SetOffer", { trade = id, items = { { item = item(ann, "sword").id } }, money = {} })
	bo:request("SetOffer", { trade = id, items = {}, money = { credits = 30 } })
	world:run(2)
	for _, player in { ann, bo } do
		test.equal(player:request("ConfirmTrade", { version = player:get("Trade").Trade.version }).reply, nil)
	end
	world:run(2)
	test.equal({ ann:get("Wallet").Wallet.credits, item(ann, "sword") }, { 80 })
end)

test.case("a barricade outlasts a crash, and only its builder gets the planks back", function(world: test.World)
	local ann = arrive(world, "Ann", 0, 10)
	test.equal(ann:request("Build", { yaw = math.pi }).reply, "built")
	test.equal(ann:request("Build", { yaw = math.pi }).reply, "no_room_here")
	world:crash()
	local bo = arrive(world, "Bo", 2, 10)
	test.equal(bo:request("Demolish", {}, bo:get("Barricade", { builder = "Ann" })).kind, "not_delivered")
	ann = arrive(world, "Ann", 0, 10)
	test.equal(item(ann, "plank").count, 3)
	test.equal(ann:request("Demolish", {}, ann:get("Barricade")).reply, "demolished")
	world:run(2)
	test.equal({ item(ann, "plank").count, bo:find("Barricade") }, { 6 })
end)
