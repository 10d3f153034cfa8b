--!strict
-- The types of `@worldcast/physics`, for editors. The server supplies the module itself.
-- It brings `@worldcast/bodies`, and declares the components Collider, RigidBody, Character, Car and Agent, and the input Controls.

local rotation = require("./rotation")
local zone = require("./zone")

export type Hit = zone.Hit
export type Filter = zone.Filter
export type Shape = zone.Shape

--- The input `Controls`, as `zone.on_input` is given it.
export type Controls = {
	--- From -1 to 1. In a car they are the throttle and the wheel.
	forward: number,
	right: number,
	--- In radians: to the left of -z, and above the horizon.
	yaw: number,
	pitch: number,
	--- In a car it is the brake.
	jump: boolean,
	sprint: boolean,
	--- These two are the game's own. `buttons` has 16 bits.
	fire: boolean,
	buttons: number,
}

--- Controls that a script makes. What is left out is zero.
export type Steering = { forward: number?, right: number?, yaw: number?, pitch: number?, jump: boolean?, sprint: boolean? }

--- A named node of the level.
export type Marker = {
	--- The node's name, less any `marker_` before it.
	name: string,
	--- The centre of its box.
	position: vector,
	rotation: rotation.Rotation,
	size: vector,
	--- Which piece of an assembled level it is in, from 1.
	piece: number,
}

--- Pieces that join at their doors, by the paths that `meshes` lists in world.toml.
export type Kit = {
	--- A whole number. It always gives the same level.
	seed: number,
	start: string,
	--- What the rooms after the start are chosen from, and how many there are.
	pieces: { string }?,
	count: number?,
	--- The last room.
	finish: string?,
	--- What closes each door that leads nowhere.
	cap: string?,
}

type Module = {
	--- The first thing that a ray meets.
	raycast: (from: vector, direction: vector, range: number, filter: Filter?) -> Hit?,
	--- The first thing that a shape meets as its centre moves along a ray.
	sweep: (shape: Shape, from: vector, direction: vector, range: number, filter: Filter?) -> Hit?,
	--- The entities that a shape overlaps, and whether it touches the level.
	overlap: (shape: Shape, at: vector, filter: Filter?) -> ({ zone.Entity }, boolean),
	--- A ray from the shooter's eyes, through the world as its player showed it. In a safe zone nothing is fired, and a hit on
	--- something in one has no `entity`.
	shoot: (shooter: zone.Entity, direction: vector, range: number, filter: Filter?) -> (Hit?, ("no_fire" | "protected")?),
	--- The direction that a player looks in.
	aim: (controls: Controls | Steering) -> vector,
	--- Adds to the velocity of a character, a car or a rigid body. With `at`, a body is struck there, and spins.
	shove: (entity: zone.Entity, velocity: vector, at: vector?) -> (),
	--- Has a character or a car that no player controls follow these controls, until it is given others or nil.
	steer: (entity: zone.Entity, controls: Steering?) -> (),
	--- The value of `ignores` that passes through these layers.
	layers: (...number) -> number,
	--- The level's markers whose names start with `prefix`, in any letter case. The top level may ask too.
	markers: (prefix: string?) -> { Marker },
	--- The first marker with this name. It is an error if there is none.
	marker: (name: string) -> Marker,
	--- Makes the zone's level from pieces, in place of any that it has. The top level may do so too.
	assemble: (kit: Kit) -> (),
	--- At the top level: something has begun to overlap a collider that is a trigger.
	on_enter: (handler: (trigger: zone.Entity, entity: zone.Entity) -> ()) -> (),
	--- At the top level: it has ceased to. Either may have despawned.
	on_leave: (handler: (trigger: zone.Entity, entity: zone.Entity) -> ()) -> (),
	--- At the top level: a character, a car or a rigid body has fallen out of the level.
	on_fall: (handler: (entity: zone.Entity) -> ()) -> (),
}

return ({} :: any) :: Module
