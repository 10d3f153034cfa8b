--!strict
-- The types of `@worldcast/saves`, for editors. The server supplies the module itself.

local zone = require("./zone")

type Module = {
	--- A copy of the value that was last set, whether or not that has been committed.
	get: (player: zone.Player, key: string) -> any,
	--- A copy of the value that a crash would leave. This is what a client may be shown.
	committed: (player: zone.Player, key: string) -> any,
	--- `nil` removes the key. `on_saved` runs after the commit, if the player is still in this zone.
	set: (player: zone.Player, key: string, value: any, on_saved: ((player: zone.Player) -> ())?) -> (),
}

return ({} :: any) :: Module
