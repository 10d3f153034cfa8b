-- Every way in which goods change hands. None of them makes or destroys any, but for the vendor's pearls.

local declare = require("@worldcast/declare")
local loot = require("@worldcast/loot")
local records = require("@worldcast/records")
local seats = require("@worldcast/seats")
local trade = require("@worldcast/trade")
local zone = require("@worldcast/zone")

require("@worldcast/items")
require("@worldcast/persist")

loot.define({
	slots = 6,
	equipment = { hand = "weapon" },
	containers = { stash = { slots = 3 }, chest = { slots = 3, shared = true } },
	items = { sword = { slot = "weapon" }, arrow = { stack = 20 }, pearl = { stack = 5 } },
	vendors = { jeweller = { wares = { { item = "pearl", price = { credits = 7 }, stock = 9 } } } },
})

declare.component("Hut", { name = "string", count = "int", seed = "int", uid = { type = "int", range = { 0, 2 ^ 53 - 1 } }, credits = "int" })
declare.component("Clock", { ticks = "int" })
declare.call("Order", { from = "client", rate = 1000, fields = { verb = "string", item = "int", to = "string" } })

local verbs = {}

function verbs.mail(player: zone.Player, order)
	local item = loot.take_item(player, order.item, 1)
	if item then
		loot.send(order.to, { { item = item }, if loot.pay(player, { credits = 2 }) then { credits = 2 } else nil })
	end
end

function verbs.build(player: zone.Player, order)
	local item = loot.take_item(player, order.item, 1)
	if item then
		local credits = if loot.pay(player, { credits = 3 }) then 3 else 0
		local hut = { name = item.name, count = item.count, seed = item.seed, uid = item.uid, credits = credits }
		zone.spawn({ Hut = hut, Transform = {}, seats = { mounts = { vector.zero } }, owner = player, persist = true })
		print("build")
	end
end

function verbs.demolish(player: zone.Player)
	local entity = zone.entities("Hut")[1]
	local hut = entity and entity.Hut
	local item = hut and { name = hut.name, count = hut.count, seed = hut.seed, uid = hut.uid }
	if hut and loot.give(player, { { item = item }, { credits = hut.credits } }) then
		entity:despawn()
		print("demolish")
	end
end

function verbs.drive(player: zone.Player, order)
	local hut = zone.entities("Hut")[1]
	if hut and player.avatar and seats.enter(player.avatar, hut) then
		seats.travel(hut, order.to, { key = if order.to == "base" then "red" else nil })
	end
end

function verbs.travel(player: zone.Player, order)
	player:travel(order.to, { key = if order.to == "base" then "red" else nil })
end

local function use_bank(player: zone.Player, change: (held: number) -> number?)
	records.update("bank", function(bank)
		local held = player.present and change(if bank then bank.credits else 0)
		return if held then { credits = held } else nil
	end, function()
		print("bank")
	end, function() end)
end

function verbs.deposit(player: zone.Player)
	use_bank(player, function(held)
		return loot.pay(player, { credits = 5 }) and held + 5
	end)
end

function verbs.withdraw(player: zone.Player)
	use_bank(player, function(held)
		return loot.give(player, { { credits = held } }) and 0
	end)
end

zone.on_call("Order", function(player: zone.Player, order)
	verbs[order.verb](player, order)
end)

zone.on_start(function()
	zone.spawn({ Transform = {}, container = "stash" })
	zone.spawn({ Transform = {}, container = "chest" })
	zone.spawn({ Transform = {}, vendor = "jeweller" })
	zone.state.clock = zone.entities("Clock")[1] or zone.spawn({ Clock = {}, hidden = true, persist = true })
	print(`start {zone.state.clock.Clock.ticks}`)
	zone.every(0.1, function()
		zone.state.clock.Clock.ticks += 1
	end)
end)

zone.on_close(function()
	print(`close {zone.state.clock.Clock.ticks}`)
end)

zone.on_join(function(player: zone.Player)
	player.avatar = zone.spawn({ Transform = {}, Name = { text = player.name }, owner = player })
end)

zone.on_refused(function() end)

trade.on_done(function()
	print("trade")
end)

seats.on_arrive(function()
	print("drive")
end)
