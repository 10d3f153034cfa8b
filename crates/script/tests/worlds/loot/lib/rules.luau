--!strict

local declare = require("@worldcast/declare")
local loot = require("@worldcast/loot")
local missions = require("@worldcast/missions")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")

loot.define({
	scatter = 0,
	levels = { 10 },
	callbacks = { "banner", "portal" },
	items = { sword = { value = 3 }, key = { callback = "portal", tier = 2 } },
	cooldowns = { daily = { reset = { at = "06:00", time_zone = "Europe/Paris" }, per_source = true } },
	tables = {
		wage = { entries = { { credits = 10 } } },
		key = { entries = { { item = "key" } } },
		prize = { pick = "all", entries = { { item = "sword" }, { experience = 10 }, { callback = "banner" } } },
	},
	sources = { wolf = { killed = "wage", elite = "prize" }, chest = { interacted = "prize", cooldown = "daily" } },
})

missions.define({
	missions = {
		a = { objectives = { { deed = "go" } } },
		b = { objectives = { { deed = "go" } } },
		hunt = { objectives = { { deed = "kill", target = "wolf", count = 2 } }, rewards = { "wage" } },
	},
	pools = { legendary = { reroll = 4, categories = { all = { missions = { "a", "b" } } } } },
})

declare.component("Place", { position = { type = "vec3", position = true } })
declare.prefab("chest", { Place = {}, loot = { source = "chest", label = "north" } })

zone.on_start(function()
	zone.state.loot, zone.state.missions, zone.state.saves = loot, missions, saves
	zone.spawn("chest")
end)

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Place = {} })
end)

loot.on_callback("banner", function(player: zone.Player)
	print("banner for " .. player.name)
end)

loot.on_level(function(_: zone.Player, level: number)
	print(`level {level}`)
end)

loot.on_opened(function(_: zone.Player, _: zone.Entity, source: string)
	print("opened " .. source)
end)

missions.on_stage(function(_: zone.Player, mission: string, stage: string, objective: number?)
	if mission == "hunt" then
		print(`{stage} {objective}`)
	end
end)

return loot
