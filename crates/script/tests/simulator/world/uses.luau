-- Everything that a script can do with a player. None of it may fail while the player is `present`.
local declare = require("@worldcast/declare")
local dialog = require("@worldcast/dialog")
local loot = require("@worldcast/loot")
local party = require("@worldcast/party")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")
local errands = require("./errands")
local ferries = require("./ferries")
local items = require("./items")

declare.call("Greet")

type Use = (player: zone.Player) -> ()

local function avatar_of(player: zone.Player): zone.Entity
	return assert(player.avatar)
end

--- These leave nothing for the model to follow.
local HARMLESS: { Use } = {
	function(player)
		player:call("Greet")
		player:call("Greet", nil, { on_outcome = function() end })
	end,
	function(player)
		zone.call("Greet", nil, { to = player })
		zone.call("Greet", nil, { to = { all_but = player } })
		avatar_of(player):call("Greet", nil, { to = "owner" })
	end,
	function(player)
		player:join_group("red")
		player:in_group("red")
		player:leave_group("red")
	end,
	function(player)
		player:explain(avatar_of(player))
	end,
	function(player)
		player:meter(true)
		player:stats()
		player:meter(false)
	end,
	function(player)
		player.budget = 20000
		player.viewpoints = { { at = avatar_of(player) } }
	end,
	function(player)
		player:rewind():entities("Transform")
	end,
	function(player)
		player.avatar = avatar_of(player)
	end,
	function(player)
		local gift = zone.spawn({ owner = player, relevancy = { players = { player } } })
		gift.owner = player
		gift:revoke_from(player)
		gift:restore_to(player)
		gift:despawn()
	end,
	function(player)
		party.leave(player)
		party.members(party.join(player, "crew"))
		party.of(player)
	end,
	function(player)
		saves.get(player, "leaves")
		saves.committed(player, "leaves")
		assert(loot.profile(player).Wallet)
		loot.killed(player, "ghost", vector.zero)
		loot.pay(player, { coins = 0 })
		dialog.is_open(player)
	end,
}

local WEIGHTY: { Use } = {
	items.give,
	items.drop,
	items.drop_paid,
	items.bless,
	ferries.board,
	ferries.alight,
	errands.kick,
	function(player)
		errands.save(player, false)
	end,
	function(player)
		errands.ask({ player })
	end,
	function(player)
		dialog.cancel(player)
	end,
	function(player)
		errands.travel({ player }, errands.any_place())
	end,
}

local uses = {}

--- Uses everyone in the zone, in one of the harmless ways.
function uses.everyone()
	local use = HARMLESS[math.random(#HARMLESS)]
	for _, player in zone.players() do
		if player.present then
			use(player)
		end
	end
end

--- Uses one player, in one way of each sort.
function uses.one(player: zone.Player)
	HARMLESS[math.random(#HARMLESS)](player)
	WEIGHTY[math.random(#WEIGHTY)](player)
end

return uses
