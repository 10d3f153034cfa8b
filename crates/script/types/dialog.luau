--!strict
-- The types of `@worldcast/dialog`, for editors. The server supplies the module itself.

local zone = require("./zone")

export type Button = { text: string, style: ("plain" | "primary" | "danger")? }

export type Question = {
	--- A key that clients look up in the player's language.
	text: string,
	--- What to put in the text's placeholders.
	values: { [string]: string }?,
	placement: ("centre" | "top" | "bottom" | "left" | "right")?,
	--- Up to two. The first confirms, and the second refuses.
	buttons: { Button }?,
	timeout: number?,
}

export type Verdict = "confirmed" | "refused" | "timed_out" | "replaced" | "deserted" | "cancelled"

--- `players` are all who confirmed, the one who refused, or the one who was asked something else.
export type Handler = (verdict: Verdict, players: { zone.Player }) -> ()

type Module = {
	ask: (who: zone.Player | { zone.Player }, question: Question, handler: Handler?) -> (),
	--- Asks a party's members, as they come and go.
	ask_party: (party: string, question: Question, handler: Handler?) -> (),
	is_open: (player: zone.Player) -> boolean,
	--- Closes the question that a player has open, for all who are in it.
	cancel: (player: zone.Player) -> boolean,
}

return ({} :: any) :: Module
