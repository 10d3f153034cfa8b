--!strict
-- A town with two safe zones, trucks to ride, a lift up a tower, and a raider who sets off the market's alarm.

require("../lib/trucks")
require("@worldcast/safe_zones")
local combat = require("../lib/combat")
local lift = require("../lib/lift")
local navigation = require("@worldcast/navigation")
local physics = require("@worldcast/physics")
local raider = require("../lib/raider")
local travel = require("../lib/travel")
local walker = require("../lib/walker")
local zone = require("@worldcast/zone")

local HEIGHT = 6
local SQUARE = vector.zero

travel.offer({ "hangar", "field" })
navigation.configure({ radius = 0.5, cell_size = 0.5 })

local function ground(x: number, z: number): vector
	return vector.create(x, 0, z)
end

--- The first corner stands on a tower, which gives the safe zone its height.
local function safe_zone(name: string, corners: { vector }, is_ordered: boolean)
	local safe = zone.spawn({ SafeZone = { faction = "town", band = 20 }, Name = { text = name } })
	for index, corner in corners do
		zone.spawn({
			Transform = { position = if index == 1 then corner + vector.create(0, HEIGHT, 0) else corner },
			SafePoint = { zone = safe, order = if is_ordered then index else nil },
			relevancy = { players = {} },
		})
	end
end

zone.on_start(function()
	-- An L, which needs its corners in order.
	safe_zone("Market", { ground(-20, -20), ground(20, -20), ground(20, 5), ground(5, 5), ground(5, 30), ground(-20, 30) }, true)
	-- These corners are in no order, so they go by their angle.
	safe_zone("Shrine", { ground(-60, -15), ground(-50, 12), ground(-77, -3), ground(-43, -3), ground(-70, 12) }, false)
	zone.spawn({
		Transform = { position = ground(-8, -8) },
		Collider = { shape = "Mesh", mesh = "assets/town/fountain.obj" },
		Look = { model = "town/fountain.obj" },
	})
	zone.spawn({ Transform = { position = ground(-60, 0) }, Look = { model = "town/shrine.obj" } })
	zone.spawn({ Transform = { position = ground(94, -10) }, Look = { model = "town/tent.obj" } })
	for _, position in { ground(4, -2), ground(12, -10), ground(-32, 0) } do
		zone.spawn({ prefab = "truck", position = position })
	end
	lift.build(physics.marker("lift").position, HEIGHT)
	for _, offset in { vector.zero, vector.create(1.4, 0, 0), vector.create(0.7, 1.3, 0) } do
		zone.spawn({
			Transform = { position = physics.marker("crates").position + offset },
			Collider = { size = vector.one * 1.25, offset = vector.create(0, 0.625, 0) },
			RigidBody = { mass = 20 },
			Look = { model = "props/crate.obj" },
		})
	end
end)

-- It is away for long enough that the alarm clears between visits.
raider.patrol({ { at = ground(90, -10), wait = 0 }, { at = ground(30, -10), wait = 15 }, { at = ground(90, -10), wait = 60 } })

combat.guard(function(attacker: zone.Entity, victim: zone.Entity): boolean
	return victim.Faction.name ~= attacker.Faction.name
end)

combat.on_kill(function(victim: zone.Entity)
	if victim.Character then
		victim.Health.points = victim.Health.max
		walker.warp(victim, SQUARE)
	end
end)

zone.on_join(function(player: zone.Player)
	local spot = SQUARE + ground(0, player.id % 4 - 2)
	walker.spawn(player, spot, { Health = {}, Faction = { name = "town" } })
end)
