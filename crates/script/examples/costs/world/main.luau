-- The player's name, such as "orbs 100000", says what to prepare.
local zone = require("@worldcast/zone")
local jobs = require("./jobs")
local rest = require("./rest")

zone.on_join(function(player)
	player.avatar = zone.spawn({ Transform = {} })
	local words = string.split(player.name, " ")
	local case, size = words[1], assert(tonumber(words[2]))
	if rest[case] then
		for at = 1, size do
			-- A grid of 30 m, of which the player sees a corner.
			rest[case](player, vector.create(at % 316 * 30 + 20, 0, at // 316 * 30 + 20), at)
		end
		return
	end
	local job = jobs[case](player, size)
	zone.after(3, function()
		print("begin")
		job()
	end)
end)
