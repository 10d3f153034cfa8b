local test = require("@worldcast/test")

local kit = {}

local PRELUDE = [[
local state = zone.state
local bodies, boards, mail, persist, records = state.bodies, state.boards, state.mail, state.persist, state.records
local saves, seats = state.saves, state.seats
local function hear(value) table.insert(state.heard, { value = value }) end
]]

--- Runs code in a zone, with the systems at hand.
function kit.run(world: test.World, where: any, code: string, ...: any): ...any
	return world:eval(where, PRELUDE .. code, ...)
end

--- Runs code, and waits for the next value that the zone gives to `hear`.
function kit.ask(world: test.World, where: any, code: string, ...: any): any
	kit.run(world, where, code, ...)
	return world:wait(function()
		return world:eval(where, "return table.remove(zone.state.heard, 1)")
	end).value
end

return kit
