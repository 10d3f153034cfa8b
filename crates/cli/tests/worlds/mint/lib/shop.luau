--!strict
-- Every purchase leaves the same marks in several sections of a save, so that an audit can count each.

local declare = require("@worldcast/declare")
local loot = require("@worldcast/loot")
local missions = require("@worldcast/missions")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")

local PURCHASES_PER_STAY = 7

loot.define({
	slots = 4,
	scatter = 0,
	currencies = { "tokens" },
	items = { sword = { value = 1 } },
	cooldowns = { once = { seconds = 1e9 } },
	tables = {
		stake = { entries = { { credits = 1e6 } } },
		wares = {
			pick = "all",
			entries = { { item = "sword" }, { currency = "tokens" }, { experience = 1 }, { real_money = 1 } },
		},
		wage = { entries = { { power_points = 1 } } },
	},
	sources = { shop = { interacted = "wares", price = { credits = 3 } } },
})

missions.define({
	missions = { shopping = { objectives = { { deed = "buy", count = 2 } }, rewards = { "wage" } } },
	pools = { errands = { categories = { all = { missions = { "shopping" } } } } },
})

declare.component("Place", { position = { type = "vec3", position = true } })
declare.component("Visits", { count = "int" })

return function(other_zone: string)
	zone.on_start(function()
		zone.spawn({ Place = {}, loot = "shop" })
	end)

	zone.on_join(function(player: zone.Player)
		local avatar = zone.spawn({ Place = {}, Visits = {}, relevancy = "owner" })
		player.avatar, player.state.purchases = avatar, 0
		loot.give(player, "stake", { cooldown = "once" })
		local visits = (saves.get(player, "visits") or 0) + 1
		saves.set(player, "visits", visits, function()
			avatar.Visits.count = visits
		end)
	end)

	loot.on_opened(function(player: zone.Player)
		missions.report(player, "buy")
		player.state.purchases += 1
		if player.state.purchases == PURCHASES_PER_STAY then
			player:travel(other_zone)
		end
	end)
end
