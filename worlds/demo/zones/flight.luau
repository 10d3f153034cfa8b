--!strict
-- Open space around a station. Each player flies the ship that it chose in the hangar.

local bodies = require("@worldcast/bodies")
local declare = require("@worldcast/declare")
local fleet = require("../lib/fleet")
local rotation = require("@worldcast/rotation")
local travel = require("../lib/travel")
local zone = require("@worldcast/zone")

local STATION = vector.create(0, 0, -400)
local BERTHS = 8
--- Below these speeds a ship with no input stops, since rounding would keep drag from ever stopping it.
local LEAST_SPEED = 0.6
local LEAST_SPIN = 0.01

type Fly = { throttle: number, pitch: number, yaw: number, roll: number }

local LEVER = { type = "int", range = { -1, 1 } }

declare.input("Fly", { fields = { throttle = LEVER, pitch = LEVER, yaw = LEVER, roll = LEVER }, missing = "repeat" })
declare.component("Pilot", { name = { type = "string", max_len = 128 } })
declare.component("Tracker")

travel.offer({ "hangar", "town" })

local function part(model: string, size: number, spin: number, attach: bodies.Attach?): zone.Entity
	return zone.spawn({
		Transform = { position = STATION },
		Body = { movement = "Kinematic", scale = vector.one * size, angular_velocity = vector.create(0, spin, 0) },
		Look = { model = model },
		attach = attach,
	})
end

zone.on_start(function()
	-- The parts name the station before it exists, and show each of the four locks.
	local up = vector.create(0, 1, 0)
	local mast = part("station/mast.obj", 30, 0, { parent = "Station", lock = "Weld", offset = up * 45 })
	part("station/turret.obj", 14, 0, { parent = mast, lock = "Turret", offset = up * 18 }).Tracker = {}
	part("station/beacon.obj", 8, 0, { parent = "Station", lock = "Orbital", arm = vector.create(90, 0, 0), orbit = up * 0.3 })
	part("station/rock.obj", 16, 1, {
		parent = "Station",
		lock = "RotatableOrbital",
		arm = vector.create(0, 130, 0),
		orbit = vector.create(0, 0, 0.15),
	})
	part("station/station.obj", 100, 0.05, nil).Name = { text = "Station" }
end)

zone.on_join(function(player: zone.Player)
	local berth = player.id % BERTHS - BERTHS / 2
	local ship = fleet.spawn(fleet.find(player.state.ship), player, vector.create(berth * 50, 0, 0))
	ship.Pilot = { name = player.name }
	player.avatar = ship
end)

local function steer(ship: zone.Entity, fly: Fly)
	local body, turn = ship.Body, vector.create(fly.pitch, fly.yaw, fly.roll)
	bodies.snap(ship)
	if fly.throttle == 0 and vector.magnitude(body.velocity) < LEAST_SPEED then
		body.velocity = vector.zero
	end
	if turn == vector.zero and vector.magnitude(body.angular_velocity) < LEAST_SPIN then
		body.angular_velocity = vector.zero
	end
	ship.Forces = {
		thrust = vector.create(0, 0, -fly.throttle * ship.Ship.thrust),
		torque = turn * ship.Ship.torque,
		drag = ship.Ship.drag,
		angular_drag = ship.Ship.angular_drag,
	}
end

zone.on_input("Fly", function(player: zone.Player, fly: Fly)
	if player.avatar then
		steer(player.avatar, fly)
	end
end)

zone.every(0.1, function()
	local target = zone.within(STATION, 300, "Ship")[1]
	for _, turret in zone.entities("Tracker") do
		if target and target.position ~= turret.position then
			bodies.aim(turret, rotation.between(vector.create(0, 0, -1), target.position - turret.position))
		end
	end
end)
