local kit = {}

kit.LOSSY = { rtt = 0.1, jitter = 0.02, loss = 0.2, duplication = 0.05, reordering = 0.05 }

--- Takes what a zone has noted.
function kit.log(world, where)
	return world:eval(where, "local log = zone.state.log; zone.state.log = {}; return log")
end

function kit.pair(world)
	local ann, bob = world:join("Ann", { link = kit.LOSSY }), world:join("Bob", { link = kit.LOSSY })
	world:run(1)
	kit.log(world, ann)
	return ann, bob
end

function kit.named(player, text)
	return player:find("Name", { text = text })
end

--- For each player, whether it holds an entity with this name.
function kit.sees(players, text)
	local seen = {}
	for index, player in players do
		seen[index] = kit.named(player, text) ~= nil
	end
	return seen
end

return kit
