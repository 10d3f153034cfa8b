local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

declare.component("Place", { at = { type = "vec3", position = true } })
declare.component("Target", { label = "string" })
declare.input("Trigger", { fields = { pulled = "bool" }, missing = "repeat" })

zone.on_start(function()
	zone.state.inputs = { given = 0, stand_ins = 0 }
	zone.state.target = zone.spawn({
		Place = { at = vector.create(3, 0, 4) },
		Target = { label = "straw" },
		relevancy = "always",
	})
end)

zone.on_input("Trigger", function(player: zone.Player, input: { pulled: boolean }, about: zone.AboutInput)
	if not input.pulled then
		return
	end
	assert(table.isfrozen(about), "every input shares it")
	zone.state.inputs[if about.stand_in then "stand_ins" else "given"] += 1
	if not about.stand_in then
		local past = player:rewind()
		local whole = past:with_despawned()
		local seen = whole:get(zone.state.target, "Target")
		zone.state.shot = {
			#past:within(vector.create(3, 0, 4), 0.1, "Target"),
			#whole:within(vector.create(3, 0, 4), 0.1, "Target"),
			seen and seen.label,
		}
	end
end)
