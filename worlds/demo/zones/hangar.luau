--!strict
-- Where players land.

local zone = require("@worldcast/zone")

zone.on_join(function(player: zone.Player)
	print(`{player.name} is in the hangar`)
end)
