-- The script of every zone.
local declare = require("@worldcast/declare")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")
local edition = require("./edition")
local errands = require("./errands")
local ferries = require("./ferries")
local journal = require("./journal")
local mishaps = require("./mishaps")
local orders = require("./orders")
local uses = require("./uses")

declare.component(`Edition{edition.schema}`)

-- No request times out within a run, so each outcome has come from the server.
local fields = { id = "int", verb = "string", fails = "bool" }
declare.call("Order", { from = "client", fields = fields })
declare.call("Request", { from = "client", fields = fields, reply = "int", timeout = 3600 })
declare.call("Spin", { from = "client", reply = "int", timeout = 3600 })

local function obey(player: zone.Player, order: any)
	journal.toil()
	journal.note("order", order.id)
	orders[order.verb](player)
	if order.fails then
		mishaps.fail()
	end
end

zone.on_call("Order", obey)
zone.on_call("Spin", mishaps.spin)
zone.on_call("Request", function(player, order)
	obey(player, order)
	return order.id
end)

zone.on_start(function()
	journal.note("start", zone.settings.journey or "-")
	ferries.launch()
end)

zone.on_reload(function()
	journal.note("reload")
end)

zone.on_close(function()
	journal.toil()
	journal.note("close")
	mishaps.fail_sometimes()
end)

zone.on_join(function(player)
	journal.toil()
	player.avatar = zone.spawn({ Transform = {} })
	local name = if player.guest then "-" else player.name
	journal.note("join", player.id, name, player.state.leaves or 0, saves.get(player, "leaves") or 0)
	local onward = player.state.onward
	if onward then
		player.state.onward = nil
		errands.travel({ player }, onward)
	end
	mishaps.fail_sometimes()
end)

-- Leaves are counted twice: in the state, which lasts for a login, and in the save.
zone.on_leave(function(player)
	journal.toil()
	player.state.leaves = (player.state.leaves or 0) + 1
	saves.set(player, "leaves", (saves.get(player, "leaves") or 0) + 1)
	journal.note("leave", player.id, player.present)
	if math.random() < 0.4 then
		errands.send()
	end
	if player.state.fails_on_leave then
		mishaps.fail_or_run_away()
	elseif math.random() < 0.4 then
		uses.one(player)
	elseif math.random() < 0.2 then
		uses.everyone()
	end
end)

zone.on_interrupt(function(player)
	uses.one(player)
end)

zone.on_message(function(id)
	journal.toil()
	journal.note("receive", id)
	mishaps.fail_sometimes()
end)

zone.on_refused(function(reason)
	journal.toil()
	-- The reason names the destination in backticks.
	local what = if string.find(reason, "cannot travel", 1, true) then "journey" else "message"
	journal.note("refused", what, string.split(reason, "`")[2])
	mishaps.fail_sometimes()
end)
