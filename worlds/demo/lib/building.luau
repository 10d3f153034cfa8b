--!strict
-- Barricades, which players build from planks. They are still there after a restart, and cannot be had for free in a crash.

local declare = require("@worldcast/declare")
local loot = require("./treasure")
local persist = require("@worldcast/persist")
local zone = require("@worldcast/zone")

local PLANKS = 3
local REACH = 4
--- Beyond this many, the oldest makes way.
local MOST = 200
--- Nobody builds this near to where players land.
local LANDING = 5

declare.component("Barricade", { builder = "string" })
--- The reply is "built", or why not.
declare.call("Build", { from = "client", fields = { yaw = "float" }, reply = "string", rate = 2 })
--- Made on one's own barricade, which gives the planks back.
declare.call("Demolish", { from = "client", reply = "string", rate = 2 })

declare.prefab("barricade", {
	Transform = {},
	Collider = { size = vector.one * 1.25, offset = vector.create(0, 0.625, 0) },
	Look = { model = "props/crate.obj" },
})

zone.on_call("Build", function(player: zone.Player, call: { yaw: number }): string
	local at = assert(player.avatar).position - vector.create(math.sin(call.yaw), 0, math.cos(call.yaw)) * 2
	if vector.magnitude(at) < LANDING or #zone.within(at, 1.2, "Transform") > 0 then
		return "no_room_here"
	elseif not loot.take(player, "plank", PLANKS) then
		return `needs_{PLANKS}_planks`
	end
	zone.spawn({ prefab = "barricade", position = at, Barricade = { builder = player.name }, owner = player, persist = true })
	local standing = persist.entities()
	if #standing > MOST then
		standing[1]:despawn()
	end
	return "built"
end)

zone.on_call("Demolish", function(player: zone.Player, _: any, barricade: zone.Entity?): string
	if not barricade or not barricade.Barricade then
		return "not_a_barricade"
	elseif vector.magnitude(barricade.position - assert(player.avatar).position) > REACH then
		return "too_far"
	elseif not loot.give(player, { { item = "plank", amount = PLANKS } }) then
		return "no_room_in_the_bag"
	end
	barricade:despawn()
	return "demolished"
end)

return {}
