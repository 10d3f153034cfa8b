--!strict
-- The types of `@worldcast/mail`, for editors. The server supplies the module itself.

local records = require("./records")
local zone = require("./zone")

type Module = {
	--- Leaves a letter for a player, who may be offline. It returns false for a guest, who gets no mail.
	send: (
		to: zone.Player | string,
		topic: string,
		body: any,
		on_saved: records.OnSaved?,
		on_failed: records.OnFailed?
	) -> boolean,
	--- Runs once for each letter on a topic. The letter is deleted together with all that the handler saves.
	on_receive: (topic: string, handler: (player: zone.Player, body: any) -> ()) -> (),
}

return ({} :: any) :: Module
