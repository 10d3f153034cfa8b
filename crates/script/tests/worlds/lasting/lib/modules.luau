-- Puts the systems in `zone.state`, for the tests' `world:eval`.

local zone = require("@worldcast/zone")

zone.state.bodies = require("@worldcast/bodies")
zone.state.boards = require("@worldcast/boards")
zone.state.mail = require("@worldcast/mail")
zone.state.persist = require("@worldcast/persist")
zone.state.records = require("@worldcast/records")
zone.state.saves = require("@worldcast/saves")
zone.state.seats = require("@worldcast/seats")
zone.state.heard = {}

return nil
