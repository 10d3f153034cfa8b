--!strict
-- Players find items, sell them and roam. Each zone prints who is in it.

local declare = require("@worldcast/declare")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")

local BAG = 3

-- Finds an item and, if the bag is full, sells its oldest. The player hears of it once that is committed.
local function trade(player: zone.Player)
	local goods = saves.get(player, "goods") or { bag = {}, sold = {} }
	local found = string.format("%x-%x", math.random(2 ^ 30), math.random(2 ^ 30))
	table.insert(goods.bag, found)
	local sold = if #goods.bag > BAG then table.remove(goods.bag, 1) else nil
	if sold then
		table.insert(goods.sold, sold)
	end
	saves.set(player, "goods", goods, function()
		player:call("Traded", { found = found, sold = sold or "" })
	end)
end

return function()
	declare.call("Trade", { from = "client" })
	declare.call("Roam", { from = "client", fields = { to = "string", key = "string" } })
	declare.call("Traded", { fields = { found = "string", sold = "string" } })

	zone.on_call("Trade", trade)
	-- So a host that wakes from a pause writes for players who have long been elsewhere.
	zone.on_leave(trade)

	zone.on_call("Roam", function(player: zone.Player, call: { to: string, key: string })
		player:travel(call.to, { key = if call.key == "" then nil else call.key })
	end)
	zone.on_refused(function() end)

	zone.every(0.25, function()
		local names = {}
		for _, player in zone.players() do
			table.insert(names, player.name)
		end
		print(`census/{zone.name}/{zone.key or ""}/{table.concat(names, ",")}`)
	end)
end
