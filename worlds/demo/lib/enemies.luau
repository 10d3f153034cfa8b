--!strict
-- What there is to fight: enemies run at a player who comes near, bite, and drop loot for the killer's party.

local combat = require("./combat")
local declare = require("@worldcast/declare")
local leaders = require("./leaders")
local loot = require("./treasure")
local missions = require("./quests")
local navigation = require("@worldcast/navigation")
local party = require("@worldcast/party")
local physics = require("@worldcast/physics")
local walker = require("./walker")
local zone = require("@worldcast/zone")

local enemies = {}

local SIGHT = 14
local REACH = 2
--- Shots pass through this layer, so that no hunter is in the way of another.
local FRIENDLY = { layer = 2, ignores = physics.layers(1, 2) }

navigation.configure({ radius = 0.5, cell_size = 0.5 })

--- `kind` is its source of loot, and what missions call it.
declare.component("Enemy", {
	kind = { type = "string", interned = true },
	rank = { type = "enum", choices = { "normal", "champion", "elite", "mini_boss" } },
	bite = { type = "int", audience = "server" },
})

local function enemy(prefab: string, name: string, health: number, speed: number, traits: { [string]: any })
	declare.prefab(prefab, {
		Transform = {},
		Agent = if traits.kind == "boss" then { speed = speed, radius = 1.2, height = 4.2 } else { speed = speed, radius = 0.8, height = 2 },
		Enemy = traits,
		Health = { points = health, max = health },
		Look = { model = `enemies/{traits.kind}.obj` },
		Name = { text = name },
	})
end

enemy("wolf", "Wolf", 50, 4.5, { kind = "wolf", bite = 3 })
enemy("alpha", "Alpha wolf", 100, 5, { kind = "wolf", rank = "champion", bite = 6 })
enemy("bandit", "Bandit", 75, 3.5, { kind = "bandit", bite = 5 })
enemy("captain", "Bandit captain", 150, 3.5, { kind = "bandit", rank = "elite", bite = 8 })
enemy("warlord", "Warlord", 300, 3, { kind = "bandit", rank = "mini_boss", bite = 12 })
enemy("boss", "Giant", 600, 2.5, { kind = "boss", bite = 15 })

declare.prefab("crate", {
	Transform = {},
	Collider = { size = vector.one * 1.25, offset = vector.create(0, 0.625, 0) },
	Health = { points = 25, max = 25 },
	Look = { model = "props/crate.obj" },
})

--- Gives a player an avatar that can fight. It has Vitals, which orbs restore, and no Health for others to shoot at.
function enemies.admit(player: zone.Player)
	walker.spawn(player, vector.create(player.id % 4 - 2, 0, 0), { Character = FRIENDLY })
end

local function each_avatar(visit: (avatar: zone.Entity) -> ())
	for _, player in zone.players() do
		if player.avatar and player.loaded then
			visit(player.avatar)
		end
	end
end

--- Those who are after someone.
local hunters: { [zone.Entity]: zone.Entity } = {}

zone.every(0.25, function()
	local earlier = hunters
	hunters = {}
	each_avatar(function(avatar: zone.Entity)
		for _, foe in zone.within(avatar.position, SIGHT, "Enemy") do
			hunters[foe] = hunters[foe] or avatar
			foe.Agent.target = hunters[foe]
		end
	end)
	for foe in earlier do
		if foe.alive and not hunters[foe] then
			foe.Agent.target = nil
		end
	end
end)

zone.every(1, function()
	each_avatar(function(avatar: zone.Entity)
		local health = avatar.Vitals.health
		for _, foe in zone.within(avatar.position, REACH, "Enemy") do
			health -= foe.Enemy.bite
		end
		avatar.Vitals.health = if health > 0 then health else avatar.Vitals.max_health
		if health <= 0 then
			walker.warp(avatar, vector.zero)
		end
	end)
end)

combat.on_kill(function(victim: zone.Entity, killer: zone.Entity?)
	local player, foe = killer and killer.owner, victim.Enemy
	if player then
		local kind, id = if foe then foe.kind else "crate", party.of(player)
		local sharers: { zone.Player } = if id then party.members(id) else { player }
		for _, sharer in sharers do
			loot.killed(sharer, kind, victim.position, foe and foe.rank)
		end
		missions.report(player, if foe then "kill" else "break", kind)
		if foe then
			leaders.count_kill(player)
		end
	end
	victim:despawn()
end)

return enemies
