local test = require("@worldcast/test")

local EAST = -math.pi / 2
local POOR = { link = { rtt = 0.15, loss = 0.1 } }

local function eval(world: any, player: any, source: string): ...any
	local modules = 'local physics, navigation = require("@worldcast/physics"), require("@worldcast/navigation")'
	return world:eval(player, `{modules} local at, east = vector.create(0, 1, -5), vector.create(1, 0, 0) {source}`)
end

local function printed(world: any): string
	return (table.concat(world:output(), ", "):gsub("%[%a+%] ", ""))
end

test.case("a character starts at a marker, walks through a trigger, and stops at a wall", function(world)
	local ada = world:join("Ada", POOR)
	ada:input("Controls", { forward = 1, yaw = EAST })
	world:run(4)
	test.near(ada:get("Character").position, vector.create(9.6, 0, -10), 0.03)
	test.equal(printed(world), "enter Ada, leave true")
end)

test.case("queries give hits, on the zone and on a rewind", function(world)
	local ada = world:join("Ada", POOR)
	local hit = eval(world, ada, "return physics.raycast(at, east, 50)")
	test.equal(hit, { distance = 10, position = vector.create(10, 1, -5), normal = vector.create(-1, 0, 0) })
	test.equal(eval(world, ada, "return physics.raycast(at, east, 9)"), nil)
	eval(world, ada, "zone.state.box = zone.spawn({ Transform = { position = at + east * 5 }, Collider = { layer = 3 } })")
	ada:input("Controls", {})
	world:run(2)
	test.near(eval(world, ada, "return physics.sweep({ radius = 0.5 }, at, east, 50).distance"), 4, 0.01)
	test.equal(eval(world, ada, "return physics.raycast(at, east, 50, { layers = { 0 } }).distance"), 10)
	test.equal(eval(world, ada, "return physics.raycast(at, east, 50, { ignore = zone.state.box }).distance"), 10)
	assert(eval(world, ada, "return physics.overlap({ size = vector.one * 10 }, at)[2] ~= nil"))
	local now, shown = eval(world, ada, [[zone.state.box.position += east
		return physics.raycast(at, east, 50).distance, player:rewind():raycast(at, east, 50).distance]])
	test.equal({ now, shown }, { 5.5, 4.5 })
end)

test.case("a script shoves a character, and a body falls out of the level", function(world)
	local ada = world:join("Ada", POOR)
	eval(world, ada, "physics.shove(player.avatar, vector.create(0, 8, 10))")
	eval(world, ada, "zone.spawn({ Transform = { position = east * 40 }, Collider = {}, RigidBody = {} })")
	world:run(5)
	assert(ada:get("Character").position.z > -3)
	test.equal(printed(world), "fall")
end)

test.case("an agent walks round a wall, and is sent only once it could be seen", function(world)
	local ada = world:join("Ada", POOR)
	eval(world, ada, [[zone.state.guard = zone.spawn({
		Transform = { position = vector.create(12, 0, -25) }, Agent = {}, relevancy = "in_sight" })]])
	world:run(2)
	test.equal(ada:find("Agent"), nil)
	assert(eval(world, ada, "local path, whole = navigation.path(at, at + east * 15) return whole and #path > 2"))
	eval(world, ada, "zone.state.guard.Agent.destination = vector.create(0, 0, 5)")
	world:run(14)
	test.near(ada:get("Agent").position, vector.create(0, 0, 5), 0.1)
	test.equal(printed(world), "stop true")
end)

test.case("a population stands on the floor that its area names", function(world)
	local ada = world:join("Ada", POOR)
	world:run(4)
	assert(#ada:entities("Name") > 5)
	for _, entity in ada:entities("Name") do
		assert(entity.Character or (entity.position.y == 4 and entity.position.z < -15))
	end
end)

test.case("a player travels to a zone that has the level larger, and with z up", function(world)
	local ada = world:join("Ada", POOR)
	eval(world, ada, 'player:travel("annex")')
	world:run(3)
	ada:input("Controls", { forward = 1, yaw = EAST })
	world:run(6)
	test.near(ada:get("Character").position, vector.create(19.6, 20, 0), 0.03)
end)

for source, complaint in
	{
		["physics.raycast(at, vector.zero, 5)"] = "a direction is finite and not zero",
		["physics.raycast(at, east, 5, { layer = 1 })"] = "layer",
		["physics.raycast(at, east, 5, { layers = { 32 } })"] = "31",
		["physics.sweep({}, at, east, 5)"] = "radius",
		["physics.marker('strat')"] = "start",
		["physics.shove(zone.spawn({}), east)"] = "`RigidBody`",
		["physics.assemble({ seed = 1, start = 'assets/gate.obj' })"] = "`meshes`",
		["navigation.path(at, east / 0)"] = "finite",
	}
do
	test.case(`{source} is an error`, function(world)
		local _, why = eval(world, world:join("Ada"), `return pcall(function() {source} end)`)
		assert(why:find(complaint, 1, true), why)
	end)
end
