local kit = require("./kit")
local test = require("@worldcast/test")

local await_zone, run = kit.await_zone, kit.run

local at = vector.create

local function board(world: test.World): (test.Player, test.Player)
	local ann, bob = world:join("Ann"), world:join("Bob")
	run(
		world,
		ann,
		[[local at, ann, bob = vector.create, table.unpack(zone.players())
		local mounts = { at(1, 0, 0), { offset = at(0, 2, 0), turret = true } }
		local truck = zone.spawn({ Cargo = { label = "truck" }, Transform = {}, seats = { mounts = mounts }, owner = ann, persist = true })
		local gun = { parent = seats.seat(truck, 1), offset = at(0, 0, -3) }
		truck.Cargo.next = zone.spawn({ Cargo = { label = "gun" }, attach = gun, persist = true })
		seats.enter(ann.avatar, truck, 0)
		seats.enter(bob.avatar, truck, 1)
		zone.state.truck = truck]]
	)
	world:run(3)
	return ann, bob
end

local function trucks(world: test.World, name: string): number
	return run(world, name, "return #zone.entities('Vehicle')")
end

test.case("a turret turns with its rider and its gun, and the gun outlasts the rider", function(world)
	local ann, bob = board(world)
	run(world, ann, "bodies.aim(seats.seat(zone.state.truck, 1), rotation.from_angles(math.pi / 2))")
	world:run(2)
	test.near(ann:get("Cargo", { label = "gun" }).position, at(-3, 2, 0), 0.05)
	bob:leave()
	world:run(10)
	test.near(ann:get("Cargo", { label = "gun" }).position, at(-3, 2, 0), 0.05)
	test.equal(run(world, ann, "return (pcall(bodies.aim, seats.seat(zone.state.truck, 0), rotation.identity))"), false)
end)

test.case("a rotation is made from yaw, pitch and roll", function(world)
	local turn = "local turn = rotation.from_angles(select(2, ...)); return turn * (...)"
	test.near(run(world, "town", turn, at(0, 0, -1), math.pi / 2, math.pi / 6), at(-0.866, 0.5, 0), 0.001)
	test.near(run(world, "town", turn, at(0, 1, 0), 0, 0, math.pi / 2), at(-1, 0, 0), 0.001)
	test.near(run(world, "town", turn, at(0, 1, 0), math.pi / 2, math.pi / 6, 0, "z"), at(-0.866, 0, 0.5), 0.001)
end)

test.case("a vehicle travels with its riders, its attachments and its owner", function(world)
	local ann, bob = board(world)
	run(world, ann, "seats.travel(zone.state.truck, 'port', { position = vector.create(50, 0, 0) })")
	await_zone(world, "port", ann, bob)
	local truck = ann:get("Cargo", { label = "truck" })
	test.equal({ truck.owned, truck.Cargo.next.Cargo.label, world:output() }, { true, "gun", { "[port] truck arrived" } })
	test.near({ truck.Cargo.next.position, ann:get("Name", { text = "Bob" }).position }, { at(50, 2, -3), at(50, 2, 0) }, 0.05)
	world:crash()
	test.equal({ trucks(world, "town"), trucks(world, "port") }, { 0, 1 })
end)

test.case("a vehicle stays when its journey is refused, or nobody is aboard", function(world)
	local ann = board(world)
	run(world, ann, "seats.travel(zone.state.truck, 'closet')")
	world:run(3)
	world:faults()
	test.equal({ ann.zone, trucks(world, "town"), trucks(world, "closet") }, { "town", 1, 0 })
	local alone = "for _, it in zone.players() do seats.leave(it.avatar) end return select(2, seats.travel(zone.state.truck, 'port'))"
	test.equal(run(world, ann, alone), "NotAllowed")
end)

test.case("a persistent vehicle waits in its rider's save through zones that would lose it", function(world)
	local ann = board(world)
	local twice = "seats.travel(zone.state.truck, 'arena'); return select(2, seats.travel(zone.state.truck, 'port'))"
	test.equal(run(world, ann, twice), "NotAllowed")
	await_zone(world, "arena", ann)
	assert(not ann:find("Vehicle") and world:output()[1]:find("stays in its rider's save"))
	world:crash()
	world:join("Ann")
	world:join("Bob")
	test.equal(trucks(world, "town"), 1)
end)

test.case("a vehicle travels to an instance with a key, with a rider that is no player", function(world)
	local ann = board(world)
	run(
		world,
		ann,
		[[local pet = zone.spawn({ Cargo = { label = "pet" }, Transform = {}, owner = player })
		seats.leave(zone.players()[2].avatar)
		seats.enter(pet, zone.state.truck, 1)
		seats.travel(zone.state.truck, "arena", { key = "ann" })]]
	)
	await_zone(world, "arena", ann)
	test.equal(ann:get("Cargo", { label = "pet" }).Riding.index, 1)
end)

for ticks = 0, 5 do
	test.case(`a crash {ticks} ticks into a journey leaves one vehicle`, function(world)
		local ann = board(world)
		run(world, ann, "seats.travel(zone.state.truck, 'port')")
		for _ = 1, ticks do
			world:step()
		end
		world:crash()
		world:join("Ann")
		world:join("Bob")
		world:run(1)
		test.equal(trucks(world, "town") + trucks(world, "port"), 1)
	end)
end
