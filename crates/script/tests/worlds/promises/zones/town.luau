-- The tests do most things through `world:eval`, which finds the systems in `zone.state`.
local declare = require("@worldcast/declare")
local loot = require("@worldcast/loot")
local missions = require("@worldcast/missions")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")
require("../lib/goods")

local state = zone.state
state.loot, state.missions, state.saves = loot, missions, saves
state.bodies, state.seats = require("@worldcast/bodies"), require("@worldcast/seats")
state.dialog, state.party = require("@worldcast/dialog"), require("@worldcast/party")
state.endless, state.safe_zones = require("@worldcast/endless"), require("@worldcast/safe_zones")
state.first_run = state.endless.next({ level = 1 })

missions.define({ missions = { hunt = { objectives = { { deed = "kill" } } } } })

declare.component("Ledger", {
	numbers = { type = "list", of = "int" },
	rows = { type = "list", of = { type = "struct", fields = { name = "string", score = "int" } } },
	tally = { type = "map", key = "string", of = "int" },
	crew = { type = "list", of = { type = "entity", required = "detach" } },
	title = "string",
})
declare.call("Hello")
declare.call("Run", { from = "client", reply = "bool" })
declare.call("Unheard", { from = "client", reply = "bool" })

--- A handler that runs whatever a test has put in `zone.state` under this name.
local function relay(name)
	return function(...)
		if state[name] then
			return state[name](...)
		end
		return nil
	end
end

zone.on_join(function(player)
	player.avatar = zone.spawn({ Transform = {} })
	relay("join")(player)
end)
zone.on_leave(relay("leave"))
zone.on_refused(relay("refused"))
for _, call in { "Run", "SellItem", "EnterPortal" } do
	zone.on_call(call, relay(call))
end
state.endless.on_enter(relay("entered"))

for _, name in { "learn", "cheer" } do
	loot.on_callback(name, function(player)
		relay("before_effect")()
		saves.set(player, name, (saves.get(player, name) or 0) + 1)
		relay("after_effect")()
	end)
end
