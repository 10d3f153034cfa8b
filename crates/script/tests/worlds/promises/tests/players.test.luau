local kit = require("./kit")
local test = require("@worldcast/test")

local USE = [[
	function state.use(who)
		assert(who.present)
		who:call("Hello", nil, { on_outcome = function(outcome) print(outcome.reason) end })
		who:join_group("red")
		assert(who:in_group("red") and #zone.players("red") > 0)
		who.avatar = zone.spawn({ Transform = {} })
		who.viewpoints, who.budget = { { at = v(0, 0, 0) } }, 2000
		who.avatar:revoke_from(who)
		who:explain(who.avatar)
		who:meter(true)
		who:stats()
		party.join(who)
		dialog.ask(who, { text = "sure" })
		loot.give(who, "tome")
		missions.start(who, "hunt")
		seats.enter(who.avatar, zone.spawn({ Transform = {}, seats = { mounts = { v(0, 1, 0) } } }))
		who:travel("inn")
		who:disconnect("again")
	end
]]

test.case("a player whose session has just ended can be used for as long as it is present", function(world)
	local ann = world:join("Ann")
	kit.run(world, ann, USE .. "player:disconnect('bye'); state.use(player); state.leave = state.use")
	world:run(1)
	test.equal(world:output(), { "[town] the session ended", "[town] the session ended" })
	test.equal(kit.run(world, "town", "return #zone.players(), #zone.players('red')"), 0)
end)

test.case("a request that nothing will answer is given up at once", function(world)
	local ann = world:join("Ann", { link = { rtt = 0.1 } })
	kit.run(world, ann, "state.Run = function() error('oh') end")
	local start = world:time()
	test.equal({ ann:request("Run").kind, ann:request("Unheard").kind }, { "unanswered", "unanswered" })
	test.equal({ world:time() - start < 0.5, #world:faults() }, { true, 1 })
end)

for first, expected in {
	["'inn'"] = { "inn", "town", "Bob" },
	["'cave'"] = { "cave", "town", "Bob" },
} do
	test.case(`a group is refused whole if one of it has set off for {first}`, function(world)
		local ann, bob = world:join("Ann"), world:join("Bob")
		kit.run(world, ann, `player:travel({first}); zone.travel(zone.players(), 'cave')`)
		kit.run(world, ann, "state.refused = function(_, players) state.left = players[1].name end")
		world:run(1)
		test.equal({ ann.zone, bob.zone, kit.run(world, "town", "return state.left") }, expected)
	end)
end

test.case("a group goes on if one of it has set off for the same place, or has logged out", function(world)
	local ann, bob = world:join("Ann"), world:join("Bob")
	kit.run(world, world:join("Cy"), "player:disconnect('bye')")
	kit.run(world, ann, "player:travel('cave', { key = 'us' }); zone.travel(zone.players(), 'cave', { key = 'us' })")
	world:run(1)
	test.equal({ ann.zone, bob.zone, world:eval(bob, "return #zone.players()") }, { "cave", "cave", 2 })
end)

test.case("a group whose members have each set off for an instance of their own is refused", function(world)
	local ann = world:join("Ann")
	world:join("Bob")
	kit.run(world, ann, [[
		state.refused = function(why) state.why = why end
		for _, each in zone.players() do each:travel('cave') end
		zone.travel(zone.players(), 'cave')
	]])
	world:run(1)
	assert(string.find(kit.run(world, "town", "return state.why"), "cave", 1, true))
end)

for _, is_cut in { true, false } do
	test.case(`an instance waits out the grace time for a second login (cut: {is_cut})`, function(world)
		local function enter()
			local ann = world:join("Ann")
			world:eval(ann, "player:travel('cave', { key = player.name })")
			world:run(1)
			return ann
		end
		local ann = enter()
		world:eval(ann, "zone.state.floor = 7")
		if is_cut then
			ann:cut()
		end
		world:join("Ann")
		world:run(15)
		test.equal(world:eval(enter(), "return zone.state.floor"), 7)
		world:join("Ann")
		world:run(21)
		assert(not table.find(world:zones(), "cave#Ann"))
	end)
end

test.case("no key leads into an instance that has none", function(world)
	local ann, bob = world:join("Ann"), world:join("Bob")
	world:eval(ann, "player:travel('cave')")
	world:run(1)
	world:eval(bob, "player:travel('cave', { key = ... })", world:eval(ann, "return zone.key"))
	world:run(1)
	test.equal({ bob.zone, world:eval(ann, "return #zone.players()") }, { "cave", 1 })
end)

test.case("a fast call, its reply and a fast call back wait for no tick", function(world)
	local ann = world:join("Ann", { zone = "slow", link = { rtt = 0.02 } })
	local function seconds_until_pong(count)
		local sent = world:time()
		world:wait(function()
			return #ann:calls("Pong") == count
		end)
		return world:time() - sent
	end
	ann:call("Ping")
	test.near(seconds_until_pong(1), 0.025, 0.011)
	world:eval(ann, "player:call('Pong')")
	test.near(seconds_until_pong(2), 0.01, 0.006)
	local asked = world:time()
	test.equal(ann:request("Echo", { number = 7 }).reply, 7)
	test.near(world:time() - asked, 0.025, 0.011)
end)
