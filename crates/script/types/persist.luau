--!strict
-- The types of `@worldcast/persist`, for editors. The server supplies the module itself.
-- It declares the spawn key `persist`.

local records = require("./records")
local zone = require("./zone")

--- A stored value that the schema has no place for. Without a `field` it is a whole component.
export type Misfit = { component: string, field: string?, value: any }

type Module = {
	--- Does what `persist = true` does in a spawn table.
	keep: (entity: zone.Entity) -> (),
	--- Deletes an entity from the save, and leaves it in the zone.
	release: (entity: zone.Entity) -> (),
	--- False in an instance without a key, and in a copy of a full zone.
	is_stored: () -> boolean,
	--- A persistent entity's number, which is its own in this zone for good.
	id: (entity: zone.Entity) -> number?,
	--- The oldest first.
	entities: () -> { zone.Entity },
	--- The name of a persistent entity's owner, who may be away.
	owner: (entity: zone.Entity) -> string?,
	set_owner: (entity: zone.Entity, owner: (zone.Player | string)?) -> (),
	misfits: (entity: zone.Entity) -> { Misfit },
	--- Also deletes them from the save.
	take_misfits: (entity: zone.Entity) -> { Misfit },
	--- Commits every change so far, with all else that this handler saves.
	commit: (on_saved: records.OnSaved?, on_failed: records.OnFailed?) -> (),
}

return ({} :: any) :: Module
