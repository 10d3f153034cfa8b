local declare = require("@worldcast/declare")
local mail = require("@worldcast/mail")
local persist = require("@worldcast/persist")
local records = require("@worldcast/records")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")

require("../lib/modules")

declare.component("Wall", { height = "int", colour = "string", tags = { type = "list", of = "string" } })
declare.component("Sign", { text = "string", points_at = { type = "entity" } })
declare.component("Vault", { code = { type = "int", audience = "owner" } })

zone.on_start(function()
	zone.state.at_start = #persist.entities()
end)

zone.on_leave(function(player: zone.Player)
	if player.state.counts_leaves then
		records.update("leaves", function(count)
			return (count or 0) + 1
		end)
		zone.spawn({ Sign = { text = `{player.name} was here` }, persist = true })
	end
end)

mail.on_receive("gold", function(player: zone.Player, letter)
	assert(not letter.fails_early, "it fails early")
	saves.set(player, "gold", (saves.get(player, "gold") or 0) + letter.amount)
	assert(not letter.fails_late, "it fails late")
end)
