local kit = require("./kit")
local test = require("@worldcast/test")

local await_zone, key, run = kit.await_zone, kit.key, kit.run

--- The party as a client is shown it, as in "Ann@town Bob@nil".
local function roster(world: test.World, player: test.Player): string?
	world:run(2)
	local party, members = player:find("Party"), {}
	for _, member in if party then party.Party.everyone else {} do
		table.insert(members, `{member.name}@{member.zone}`)
	end
	return party and table.concat(members, " ")
end

local function band(world: test.World, ...: test.Player)
	for _, player in { ... } do
		run(world, player, "party.join(player, 'red')")
		world:run(0.5)
	end
end

test.case("a party is one thing across zones, logins and restarts", function(world)
	local ann, bob = world:join("Ann"), world:join("Bob", { zone = "port" })
	band(world, ann, bob)
	test.equal(roster(world, ann), "Ann@town Bob@port")
	bob:leave()
	test.equal(roster(world, ann), "Ann@town Bob@nil")
	run(world, ann, "player:travel('port')")
	bob = world:join("Bob")
	test.equal(roster(world, bob), "Ann@port Bob@town")
	bob = world:join("Bob", { zone = "port" })
	test.equal(roster(world, ann), "Ann@port Bob@port")
	world:restart()
	test.equal(roster(world, world:join("Bob")), "Ann@nil Bob@town")
end)

test.case("a member who leaves or is removed is out, wherever it is", function(world)
	local ann, bob, cy, di = world:join("Ann"), world:join("Bob", { zone = "port" }), world:join("Cy"), world:join("Di")
	local guest = world:join("")
	band(world, ann, bob, cy, di, guest)
	cy:leave()
	guest:leave()
	run(world, ann, "party.remove('red', 'Bob'); party.remove('red', 'Cy')")
	run(world, di, "party.join(player)")
	test.equal({ roster(world, ann), roster(world, di), roster(world, bob) }, { "Ann@town", "Di@town" })
	test.equal(roster(world, world:join("Cy")), nil)
	test.equal(run(world, ann, "return party.everyone('red')"), { { name = "Ann", zone = "town" } })
end)

test.case("a queue matches a party with a player of another zone, and waits before it takes fewer", function(world)
	local ann, bob, cy = world:join("Ann"), world:join("Bob"), world:join("Cy", { zone = "port" })
	band(world, ann, bob)
	run(world, ann, "queue.join(player, 'trio')")
	world:run(3)
	test.equal({ bob:get("Queued").Queued.waiting, run(world, bob, "return queue.of(player)") }, { 2, "trio" })
	run(world, cy, "queue.join(player, 'trio')")
	await_zone(world, "arena", ann, bob, cy)
	test.equal({ key(world, bob), key(world, cy) }, { key(world, ann), key(world, ann) })
	test.equal(run(world, cy, "return zone.settings.match.queue, #zone.settings.match.tickets"), "trio")
	local di, ed = world:join("Di"), world:join("Ed")
	run(world, di, "for _, it in zone.players() do queue.join(it, 'trio') end")
	world:run(18)
	test.equal(di.zone, "town")
	await_zone(world, "arena", di, ed)
	assert(key(world, di) ~= key(world, ann))
end)

test.case("a queue's rule keeps players apart, and a withdrawn ticket is matched with nobody", function(world)
	local players = {}
	for at, rating in { 1000, 2000, 1050, 1990 } do
		players[at] = world:join(`P{at}`, { zone = if at % 2 == 0 then "port" else "town" })
		run(world, players[at], "queue.join(player, 'duel', { rating = ... })", rating)
		world:run(3)
		if at == 2 then
			test.equal({ run(world, players[2], "return queue.leave(player), queue.leave(player)") }, { true, false })
		end
	end
	await_zone(world, "arena", players[1], players[3])
	test.equal({ players[2].zone, players[4].zone, players[2]:find("Queued") }, { "port", "port" })
	local fifth = world:join("P5", { zone = "port" })
	band(world, players[2], players[4], fifth)
	test.equal({ run(world, fifth, "return select(2, queue.join(player, 'duel'))") }, { "NotAllowed" })
end)

test.case("a player who comes back finds its match, until that is over", function(world)
	local ann = world:join("Ann")
	local bob = world:join("Bob")
	run(world, ann, "for _, it in zone.players() do queue.join(it, 'duel', { rating = 1 }) end")
	await_zone(world, "arena", ann, bob)
	run(world, ann, "zone.state.round = 3")
	ann:leave()
	bob:leave()
	world:run(100)
	ann = world:join("Ann")
	await_zone(world, "arena", ann)
	test.equal({ run(world, ann, "return zone.state.round, runs.is_on(), runs.finish()") }, { 3, true })
	world:run(1)
	bob = world:join("Bob")
	world:run(3)
	test.equal(bob.zone, "town")
end)

test.case("tickets that match nobody hold up no later pair", function(world)
	for number = 1, 80 do
		world:join(`P{number}`, { hosts = true })
	end
	run(world, "town", "for at, it in zone.players() do queue.join(it, 'duel', { rating = 1000 * at }) end")
	world:run(2)
	local ann, bob = world:join("Ann"), world:join("Bob")
	run(world, ann, "queue.join(player, 'duel', { rating = 0 })")
	run(world, bob, "queue.join(player, 'duel', { rating = 0 })")
	world:run(2)
	test.equal({ ann.zone, bob.zone }, { "arena", "arena" })
end)
