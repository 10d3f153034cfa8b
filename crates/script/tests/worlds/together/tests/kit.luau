local test = require("@worldcast/test")

local kit = {}

local PRELUDE =
	"local bodies, boards, endless, loot, missions, party, persist, queue, rotation, runs, seats = table.unpack(zone.state.modules)\n"

--- Runs code in a zone, with the systems at hand.
function kit.run(world: test.World, where: any, code: string, ...: any): ...any
	return world:eval(where, PRELUDE .. code, ...)
end

function kit.await_zone(world: test.World, name: string, ...: test.Player)
	for _, player in { ... } do
		world:wait(function()
			return player.zone == name and player.synced
		end)
	end
	world:run(1)
end

--- The key of the instance that a player is in.
function kit.key(world: test.World, player: test.Player): string?
	return world:eval(player, "return zone.key")
end

return kit
