--!strict
-- The types of `@worldcast/bodies`, for editors. The server supplies the module itself.
-- It declares the components Transform, Body, Forces, Look, Name and Attachment, and the spawn key `attach`.

local rotation = require("./rotation")
local zone = require("./zone")

export type Lock = "Weld" | "Turret" | "Orbital" | "RotatableOrbital"

--- A place on a parent, in the parent's frame.
export type Attach = {
	--- An entity, or its Name. Until something has that name, the child is inactive.
	parent: zone.Entity | string,
	--- The default is "Weld".
	lock: Lock?,
	--- The lock point.
	offset: vector?,
	--- The rotation that the child is mounted with.
	rotation: rotation.Rotation?,
	--- From the lock point to an orbiting child, at an `angle` of zero.
	arm: vector?,
	--- The axis of the orbit, scaled by its speed in radians a second.
	orbit: vector?,
	angle: number?,
	--- Whether the parent's despawn detaches the child, and does not despawn it.
	outlives_parent: boolean?,
}

type Module = {
	--- At the top level: sets the range and the precision of `Transform.position`.
	configure: (space: { range: { number }, precision: number }) -> (),
	attach: (child: zone.Entity, place: Attach) -> (),
	--- Frees the child where it is, and returns whether it was attached.
	detach: (child: zone.Entity) -> boolean,
	--- Turns a turret or a rotatable orbital to a rotation in the world.
	aim: (turret: zone.Entity, to: rotation.Rotation) -> (),
	--- The entity's place and rotation in the world, as clients have them. An inactive one has neither.
	pose: (entity: zone.Entity) -> (vector?, rotation.Rotation?),
	--- Rounds Transform and Body to what clients have, so that a client can predict the next step.
	snap: (entity: zone.Entity) -> (),
	named: (name: string) -> zone.Entity?,
}

return ({} :: any) :: Module
