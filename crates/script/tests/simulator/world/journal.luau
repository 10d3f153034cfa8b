-- Tells the model what the script does, in printed lines. The script judges nothing itself.
local zone = require("@worldcast/zone")
local edition = require("./edition")

local journal = {}

--- Each line begins with the zone's seed, which tells this opening of the zone from others at the same address.
function journal.note(...: any)
	print(zone.seed, ...)
end

--- A name for a journey, a message or the like, which nothing else in the simulation has.
function journal.new_id(): string
	zone.state.ids = (zone.state.ids or 0) + 1
	return `{zone.seed}/{zone.state.ids}`
end

--- The players' ids as one word.
function journal.list(players: { zone.Player }): string
	local ids = {}
	for _, player in players do
		table.insert(ids, tostring(player.id))
	end
	return `[{table.concat(ids, ",")}]`
end

--- Begins each handler. In a slow spell, the simulator spends processor time before it returns from this `print`.
function journal.toil()
	if edition.is_slow then
		print("toil")
	end
end

return journal
