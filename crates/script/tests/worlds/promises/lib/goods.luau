require("@worldcast/loot").define({
	scatter = 0,
	callbacks = { "learn", "cheer" },
	items = { tome = { callback = "learn", value = 3 } },
	agents = { orb = { health = 25, radius = 1, follow = 10, speed = 5, shrink_after = 600 } },
	tables = {
		tome = { entries = { { item = "tome" } } },
		cheer = { entries = { { callback = "cheer" } } },
		orb = { entries = { { agent = "orb", open = true } } },
		vigour = { entries = { { health_bonus = 5 } } },
	},
})

return true
