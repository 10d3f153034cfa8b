-- Declares one of everything, and notes what it is told. The tests do the rest through `world:eval`.

local declare = require("@worldcast/declare")
local zone = require("@worldcast/zone")

declare.component("Transform", { position = { type = "vec3", range = { -1000, 1000 }, precision = 0.01, position = true } })
declare.component("Name", { text = "string" })
declare.component("Health", { points = { type = "int", range = { 0, 100 }, default = 100 }, armour = "int" })
declare.component("Bag", { items = { type = "list", of = "string" } })
declare.component("Follows", { leader = { type = "entity", required = "despawn" } })
declare.component("Everything", {
	bool = "bool",
	int = "int",
	float = { type = "float", range = { 0, 10 }, precision = 0.5 },
	vec2 = { type = "vec2", bounds = { vector.create(0, 0), vector.create(4, 8) } },
	vec3 = "vec3",
	angle = { type = "angle", bits = 16 },
	rotation = "rotation",
	enum = { type = "enum", choices = { "red", "green" } },
	string = { type = "string", interned = true, max_len = 8 },
	bytes = { type = "bytes", bulk = true },
	entity = "entity",
	some = "int?",
	none = "int?",
	struct = { type = "struct", fields = { a = "int", b = "string" } },
	list = { type = "list", of = { type = "struct", fields = { n = "int" } } },
	map = { type = "map", key = "int", of = "bool" },
})
declare.component("Secrets", {
	mine = { type = "int", audience = "owner" },
	theirs = { type = "int", audience = "others" },
	ours = { type = "int", audience = { group = "team" } },
	kept = { type = "int", audience = "server" },
})

declare.prefab("mob", { Transform = {}, Health = { armour = 1 }, Name = { text = "Mob" } })
declare.prefab("orc", { prefab = "mob", Health = { points = 50 }, relevancy = "always" })

declare.call("Say", { fields = { text = "string", about = "entity" } })
declare.call("Ask", { reply = "int", timeout = 2 })
declare.call("Double", { from = "client", fields = { number = "int", later = "bool" }, reply = "int" })
declare.call("Poke", { from = "client", rate = 2 })
declare.call("Touch", { from = "any_client" })
declare.input("Walk", { fields = { speed = "float", fire = "bool" } })

zone.state.log = {}
local function note(...)
	table.insert(zone.state.log, table.concat({ ... }, " "))
end

zone.on_join(function(player)
	player.avatar = zone.spawn({ Transform = {}, Name = { text = player.name } })
	note("join", player.name, player.origin)
end)
zone.on_loaded(function(player)
	note("loaded", player.name)
end)
zone.on_interrupt(function(player)
	note("interrupt", player.name)
end)
zone.on_resume(function(player)
	note("resume", player.name)
end)
zone.on_leave(function(player, reason)
	note("leave", player.name, reason)
end)
zone.on_close(function()
	if zone.key then
		zone.send("lab", { closed = zone.settings.depth })
	end
end)
zone.on_message(function(message, from, key)
	note("message", message.closed, from, key)
end)
zone.on_refused(function(reason, players)
	note(reason, #players)
end)

zone.on_call("Double", function(_, call, _, reply)
	if not call.later then
		return call.number * 2
	end
	zone.after(1, function()
		reply(call.number * 2)
	end)
	return
end)
zone.on_call("Touch", function(player, _, entity)
	note(player.name, "touches", entity.Name.text)
end)

zone.on_input("Walk", function(player, input)
	local avatar = assert(player.avatar)
	avatar.position = avatar:quantised("Transform").position + vector.create(input.speed, 0, 0)
	if input.fire and not zone.state.shot then
		zone.state.shot = zone.spawn({ Name = { text = "Shot" }, predicted = player })
	end
end)

zone.on_change("Health.points", function(entity, change)
	note(change.kind, entity.Health and entity.Health.points)
end)
zone.on_change("Bag", function(_, change)
	for _, edit in change.edits do
		note(edit.field, edit.key, edit.old or "-", edit.new or "-")
	end
end)
zone.on_despawn(function(entity)
	if entity == zone.state.watched then
		note("despawn", tostring(entity.alive))
	end
end)
