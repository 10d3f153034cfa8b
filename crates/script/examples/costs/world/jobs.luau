-- Each prepares for a job of some size, and returns the job. The player holds all that they change.
local bodies = require("@worldcast/bodies")
local declare = require("@worldcast/declare")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")

declare.component("Ledger", {
	rows = { type = "list", of = { type = "struct", fields = { name = "string", score = "int" } } },
	crew = { type = "list", of = { type = "entity", required = "detach" } },
})

local jobs: { [string]: (player: zone.Player, size: number) -> () -> () } = {}

local function list(size: number, make: (number) -> any): { any }
	local made = {}
	for at = 1, size do
		made[at] = make(at)
	end
	return made
end

local function ledger_of(size: number): zone.Entity
	local rows = list(size, function(at)
		return { name = `row {at}`, score = at }
	end)
	return zone.spawn({ Ledger = { rows = rows } })
end

function jobs.edit_structs(_, size)
	local ledger = ledger_of(size)
	return function()
		ledger:set("Ledger.rows", size // 2, { name = "edited", score = 0 })
	end
end

--- Reads the field anew for each row.
function jobs.read_list(_, size)
	local ledger = ledger_of(size)
	return function()
		for at = 1, size do
			assert(ledger.Ledger.rows[at].score == at)
		end
	end
end

function jobs.attach_by_name(_, size)
	for at = 1, size do
		zone.spawn({ Transform = {}, Name = { text = `post {at}` } })
	end
	return function()
		for at = 1, size do
			assert(zone.spawn({ attach = { parent = `post {at}` } }).parent)
		end
	end
end

--- Moves the roots of four chains, and asks for the pose of each link.
function jobs.pose_chains(_, size)
	local chains = list(4, function()
		local links = { zone.spawn({ Transform = {} }) }
		for at = 2, size do
			links[at] = zone.spawn({ attach = { parent = links[at - 1], offset = vector.create(0.1, 0, 0) } })
		end
		return links
	end)
	return function()
		for _, links in chains do
			links[1].position = vector.one
			for _, link in links do
				assert((bodies.pose(link)))
			end
		end
	end
end

function jobs.save_keys(player, size)
	return function()
		for at = 1, size do
			saves.set(player, `key {at}`, at)
		end
	end
end

function jobs.despawn_listed(_, size)
	local crew = list(size, function()
		return zone.spawn({ Transform = {} })
	end)
	local ledger = zone.spawn({ Ledger = { crew = crew } })
	return function()
		for _, member in crew do
			member:despawn()
		end
		assert(#ledger.Ledger.crew == 0)
	end
end

return jobs
