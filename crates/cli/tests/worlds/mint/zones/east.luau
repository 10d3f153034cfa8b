--!strict

require("../lib/shop")("west")
