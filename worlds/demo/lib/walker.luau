--!strict
-- The avatar that walks. The built-in character moves it, and clients predict that with no code of their own.

local bodies = require("@worldcast/bodies")
local declare = require("@worldcast/declare")
local physics = require("@worldcast/physics")
local zone = require("@worldcast/zone")

local walker = {}

declare.prefab("walker", {
	Transform = {},
	Character = { speed = 6, sprint_speed = 9, radius = 0.5, height = 2 },
	Look = { model = "people/walker.obj" },
})

--- Gives a player its avatar. `extra` is more of the spawn table.
function walker.spawn(player: zone.Player, position: vector, extra: { [string]: any }): zone.Entity
	local spec = table.clone(extra)
	spec.prefab, spec.position, spec.Name = "walker", position, { text = player.name }
	local avatar = zone.spawn(spec)
	player.avatar = avatar
	return avatar
end

--- Puts an avatar somewhere else, in a jump that no client smooths.
function walker.warp(avatar: zone.Entity, position: vector)
	bodies.detach(avatar)
	avatar.position = position
	avatar.Character.velocity = vector.zero
	avatar:teleport()
end

physics.on_fall(function(entity: zone.Entity)
	if entity.Character then
		walker.warp(entity, vector.zero)
	else
		entity:despawn()
	end
end)

return walker
