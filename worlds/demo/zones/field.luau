--!strict
-- A public hunting ground around a quiet camp, with a smith and a stash. A rift key opens a portal from here.

require("../lib/building")
require("../lib/invitations")
require("../lib/rifts")
require("@worldcast/trade")
local enemies = require("../lib/enemies")
local leaders = require("../lib/leaders")
local loot = require("../lib/treasure")
local population = require("@worldcast/population")
local travel = require("../lib/travel")
local zone = require("@worldcast/zone")

local BOUND = 250
local CAMP_RADIUS = 25

travel.offer({ "town" })
leaders.show("kills")
leaders.show("rift_times", { lowest_first = true })

local function ground(x: number, z: number): vector
	return vector.create(x, 0, z)
end

local CHESTS: { [string]: vector } = { camp = ground(3, -2), east = ground(90, 0) }
local NORTH = { ground(-BOUND, -BOUND), ground(BOUND, -BOUND), ground(BOUND, -120), ground(-BOUND, -120) }
local SOUTH = { ground(-BOUND, 120), ground(BOUND, 120), ground(BOUND, BOUND), ground(-BOUND, BOUND) }

population.area("field", {
	min = ground(-BOUND, -BOUND),
	max = ground(BOUND, BOUND),
	regions = { { polygon = NORTH, density = 0.2 } },
	clusters = {
		pack = {
			weight = 5,
			spawn = { { prefab = "wolf", count = { 2, 4 } }, { prefab = "alpha", count = { 0, 1 } } },
		},
		band = { weight = 3, spawn = { { prefab = "bandit", count = { 2, 3 } } } },
		hideout = { heat = 200, blackout = 20, spawn = { { prefab = "bandit", count = 4 }, { prefab = "captain" } } },
	},
})

population.spawner("crates", {
	at = { ground(8, 6), ground(11, 6), ground(14, 6) },
	spawn = { { prefab = "crate" } },
	respawn = 20,
})
population.spawner("strays", { area = SOUTH, groups = 12, spawn = { { prefab = "wolf" } }, respawn = 60 })
population.spawner("ambush", {
	on = { mission = "ambush" },
	at = { ground(-50, 0) },
	spread = 5,
	spawn = { { prefab = "bandit", count = 3 } },
	respawn = 30,
})
population.spawner("raid", {
	on = { every = 180 },
	lasts = 120,
	at = { ground(0, 60) },
	spread = 6,
	waves = {
		{ spawn = { { prefab = "wolf", count = 4 } }, limit = 40 },
		{ spawn = { { prefab = "bandit", count = 4 }, { prefab = "captain" } }, delay = 3 },
	} :: { population.Wave },
})
-- Those who guard the eastern chest call their warlord when they fall.
population.spawner("guards", {
	on = { radius = 12 },
	at = { ground(90, 0) },
	spread = 5,
	spawn = { { prefab = "bandit", count = 2 } },
	cooldown = 60,
	signal = "guards_down",
})
population.spawner("warlord", {
	on = { signal = "guards_down" },
	at = { ground(100, 0) },
	spawn = { { prefab = "warlord" } },
	lasts = 120,
})

zone.on_start(function()
	population.black_out(vector.zero, CAMP_RADIUS)
	zone.spawn({ Transform = { position = ground(-8, -6) }, Look = { model = "town/tent.obj" } })
	zone.spawn({
		Transform = { position = ground(-7, 3) },
		Look = { model = "people/raider.obj" },
		Name = { text = "Smith" },
		vendor = "smith",
	})
	zone.spawn({
		Transform = { position = ground(-2, -8) },
		Look = { model = "props/chest.obj" },
		Name = { text = "Stash" },
		container = "stash",
	})
	for label, position in CHESTS do
		zone.spawn({
			Transform = { position = position },
			Look = { model = "props/chest.obj" },
			loot = { source = "chest", label = label },
		})
	end
end)

local function has_key(player: zone.Player): boolean
	for _, item in loot.profile(player).Inventory.items do
		if item.name == "rift_key" then
			return true
		end
	end
	return false
end

zone.on_join(function(player: zone.Player)
	enemies.admit(player)
	-- So that anyone can try a rift, and all else, at once.
	if not has_key(player) then
		loot.give(player, "rift_key", { cooldown = "free_key" })
	end
	loot.give(player, "kit", { cooldown = "kit" })
end)
