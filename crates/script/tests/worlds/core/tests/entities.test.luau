local kit = require("./kit")
local rotation = require("@worldcast/rotation")
local test = require("@worldcast/test")

test.case("every type of field reaches a client", function(world)
	local ann = kit.pair(world)
	local turn = rotation.about(vector.create(0, 1, 0), 1)
	world:eval(ann, [[zone.spawn({ Everything = {
		bool = true, int = -2^40, float = 2.6, vec2 = vector.create(1, 7), vec3 = vector.create(1, 2, 3), angle = 1,
		rotation = ..., enum = "green", string = "é", bytes = buffer.fromstring("\0\255"), entity = player.avatar,
		some = 0, struct = { a = 1 }, list = { { n = 1 }, { n = 2 } }, map = { [5] = true, [-1] = false },
	} })]], turn)
	world:run(2)
	test.near(ann:find("Everything").Everything, {
		bool = true, int = -2 ^ 40, float = 2.5, vec2 = vector.create(1, 7), vec3 = vector.create(1, 2, 3), angle = 1,
		rotation = turn, enum = "green", string = "é", bytes = buffer.fromstring("\0\255"), entity = kit.named(ann, "Ann"),
		some = 0, struct = { a = 1, b = "" }, list = { { n = 1 }, { n = 2 } }, map = { [5] = true, [-1] = false },
	}, 0.005)
end)

test.case("a table goes over its prefab, and that over the defaults, field by field", function(world)
	local function health(table)
		return world:eval("lab", `local all = \{}; for name, value in zone.spawn({table}).Health do all[name] = value end; return all`)
	end
	test.equal(health("{ Health = {} }"), { points = 100, armour = 0 })
	test.equal(health("'orc'"), { points = 50, armour = 1 })
	test.equal(health("{ prefab = 'orc', Health = { armour = 7 } }"), { points = 50, armour = 7 })
	test.equal(health("{ Health = zone.spawn('orc').Health }"), { points = 50, armour = 1 })
	assert(world:eval("lab", "return zone.spawn({ prefab = 'orc', Health = false }).Health == nil"))
end)

test.case("a refused write or spawn changes nothing", function(world)
	test.equal({ world:eval("lab", [[
		local orc = zone.spawn("orc")
		pcall(function() orc.Health = { armour = 9, points = 101 } end)
		pcall(zone.spawn, { prefab = "orc", priority = -1 })
		return orc.Health.armour, #zone.entities()
	]]) }, { 1, 1 })
end)

test.case("an entity has one handle, which can be a key", function(world)
	assert(world:eval("lab", "local seen = { [zone.spawn('orc')] = true }; return seen[zone.entities('Health')[1]]"))
end)

test.case("a despawned entity's handle never reads the entity that takes its place", function(world)
	world:eval("lab", "zone.state.old = zone.spawn('orc'); zone.state.part = zone.state.old.Health; zone.state.old:despawn()")
	world:run(1)
	world:eval("lab", [[
		local old, new = zone.state.old, zone.spawn("mob")
		assert(old.id:split("v")[1] == new.id:split("v")[1] and old ~= new)
		assert(new.Health.points == 100 and old.Health == nil and not old.alive)
		assert(not pcall(function() return zone.state.part.points end))
	]])
end)

test.case("components are added and removed by assignment, and changes are observed", function(world)
	local ann = kit.pair(world)
	local function step(source)
		world:eval(ann, source)
		world:run(1)
		return kit.log(world, ann)
	end
	test.equal(step("player.avatar.Health = {}"), { "insert 100" })
	test.equal(step("player.avatar.Health.points -= 1; player.avatar.Health.points -= 1"), { "change 98" })
	test.equal(step("player.avatar.Health.armour = 3"), {})
	test.equal(kit.named(ann, "Ann").Health, { points = 98, armour = 3 })
	test.equal(step("player.avatar.Health = nil"), { "remove" })
	test.equal(kit.named(ann, "Ann").Health, nil)
	step("player.avatar.Bag = { items = { 'rope' } }")
	test.equal(step("player.avatar.Bag.items = { 'rope', 'lamp' }"), { "items 2 - lamp" })
	test.equal(step("zone.state.watched = player.avatar; player.avatar:despawn()"), { "despawn false" })
end)

test.case("children are ordered, and follow their parent's end as they were told to", function(world)
	local ann = kit.pair(world)
	world:eval(ann, [[
		local hat = zone.spawn({ Name = { text = "Hat" }, parent = player.avatar })
		local pet = zone.spawn({ Name = { text = "Pet" } })
		pet:set_parent(player.avatar, "detach")
		player.avatar:order_children({ pet })
		zone.spawn({ Name = { text = "Fan" }, Follows = { leader = player.avatar } })
		assert(hat.parent == player.avatar and player.avatar.children[1] == pet)
	]])
	world:run(1)
	test.equal(kit.named(ann, "Ann").children, { kit.named(ann, "Pet"), kit.named(ann, "Hat") })
	world:eval(ann, "player.avatar:despawn()")
	world:run(1)
	assert(not kit.named(ann, "Hat") and not kit.named(ann, "Fan") and kit.named(ann, "Pet").parent == nil)
end)

test.case("a sphere query finds what is inside it and has the components", function(world)
	test.equal({ world:eval("lab", [[
		for _, y in { 1, 4, 6 } do zone.spawn({ prefab = "orc", position = vector.create(0, y, 0) }) end
		zone.spawn({ Transform = {} })
		return #zone.within(vector.zero, 5), #zone.within(vector.zero, 5, "Health")
	]]) }, { 3, 2 })
end)

test.case("timers keep time, and can be cancelled", function(world)
	world:eval("lab", [[
		local state = zone.state
		state.beats = 0
		state.timer = zone.every(0.1, function() state.beats += 1 end)
		zone.after(2, function() state.at = zone.time() end)
		zone.after(1, error):cancel()
	]])
	world:run(10.01)
	test.equal(world:eval("lab", "zone.state.timer:cancel(); return zone.state.beats"), 100)
	world:run(1)
	test.near({ world:eval("lab", "return zone.state.beats, zone.state.at") }, { 100, 2 }, 0.001)
end)

test.case("the wall clock can be set, and runs on", function(world)
	world:set_clock("2030-01-01T00:00:00+01:00")
	world:run(2)
	test.near(world:eval("lab", "return zone.clock()"), 1893452402, 0.1)
end)

test.case("rotations compose and turn vectors", function()
	local x, y = vector.create(1, 0, 0), vector.create(0, 1, 0)
	local quarter = rotation.between(x, y)
	test.near(quarter * x, y, 1e-6)
	test.near(quarter * quarter * x, -x, 1e-6)
	test.near(quarter:inverse() * y, x, 1e-6)
	test.near(rotation.identity:slerp(quarter, 0.5):angle_to(quarter), math.pi / 4, 1e-3)
	assert(not pcall(rotation.about, vector.zero, 1))
end)
