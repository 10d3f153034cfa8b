-- Things that a script starts now and hears of later: journeys, messages, commits, timers and dialogs.
local dialog = require("@worldcast/dialog")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")
local journal = require("./journal")
local mishaps = require("./mishaps")

--- A permanent zone, `name#key`, or the name of an instance for one journey alone.
local PLACES = { "town", "town", "town", "inn", "inn", "vault", "cave", "cave#a", "cave#a", "cave#b", "crypt", "crypt#a" }
local MAILBOXES = { "town", "town", "inn", "vault", "cave#a" }

local errands = {}

local function split(place: string): (string, string?)
	local parts = string.split(place, "#")
	return parts[1], parts[2]
end

function errands.any_place(): string
	return PLACES[math.random(#PLACES)]
end

function errands.travel(players: { zone.Player }, place: string)
	local id = journal.new_id()
	local name, key = split(place)
	-- An instance says which journey opened it. A permanent zone takes no settings.
	local settings = if name == "cave" or name == "crypt" then { journey = id } else nil
	if #players == 1 then
		players[1]:travel(name, { key = key, settings = settings })
	else
		zone.travel(players, name, { key = key, settings = settings })
	end
	journal.note("journey", id, place, journal.list(players))
end

function errands.send()
	local id, place = journal.new_id(), MAILBOXES[math.random(#MAILBOXES)]
	local name, key = split(place)
	zone.send(name, id, { key = key })
	journal.note("send", id, place)
end

function errands.save(player: zone.Player, fails: boolean)
	local id = journal.new_id()
	journal.note("save", player.id, id)
	saves.set(player, `kept {id}`, true, function(saved)
		journal.toil()
		journal.note("saved", saved.id, id, saves.committed(saved, `kept {id}`) == true)
		if fails then
			mishaps.fail_or_run_away()
		end
	end)
end

function errands.set_timer()
	local id, seconds = journal.new_id(), math.random(0, 3) / 10
	zone.after(seconds, function()
		journal.toil()
		journal.note("rang", id)
		mishaps.fail_sometimes()
	end)
	journal.note("timer", id, seconds)
end

--- Those who confirm set off together.
function errands.ask(players: { zone.Player })
	local id, timeout = journal.new_id(), math.random(5, 20) / 10
	local question: dialog.Question = { text = id, timeout = timeout, buttons = { { text = "go" }, { text = "stay" } } }
	dialog.ask(players, question, function(verdict, deciders)
		journal.toil()
		journal.note("verdict", id, verdict, journal.list(deciders))
		if verdict == "confirmed" and #deciders > 0 then
			errands.travel(deciders, errands.any_place())
		end
		mishaps.fail_sometimes()
	end)
	journal.note("ask", id, timeout, journal.list(players))
end

function errands.kick(player: zone.Player)
	journal.note("kick", player.id)
	player:disconnect("kicked on purpose")
end

return errands
