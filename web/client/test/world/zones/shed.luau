--!strict
-- Another zone, whose `Cart` differs from the yard's.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

declare.component("Cart", { x = "float", fuel = { type = "int", range = { -1, 1000 } }, parked = "bool" })
declare.call("Travel", { from = "client" })

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Cart = { x = 1.5, fuel = 1000, parked = true } })
end)
zone.on_call("Travel", function(player: zone.Player)
	player:travel("yard")
end)
