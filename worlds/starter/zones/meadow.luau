--!strict
-- Players walk about a meadow and collect coins. Save this file while it is served, and the zone reloads.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

local SPEED = 5
local REACH = 1
local COINS = 5

local GROUND = { type = "vec3", range = { -100, 100 }, precision = 0.01 }

declare.component("Transform", {
	position = { type = "vec3", range = { -100, 100 }, precision = 0.01, position = true },
})
declare.component("Name", { text = "string" })
declare.component("Walker", { goal = GROUND })
declare.component("Purse", { coins = { type = "int", audience = "owner" } })
declare.component("Coin")
declare.component("Butterfly")

declare.call("WalkTo", { from = "client", fields = { goal = GROUND } })

declare.prefab("coin", { Transform = {}, Coin = {} })

zone.on_start(function()
	for index = 1, COINS do
		zone.spawn({ prefab = "coin", position = vector.create(index * 4, 0, 0) })
	end
	zone.spawn({ Transform = {}, Butterfly = {}, Name = { text = "Butterfly" } })
end)

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Transform = {}, Walker = {}, Purse = {}, Name = { text = player.name } })
end)

zone.on_call("WalkTo", function(player: zone.Player, call: { goal: vector })
	if player.avatar then
		player.avatar.Walker.goal = call.goal
	end
end)

local function walk(walker: zone.Entity, dt: number)
	local way: vector = walker.Walker.goal - walker.position
	if vector.magnitude(way) > SPEED * dt then
		walker.position += vector.normalize(way) * SPEED * dt
	else
		walker.position = walker.Walker.goal
	end
end

local function collect(walker: zone.Entity)
	for _, coin in zone.within(walker.position, REACH, "Coin") do
		local position = coin.position
		coin:despawn()
		walker.Purse.coins += 1
		zone.after(10, function()
			zone.spawn({ prefab = "coin", position = position })
		end)
	end
end

zone.on_tick(function(dt: number)
	for _, walker in zone.entities("Walker") do
		walk(walker, dt)
		collect(walker)
	end
	for _, butterfly in zone.entities("Butterfly") do
		butterfly.position = vector.create(3 * math.cos(zone.time()), 1, 3 * math.sin(zone.time()))
	end
end)
