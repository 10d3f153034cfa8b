--!strict
-- The types of `@worldcast/party`, for editors. The server supplies the module itself.

local zone = require("./zone")

--- `zone` is nil for a member who is offline.
export type Member = { name: string, zone: string? }

type Module = {
	--- Puts a player in the party with this id, or else in a new one, and returns the id.
	join: (player: zone.Player, id: string?) -> string,
	leave: (player: zone.Player) -> boolean,
	of: (player: zone.Player) -> string?,
	--- Its members in this zone, in the order that they joined.
	members: (id: string) -> { zone.Player },
	--- Its members in every zone, and those who are offline. One of them must be in this zone.
	everyone: (id: string) -> { Member },
	--- Takes a member out, wherever it is.
	remove: (id: string, member: zone.Player | string) -> (),
	--- The name of its members' group, for relevancy and calls.
	group: (id: string) -> string,
}

return ({} :: any) :: Module
