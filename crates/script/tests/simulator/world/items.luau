-- The loot. Each gift saves its own id in the same transaction, so the store shows which gifts outlived a crash.
local loot = require("@worldcast/loot")
local saves = require("@worldcast/saves")
local zone = require("@worldcast/zone")
local journal = require("./journal")
local mishaps = require("./mishaps")

local function prototype(callback: string): loot.ItemPrototype
	return { callback = callback, value = 1, tier = { 1, 1000000 }, range = 1000, seconds = 3 }
end

local function only(entry: loot.Entry): loot.Table
	return { entries = { entry } }
end

local tables: { [string]: loot.Table } = {
	any = { entries = { { item = "tome", weight = 4 }, { item = "dud", weight = 1 }, { item = "flask", weight = 1 } } },
	open = only({ item = "tome", open = true }),
	nothing = { no_drop = 1, entries = { { item = "tome" } } },
	coin = only({ currency = "coins", amount = 1 }),
	blessing = only({ callback = "blessing" }),
	curse = only({ callback = "curse" }),
}

loot.define({
	slots = 4,
	currencies = { "coins" },
	callbacks = { "tome", "dud", "flask", "blessing", "curse" },
	items = { tome = prototype("tome"), dud = prototype("dud"), flask = prototype("flask") },
	cooldowns = { toll = { seconds = 1, per_source = true } },
	sources = { ghost = { killed = "nothing" } },
	tables = tables,
})

--- What names an item wherever it is. Its `id` would not do, since a drop has none.
local function mark_of(item: loot.Item?): string
	local known = assert(item)
	return `{known.tier}-{known.seed}`
end

local function count_up(player: zone.Player, key: string)
	saves.set(player, key, (saves.get(player, key) or 0) + 1)
end

--- An effect has two parts. The simulator may commit at the note between them, as the saves' thread might.
local function take_effect(player: zone.Player, key: string)
	count_up(player, `effect {key}`)
	journal.note("effect", player.id, key)
	assert(loot.give(player, "coin"))
end

if not zone.settings.no_callbacks then
	loot.on_callback("tome", function(player, item)
		journal.toil()
		take_effect(player, mark_of(item))
	end)
	loot.on_callback("flask", function(player, item)
		journal.toil()
		take_effect(player, mark_of(item))
		mishaps.fail_or_run_away()
	end)
	loot.on_callback("dud", function(_player, item)
		journal.toil()
		journal.note("dud", mark_of(item))
		mishaps.fail_or_run_away()
	end)
	loot.on_callback("blessing", function(player)
		journal.toil()
		take_effect(player, "blessing")
	end)
	loot.on_callback("curse", function(player)
		journal.toil()
		journal.note("cursed", player.id)
		mishaps.fail_or_run_away()
	end)
end

local function note_item(player: zone.Player, how: string, id: string, rewards: { loot.Reward }?)
	local reward = assert(rewards)[1]
	journal.note("item", player.id, how, id, reward.name, mark_of(reward.item))
end

local function receipt(id: string): { [string]: any }
	return { [`gift {id}`] = true }
end

local items = {}

function items.give(player: zone.Player)
	local id = journal.new_id()
	note_item(player, "given", id, (loot.give(player, "any", { data = receipt(id) })))
end

function items.drop(player: zone.Player)
	local how = if math.random() < 0.5 then "any" else "open"
	note_item(player, "dropped", journal.new_id(), (loot.spawn(player, how, vector.zero)))
end

--- A drop that starts a cooldown is paid for, so the player gets it even without picking it up.
function items.drop_paid(player: zone.Player)
	local id = journal.new_id()
	local terms: loot.Terms = { cooldown = "toll", source = id, data = receipt(id) }
	note_item(player, "paid", id, (loot.spawn(player, "any", vector.zero, terms)))
end

local function reward(player: zone.Player, callback: string)
	local id = journal.new_id()
	assert(loot.give(player, callback, { data = receipt(id) }))
	journal.note("reward", player.id, id, callback)
end

function items.bless(player: zone.Player)
	reward(player, "blessing")
end

function items.curse(player: zone.Player)
	reward(player, "curse")
end

return items
