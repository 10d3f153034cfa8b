--!strict
-- The demo's loot. See what a table gives with `worldcast roll --table chest`.

local declare = require("@worldcast/declare")
local items = require("@worldcast/items")
local loot = require("@worldcast/loot")
local zone = require("@worldcast/zone")

local LAST_LEVEL = 60
local GEAR_AFFIXES = { "keen", "sturdy", "lucky" }

local levels: { number } = {}
for level = 2, LAST_LEVEL do
	table.insert(levels, 50 * (level - 1) * level)
end

loot.define({
	levels = levels,
	currencies = { "shards" },
	titles = { "Lucky", "Giant Slayer", "Regular" },
	callbacks = { "banner", "portal" },
	powers = { might = 10, haste = 5 },
	sell_anywhere = false,
	equipment = { hand = "weapon", arm = "shield", finger = "ring" },
	containers = { stash = { range = 4 } },
	vendors = {
		smith = {
			levels = { 100, 400, 1000 },
			range = 4,
			restock = 600,
			wares = {
				{ item = "plank", price = { credits = 2 } },
				{ item = "sword", price = { credits = 40 } },
				{ item = "shield", price = { credits = 30 } },
				{ item = "ring", price = { shards = 10 }, stock = 3, level = 2 },
			} :: { loot.Ware },
		},
	},
	boons = { insight = { seconds = 60, experience = 1.5 }, fortune = { seconds = 60, credits = 2 } },

	rarities = {
		common = { weight = 70 },
		rare = { weight = 25, affixes = { 1, 2 } },
		epic = { weight = 5, affixes = 3 },
	},
	affixes = {
		keen = { weight = 3, value = { 1, 10 }, per_level = 0.5, stat = "damage" },
		sturdy = { weight = 3, value = { 5, 25 }, per_level = 1, stat = "max_health" },
		lucky = { value = { 5, 25 }, stat = "magic_find" },
		crowded = { value = { 10, 50 } },
		bountiful = { value = { 10, 50 } },
	},
	items = {
		sword = { slot = "weapon", stats = { damage = 5 }, affixes = GEAR_AFFIXES, value = 20 },
		shield = { slot = "shield", stats = { max_health = 20 }, affixes = GEAR_AFFIXES, value = 15 },
		ring = { slot = "ring", rarities = { rare = 4, epic = 1 }, affixes = GEAR_AFFIXES, value = 60 },
		plank = { stack = 50, rarities = { common = 1 }, value = 1 },
		rift_key = { callback = "portal", tier = { 1, 3 }, affixes = { "crowded", "bountiful" }, value = 10 },
		crystal = { currency = "shards" },
	},
	agents = {
		health_orb = { health = 25 },
		spirit_orb = { spirit = 25 },
		experience_orb = { experience = 15 },
		shard_orb = { currency = "shards" },
		insight_orb = { boon = "insight" },
		fortune_orb = { boon = "fortune" },
	},

	cooldowns = {
		shards = { seconds = 360 },
		free_key = { seconds = 120 },
		kit = { seconds = 86400 },
		chest = { seconds = 10, per_source = true },
		boss = { reset = { at = "06:00", time_zone = "America/New_York" }, per_source = true },
		weekly = { reset = { day = "tuesday", at = "06:00", time_zone = "America/New_York" } },
	},

	tables = {
		gear = { entries = { { item = "sword", weight = 5 }, { item = "shield", weight = 4 }, { item = "ring" } } },
		kit = { pick = "all", entries = { { item = "sword" }, { item = "plank", amount = 6 }, { credits = 50 } } },
		rift_key = { entries = { { item = "rift_key" } } },
		orbs = {
			no_drop = 0.4,
			entries = {
				{ agent = "experience_orb", weight = 8 },
				{ agent = "health_orb", weight = 6, open = true },
				{ agent = "spirit_orb", weight = 4, open = true },
				{ agent = "insight_orb" },
				{ agent = "fortune_orb" },
			},
		},
		shards = { cooldown = "shards", entries = { { agent = "shard_orb", amount = { 3, 6 } } } },
		-- Shards whenever their six minutes are up, and otherwise credits.
		money = {
			pick = "until_success",
			entries = { { table = "shards" }, { credits = { 2, 12 }, weight = 9 } },
		},
		rare_gear = { no_drop = 0.85, entries = { { table = "gear" } } },
		enemy = {
			pick = "all",
			entries = { { experience = 10 }, { table = "money" }, { table = "orbs" }, { table = "rare_gear" } },
		},
		champion = { pick = "all", entries = { { table = "enemy" }, { table = "orbs" }, { experience = 20 } } },
		elite = { pick = "all", entries = { { table = "champion" }, { table = "gear" } } },
		mini_boss = { pick = "all", entries = { { table = "elite" }, { item = "crystal", amount = 2 } } },
		trophy = {
			cooldown = "boss",
			pick = "all",
			entries = { { title = "Giant Slayer" }, { power_points = 1 }, { item = "ring" }, { callback = "banner" } },
		},
		boss = { pick = "all", entries = { { table = "mini_boss" }, { table = "trophy" }, { table = "rift_key" } } },
		crate = { no_drop = 0.3, entries = { { credits = { 1, 5 }, weight = 3 }, { agent = "health_orb" } } },

		jackpot = { pick = "all", entries = { { credits = 500 }, { title = "Lucky" }, { callback = "banner" } } },
		voucher = { cooldown = "weekly", entries = { { real_money = 99 } } },
		blessing = {
			entries = {
				{ power_points = 1 },
				{ health_bonus = 5 },
				{ endurance_bonus = 5 },
				{ vendor = "smith", amount = 50 },
				{ experience = { 25, 75 } },
			},
		},
		chest = {
			picks = { 2, 4 },
			entries = {
				{ credits = { 10, 50 }, weight = 30 },
				{ table = "gear", weight = 30 },
				{ table = "orbs", weight = 12 },
				{ currency = "shards", amount = { 1, 3 }, weight = 10 },
				{ table = "blessing", weight = 10 },
				{ table = "rift_key", weight = 6 },
				{ table = "jackpot", weight = 1.5 },
				{ table = "voucher", weight = 0.5 },
			},
		},
		treasure = { pick = "all", picks = 2, entries = { { table = "chest" }, { table = "gear" } } },

		errand = { pick = "all", entries = { { credits = 40 }, { experience = 60 } } },
		daily = { pick = "all", entries = { { table = "errand" }, { currency = "shards", amount = 5 } } },
		weekly = { pick = "all", entries = { { table = "daily" }, { table = "gear" }, { title = "Regular" } } },
	},

	sources = {
		wolf = { killed = "enemy", champion = "champion", elite = "elite", mini_boss = "mini_boss" },
		bandit = { killed = "enemy", champion = "champion", elite = "elite", mini_boss = "mini_boss" },
		boss = { killed = "boss" },
		crate = { killed = "crate" },
		chest = { interacted = "chest", cooldown = "chest", range = 4 },
		treasure = { interacted = "treasure", range = 4 },
	},
})

declare.call("Banner", { fields = { text = "string" } })

loot.on_callback("banner", function(player: zone.Player)
	zone.call("Banner", { text = `{player.name} has made a great find` })
end)

items.on_equip(function(player: zone.Player, stats: items.Stats)
	player.state.extra_damage = stats.damage
end)

return loot
