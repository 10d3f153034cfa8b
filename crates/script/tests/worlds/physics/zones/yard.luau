local declare = require("@worldcast/declare")
local navigation = require("@worldcast/navigation")
local physics = require("@worldcast/physics")
local population = require("@worldcast/population")
local zone = require("@worldcast/zone")

local START = physics.marker("start").position

declare.prefab("bat", { Transform = {}, Name = { text = "Bat" } })
population.area("loft", {
	min = vector.create(-30, 3, -30),
	max = vector.create(0, 5, 0),
	density = 1,
	clearance = 1,
	clusters = { flock = { spawn = { { prefab = "bat" } }, heat = 20 } },
})

zone.on_start(function()
	local goal = physics.markers("TRIGGER")[1]
	zone.spawn({ Transform = { position = goal.position }, Collider = { size = goal.size, trigger = true } })
end)

zone.on_join(function(player)
	player.avatar = zone.spawn({ Transform = { position = START }, Character = {}, Name = { text = player.name } })
end)

physics.on_enter(function(_, entity)
	print("enter", entity.Name.text)
end)

physics.on_leave(function(_, entity)
	print("leave", entity.alive)
end)

physics.on_fall(function(entity)
	print("fall")
	entity:despawn()
end)

navigation.on_stop(function(_, arrived)
	print("stop", arrived)
end)
