-- Makes one resting thing of each kind.
require("@worldcast/safe_zones")
local loot = require("@worldcast/loot")
local seats = require("@worldcast/seats")
local zone = require("@worldcast/zone")

loot.define({
	scatter = 0,
	agents = { orb = { health = 25, shrink_after = 600 } },
	tables = { orb = { entries = { { agent = "orb", open = true } } } },
})

local rest: { [string]: (player: zone.Player, place: vector, number: number) -> () } = {}

function rest.nothing() end

--- Half of them are static, and the others slide to a stop.
function rest.bodies(_, place, number)
	local body = if number % 2 == 0 then { movement = "Static" } else { movement = "Newtonian" } :: any
	body.velocity = vector.create(number % 2, 0, 0)
	zone.spawn({ Transform = { position = place }, Body = body, Forces = { drag = 2 } })
end

function rest.attachments(_, place, number)
	local post = zone.spawn({ Transform = { position = place }, Body = { movement = "Static" } })
	zone.spawn({ attach = { parent = post, lock = if number % 2 == 0 then "Weld" else "Turret", offset = vector.one } })
end

function rest.riders(_, place)
	local cart = zone.spawn({ Transform = { position = place }, seats = { mounts = { vector.one } } })
	assert(seats.enter(zone.spawn({ Transform = {} }), cart))
end

--- Each has a friend standing in it.
function rest.safe_zones(_, place)
	local fold = zone.spawn({ Transform = { position = place }, SafeZone = { faction = "town" } })
	for _, corner in { vector.zero, vector.create(8, 0, 0), vector.create(0, 0, 8) } do
		zone.spawn({ Transform = { position = place + corner }, SafePoint = { zone = fold } })
	end
	zone.spawn({ Transform = { position = place + vector.one }, Faction = { name = "town" } })
end

function rest.orbs(player, place)
	assert(loot.spawn(player, "orb", place))
end

function rest.waiting_children(_, _, number)
	zone.spawn({ attach = { parent = `post {number}` } })
end

return rest
