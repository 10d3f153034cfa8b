--!strict
-- The types of `@worldcast/safe_zones`, for editors. The server supplies the module itself.
-- It brings `@worldcast/bodies`, and declares the components SafeZone, SafePoint, Faction and Dead for you to write,
-- and Outline, OutlineBox and Alarm, which it writes.

local zone = require("./zone")

type Module = {
	--- At the top level: replaces the test by Faction. It is never asked about a Dead entity.
	enemy_test: (test: (entity: zone.Entity, safe_zone: zone.Entity) -> boolean) -> (),
	--- The valid safe zones that a point is in.
	at: (point: vector) -> { zone.Entity },
	--- The same for where an entity is.
	around: (entity: zone.Entity) -> { zone.Entity },
	is_protected: (entity: zone.Entity) -> boolean,
	may_fire: (entity: zone.Entity) -> boolean,
	--- Whether a safe zone's alarm is raised. It is nil until the end of the tick that the safe zone spawns in.
	alarm: (safe_zone: zone.Entity) -> boolean?,
}

return ({} :: any) :: Module
