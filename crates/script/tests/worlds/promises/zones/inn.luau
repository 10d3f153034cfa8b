-- It has the town's goods, and no handler for their callbacks.
require("../lib/goods")
require("@worldcast/saves")
