-- What a client can tell the zone to do, by the verb of its call.
local dialog = require("@worldcast/dialog")
local zone = require("@worldcast/zone")
local errands = require("./errands")
local ferries = require("./ferries")
local items = require("./items")
local uses = require("./uses")

local function anyone(): zone.Player
	local players = zone.players()
	return players[math.random(#players)]
end

--- The player, with a few of the others or with all of them.
local function company(player: zone.Player): { zone.Player }
	local group, share = { player }, if math.random() < 0.2 then 1 else 2 / #zone.players()
	for _, other in zone.players() do
		if other ~= player and math.random() < share then
			table.insert(group, other)
		end
	end
	return group
end

local orders: { [string]: (player: zone.Player) -> () } = {
	give = items.give,
	drop = items.drop,
	drop_paid = items.drop_paid,
	bless = items.bless,
	curse = items.curse,
	board = ferries.board,
	alight = ferries.alight,
	wreck = ferries.wreck,
	send = errands.send,
	set_timer = errands.set_timer,
	use_everyone = uses.everyone,
}

function orders.travel(player: zone.Player)
	errands.travel({ player }, errands.any_place())
end

function orders.enter_cave(player: zone.Player)
	errands.travel({ player }, "cave#b")
end

function orders.enter_inn(player: zone.Player)
	errands.travel({ player }, "inn")
end

--- `on_join` sends it on at once.
function orders.pass_through(player: zone.Player)
	player.state.onward = errands.any_place()
	errands.travel({ player }, errands.any_place())
end

function orders.lead(player: zone.Player)
	errands.travel(company(player), errands.any_place())
end

--- Two journeys in one tick: the player sets off ahead of its group, to the same place or to another.
function orders.run_ahead(player: zone.Player)
	local place = errands.any_place()
	errands.travel({ player }, if math.random() < 0.5 then place else errands.any_place())
	errands.travel(company(player), place)
end

function orders.save(player: zone.Player)
	errands.save(player, false)
end

function orders.save_and_fail(player: zone.Player)
	errands.save(player, true)
end

function orders.fail_on_leave(player: zone.Player)
	player.state.fails_on_leave = true
end

function orders.ask(player: zone.Player)
	errands.ask(company(player))
end

function orders.cancel(player: zone.Player)
	dialog.cancel(player)
end

--- The one who is kicked is still `present` for the rest of this handler.
function orders.kick(_player: zone.Player)
	local victim = anyone()
	errands.kick(victim)
	if victim.present and math.random() < 0.5 then
		uses.one(victim)
	end
end

function orders.use_anyone(_player: zone.Player)
	uses.one(anyone())
end

return orders
