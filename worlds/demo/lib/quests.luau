--!strict
-- The demo's missions. Zones report kills and broken props; chests and orbs are reported here.

local loot = require("./treasure")
local missions = require("@worldcast/missions")
local zone = require("@worldcast/zone")

local MORNING = { at = "06:00", time_zone = "America/New_York" }

local function task(text: string, deed: string, target: string?, count: number, reward: string): missions.Mission
	return { text = text, objectives = { { deed = deed, target = target, count = count } }, rewards = { reward } }
end

missions.define({
	missions = {
		wolves = task("Thin the pack", "kill", "wolf", 5, "errand"),
		bandits = task("Clear the road", "kill", "bandit", 5, "errand"),
		crates = task("Smash and grab", "break", "crate", 3, "errand"),
		chests = task("Finders keepers", "open", nil, 2, "errand"),
		orbs = task("Follow the lights", "collect", "agent", 5, "errand"),
		ambush = task("Spring the ambush", "kill", "bandit", 3, "errand"),
		veteran = {
			text = "A veteran's round",
			start = { level = { 20, 60 } },
			ordered = true,
			objectives = { { deed = "kill", count = 20 }, { deed = "open", text = "Open a chest afterwards" } },
			rewards = { "errand", "gear" },
		},

		patrol = task("Walk the weekday patrol", "kill", nil, 10, "daily"),
		salvage = task("Weekend salvage", "break", "crate", 5, "daily"),
		pelts = task("Pelts for the winter", "kill", "wolf", 25, "daily"),
		bounties = task("Bring in the bounties", "kill", "bandit", 25, "daily"),
		giant = task("Fell a giant", "kill", "boss", 1, "weekly"),
		muster = { text = "Hunt together", party = true, objectives = { { deed = "kill", count = 30 } }, rewards = { "daily" } },
		hoard = { text = "Loot together", party = true, objectives = { { deed = "open", count = 6 } }, rewards = { "daily" } },

		rift_cull = task("Cull the rift", "kill", nil, 5, "errand"),
		rift_purge = task("Purge the rift", "kill", nil, 10, "errand"),
	},

	pools = {
		legendary = {
			reroll = 25,
			categories = {
				hunting = { weight = 3, missions = { "wolves", "bandits", "ambush", "veteran" }, blacklist = 2 },
				scavenging = { weight = 2, missions = { "crates", "chests", "orbs" }, blacklist = 2 },
			},
		},
		daily = {
			reset = MORNING,
			categories = {
				weekdays = { days = { "monday", "tuesday", "wednesday", "thursday", "friday" }, missions = { "patrol" } },
				weekends = { days = { "saturday", "sunday" }, missions = { "salvage" } },
			},
		},
		advanced = { reset = MORNING, categories = { hunting = { missions = { "pelts", "bounties" }, blacklist = 1 } } },
		weekly = {
			reset = { day = "tuesday", at = MORNING.at, time_zone = MORNING.time_zone },
			categories = { bosses = { missions = { "giant" } } },
		},
		shared = { reset = MORNING, shared = true, categories = { together = { missions = { "muster", "hoard" } } } },
	},
})

loot.on_opened(function(player: zone.Player, _: zone.Entity, source: string)
	missions.report(player, "open", source)
end)

loot.on_received(function(player: zone.Player, reward: { kind: string })
	missions.report(player, "collect", reward.kind)
end)

return missions
