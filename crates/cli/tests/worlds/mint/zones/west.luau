--!strict

require("../lib/shop")("east")
