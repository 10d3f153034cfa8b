--!strict
-- The zones that players may go to from this one.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

local travel = {}

local ZONE = { type = "string", max_len = 64 }

--- On one entity that every player holds.
declare.component("Exits", { zones = { type = "list", of = ZONE } })
--- The reply says whether the zone is among the exits. A player who does move may not hear it first.
declare.call("Travel", { from = "client", fields = { zone = ZONE }, reply = "bool", rate = 2 })

local exits: { string } = {}

--- Call it at the top level.
function travel.offer(zones: { string })
	table.move(zones, 1, #zones, #exits + 1, exits)
end

zone.on_start(function()
	zone.spawn({ Exits = { zones = exits } })
end)

zone.on_call("Travel", function(player: zone.Player, call: { zone: string })
	local is_open = table.find(exits, call.zone) ~= nil
	if is_open then
		player:travel(call.zone)
	end
	return is_open
end)

return travel
