--!strict
-- A raider who walks from its camp towards the town and back, and shoots at whoever it can.

local combat = require("./combat")
local declare = require("@worldcast/declare")
local safe_zones = require("@worldcast/safe_zones")
local walker = require("./walker")
local zone = require("@worldcast/zone")

local raider = {}

local SPEED = 4
local SIGHT = 18
local DAMAGE = 10
local RESPAWN = 75

declare.prefab("raider", {
	Transform = {},
	Health = {},
	Faction = { name = "raiders" },
	Look = { model = "people/raider.obj" },
	Name = { text = "Raider" },
})

--- A place to walk to, and the seconds to stay there.
export type Stop = { at: vector, wait: number }

--- Call it at the top level. The raider starts at the first stop, and comes back there some time after it is killed.
function raider.patrol(route: { Stop })
	local body: zone.Entity
	local next_stop, rest = 1, 0

	local function appear()
		body, next_stop, rest = zone.spawn({ prefab = "raider", position = route[1].at }), 1, 0
	end

	zone.on_start(appear)

	zone.on_tick(function(dt: number)
		rest -= dt
		if body.Dead or rest > 0 then
			return
		end
		local stop = route[next_stop]
		local way = stop.at - body.position
		if vector.magnitude(way) > SPEED * dt then
			body.Transform.rotation = walker.facing(combat.yaw_to(body.position, stop.at))
			body.position += vector.normalize(way) * SPEED * dt
		else
			next_stop, rest = next_stop % #route + 1, stop.wait
		end
	end)

	zone.every(1, function()
		for _, target in zone.within(body.position, SIGHT, "Walker") do
			if not safe_zones.is_protected(target) then
				combat.fire(body, combat.yaw_to(body.position, target.position), DAMAGE)
				break
			end
		end
	end)

	combat.on_kill(function(victim: zone.Entity)
		if victim == body then
			body.Dead = {}
			zone.after(RESPAWN, function()
				body:despawn()
				appear()
			end)
		end
	end)
end

return raider
