--!strict
-- Health, and shots that hit the first thing in their way at once.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

local combat = {}

local RANGE = 30
local DAMAGE = 25
--- How near a shot must pass.
local TARGET_RADIUS = 1

local POINTS = { type = "int", range = { 0, 100000 }, default = 100 }
local PLACE = { type = "vec3", range = { -100000, 100000 }, precision = 0.1 }

declare.component("Health", { points = POINTS, max = POINTS })
declare.call("Fire", { from = "client", fields = { yaw = "angle" }, rate = 5 })
--- Made on the shooter, for clients to draw.
declare.call("Shot", { fields = { to = PLACE, hit = "bool" }, unreliable = true })

type Guard = (attacker: zone.Entity, victim: zone.Entity?) -> boolean
type Killed = (victim: zone.Entity, killer: zone.Entity?) -> ()

local guards: { Guard } = {}
local mourners: { Killed } = {}

--- Adds a test that must pass for the attacker to fire, when there is no victim, and for it to hit one.
function combat.guard(allows: Guard)
	table.insert(guards, allows)
end

--- The handler runs when something loses its last point. Nothing else happens to it.
function combat.on_kill(handler: Killed)
	table.insert(mourners, handler)
end

local function is_allowed(attacker: zone.Entity, victim: zone.Entity?): boolean
	for _, allows in guards do
		if not allows(attacker, victim) then
			return false
		end
	end
	return true
end

function combat.damage(victim: zone.Entity, points: number, attacker: zone.Entity?)
	if victim.Health.points == 0 or (attacker and not is_allowed(attacker, victim)) then
		return
	end
	victim.Health.points = math.max(0, victim.Health.points - points)
	if victim.Health.points == 0 then
		for _, handler in mourners do
			handler(victim, attacker)
		end
	end
end

--- A yaw of zero is north, along -z, and it grows to the left.
function combat.heading(yaw: number): vector
	return vector.create(-math.sin(yaw), 0, -math.cos(yaw))
end

function combat.yaw_to(from: vector, to: vector): number
	return math.atan2(from.x - to.x, from.z - to.z)
end

function combat.fire(shooter: zone.Entity, yaw: number, damage: number?)
	if (shooter.Health and shooter.Health.points == 0) or not is_allowed(shooter, nil) then
		return
	end
	local from, way = shooter.position, combat.heading(yaw)
	local victim: zone.Entity?, reach = nil, RANGE
	for _, other in zone.within(from, RANGE, "Health") do
		local offset = (other.position - from) * vector.create(1, 0, 1)
		local along = vector.dot(offset, way)
		local is_in_line = along > 0 and along < reach and vector.magnitude(offset - way * along) <= TARGET_RADIUS
		if is_in_line and other.Health.points > 0 and is_allowed(shooter, other) then
			victim, reach = other, along
		end
	end
	shooter:call("Shot", { to = from + way * reach, hit = victim ~= nil })
	if victim then
		combat.damage(victim, damage or DAMAGE, shooter)
	end
end

zone.on_call("Fire", function(player: zone.Player, call: { yaw: number })
	if player.avatar then
		combat.fire(player.avatar, call.yaw)
	end
end)

return combat
