--!strict
-- The types of `@worldcast/navigation`, for editors. The server supplies the module itself.
-- It brings `@worldcast/physics`, and has the zone bake a navmesh. An entity with an Agent walks on that.

local zone = require("./zone")

--- Whom the navmesh is for.
export type Settings = {
	--- How far paths keep from walls. The default is 0.4.
	radius: number?,
	--- The least headroom. The default is 1.8.
	height: number?,
	--- The highest step. The default is 0.55.
	step: number?,
	--- The steepest slope, in degrees. The default is 45.
	slope: number?,
	--- By default it is half the radius, or more on a large level.
	cell_size: number?,
	--- The lowest and the highest corner of the part of the level to bake.
	bounds: { vector }?,
}

type Module = {
	--- At the top level.
	configure: (settings: Settings) -> (),
	--- At the top level: the level's navmesh has been baked. That is never before the first tick.
	on_ready: (handler: () -> ()) -> (),
	--- At the top level: an agent has arrived, or has gone as near as it can.
	on_stop: (handler: (agent: zone.Entity, arrived: boolean) -> ()) -> (),
	is_ready: () -> boolean,
	--- The nearest point of the navmesh, within 4 units.
	nearest: (to: vector) -> vector?,
	--- The start, the corners and the end of a short way, and whether it gets there. There is none from off the navmesh.
	path: (from: vector, to: vector) -> ({ vector }?, boolean),
}

return ({} :: any) :: Module
