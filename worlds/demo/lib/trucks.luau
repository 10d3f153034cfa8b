--!strict
-- Trucks with four seats. The rider of seat 0 drives, with the same input that walks.

local declare = require("@worldcast/declare")
local physics = require("@worldcast/physics")
local seats = require("@worldcast/seats")
local walker = require("./walker")
local zone = require("@worldcast/zone")

local REACH = 6
--- How far to the side a rider gets off.
local STEP_OFF = 2.5

--- Made on a truck: takes or switches to a seat, or to the first free one. The reply is "seated", or why not.
declare.call("Board", {
	from = "any_client",
	fields = { seat = { type = "int?", range = { 0, 255 } } },
	reply = "string",
	rate = 5,
})
declare.call("Alight", { from = "client", rate = 5 })

declare.prefab("truck", {
	Transform = {},
	Car = { speed = 15, radius = 1.2, length = 4.5 },
	Collider = { size = vector.create(2.7, 1.8, 4.5), offset = vector.create(0, 0.9, 0) },
	Look = { model = "town/truck.obj" },
	seats = {
		mounts = {
			vector.create(-0.6, 1, -1),
			vector.create(0.6, 1, -1),
			vector.create(-0.6, 1, 1),
			vector.create(0.6, 1, 1),
		},
	},
})

zone.on_call("Board", function(player: zone.Player, call: { seat: number? }, truck: zone.Entity?): string
	local avatar = player.avatar
	if not avatar or not truck or not truck.Vehicle then
		return "not_a_vehicle"
	elseif vector.magnitude(truck.position - avatar.position) > REACH then
		return "too_far"
	end
	local _, refusal = seats.enter(avatar, truck, call.seat)
	return refusal or "seated"
end)

zone.on_call("Alight", function(player: zone.Player)
	local avatar = player.avatar
	local riding = if avatar then avatar.Riding else nil
	if avatar and riding then
		local truck = riding.vehicle
		local side = truck.Transform.rotation * vector.create(if riding.index % 2 == 0 then -1 else 1, 0, 0)
		-- Nobody gets off through a wall.
		local wall = physics.sweep({ radius = 0.5 }, truck.position + vector.create(0, 1, 0), side, STEP_OFF, { ignore = truck })
		seats.leave(avatar)
		walker.warp(avatar, truck.position + side * (if wall then wall.distance else STEP_OFF))
	end
end)

return {}
