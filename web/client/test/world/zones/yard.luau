--!strict
-- Has a value of every type, and does what a test asks of it.

local bodies = require("@worldcast/bodies")
local declare = require("@worldcast/declare")
local rotation = require("@worldcast/rotation")
local safe_zones = require("@worldcast/safe_zones")
local zone = require("@worldcast/zone")

local EVERYTHING = {
	flag = "bool",
	small = { type = "int", range = { -5, 100 } },
	large = "int",
	exact = "float",
	stepped = { type = "float", range = { -10, 10 }, precision = 0.25 },
	flat = { type = "vec2", range = { -10, 10 }, precision = 0.5 },
	place = "vec3",
	heading = { type = "angle", bits = 8 },
	facing = "rotation",
	mood = { type = "enum", choices = { "calm", "very cross", "Self", "2nd" } },
	words = { type = "string", max_len = 100000 },
	tag = { type = "string", interned = true },
	blob = "bytes",
	friend = { type = "entity", weak = true },
	maybe = "int?",
	pair = { type = "struct", fields = { type = "int", ['say "hi"'] = "string?" } },
	row = { type = "list", of = "int" },
	byName = { type = "map", key = "string", of = "int" },
	byNumber = { type = "map", key = "int", of = "bool" },
}
local WHOLE = { type = "struct", fields = EVERYTHING }

declare.component("Everything", EVERYTHING)
declare.component("Cart", {
	x = { type = "float", range = { 0, 50 }, precision = 0.25 },
	fuel = { type = "int", range = { 0, 9 }, audience = "owner" },
	plan = { type = "string", audience = "server" },
})
declare.component("Option")
declare.input("Throttle", { fields = { push = { type = "float", range = { -1, 1 }, precision = 0.25 } } })

declare.call("Echo", { from = "client", fields = EVERYTHING, reply = WHOLE })
declare.call("Store", { from = "client", fields = EVERYTHING })
declare.call("Count", { from = "client", fields = { number = "int" }, rate = 100000 })
declare.call("Hint", { from = "client", fields = { number = "int" }, unreliable = true, rate = 100000 })
declare.call("Counted", { from = "client", reply = { type = "list", of = "int" } })
declare.call("Once", { from = "client", rate = 0.001 })
declare.call("Ignored", { from = "client", reply = "angle", timeout = 0.05 })
declare.call("Unheard", { from = "client", reply = "bool", timeout = 3600 })
declare.call("Shove", { from = "client" })
declare.call("Travel", { from = "client" })
declare.call("Kick", { from = "client" })
declare.call("Ask", { from = "client", reply = "string" })
declare.call("Question", { fields = { text = "string" }, reply = "string" })
declare.call("Locate", { from = "any_client", reply = { type = "struct", fields = { at = "vec3", facing = "rotation" } } })
declare.call("AreSafe", {
	from = "client",
	fields = { points = { type = "list", of = "vec3" } },
	reply = { type = "list", of = "bool" },
})

local function attach_chain()
	local turned = rotation.about(vector.create(1, 2, 3), 0.7)
	local parent = zone.spawn({ Transform = { position = vector.create(5, 6, 7), rotation = turned }, relevancy = "always" })
	for _, lock in { "Weld", "Turret", "Orbital", "RotatableOrbital" } :: { bodies.Lock } do
		local child = zone.spawn({ Name = { text = lock } })
		local orbit = vector.create(0, 0.0001, 0.0001)
		local offset, arm = vector.create(1, 0, 2), vector.create(3, 1, 0)
		bodies.attach(child, { parent = parent, lock = lock, offset = offset, rotation = turned, arm = arm, orbit = orbit, angle = 1 })
		child.Attachment.aim = rotation.about(vector.create(0, 1, 0), 2)
		parent = child
	end
end

zone.on_start(function()
	attach_chain()
	local market = zone.spawn({ SafeZone = {} })
	for order, corner in { { 0, 0 }, { 8, 0 }, { 8, 8 }, { 4, 3 }, { 0, 8 } } do
		local position = vector.create(corner[1], order - 1, corner[2])
		zone.spawn({ Transform = { position = position }, SafePoint = { zone = market, order = order } })
	end
end)

zone.on_join(function(player: zone.Player)
	player.state.counted = {}
	player.avatar = zone.spawn({ Cart = { fuel = 7 }, Everything = {}, Name = { text = player.name } })
end)

zone.on_input("Throttle", function(player: zone.Player, input: { push: number })
	local cart = (player.avatar :: zone.Entity).Cart
	cart.x = math.clamp(cart.x + input.push, 0, 50)
end)

zone.on_call("Echo", function(_: zone.Player, call: any)
	return call
end)
zone.on_call("Store", function(player: zone.Player, call: any)
	(player.avatar :: zone.Entity).Everything = call
end)
for _, name in { "Count", "Hint" } do
	zone.on_call(name, function(player: zone.Player, call: { number: number })
		table.insert(player.state.counted, call.number)
	end)
end
zone.on_call("Counted", function(player: zone.Player)
	return player.state.counted
end)
for _, name in { "Once", "Ignored" } do
	zone.on_call(name, function() end)
end
zone.on_call("Shove", function(player: zone.Player)
	(player.avatar :: zone.Entity).Cart.x += 10
end)
zone.on_call("Travel", function(player: zone.Player)
	player:travel("shed")
end)
zone.on_call("Kick", function(player: zone.Player)
	player:disconnect("no running")
end)
zone.on_call("Ask", function(player: zone.Player, _: any, _: zone.Entity, reply: (any) -> ())
	player:call("Question", { text = "Who goes there?" }, {
		on_outcome = function(outcome: zone.Outcome)
			reply(outcome.reply)
		end,
	})
end)
zone.on_call("Locate", function(_: zone.Player, _: any, entity: zone.Entity)
	local at, facing = bodies.pose(entity)
	return { at = at, facing = facing }
end)
zone.on_call("AreSafe", function(_: zone.Player, call: { points: { vector } })
	local answers = {}
	for index, point in call.points do
		answers[index] = #safe_zones.at(point) > 0
	end
	return answers
end)
