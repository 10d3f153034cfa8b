local declare = require("@worldcast/declare")
local items = require("@worldcast/items")
local loot = require("@worldcast/loot")
local party = require("@worldcast/party")
local trade = require("@worldcast/trade")
local zone = require("@worldcast/zone")

loot.define({
	slots = 4,
	scatter = 0,
	sell_anywhere = false,
	levels = { 100, 1000 },
	currencies = { "gems" },
	equipment = { hand = "weapon", left = "ring", right = "ring" },
	containers = { stash = { slots = 2 }, chest = { slots = 2, shared = true } },
	rarities = { plain = { weight = 99 }, rare = { affixes = 1 } },
	affixes = { keen = { value = 5, per_level = 2, stat = "damage" }, late = { value = 1, level = { 50, 99 } } },
	items = {
		arrow = { stack = 20, value = 2, rarities = { plain = 1 } },
		sword = { slot = "weapon", stats = { damage = 10 }, affixes = { "keen", "late" }, value = 50 },
		axe = { slot = "weapon", required_level = 2 },
		ring = { slot = "ring", stats = { max_health = 20, magic_find = 5000 } },
		medal = { bound = true },
	},
	tables = { sword = { entries = { { item = "sword" } } } },
	vendors = {
		smith = {
			levels = { 10 },
			pays = 0.5,
			restock = 3600,
			wares = {
				{ item = "arrow", price = { credits = 3 } },
				{ item = "sword", price = { credits = 60, gems = 1 }, stock = 1 },
				{ item = "axe", price = {}, level = 2 },
			},
		},
	},
})

declare.component("Place", { position = { type = "vec3", position = true }, name = "string" })

zone.state.loot, zone.state.items, zone.state.party, zone.state.trade = loot, items, party, trade

zone.on_start(function()
	zone.spawn({ Place = {}, container = "stash" })
	zone.spawn({ Place = {}, container = { name = "chest", label = "guild" } })
	zone.spawn({ Place = {}, vendor = "smith" })
end)

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Place = { name = player.name }, owner = player })
end)

items.on_equip(function(player: zone.Player, stats: items.Stats)
	player.state.damage = stats.damage
end)

trade.on_done(function(first: trade.Side, second: trade.Side)
	print(`{first.name} gave {#first.items}, and {second.name} {second.money.credits}`)
end)
