local test = require("@worldcast/test")

--- Runs `change` on the server, pulls the trigger once while the target is still shown, and gives no more inputs.
local function shoot(world: any, change: string): any
	local ada = world:join("Ada", { link = { rtt = 0.2 } })
	ada:input("Trigger", {})
	world:run(2)
	world:eval(ada, change)
	ada:input("Trigger", { pulled = true })
	world:step()
	ada:input(nil)
	world:run(1)
	return ada
end

test.case("a repeated input is marked as a stand-in", function(world)
	local ada = shoot(world, "")
	test.equal({ world:eval(ada, "return zone.state.inputs.given, zone.state.inputs.stand_ins") }, { 1, 8 })
end)

for change, expected in
	{
		["zone.state.target:hide()"] = { 1, 1, "straw" },
		["zone.state.target:revoke()"] = { 1, 1, "straw" },
		["zone.state.target:despawn()"] = { 0, 1, "straw" },
	}
do
	test.case(`a rewind has a target that was shown, after {change}`, function(world)
		test.equal({ world:eval(shoot(world, change), "return table.unpack(zone.state.shot)") }, expected)
	end)
end
