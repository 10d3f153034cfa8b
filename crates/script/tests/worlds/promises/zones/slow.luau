-- It ticks once a second, so whatever waits for a tick shows.
local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

declare.call("Ping", { from = "client", attach = "fast" })
declare.call("Pong", { attach = "fast" })
declare.call("Echo", { from = "client", attach = "fast", fields = { number = "int" }, reply = "int" })

zone.on_call("Ping", function(player)
	player:call("Pong")
end)

zone.on_call("Echo", function(_, arguments)
	return arguments.number
end)
