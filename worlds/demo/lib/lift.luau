--!strict
-- A lift that goes up and down for ever, and carries whoever stands on it.

local zone = require("@worldcast/zone")

local lift = {}

local SECONDS = 4

--- Spawns one at `bottom`, which rises by `height` and waits at both ends.
function lift.build(bottom: vector, height: number)
	local deck = zone.spawn({
		Transform = { position = bottom },
		Collider = { size = vector.create(3, 0.3, 3), obstacle = false },
		Body = { movement = "Kinematic" },
		Look = { model = "town/lift.obj" },
	})
	local legs, leg = { height, height, 0, 0 }, 0
	zone.every(SECONDS, function()
		leg = leg % #legs + 1
		deck.Body.velocity = vector.create(0, (bottom.y + legs[leg] - deck.position.y) / SECONDS, 0)
	end)
end

return lift
