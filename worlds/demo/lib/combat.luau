--!strict
-- Health, and shots that hit the first thing in their way at once.

local declare = require("@worldcast/declare")
local physics = require("@worldcast/physics")
local zone = require("@worldcast/zone")

local combat = {}

local RANGE = 30
local DAMAGE = 25
local RELOAD = 0.2
--- The speed that a shot gives a rigid body.
local KICK = 4
--- The level and its props, and characters and agents.
local TARGETS: physics.Filter = { layers = { 0, 1 } }
local EYES = vector.create(0, 1.8, 0)

local POINTS = { type = "int", range = { 0, 100000 }, default = 100 }
local PLACE = { type = "vec3", range = { -100000, 100000 }, precision = 0.1 }

declare.component("Health", { points = POINTS, max = POINTS })
--- Made on the shooter, for clients to draw.
declare.call("Shot", { fields = { to = PLACE, hit = "bool" }, unreliable = true })

type Guard = (attacker: zone.Entity, victim: zone.Entity) -> boolean
type Killed = (victim: zone.Entity, killer: zone.Entity?) -> ()

local guards: { Guard } = {}
local mourners: { Killed } = {}
local reloading: { [zone.Player]: true? } = {}

--- Adds a test that must pass for an attacker to harm a victim.
function combat.guard(allows: Guard)
	table.insert(guards, allows)
end

--- The handler runs when something loses its last point. Nothing else happens to it.
function combat.on_kill(handler: Killed)
	table.insert(mourners, handler)
end

local function is_allowed(attacker: zone.Entity, victim: zone.Entity): boolean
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

function combat.fire(shooter: zone.Entity, direction: vector, damage: number?)
	if shooter.Health and shooter.Health.points == 0 then
		return
	end
	local hit, refusal = physics.shoot(shooter, direction, RANGE, TARGETS)
	if refusal == "no_fire" then
		return
	end
	local victim = hit and hit.entity
	local health: any = victim and victim.Health
	local is_harmed = victim ~= nil and health ~= nil and health.points > 0 and is_allowed(shooter, victim)
	local to = if hit then hit.position else shooter.position + EYES + vector.normalize(direction) * RANGE
	shooter:call("Shot", { to = to, hit = is_harmed })
	if victim and is_harmed then
		combat.damage(victim, damage or DAMAGE, shooter)
	elseif victim and victim.RigidBody then
		physics.shove(victim, vector.normalize(direction) * KICK, to)
	end
end

-- The trigger is a part of the input, so a shot is tested against what its player showed as it fired.
zone.on_input("Controls", function(player: zone.Player, controls: physics.Controls)
	if controls.fire and player.avatar and not reloading[player] then
		reloading[player] = true
		zone.after(RELOAD, function()
			reloading[player] = nil
		end)
		combat.fire(player.avatar, physics.aim(controls), DAMAGE + (player.state.extra_damage or 0))
	end
end)

return combat
