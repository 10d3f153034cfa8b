-- The town after its schema has changed.

local declare = require("@worldcast/declare")

require("../lib/modules")

declare.component("Wall", { height = { type = "int", range = { 0, 10 } }, tags = "int", width = { type = "float", default = 2 } })
declare.component("Vault", { code = "float" })
