require("@worldcast/bodies")
local declare = require("@worldcast/declare")
local population = require("@worldcast/population")
local zone = require("@worldcast/zone")

local v = vector.create
declare.prefab("hare", { Transform = {} })

--- Ditches that are far narrower than the heat map's cells.
local function is_dry(at)
	return at.x % 5 >= 2
end

local POND = { v(0, 0, 1001), v(3000, 0, 1001), v(3000, 0, 1004), v(0, 0, 1004) }
local DROVES = { drove = { spawn = { { prefab = "hare", count = 4 } }, spread = 6 } }
population.area("moor", { max = v(3000, 0, 3000), blocked = { POND }, clusters = DROVES }, is_dry)
population.spawner("warren", {
	area = { v(900, 0, 990), v(940, 0, 990), v(940, 0, 1010), v(900, 0, 1010) },
	groups = 30,
	spread = 3,
	spawn = { { prefab = "hare", count = 3 } },
})

zone.state.spawns = {}
population.on_spawn(function(hare, source)
	local at, avatar = hare.position, zone.state.avatar
	table.insert(zone.state.spawns, {
		source = source,
		is_on_ground = is_dry(at) and (at.z < 1001 or at.z > 1004),
		distance = if avatar then vector.magnitude(at - avatar.position) else 0,
	})
end)

zone.on_join(function(player)
	local body = { movement = "Kinematic", velocity = v(7, 0, 0) }
	player.avatar = zone.spawn({ Transform = { position = v(1000, 0, 1000) }, Body = body })
	zone.state.avatar = player.avatar
end)
