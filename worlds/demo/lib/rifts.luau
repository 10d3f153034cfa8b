--!strict
-- The demo's endless run: two challenges, a boss and a treasure room to each theme. A rift key opens its portal.

local dialog = require("@worldcast/dialog")
local endless = require("@worldcast/endless")

local BUTTONS: { dialog.Button } = { { text = "rift.go", style = "primary" }, { text = "rift.stay" } }

local SCENARIO: endless.Scenario = {
	levels = 4,
	themes = {
		{
			name = "forest",
			challenges = { { layout = "den", weight = 2 }, { layout = "kennels", weight = 1 } },
			boss = "lair",
			treasure = "hoard",
		},
		{
			name = "ruins",
			challenges = { { layout = "barracks", weight = 2 }, { layout = "kennels", weight = 1 } },
			boss = "throne",
			treasure = "vault",
		},
	},
	missions = { { name = "rift_cull", max_tier = 2 }, { name = "rift_purge", min_tier = 2 } } :: { endless.Mission },
}

endless.define({
	scenario = SCENARIO,
	zone = "rift",
	callback = "portal",
	model = "props/portal.obj",
	exit = vector.create(0, 0, -3),
	board = "rift_times",
	question = {
		text = "rift.enter",
		placement = "bottom",
		buttons = BUTTONS,
	},
})

return endless
