--!strict
-- One level of an endless run, in a party's own instance: two challenges, a boss and a treasure room to each theme.

local declare = require("@worldcast/declare")
local endless = require("@worldcast/endless")
local enemies = require("../lib/enemies")
local missions = require("../lib/quests")
local party = require("@worldcast/party")
local physics = require("@worldcast/physics")
local population = require("@worldcast/population")
local portals = require("../lib/portals")
local score_timer = require("@worldcast/score_timer")
local travel = require("../lib/travel")
local zone = require("@worldcast/zone")

local EXIT = vector.create(0, 0, -3)

local SCENARIO: endless.Scenario = {
	levels = 4,
	themes = {
		{
			name = "forest",
			challenges = { { layout = "den", weight = 2 }, { layout = "kennels", weight = 1 } },
			boss = "lair",
			treasure = "hoard",
		},
		{
			name = "ruins",
			challenges = { { layout = "barracks", weight = 2 }, { layout = "kennels", weight = 1 } },
			boss = "throne",
			treasure = "vault",
		},
	},
	missions = { { name = "rift_cull", max_tier = 2 }, { name = "rift_purge", min_tier = 2 } } :: { endless.Mission },
}

local LAYOUTS: { [string]: { population.Member } } = {
	den = { { prefab = "wolf", count = 2 } },
	kennels = { { prefab = "wolf" }, { prefab = "bandit" } },
	barracks = { { prefab = "bandit", count = 2 } },
	lair = { { prefab = "boss" }, { prefab = "alpha", count = 2 } },
	throne = { { prefab = "boss" }, { prefab = "captain" } },
}

local run: endless.Run = zone.settings.run or {}
local tier, affixes = run.tier or 1, run.affixes or {}
local level = endless.level(SCENARIO, run)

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
local timer: zone.Entity
local crew: string
local has_begun = false

--- Opens the way on, and returns a function that asks the party to take it.
local function clear(seconds: number): () -> ()
	status.Rift.cleared = true
	return portals.open(crew, EXIT, endless.next(run), seconds)
end

--- The clock waits for the last to load.
local function begin()
	for _, player in zone.players() do
		if not player.loaded then
			return
		end
	end
	has_begun = true
	if level.kind == "treasure" then
		-- The theme's time is the party's score, and the next theme starts from nothing.
		score_timer.finish(timer)
		clear(0)
		return
	end
	score_timer.start(timer)
	if level.mission then
		missions.start_for_party(crew, level.mission)
	end
end

zone.on_start(function()
	status = zone.spawn({
		Rift = { level = run.level or 1, tier = tier, theme = level.theme, kind = level.kind, affixes = affixes },
	})
	timer = score_timer.spawn(zone.settings.seconds)
	if level.kind == "treasure" then
		for index = 1, if table.find(affixes, "bountiful") then 2 else 1 do
			local position = vector.create(3 * index, 0, 3)
			zone.spawn({ Transform = { position = position }, Look = { model = "props/chest.obj" }, loot = "treasure" })
		end
	end
end)

zone.on_join(function(player: zone.Player)
	crew = party.join(player, crew or party.of(player))
	enemies.admit(player)
end)

zone.on_tick(function()
	if not has_begun and #zone.players() > 0 then
		begin()
	end
end)

population.on_spawn(function(enemy: zone.Entity)
	local health = enemy.Health.max * (tier + 1) // 2
	enemy.Health = { points = health, max = health }
end)

local function win()
	if #zone.players() > 0 then
		local ask = clear(score_timer.stop(timer))
		ask()
	end
end

missions.on_party_completed(win)

population.on_progress(function(spawner: string, progress: population.Progress)
	if spawner == "boss" and progress == "cleared" then
		win()
	end
end)
