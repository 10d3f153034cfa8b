--!strict
-- The types of `@worldcast/items`, for editors. The server supplies the module itself.
-- It brings `@worldcast/loot`, whose data has the slots, containers and wares, and the spawn keys `container` and `vendor`.

local loot = require("./loot")
local zone = require("./zone")

export type Stats = { [string]: number }
--- All containers with one name and label have the same contents.
export type Container = string | { name: string, label: string? }

type Module = {
	--- Runs when a player has joined, and after each commit that changes its equipment.
	on_equip: (handler: (player: zone.Player, stats: Stats) -> ()) -> (),

	--- The sums for what the player has equipped. A stat that no item has is nil.
	stats: (player: zone.Player) -> Stats,
	equip: (player: zone.Player, id: number, slot: string?) -> (boolean?, loot.Refusal?),
	unequip: (player: zone.Player, slot: string) -> (boolean?, loot.Refusal?),
	drop: (player: zone.Player, id: number, count: number?) -> (boolean?, loot.Refusal?),
	open: (player: zone.Player, container: zone.Entity) -> (boolean?, loot.Refusal?),
	close: (player: zone.Player) -> (),
	--- These two do what the spawn keys do.
	make_container: (entity: zone.Entity, container: Container) -> (),
	make_vendor: (entity: zone.Entity, vendor: string) -> (),
}

return ({} :: any) :: Module
