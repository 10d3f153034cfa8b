--!strict

require("@worldcast/bodies")
require("@worldcast/dialog")
require("@worldcast/party")
require("@worldcast/score_timer")
local declare = require("@worldcast/declare")
local missions = require("@worldcast/missions")
local population = require("@worldcast/population")
local zone = require("@worldcast/zone")

declare.component("Wolf")
declare.component("Orc")
declare.prefab("wolf", { Transform = {}, Wolf = {} })
declare.prefab("orc", { Transform = {}, Orc = {} })

missions.define({ missions = { hunt = { objectives = { { deed = "kill" } } } } })

population.area("moor", {
	min = vector.create(-256, 0, -256),
	max = vector.create(256, 0, 256),
	density = 0.5,
	clusters = { pack = { spawn = { { prefab = "wolf", count = { 2, 3 } } } } },
}, function(position: vector)
	return position.x > 0
end)

local ORC = { { prefab = "orc" } }
population.spawner("quarry", { on = { mission = "hunt" }, at = { vector.zero }, spawn = ORC })
population.spawner("siege", {
	on = { signal = "horn" },
	at = { vector.zero },
	waves = { { spawn = ORC }, { spawn = ORC } },
})

population.on_spawn(function(entity: zone.Entity, source: string)
	entity.Name = { text = source }
end)

population.on_progress(function(spawner: string, progress: population.Progress, wave: number?)
	print(`{spawner} {progress}{if wave then ` {wave}` else ""}`)
end)

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Transform = {} })
end)
