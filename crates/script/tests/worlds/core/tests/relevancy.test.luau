local kit = require("./kit")
local test = require("@worldcast/test")

test.case("each rule reaches the players that it names", function(world)
	local ann, bob = kit.pair(world)
	world:eval(bob, "player.avatar.position = vector.create(80, 0, 0); player:join_group('red')")
	for rule, seen in {
		["nil"] = { true, false },
		["'always'"] = { true, true },
		["'owner'"] = { true, false },
		["{ within = 90 }"] = { true, true },
		["{ group = 'red' }"] = { false, true },
		["{ players = zone.players('red') }"] = { false, true },
		["{ group = 'red', near = true }"] = { false, false },
		["{ any = { 'owner', { group = 'red' } } }"] = { true, true },
	} do
		world:eval(ann, `zone.spawn(\{ Transform = \{}, Name = \{ text = ... }, owner = player, relevancy = {rule} })`, rule)
		world:run(2)
		test.equal({ [rule] = kit.sees({ ann, bob }, rule) }, { [rule] = seen })
	end
end)

test.case("each field goes to its audience alone", function(world)
	local ann, bob = kit.pair(world)
	world:eval(bob, "player:join_group('red'); assert(player:in_group('red'))")
	world:eval(ann, "zone.spawn({ Secrets = { mine = 1, theirs = 2, ours = 3, kept = 4 }, owner = player, audiences = { team = 'red' } })")
	world:run(2)
	test.equal(ann:find("Secrets").Secrets, { mine = 1 })
	test.equal(bob:find("Secrets").Secrets, { theirs = 2, ours = 3 })
	world:eval(bob, "player:leave_group('red')")
	world:run(2)
	test.equal(bob:find("Secrets").Secrets, { theirs = 2 })
end)

test.case("an entity leaves for the reason that the script gave", function(world)
	local ann = kit.pair(world)
	for command, reason in {
		["hide()"] = "out of view",
		["revoke()"] = "revoked",
		["revoke_from(player)"] = "revoked",
		["tear_off()"] = "torn off",
		["despawn()"] = "despawned",
	} do
		world:eval(ann, "zone.state.orc = zone.spawn('orc')")
		world:run(1)
		ann:skip_events()
		world:eval(ann, `zone.state.orc:{command}`)
		world:run(2)
		test.equal(ann:events("leave")[1].reason, reason)
	end
end)

test.case("a viewpoint brings a place into view, and explain says why", function(world)
	local ann = kit.pair(world)
	world:eval(ann, "zone.state.mob = zone.spawn({ prefab = 'mob', position = vector.create(500, 0, 0), relevancy = { keep = true } })")
	world:run(1)
	assert(world:eval(ann, "return player:explain(zone.state.mob)"):find("out of range"))
	world:eval(ann, "player.viewpoints = { { at = player.avatar }, { at = vector.create(495, 0, 0), radius = 10 } }")
	world:run(1)
	test.equal({ world:eval(ann, "return player:explain(zone.state.mob)") }, { "in view: its rule holds", true })
	world:eval(ann, "player.viewpoints = {}")
	world:run(2)
	assert(kit.named(ann, "Mob").stale)
end)

test.case("stats show the link, the budget and what was metered", function(world)
	local ann = kit.pair(world)
	world:eval(ann, "player.budget = 500; player:meter(true); player.avatar.Name.text = 'Annabel'")
	world:run(2)
	local stats = world:eval(ann, "return player:stats()")
	assert(stats.round_trip >= 0.1 and stats.budget == 500 and stats.metered["Name.text"] >= 7)
end)
