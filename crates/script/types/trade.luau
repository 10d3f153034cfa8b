--!strict
-- The types of `@worldcast/trade`, for editors. The server supplies the module itself.
-- It brings `@worldcast/loot`.

local loot = require("./loot")
local zone = require("./zone")

--- A player's name, and what it gave.
export type Side = { name: string, items: { loot.Item }, money: loot.Price }

type Module = {
	--- Runs after the commit of a trade, and at most once.
	on_done: (handler: (first: Side, second: Side) -> ()) -> (),

	--- Invites `other`, or opens a trade if that has invited `player`.
	ask: (player: zone.Player, other: zone.Player) -> (boolean?, loot.Refusal?),
	--- Ends a player's trade, or else its invitations. It returns whether there were any.
	cancel: (player: zone.Player) -> boolean,
	partner: (player: zone.Player) -> zone.Player?,
}

return ({} :: any) :: Module
