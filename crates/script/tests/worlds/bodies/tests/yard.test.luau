local rotation = require("@worldcast/rotation")
local test = require("@worldcast/test")

local LOSSY = { link = { rtt = 0.1, loss = 0.2 } }
local MODULES = [[
local bodies, seats = require("@worldcast/bodies"), require("@worldcast/seats")
local safe_zones, rotation = require("@worldcast/safe_zones"), require("@worldcast/rotation")
]]

local function eval(world, where, source)
	return world:eval(where, MODULES .. source)
end

test.case("a body has a scale and a mass of 1, and the precision that the script set", function(world)
	local ann = world:join("Ann", LOSSY)
	eval(world, ann, `zone.spawn(\{ Transform = \{ position = vector.create(1.1, 0, 0) }, Body = \{} })`)
	world:run(2)
	local found = ann:find("Body")
	test.equal({ found.position.x, found.Body.scale, found.Body.mass, found.Body.movement }, { 1, vector.one, 1, "Static" })
end)

test.case("a script attaches, aims and detaches, and may name a parent that comes later", function(world)
	local ann = world:join("Ann", LOSSY)
	local inactive = eval(world, ann, [[
		local place = { parent = "Tank", lock = "Turret", offset = vector.create(0, 2, 0) }
		return bodies.pose(zone.spawn({ Name = { text = "Gun" }, attach = place })) == nil
	]])
	world:run(2)
	test.equal({ inactive, #ann:entities("Attachment") }, { true, 0 })
	eval(world, ann, [[zone.spawn({ Name = { text = "Tank" }, Transform = { position = vector.create(5, 0, 0) } })]])
	world:run(2)
	local gun = ann:find("Name", { text = "Gun" })
	test.equal({ gun.parent.Name.text, gun.position }, { "Tank", vector.create(5, 2, 0) })
	local moved, why = pcall(eval, world, ann, `bodies.named("Gun").position = vector.zero`)
	assert(not moved and string.find(tostring(why), "the entity is attached"), tostring(why))
	eval(world, ann, [[
		bodies.aim(bodies.named("Gun"), rotation.about(vector.create(0, 1, 0), 1))
		assert(bodies.detach(bodies.named("Gun")))
	]])
	world:run(2)
	test.equal(gun.position, vector.create(5, 2, 0))
	test.near(gun.Transform.rotation:angle_to(rotation.identity), 1, 0.001)
end)

test.case("a refused seat comes with its reason", function(world)
	local ann = world:join("Ann", LOSSY)
	local answers = eval(world, ann, [[
		local backwards = { offset = vector.one, rotation = rotation.about(vector.create(0, 1, 0), 3) }
		local cart, other = zone.spawn({ Transform = {} }), zone.spawn({ Transform = {} })
		seats.fit(cart, { mounts = { backwards }, linger = 1 })
		local function why(...)
			return select(2, seats.enter(...))
		end
		assert(seats.enter(player.avatar, cart) == 0)
		return { why(other, cart, 0), why(other, cart), why(other, cart, 1), why(cart, other) }
	]])
	test.equal(answers, { "taken", "full", "no_such_seat", "not_a_vehicle" })
	world:run(2)
	test.near(ann:find("Seat", { player = "Ann" }).Attachment.rotation:angle_to(rotation.identity), 3, 0.001)
	assert(eval(world, ann, "return seats.leave(player.avatar)"))
	world:run(2)
	test.equal(#ann:entities("Seat"), 0)
end)

test.case("the script's test finds the enemy, and its error is reported once a search", function(world)
	local ann = world:join("Ann", LOSSY)
	test.equal(
		eval(world, ann, [[
			local fold = bodies.named("Fold")
			zone.spawn({ Transform = {}, Faction = { name = "strangers" } })
			local found = safe_zones.at(vector.zero)[1] == fold and safe_zones.around(player.avatar)[1] == fold
			return { found, #safe_zones.at(vector.one * 9), safe_zones.may_fire(player.avatar), fold.SafeZone.band }
		]]),
		{ true, 0, false, 20 }
	)
	world:run(2)
	test.equal(ann:find("Alarm").Alarm.raised, false)
	eval(world, ann, "for _ = 1, 3 do zone.spawn({ Transform = {}, Wolf = {} }) end")
	world:run(2)
	test.equal({ ann:find("Alarm").Alarm.raised, eval(world, ann, `return safe_zones.alarm(bodies.named("Fold"))`) }, { true, true })
	eval(world, ann, `for _, wolf in zone.entities("Wolf") do wolf.Wolf.rabid = true end`)
	world:run(1)
	local faults = world:faults()
	test.equal(#faults, 1)
	assert(string.find(faults[1], "zones/yard.luau:14: a rabid wolf", 1, true), faults[1])
end)

test.case("a script that writes the systems' own components does not stop the zone", function(world)
	local ann = world:join("Ann", LOSSY)
	eval(world, ann, [[
		local far = vector.create(2e7, 2e7, 2e7)
		local corners = { -far, far, far * vector.create(1, 1, -1) }
		zone.spawn({ Outline = { corners = corners }, OutlineBox = { min = -far, max = far } })
		assert(#safe_zones.at(far * vector.create(-1, 0, 1)) == 0)
		seats.enter(player.avatar, zone.spawn({ Transform = {}, SeatPlan = { mounts = { {} }, linger = -1e-60 } }))
		for _, name in { "Seat", "Riding", "Carried", "Inactive" } do
			local _, why = pcall(zone.spawn, { [name] = {} })
			assert(string.find(tostring(why), "cannot be added", 1, true), why)
		end
	]])
	world:run(2)
	test.equal(ann:find("Vehicle").Vehicle.passengers, 1)
end)

test.case("a mistake is named, with the nearest valid name, and spawns nothing", function(world)
	local ann = world:join("Ann", LOSSY)
	for spec, wanted in {
		['attach = { parent = player.avatar, lock = "turret" }'] = "did you mean `Turret`",
		["attach = { parent = player.avatar, ofset = vector.one }"] = "did you mean `offset`",
		["attach = { parent = 7 }"] = "attach.parent: expected an entity or a name, but got 7",
		['Transform = {}, attach = { parent = "Self" }, Name = { text = "Self" }'] = "its own ancestor",
		["Transform = {}, seats = { mounts = { vector.one, 3 } }"] = "seats.mounts[2]",
		["seats = { mounts = {} }"] = "has no `Transform`",
	} do
		local message = eval(world, ann, `\
			local before = #zone.entities()\
			local _, problem = pcall(zone.spawn, \{ {spec} })\
			assert(#zone.entities() == before)\
			return tostring(problem)`)
		assert(string.find(message, wanted, 1, true), message)
	end
end)

test.case("a flawed outline is logged once", function(world)
	eval(world, "yard", [[zone.entities("SafePoint")[1]:despawn()]])
	world:run(3)
	local id = eval(world, "yard", [[return bodies.named("Fold")]])
	test.equal(world:output(), { `[yard] the safe zone {id} is invalid: it has under three different corners` })
end)
