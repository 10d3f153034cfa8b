--!strict
-- The leaderboards, which outlast restarts and are the same on every host.

local boards = require("@worldcast/boards")
local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

local leaders = {}

local SHOWN = 5

--- One entity for each board, which every player holds.
declare.component("Leaders", {
	board = "string",
	top = { type = "list", of = { type = "struct", fields = { name = "string", score = "float" } } },
})

function leaders.count_kill(player: zone.Player)
	boards.open("kills"):add(player, 1)
end

--- Keeps the top of a board in view. Call it at the top level.
function leaders.show(name: string, options: { lowest_first: boolean? }?)
	local shown: zone.Entity
	zone.on_start(function()
		shown = zone.spawn({ Leaders = { board = name } })
	end)
	zone.every(2, function()
		if #zone.players() == 0 then
			return
		end
		boards.open(name, options):top(SHOWN, function(standings: { boards.Standing })
			local top = {}
			for rank, standing in standings do
				top[rank] = { name = standing.name, score = standing.score }
			end
			shown.Leaders.top = top
		end)
	end)
end

return leaders
