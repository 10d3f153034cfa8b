-- Every fault that the script causes on purpose. The model accepts none from another file.
local edition = require("./edition")
local journal = require("./journal")

local mishaps = {}

local function count_down(turns: number)
	while turns > 0 do
		turns -= 1
	end
end

function mishaps.fail()
	error("this fails on purpose")
end

function mishaps.fail_sometimes()
	if math.random() < 0.1 then
		mishaps.fail()
	end
end

--- For handlers that are never switched off. In a slow spell, this `print` may take the whole of the time limit.
function mishaps.fail_or_run_away()
	if edition.is_slow then
		print("run away")
		-- A handler is stopped in a loop or a call, not inside `print`.
		count_down(100)
	end
	mishaps.fail()
end

function mishaps.spin()
	journal.note("spin")
	count_down(math.huge)
end

return mishaps
