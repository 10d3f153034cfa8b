--!strict
-- A walker so far from the origin that a vector's floats are 8 mm apart.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")
require("@worldcast/bodies")

declare.input("Stride", {})

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Transform = { position = vector.create(70000, 0, 0) } })
end)

zone.on_input("Stride", function(player: zone.Player)
	local avatar = player.avatar :: zone.Entity
	avatar.position = avatar:quantised("Transform").position + vector.create(0.06, 0, 0)
end)
