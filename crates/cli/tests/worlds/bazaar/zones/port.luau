--!strict

require("../lib/trade")()
