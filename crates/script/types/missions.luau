--!strict
-- The types of `@worldcast/missions`, for editors. The server supplies the module itself.

local loot = require("./loot")
local zone = require("./zone")

export type Mission = {
	objectives: { { deed: string, target: string?, count: number?, text: string? } },
	text: string?,
	ordered: boolean?,
	--- Loot tables.
	rewards: { string }?,
	start: { level: loot.Span?, after: { string }?, once: boolean?, when: ((player: zone.Player) -> boolean)? }?,
	party: boolean?,
	--- Its time limit.
	seconds: number?,
}

export type Pool = {
	categories: { [string]: { missions: { string }, weight: number?, blacklist: number?, days: { string }? } },
	slots: number?,
	--- The price in credits.
	reroll: number?,
	reset: loot.Reset?,
	shared: boolean?,
}

export type Stage = "started" | "resumed" | "objective" | "completed" | "dropped" | "failed"

type Module = {
	define: (data: { missions: { [string]: Mission }?, pools: { [string]: Pool }? }) -> (),
	on_stage: (handler: (player: zone.Player, mission: string, stage: Stage, objective: number?) -> ()) -> (),
	on_party_completed: (handler: (party: string, mission: string) -> ()) -> (),
	on_party_failed: (handler: (party: string, mission: string) -> ()) -> (),

	--- Call it once for a deed, with the player who did it.
	report: (player: zone.Player, deed: string, target: string?, count: number?) -> (boolean?, loot.Refusal?),
	start: (player: zone.Player, mission: string) -> (boolean?, loot.Refusal?),
	abandon: (player: zone.Player, mission: string) -> (boolean?, loot.Refusal?),
	start_for_party: (party: string, mission: string) -> (zone.Entity?, loot.Refusal?),
	reroll: (player: zone.Player, mission: zone.Entity) -> (boolean?, loot.Refusal?),
	--- The level for start conditions, in place of loot's.
	set_level: (player: zone.Player, level: number) -> (),
	--- Tries again to fill the player's empty slots, since a `when` may hold now.
	refresh: (player: zone.Player) -> (),
	--- The entities of the player's own missions, the oldest first.
	of: (player: zone.Player) -> { zone.Entity },
}

return ({} :: any) :: Module
