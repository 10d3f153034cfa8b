--!strict
-- A raider who walks from its camp towards the town and back, and shoots at whoever it can.

local combat = require("./combat")
local declare = require("@worldcast/declare")
local navigation = require("@worldcast/navigation")
local safe_zones = require("@worldcast/safe_zones")
local zone = require("@worldcast/zone")

local raider = {}

local SIGHT = 18
local DAMAGE = 10
local RESPAWN = 75

declare.prefab("raider", {
	Transform = {},
	Agent = { speed = 4, radius = 0.7, height = 2.2 },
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
	local next_stop = 1

	local function appear()
		body, next_stop = zone.spawn({ prefab = "raider", position = route[1].at }), 1
		body.Agent.destination = route[1].at
	end

	zone.on_start(appear)

	navigation.on_stop(function(agent: zone.Entity)
		agent.Agent.destination = nil
		zone.after(route[next_stop].wait, function()
			if agent == body and not body.Dead then
				next_stop = next_stop % #route + 1
				body.Agent.destination = route[next_stop].at
			end
		end)
	end)

	zone.every(1, function()
		for _, target in zone.within(body.position, SIGHT, "Character") do
			if not safe_zones.is_protected(target) and target.position ~= body.position then
				combat.fire(body, target.position - body.position, DAMAGE)
				break
			end
		end
	end)

	combat.on_kill(function(victim: zone.Entity)
		if victim == body then
			body.Dead, body.Agent.destination = {}, nil
			zone.after(RESPAWN, function()
				body:despawn()
				appear()
			end)
		end
	end)
end

return raider
