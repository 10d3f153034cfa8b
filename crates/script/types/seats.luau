--!strict
-- The types of `@worldcast/seats`, for editors. The server supplies the module itself.
-- It brings `@worldcast/bodies`, and declares the components Vehicle, Seat and Riding, and the spawn key `seats`.

local rotation = require("./rotation")
local zone = require("./zone")

export type Plan = {
	--- Each seat's place on the vehicle. `bodies.aim` turns one that is a `turret`.
	mounts: { vector | { offset: vector, rotation: rotation.Rotation?, turret: boolean? } },
	--- Seats and their riders reach only viewpoints this near.
	range: number?,
	--- The seconds that an empty seat stays on clients. The default is 5.
	linger: number?,
}

export type Refusal = "taken" | "full" | "no_such_seat" | "not_a_vehicle"

export type Travel = {
	key: string?,
	settings: { [string]: any }?,
	--- Its pose in the other zone, in place of the one that it has here.
	position: vector?,
	rotation: rotation.Rotation?,
}

type Module = {
	--- Runs for a vehicle that has come from another zone, or has come back from a journey that was refused.
	on_arrive: (handler: (vehicle: zone.Entity) -> ()) -> (),
	--- Sends a vehicle to another zone with its riders and all that is attached to it. It needs a player aboard.
	travel: (vehicle: zone.Entity, to: string, options: Travel?) -> (boolean?, "NotAllowed"?),
	--- Makes an entity a vehicle, or changes its seats.
	fit: (vehicle: zone.Entity, plan: Plan) -> (),
	--- Takes or switches to the seat at `index`, from 0, or the first free one. Returns the index, or nil and why.
	enter: (rider: zone.Entity, vehicle: zone.Entity, index: number?) -> (number?, Refusal?),
	--- The entity of the seat at `index`, to aim or to attach things to. What is attached stays when the rider leaves.
	seat: (vehicle: zone.Entity, index: number) -> zone.Entity,
	--- Returns whether the rider had a seat.
	leave: (rider: zone.Entity) -> boolean,
}

return ({} :: any) :: Module
