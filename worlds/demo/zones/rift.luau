--!strict
-- One level of an endless run, in a party's own instance. The system runs the timer, the mission and the way on.

local declare = require("@worldcast/declare")
local endless = require("../lib/rifts")
local enemies = require("../lib/enemies")
local physics = require("@worldcast/physics")
local population = require("@worldcast/population")
local travel = require("../lib/travel")
local zone = require("@worldcast/zone")

local LAYOUTS: { [string]: { population.Member } } = {
	den = { { prefab = "wolf", count = 2 } },
	kennels = { { prefab = "wolf" }, { prefab = "bandit" } },
	barracks = { { prefab = "bandit", count = 2 } },
	lair = { { prefab = "boss" }, { prefab = "alpha", count = 2 } },
	throne = { { prefab = "boss" }, { prefab = "captain" } },
}

local current_level, current_run = endless.current()
local level, run = assert(current_level), assert(current_run)
local tier, affixes = run.tier or 1, run.affixes or {}

travel.offer({ "field" })

-- The same run always has the same rooms.
physics.assemble({
	seed = (run.seed or 0) + (run.level or 1),
	start = "assets/rift/gate.obj",
	pieces = { "assets/rift/hall.obj", "assets/rift/bend.obj" },
	count = if level.kind == "treasure" then 0 else 2,
	finish = "assets/rift/arena.obj",
})
local ARENA = physics.marker("arena").position

--- On one entity that every player holds.
declare.component("Rift", {
	level = "int",
	tier = "int",
	theme = "string",
	kind = { type = "enum", choices = { "challenge", "boss", "treasure" } },
	affixes = { type = "list", of = "string" },
	cleared = "bool",
})

if level.mission then
	population.spawner("challenge", {
		on = { mission = level.mission },
		area = {
			ARENA + vector.create(-10, 0, -10),
			ARENA + vector.create(10, 0, -10),
			ARENA + vector.create(10, 0, 10),
			ARENA + vector.create(-10, 0, 10),
		},
		groups = if table.find(affixes, "crowded") then 5 else 3,
		spread = 2,
		spawn = LAYOUTS[level.layout],
		respawn = 5,
	})
elseif level.kind == "boss" then
	population.spawner("boss", { at = { ARENA }, spread = 4, spawn = LAYOUTS[level.layout] })
end

local status: zone.Entity

zone.on_start(function()
	status = zone.spawn({
		Rift = { level = run.level or 1, tier = tier, theme = level.theme, kind = level.kind, affixes = affixes },
	})
	if level.kind == "treasure" then
		for index = 1, if table.find(affixes, "bountiful") then 2 else 1 do
			local position = vector.create(3 * index, 0, 3)
			zone.spawn({ Transform = { position = position }, Look = { model = "props/chest.obj" }, loot = "treasure" })
		end
	end
end)

zone.on_join(enemies.admit)

endless.on_clear(function()
	status.Rift.cleared = true
end)

population.on_spawn(function(enemy: zone.Entity)
	local health = enemy.Health.max * (tier + 1) // 2
	enemy.Health = { points = health, max = health }
end)

population.on_progress(function(spawner: string, progress: population.Progress)
	if spawner == "boss" and progress == "cleared" then
		endless.clear()
	end
end)
