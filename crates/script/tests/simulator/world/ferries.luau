-- Vehicles. Every seat has its ferry's x, so x alone says where a rider was put down.
local seats = require("@worldcast/seats")
local zone = require("@worldcast/zone")
local journal = require("./journal")

type Ferry = { id: string, entity: zone.Entity }

local ferries = {}

local function somewhere(): vector
	return vector.create(math.random(-30, 30), 0, 0)
end

local function current(): Ferry
	return zone.state.ferry
end

function ferries.launch()
	local mounts = { vector.create(0, 1, -1), vector.create(0, 1, 0), vector.create(0, 1, 1) }
	local entity = zone.spawn({ Transform = { position = somewhere() }, seats = { mounts = mounts, linger = 0.5 } })
	zone.state.ferry = { id = journal.new_id(), entity = entity }
end

function ferries.board(player: zone.Player)
	if seats.enter(assert(player.avatar), current().entity) then
		journal.note("board", player.id, current().id)
	end
end

function ferries.alight(player: zone.Player)
	journal.note("alight", player.id, seats.leave(assert(player.avatar)))
end

--- Ends the ferry, at times just after a jump, and looks at those who rode it a few ticks later.
function ferries.wreck()
	local ferry, has_jumped = current(), math.random() < 0.3
	local riders: { zone.Player } = {}
	for _, player in zone.players() do
		local avatar = player.avatar
		if avatar and avatar.Riding then
			table.insert(riders, player)
		end
	end
	if has_jumped then
		ferry.entity.position = somewhere()
	end
	journal.note("wreck", ferry.id, ferry.entity.position.x)
	ferry.entity:despawn()
	ferries.launch()
	zone.after(0.25, function()
		for _, player in riders do
			if player.present then
				local avatar = assert(player.avatar)
				journal.note("survivor", player.id, ferry.id, avatar.Riding ~= nil or avatar.parent ~= nil, avatar.position.x)
			end
		end
	end)
end

return ferries
