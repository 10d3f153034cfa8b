--!strict

local loot = require("../lib/rules")

loot.on_callback("portal", function(_, item)
	print(`portal to tier {item and item.tier}`)
end)
