-- 100,000 walls, of which 1,000 change in each second.

require("@worldcast/bodies")
require("@worldcast/persist")
local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

local COUNT = 100_000
local CHANGES_PER_SECOND = 1000
local BUILT_PER_TICK = 1000

declare.component("Wall", { health = "int", builder = "string" })

local walls: { zone.Entity } = {}
local due = 0

zone.on_start(function()
	walls = zone.entities("Wall")
end)

zone.on_tick(function(seconds: number)
	for number = #walls + 1, math.min(#walls + BUILT_PER_TICK, COUNT) do
		walls[number] = zone.spawn({
			Transform = { position = vector.create(math.random() * 2000, 0, math.random() * 2000) },
			Look = { model = "wall.obj" },
			Wall = { health = 1000, builder = `player{number % 5000}` },
			persist = zone.settings.persist,
		})
	end
	due += seconds * CHANGES_PER_SECOND
	while due >= 1 do
		walls[math.random(#walls)].Wall.health -= 1
		due -= 1
	end
end)
