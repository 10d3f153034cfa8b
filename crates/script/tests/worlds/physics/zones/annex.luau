require("@worldcast/physics")
local zone = require("@worldcast/zone")

zone.on_join(function(player)
	player.avatar = zone.spawn({ Transform = { position = vector.create(0, 20, 3) }, Character = {} })
end)
