--!strict

local test = require("@worldcast/test")

local TOWN: test.JoinOptions = { zone = "town", link = { rtt = 0.1, jitter = 0.03, loss = 0.2 } }
local EAST, WEST = -math.pi / 2, math.pi / 2

local function avatar(player: test.Player, name: string?): test.Entity
	return player:get("Name", { text = name or player.name })
end

local function put(world: test.World, player: test.Player, x: number, z: number)
	world:eval(player, "player.avatar.position = ...", vector.create(x, 0, z))
end

local function nearest_truck(player: test.Player)
	for _, truck in player:entities("Car") do
		if vector.magnitude(truck.position) < 6 then
			return truck
		end
	end
	error("no truck stands on the square")
end

--- The changes of the flag that a player has been shown since the last time.
local function alarms(player: test.Player)
	local shown = {}
	for _, event in player:events("change") do
		if event.component == "Alarm" and (event.fields.raised or not event.initial) then
			table.insert(shown, event.fields.raised)
		end
	end
	return shown
end

test.case("an avatar walks no faster on a diagonal, and others see it", function(world: test.World)
	local ann, bo = world:join("Ann", TOWN), world:join("Bo", TOWN)
	put(world, ann, -5, 15)
	ann:input("Controls", { forward = 1, right = 1 })
	world:run(1)
	ann:input("Controls", {})
	world:run(2)
	local way = avatar(bo, "Ann").position - vector.create(-5, 0, 15)
	test.equal(avatar(bo, "Ann").position, avatar(ann).position)
	test.near(way.x, -way.z, 0.02)
	test.near(vector.magnitude(way), 6, 1.5)
end)

test.case("a house stops an avatar, the stairs lead onto the rampart, and the lift up the tower", function(world: test.World)
	local ann = world:join("Ann", TOWN)
	put(world, ann, 15, 5)
	ann:input("Controls", { forward = -1 })
	world:run(3)
	test.near(avatar(ann).position, vector.create(15, 0, 9.5), 0.01)
	put(world, ann, -14, 24)
	world:wait(function()
		return avatar(ann).position.z > 33
	end)
	test.equal(avatar(ann).position.y, 3)
	ann:input("Controls", {})
	world:run(12 - world:time() % 16 + 5)
	put(world, ann, -16.4, -19.5)
	world:run(9)
	test.near(avatar(ann).position.y, 6.15, 0.25)
end)

test.case("of two who ask for the wheel one gets it, drives, and carries the other", function(world: test.World)
	local ann, bo, cy = world:join("Ann", TOWN), world:join("Bo", TOWN), world:join("Cy", TOWN)
	for _, player in { ann, bo } do
		player:call("Board", { seat = 0 }, nearest_truck(player))
	end
	world:run(2)
	local truck = nearest_truck(cy)
	test.equal(truck.Vehicle.taken, { true, false, false, false })
	local driver, passenger = ann, bo
	if avatar(bo).Riding then
		driver, passenger = bo, ann
	end
	test.equal(passenger:request("Board", { seat = 0 }, nearest_truck(passenger)).reply, "taken")
	test.equal(passenger:request("Board", {}, nearest_truck(passenger)).reply, "seated")
	test.equal(passenger:request("Board", { seat = 3 }, nearest_truck(passenger)).reply, "seated")
	test.equal({ nearest_truck(driver).owned, nearest_truck(passenger).owned }, { true, false })

	driver:input("Controls", { forward = 1 })
	passenger:input("Controls", { right = 1 })
	world:run(2)
	driver:input("Controls", { jump = true })
	passenger:input("Controls", {})
	world:run(2)
	test.equal({ truck.Vehicle.passengers, truck.Vehicle.taken }, { 2, { true, false, false, true } } :: { any })
	test.near(truck.position, vector.create(4, 0, -22), 5)
	test.equal(cy:request("Board", {}, truck).reply, "too_far")

	passenger:call("Alight")
	driver:leave()
	world:run(2)
	test.near(avatar(cy, passenger.name).position, truck.position + vector.create(2.5, 0, 0), 0.02)
	test.equal({ truck.Vehicle.passengers, cy:get("Seat", { index = 3 }).Seat.player }, { 0, "" } :: { any })
	world:run(5)
	test.equal(#cy:entities("Seat"), 0)
end)

test.case("the raider sets off the market's alarm, for those inside alone, and it clears", function(world: test.World)
	local ann, bo, cy = world:join("Ann", TOWN), world:join("Bo", TOWN), world:join("Cy", TOWN)
	put(world, bo, -60, 0)
	put(world, cy, -30, 20)
	test.equal(#ann:entities("OutlineBox"), 2)
	world:run(25)
	test.equal({ alarms(ann), alarms(bo), alarms(cy) }, { { true }, {}, {} })
	test.equal({ bo:get("Alarm").Alarm.zone.Name.text, #cy:entities("Alarm") }, { "Shrine", 0 } :: { any })
	world:run(80)
	test.equal({ alarms(ann), alarms(bo), alarms(cy) }, { { false }, {}, {} })
end)

test.case("nobody fires from a safe zone or is hurt in one, and a dead raider raises no alarm", function(world: test.World)
	local ann, bo = world:join("Ann", TOWN), world:join("Bo", TOWN)
	put(world, ann, 19, -10)
	world:run(17)
	local raider = avatar(bo, "Raider")
	ann:input("Controls", { yaw = EAST, fire = true })
	world:run(3)
	test.equal({ raider.Health.points, avatar(bo, "Ann").Health.points, #bo:calls("Shot") }, { 100, 100, 0 })

	ann:input("Controls", {})
	world:run(0.5)
	put(world, ann, 40, -10)
	world:run(1.5)
	ann:input("Controls", { yaw = WEST, fire = true })
	world:run(2)
	ann:input("Controls", {})
	world:run(1)
	assert(raider.Dead and avatar(bo, "Ann").Health.points < 100, "both were hit")
	world:run(66)
	test.equal({ raider.held, alarms(bo) } :: { any }, { true, { true, false } } :: { any })
end)
