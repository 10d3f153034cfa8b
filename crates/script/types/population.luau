--!strict
-- The types of `@worldcast/population`, for editors. The server supplies the module itself.

local zone = require("./zone")

--- `count` is a number, or the least and the most.
export type Member = { prefab: string, count: (number | { number })? }

export type Cluster = { spawn: { Member }, weight: number?, heat: number?, spread: number?, blackout: number? }

export type Area = {
	min: vector,
	max: vector,
	clusters: { [string]: Cluster },
	density: number?,
	regions: { { polygon: { vector }, density: number } }?,
	reserve: number?,
	walkable: { { vector } }?,
	blocked: { { vector } }?,
	horizon: number?,
	slack: number?,
	clearance: number?,
	look_ahead: number?,
	delay: number?,
	refill_every: number?,
	refill_share: number?,
	abandon: number?,
	--- On a navmesh, whether clusters land only where a player could walk to them.
	reachable: boolean?,
}

export type Wave = { spawn: { Member }, delay: number?, limit: number? }

export type Spawner = {
	on: ("start" | { every: number } | { radius: number } | { signal: string } | { mission: string })?,
	--- Give `at`, or `area` and `groups`.
	at: { vector }?,
	area: { vector }?,
	groups: number?,
	--- Give `spawn` or `waves`.
	spawn: { Member }?,
	waves: { Wave }?,
	spread: number?,
	respawn: number?,
	lasts: number?,
	cooldown: number?,
	once: boolean?,
	signal: string?,
}

export type Progress = "started" | "wave" | "cleared" | "stopped"

export type Census = {
	clusters: number,
	landing: number,
	destroyed: number,
	held: number,
	on_map: number,
	pool: number,
}

type Module = {
	--- `is_walkable` is asked about each cell when the zone starts, and about the place of each spawn.
	area: (name: string, area: Area, is_walkable: ((position: vector) -> boolean)?) -> (),
	spawner: (name: string, spawner: Spawner) -> (),
	--- `source` is the name of the cluster or the spawner.
	on_spawn: (handler: (entity: zone.Entity, source: string) -> ()) -> (),
	on_progress: (handler: (spawner: string, progress: Progress, wave: number?) -> ()) -> (),

	signal: (name: string) -> (),
	stop: (spawner: string) -> (),
	--- Bars spawns in a circle of every area, and returns a number to remove it by.
	black_out: (centre: vector, radius: number) -> number,
	remove_blackout: (blackout: number) -> boolean,
	--- Whether a position is in an area, walkable, and under no blackout.
	is_open: (position: vector) -> boolean,
	census: (area: string) -> Census,
	--- A copy of its 256 × 256 cells, row by row from `min`.
	heat_map: (area: string) -> buffer,
}

return ({} :: any) :: Module
