local test = require("@worldcast/test")

local LOSSY = { link = { rtt = 0.1, jitter = 0.03, loss = 0.2 } }

--- Runs source in the player's zone with the modules at hand, and then lets its effects arrive.
local function run(world, player, source)
	local modules = ""
	for _, name in { "dialog", "missions", "party", "population", "score_timer" } do
		modules ..= `local {name} = require("@worldcast/{name}") `
	end
	local result = world:eval(player, modules .. source)
	world:run(2)
	return result
end

local function printed(world)
	local lines = {}
	for _, line in world:output() do
		table.insert(lines, string.match(line, "^%[moor%] (.*)"))
	end
	return lines
end

test.case("clusters land where the script's test allows, and its handler sees each member", function(world)
	local ann = world:join("Ann", LOSSY)
	world:run(3)
	assert(#ann:entities("Wolf") > 20)
	for _, wolf in ann:entities("Wolf") do
		test.equal({ wolf.position.x >= 0, wolf.Name.text }, { true, "pack" })
	end
	local census = run(world, ann, [[return population.census("moor")]])
	test.equal(census.held + census.on_map + census.pool, 256 * 512 / 2)
	local row = [[local map = population.heat_map("moor") return { buffer.readu8(map, 127), buffer.readu8(map, 128) }]]
	test.equal(run(world, ann, row), { 0x80, 2 })
end)

test.case("a blackout lasts until its number is removed", function(world)
	local ann, is_open = world:join("Ann", LOSSY), "return population.is_open(vector.create(99, 0, 0))"
	local blackout = run(world, ann, "return population.black_out(vector.create(90, 0, 0), 20)")
	test.equal(run(world, ann, is_open), false)
	for _, was_there in { true, false } do
		test.equal(run(world, ann, `return population.remove_blackout({blackout})`), was_there)
	end
	test.equal(run(world, ann, is_open), true)
end)

test.case("a mission's spawns come and go with it", function(world)
	local ann, bo = world:join("Ann", LOSSY), world:join("Bo", LOSSY)
	run(world, ann, [[missions.start(player, "hunt")]])
	test.equal(#bo:entities("Orc"), 1)
	run(world, ann, [[missions.report(player, "kill")]])
	test.equal({ #bo:entities("Orc"), printed(world) }, { 0, { "quarry started", "quarry wave 1", "quarry stopped" } })
end)

test.case("a signal starts waves, whose progress the script is told", function(world)
	local ann = world:join("Ann", LOSSY)
	run(world, ann, [[population.signal("horn")]])
	for _ = 1, 2 do
		run(world, ann, [[zone.entities("Orc")[1]:despawn()]])
	end
	test.equal(printed(world), { "siege started", "siege wave 1", "siege wave 2", "siege cleared" })
end)

test.case("a script hears each verdict, and who gave it", function(world)
	local ann, bo = world:join("Ann", LOSSY), world:join("Bo", LOSSY)
	local function ask(who)
		local question = [[{ text = "sure", timeout = 9, buttons = { { text = "yes" }, { text = "no", style = "danger" } } }]]
		run(world, ann, `dialog.ask({who}, {question}, function(verdict, by) print(verdict .. (by[1] and " " .. by[1].name or "")) end)`)
	end
	local function press(player, button)
		player:call("Answer", { dialog = player:find("Dialog").Dialog.id, button = button })
		world:run(2)
	end
	ask("zone.players()")
	test.equal(bo:find("Dialog").Dialog.buttons[2], { text = "no", style = "Danger" })
	press(bo, 2)
	ask("player")
	ask("player")
	press(ann, 1)
	ask("player")
	test.equal(run(world, ann, "return { dialog.is_open(player), dialog.cancel(player), dialog.cancel(player) }"), { true, true, false })
	ask("player")
	world:run(9)
	ask("player")
	world:eval(ann, [[player:disconnect("bye")]])
	world:run(1)
	test.equal(printed(world), { "refused Bo", "replaced Ann", "confirmed Ann", "cancelled", "timed_out", "deserted" })
end)

test.case("a timer counts between its start and its stop, and a finished one stays", function(world)
	local ann, timer = world:join("Ann", LOSSY), [[zone.entities("ScoreTimer")[1] ]]
	run(world, ann, "score_timer.spawn(10)")
	for _, step in { { "start", 10 }, { "stop", 12 }, { "start", 12 }, { "finish", 14 }, { "start", 14 }, { "time", 14 } } do
		test.near(run(world, ann, `return score_timer.{step[1]}({timer})`), step[2], 0.1)
	end
	test.equal(ann:find("ScoreTimer").ScoreTimer.ended, true)
end)
