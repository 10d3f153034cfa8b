local kit = require("./kit")
local test = require("@worldcast/test")

local ask, run = kit.ask, kit.run

local function gold(world: test.World, player: test.Player): number?
	return run(world, player, "return saves.committed(player, 'gold')")
end

test.case("every zone reads and changes the same records, and they outlast a restart", function(world)
	local count = "for _ = 1, 300 do records.update('count', function(count) return (count or 0) + 1 end) end"
	run(world, "town", count)
	run(world, "port", count)
	run(world, "port", "records.set(records.here('count'), { at = vector.create(1, 2, 3) })")
	world:run(1)
	world:restart()
	test.equal(ask(world, "town", "records.get('count', hear)"), 600)
	test.equal(ask(world, "town", "records.get(records.here('count'), hear)"), nil)
	test.equal(ask(world, "town", "records.get({ zone = 'port', key = 'count' }, hear)"), { at = vector.create(1, 2, 3) })
end)

test.case("a read sees what its handler has set, and a watch each commit until it is cancelled", function(world)
	test.equal(ask(world, "town", "records.set('a', 1); records.get('a', hear)"), 1)
	test.equal(ask(world, "port", "state.watch = records.watch('a', hear)"), 1)
	run(world, "town", "records.update('a', function() end); records.set('a', nil)")
	test.equal(ask(world, "port", ""), nil)
	test.equal({ run(world, "port", "return state.watch:cancel(), state.watch:cancel()") }, { true, false })
	ask(world, "town", "records.set('a', 2, hear)")
	world:run(2)
	test.equal(run(world, "port", "return #state.heard"), 0)
end)

test.case("a crash at any moment leaves all of a transaction across players and records, or none", function(world)
	local outcomes = {}
	for ticks = 0, 4 do
		local ann = world:join("Ann")
		world:join("Bob")
		ask(world, ann, "saves.set(player, 'gold', 10, function() records.set('pot', 0, hear) end)")
		ask(world, ann, "saves.set(zone.players()[2], 'gold', 0, function() hear() end)")
		run(
			world,
			ann,
			[[local ann, bob = table.unpack(zone.players())
			records.transaction({ pot = "pot", note = records.here("note") }, function(values)
				saves.set(ann, "gold", 3)
				saves.set(bob, "gold", 2)
				values.pot += 5
				values.note = "paid"
			end)]]
		)
		for _ = 1, ticks do
			world:step()
		end
		world:crash()
		test.equal(ann.status, "disconnected")
		-- It waits until a lock of the crashed server has lapsed.
		local pot = ask(world, "town", "records.transaction({ pot = 'pot', note = records.here('note') }, function(values) hear(values.pot) end)")
		outcomes[`{gold(world, world:join("Ann"))} {gold(world, world:join("Bob"))} {pot}`] = true
		world:restart()
	end
	test.equal(outcomes, { ["10 0 0"] = true, ["3 2 5"] = true })
end)

test.case("an update that fails says where, and one asked for as the last player leaves still runs", function(world)
	local reason = ask(world, "town", "records.transaction({ 'a' }, function(values) values.b = 1 end, nil, hear)")
	assert(reason:find("`b` is not among the transaction's keys"), reason)
	test.equal(#world:faults(), 1)
	local ann = world:join("Ann")
	run(world, ann, "player.state.counts_leaves = true; player:travel('base', { key = 'ann' })")
	world:wait(function()
		return ann.zone == "base"
	end)
	world:restart()
	test.equal(ask(world, "town", "records.get('leaves', hear)"), 2)
end)

test.case("a board ranks players who are here and who are not, and leaves out guests", function(world)
	local ann, guest = world:join("Ann"), world:join("")
	run(world, ann, "local laps = boards.open('laps', { lowest_first = true }); laps:submit(player, 60); laps:submit(player, 70)")
	run(world, "port", "local laps = boards.open('laps', { lowest_first = true }); laps:submit('Bob', 50); laps:add('Cy', 80)")
	test.equal(run(world, guest, "return boards.open('laps'):submit(player, 1)"), false)
	world:restart()
	test.equal(ask(world, "town", "boards.open('laps'):rank('Ann', hear)"), { rank = 2, name = "Ann", score = 60 })
	test.equal(ask(world, "town", "boards.open('laps'):top(1, hear)"), { { rank = 1, name = "Bob", score = 50 } })
	test.equal(ask(world, "town", "local laps = boards.open('laps'); laps:remove('Bob'); laps:range(2, 5, hear)")[1].name, "Cy")
	test.equal(ask(world, "town", "boards.open('laps'):rank('Bob', hear)"), nil)
end)

test.case("mail waits for an offline player, and arrives once whenever the server crashes", function(world)
	for ticks = 0, 5 do
		ask(world, "port", "mail.send('Ann', 'gold', { amount = 1 }, hear)")
		world:join("Ann", { wait = false })
		for _ = 1, ticks do
			world:step()
		end
		world:crash()
	end
	local ann = world:join("Ann")
	world:run(2)
	test.equal(gold(world, ann), 6)
end)

test.case("a letter whose handler fails comes again only if that had done nothing", function(world)
	local ann = world:join("Ann")
	run(world, ann, "mail.send(player, 'gold', { amount = 1, fails_early = true })")
	run(world, ann, "mail.send(player, 'gold', { amount = 10, fails_late = true })")
	run(world, ann, "mail.send(player, 'gold', { amount = 100 })")
	world:run(6)
	test.equal({ gold(world, ann), #world:faults() }, { 110, 2 })
	ann = world:join("Ann")
	world:run(1)
	test.equal({ gold(world, ann), #world:faults() }, { 110, 1 })
end)

test.case("what an update has saved is undone if its record refuses the value", function(world)
	local ann = world:join("Ann")
	ask(world, ann, "saves.set(player, 'gold', 10, function() hear() end)")
	run(world, ann, "records.update('market', function() saves.set(player, 'gold', 0); return string.rep('x', 2 ^ 20) end)")
	world:run(1)
	local faults = table.concat(world:faults(), "\n")
	assert(faults:find("1048576 bytes"), faults)
	test.equal({ ann.status, gold(world, world:join("Ann")) }, { "disconnected", 10 })
	ask(world, "town", "records.update('market', function() return 1 end, hear)")
end)

test.case("an update sees a set that an earlier update has made", function(world)
	local updates = "records.update('a', function() records.set('a', 100) end); records.update('a', function(a) return a + 1 end, hear)"
	ask(world, "town", updates)
	test.equal(ask(world, "town", "records.get('a', hear)"), 101)
end)
