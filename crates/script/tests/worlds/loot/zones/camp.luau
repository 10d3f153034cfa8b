--!strict

require("../lib/rules")
