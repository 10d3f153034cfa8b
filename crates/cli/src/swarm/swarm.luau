--!strict
-- The `script` benchmark: a script that moves 1,000 entities in every tick, written as a designer would.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

local COUNT = 1000
local RADIUS = 200

declare.component("Transform", {
	position = { type = "vec3", range = { -1000, 1000 }, precision = 0.01, position = true },
})
declare.component("Velocity", { linear = { type = "vec3", audience = "server" } })

zone.on_start(function()
	for _ = 1, COUNT do
		local angle = math.random() * 2 * math.pi
		local heading = vector.create(math.cos(angle), 0, math.sin(angle))
		zone.spawn({
			Transform = { position = heading * RADIUS * math.random() },
			Velocity = { linear = heading * (2 + 6 * math.random()) },
			relevancy = "always",
		})
	end
end)

zone.on_tick(function(dt: number)
	for _, entity in zone.entities("Transform", "Velocity") do
		local position: vector = entity.Transform.position + entity.Velocity.linear * dt
		entity.Transform.position = position
		if vector.magnitude(position) > RADIUS then
			entity.Velocity.linear *= -1
		end
	end
end)
