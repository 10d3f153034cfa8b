--!strict
-- The types of `@worldcast/endless`, for editors. The server supplies the module itself.

local dialog = require("./dialog")
local zone = require("./zone")

--- Left out, the seed is 0, and the tier and the level are 1.
export type Run = { seed: number?, tier: number?, affixes: { string }?, level: number? }

export type Theme = {
	name: string,
	challenges: { { layout: string, weight: number? } }?,
	boss: string,
	treasure: string,
}

export type Mission = { name: string, min_tier: number?, max_tier: number?, weight: number? }

export type Scenario = {
	themes: { Theme },
	--- The levels to a theme.
	levels: number,
	missions: { Mission }?,
}

export type Level = { kind: "challenge" | "boss" | "treasure", theme: string, layout: string, mission: string? }

export type Plan = {
	scenario: Scenario,
	--- The zone that each level is an instance of.
	zone: string,
	--- The loot callback of the items that open a portal.
	callback: string,
	--- A portal's `Look`.
	model: string?,
	--- Where a level's portal opens.
	exit: vector?,
	range: number?,
	question: dialog.Question?,
	--- The board that has each player's best time for a theme.
	board: string?,
}

type Module = {
	--- Has the system play whole runs. Call it in each zone that they start from, and in the plan's own.
	define: (plan: Plan) -> (),
	--- The level that this zone is and its run, or nil. It works at the top level too.
	current: () -> (Level?, Run?),
	--- Says that the level is won. A level's mission does so by itself.
	clear: () -> boolean,
	--- The party has loaded the level.
	on_begin: (handler: () -> ()) -> (),
	--- The way on is open.
	on_clear: (handler: () -> ()) -> (),
	--- The level's mission has run out of time.
	on_fail: (handler: () -> ()) -> (),
	--- The party has reached a treasure room.
	on_score: (handler: (seconds: number) -> ()) -> (),

	--- The level that a run is at. It works in handlers, and at the top level, so that a zone can declare what it needs.
	level: (scenario: Scenario, run: Run) -> Level,
	--- A member in range has called `EnterPortal`.
	on_enter: (handler: (player: zone.Player, portal: zone.Entity, run: Run) -> ()) -> (),

	--- The same run, one level on.
	next: (run: Run) -> Run,
	--- Makes an entity a portal that only one party is sent. The default range is 4.
	open_portal: (portal: zone.Entity, party: string, run: Run, range: number?) -> (),
}

return ({} :: any) :: Module
