--!strict
-- The types of `@worldcast/score_timer`, for editors. The server supplies the module itself.

local zone = require("./zone")

type Module = {
	--- An entity with a stopped `ScoreTimer`, which shows `seconds` or 0.
	spawn: (seconds: number?) -> zone.Entity,
	-- Each of these returns its time in seconds.
	start: (timer: zone.Entity) -> number,
	stop: (timer: zone.Entity) -> number,
	--- Stops it for good.
	finish: (timer: zone.Entity) -> number,
	time: (timer: zone.Entity) -> number,
}

return ({} :: any) :: Module
