local kit = {}

local NAMES = "bodies, dialog, endless, loot, missions, party, safe_zones, saves, seats"
local PRELUDE = `local state, v = zone.state, vector.create; local {NAMES} = {(string.gsub(NAMES, "[%w_]+", "state.%0"))}; `

--- Runs code in the town, with its systems in scope.
function kit.run(world, where, source, ...)
	return world:eval(where, PRELUDE .. source, ...)
end

--- Fails unless the code is refused with these words.
function kit.refused(world, where, source, words)
	local done, why = kit.run(world, where, `return pcall(function() {source} end)`)
	assert(not done and string.find(why, words, 1, true), `{source}: {why}`)
end

return kit
