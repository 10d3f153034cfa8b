--!strict
-- The types of `@worldcast/endless`, for editors. The server supplies the module itself.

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

type Module = {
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
