local bodies = require("@worldcast/bodies")
local boards = require("@worldcast/boards")
local declare = require("@worldcast/declare")
local endless = require("@worldcast/endless")
local loot = require("@worldcast/loot")
local missions = require("@worldcast/missions")
local party = require("@worldcast/party")
local persist = require("@worldcast/persist")
local queue = require("@worldcast/queue")
local rotation = require("@worldcast/rotation")
local runs = require("@worldcast/runs")
local seats = require("@worldcast/seats")
local zone = require("@worldcast/zone")

zone.state.modules = { bodies, boards, endless, loot, missions, party, persist, queue, rotation, runs, seats }

declare.component("Cargo", { label = "string", next = { type = "entity" } })

loot.define({ callbacks = { "rift" }, items = { key = { callback = "rift", tier = 2 } } })

missions.define({
	missions = {
		cull = { party = true, seconds = 60, objectives = { { deed = "kill" } } },
		errand = { seconds = 10, objectives = { { deed = "go" } } },
		secret = {
			objectives = { { deed = "go" } },
			start = {
				when = function(player: zone.Player)
					if player.state.meddles then
						zone.spawn({})
					end
					return player.state.knows == true
				end,
			},
		},
	},
})

endless.define({
	zone = "rift",
	callback = "rift",
	board = "rifts",
	scenario = {
		levels = 3,
		themes = { { name = "ice", challenges = { { layout = "cave" } }, boss = "lair", treasure = "vault" } },
		missions = { { name = "cull" } },
	},
})

queue.define("trio", { zone = "arena", size = 3, min_size = 2, wait = 20 })
queue.define("duel", {
	zone = "arena",
	size = 2,
	rule = function(tickets)
		return math.abs(tickets[1].data.rating - tickets[#tickets].data.rating) <= 100
	end,
})

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Transform = {}, Name = { text = player.name }, owner = player })
end)

zone.on_leave(function(player: zone.Player)
	for _, other in zone.players() do
		if other.name == player.state.heir then
			party.join(other, party.of(player))
		end
	end
end)

missions.on_stage(function(_: zone.Player, mission: string, stage: string)
	if mission == "errand" and stage ~= "resumed" then
		print(stage)
	end
end)

endless.on_fail(function()
	zone.travel(zone.players(), "town")
end)

endless.on_score(function(seconds: number)
	print(`scored {math.round(seconds)}`)
end)

seats.on_arrive(function(vehicle: zone.Entity)
	print(`{vehicle.Cargo.label} arrived`)
end)
