--!strict
-- The types of `@worldcast/boards`, for editors. The server supplies the module itself.

local records = require("./records")
local zone = require("./zone")

export type Standing = { rank: number, name: string, score: number }

type Who = zone.Player | string
--- It returns false for a guest, who is not ranked.
type Change = (self: Board, who: Who, score: number, on_saved: records.OnSaved?, on_failed: records.OnFailed?) -> boolean
type OnRead = (standings: { Standing }) -> ()

export type Board = {
	--- Keeps the better of this score and the one that it has.
	submit: Change,
	set: Change,
	add: Change,
	remove: (self: Board, who: Who, on_saved: records.OnSaved?, on_failed: records.OnFailed?) -> boolean,
	top: (self: Board, count: number, on_read: OnRead, on_failed: records.OnFailed?) -> (),
	--- `count` entries from the rank `first` on.
	range: (self: Board, first: number, count: number, on_read: OnRead, on_failed: records.OnFailed?) -> (),
	--- The standing is nil for a name that is not on the board.
	rank: (self: Board, who: Who, on_read: (standing: Standing?) -> (), on_failed: records.OnFailed?) -> (),
}

type Module = {
	--- The board with this name, which every zone and host shares. Always open one board with the same options.
	open: (name: string, options: { lowest_first: boolean? }?) -> Board,
}

return ({} :: any) :: Module
