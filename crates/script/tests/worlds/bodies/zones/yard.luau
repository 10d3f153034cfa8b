--!strict

local bodies = require("@worldcast/bodies")
local declare = require("@worldcast/declare")
local safe_zones = require("@worldcast/safe_zones")
local zone = require("@worldcast/zone")
require("@worldcast/seats")

bodies.configure({ range = { -500, 500 }, precision = 0.25 })

declare.component("Wolf", { rabid = "bool" })

safe_zones.enemy_test(function(entity: zone.Entity, safe_zone: zone.Entity): boolean
	assert(not (entity.Wolf and entity.Wolf.rabid), "a rabid wolf")
	return entity.Wolf ~= nil and safe_zone.SafeZone ~= nil
end)

zone.on_start(function()
	local fold = zone.spawn({ SafeZone = { interval = 1, calm = 2 }, Name = { text = "Fold" } })
	for _, corner in { vector.create(-9, 0, -9), vector.create(9, 5, -9), vector.create(0, 0, 9) } do
		zone.spawn({ Transform = { position = corner }, SafePoint = { zone = fold } })
	end
end)

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Transform = {}, Name = { text = player.name } })
end)
