--!strict
-- The types of `@worldcast/party`, for editors. The server supplies the module itself.

local zone = require("./zone")

type Module = {
	--- Puts a player in the party with this id, or else in a new one, and returns the id.
	join: (player: zone.Player, id: string?) -> string,
	leave: (player: zone.Player) -> boolean,
	of: (player: zone.Player) -> string?,
	--- Its members in this zone, in the order that they joined.
	members: (id: string) -> { zone.Player },
	--- The name of its members' group, for relevancy and calls.
	group: (id: string) -> string,
}

return ({} :: any) :: Module
