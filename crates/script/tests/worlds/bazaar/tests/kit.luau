local test = require("@worldcast/test")

local kit = {}

local PRELUDE = "local loot, items, party, trade = zone.state.loot, zone.state.items, zone.state.party, zone.state.trade\n"

--- Runs code in a zone, with the systems at hand.
function kit.run(world: test.World, where: any, code: string, ...: any): ...any
	return world:eval(where, PRELUDE .. code, ...)
end

--- Joins a player, and gives it some things.
function kit.join(world: test.World, name: string, gifts: any, options: test.JoinOptions?): test.Player
	local player = world:join(name, options)
	assert(kit.run(world, player, "return loot.give(player, ...)", gifts))
	world:run(1)
	return player
end

--- Makes a request, and returns its refusal or "ok".
function kit.ask(player: test.Player, name: string, arguments: any?, on: test.Entity?): string
	local outcome = player:request(name, arguments or {}, on)
	test.equal({ outcome.kind, outcome.reason }, { "replied" })
	return outcome.reply or "ok"
end

--- Items as in "sword, 5 arrow".
function kit.list(items: { any }): string
	local names = {}
	for _, item in items do
		table.insert(names, if item.count == 1 then item.name else `{item.count} {item.name}`)
	end
	return table.concat(names, ", ")
end

function kit.bag(player: test.Player): string
	return kit.list(player:get("Inventory").Inventory.items)
end

function kit.item(player: test.Player, place: number): any
	return player:get("Inventory").Inventory.items[place]
end

function kit.credits(player: test.Player): number
	return player:get("Wallet").Wallet.credits
end

function kit.move(world: test.World, player: test.Player, x: number)
	world:eval(player, "player.avatar.Place.position = vector.create(..., 0, 0)", x)
	world:run(0.5)
end

return kit
