--!strict
-- How players form a party: one invites, and the other answers a dialog.

local declare = require("@worldcast/declare")
local dialog = require("@worldcast/dialog")
local party = require("@worldcast/party")
local zone = require("@worldcast/zone")

local MOST_MEMBERS = 4

--- Made on another player's avatar. The reply is "asked", or why not.
declare.call("Invite", { from = "any_client", reply = "string", rate = 1 })
declare.call("LeaveParty", { from = "client", rate = 2 })

local function has_room(host: zone.Player): boolean
	local id = party.of(host)
	return id == nil or #party.members(id) < MOST_MEMBERS
end

zone.on_call("Invite", function(host: zone.Player, _: any, avatar: zone.Entity?): string
	local guest = avatar and avatar.Character and avatar.owner
	if not guest or guest == host then
		return "nobody"
	elseif party.of(guest) and party.of(guest) == party.of(host) then
		return "already_in"
	elseif not has_room(host) then
		return "full"
	elseif dialog.is_open(guest) then
		-- A stranger must not be able to push a party's own question aside.
		return "busy"
	end
	local buttons: { dialog.Button } = { { text = "party.join", style = "primary" }, { text = "party.decline" } }
	local question: dialog.Question = {
		text = "party.invite",
		values = { from = host.name },
		buttons = buttons,
		timeout = 20,
	}
	dialog.ask(guest, question, function(verdict: dialog.Verdict)
		if verdict == "confirmed" and host.present and has_room(host) then
			party.join(guest, party.of(host) or party.join(host))
		end
	end)
	return "asked"
end)

zone.on_call("LeaveParty", function(player: zone.Player)
	party.leave(player)
end)

return {}
