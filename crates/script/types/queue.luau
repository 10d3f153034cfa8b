--!strict
-- The types of `@worldcast/queue`, for editors. The server supplies the module itself.
-- It brings `@worldcast/party` and `@worldcast/runs`, and declares the component Queued.

local loot = require("./loot")
local zone = require("./zone")

--- A player or a party. `since` is in seconds since 1970.
export type Ticket = { players: { string }, party: string?, data: any, since: number }

export type Definition = {
	--- The zone that a match is an instance of. Its `zone.settings.match` has the `queue` and the `tickets`.
	zone: string,
	size: number,
	--- How few players will do, once one of them has waited for `wait` seconds.
	min_size: number?,
	wait: number?,
	--- Whether these may play together. It is asked as a group grows, and `is_whole` when it would be the match.
	rule: ((tickets: { Ticket }, is_whole: boolean) -> boolean)?,
}

type Module = {
	define: (name: string, definition: Definition) -> (),

	--- Queues a player with the members of its party who are in this zone. It is refused if they are more than a match.
	join: (player: zone.Player, name: string, data: any?) -> (boolean?, loot.Refusal?),
	--- Withdraws the ticket that a player is on, and returns whether there was one.
	leave: (player: zone.Player) -> boolean,
	of: (player: zone.Player) -> string?,
}

return ({} :: any) :: Module
