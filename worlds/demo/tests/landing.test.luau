local test = require("@worldcast/test")

test.case("players land in the hangar", function(world)
	test.equal(world:join("Ann", { link = { rtt = 0.1, loss = 0.2 } }).zone, "hangar")
end)
