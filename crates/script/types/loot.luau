--!strict
-- The types of `@worldcast/loot`, for editors. The server supplies the module itself.

local records = require("./records")
local zone = require("./zone")

--- A whole number, or `{ least, most }`.
export type Span = number | { number }
--- With a `day` it is weekly, and without one daily.
export type Reset = { at: string, time_zone: string, day: string? }
--- Amounts by currency, or by "credits".
export type Price = { [string]: number }
export type Rank = "normal" | "champion" | "elite" | "mini_boss"
export type Refusal = "Gone" | "OutOfRange" | "InventoryFull" | "CoolingDown" | "CannotAfford" | "NotAllowed" | "Unavailable"

--- It has exactly one of the fields from `table` on.
export type Entry = {
	weight: number?,
	level: Span?,
	open: boolean?,
	amount: Span?,
	table: string?,
	item: string?,
	agent: string?,
	credits: Span?,
	experience: Span?,
	power_points: Span?,
	health_bonus: Span?,
	endurance_bonus: Span?,
	real_money: Span?,
	callback: string?,
	title: string?,
	vendor: string?,
	currency: string?,
}

export type Table = {
	entries: { Entry },
	pick: ("weight" | "until_success" | "all")?,
	picks: Span?,
	no_drop: number?,
	cooldown: string?,
}

export type ItemPrototype = {
	currency: string?,
	rarities: { [string]: number }?,
	affixes: { string }?,
	tier: Span?,
	value: number?,
	callback: string?,
	range: number?,
	seconds: number?,
	stack: number?,
	bound: boolean?,
	slot: string?,
	stats: { [string]: number }?,
	required_level: number?,
}

export type Ware = { item: string, price: Price, stock: number?, level: number? }
export type Vendor = { levels: { number }?, range: number?, pays: number?, restock: number?, wares: { Ware }? }
export type Affix = { weight: number?, value: Span?, level: Span?, per_level: number?, stat: string? }

export type Agent = {
	currency: string?,
	experience: number?,
	health: number?,
	spirit: number?,
	boon: string?,
	think: number?,
	radius: number?,
	shrink_after: number?,
	shrink_for: number?,
	follow: number?,
	speed: number?,
}

export type Source = {
	killed: string?,
	champion: string?,
	elite: string?,
	mini_boss: string?,
	interacted: string?,
	action: ("spawn" | "give")?,
	range: number?,
	price: Price?,
	cooldown: string?,
}

export type Data = {
	slots: number?,
	health: number?,
	spirit: number?,
	scatter: number?,
	sell_anywhere: boolean?,
	trade_range: number?,
	levels: { number }?,
	currencies: { string }?,
	titles: { string }?,
	callbacks: { string }?,
	powers: { [string]: number }?,
	vendors: { [string]: Vendor }?,
	--- For each slot, the kind of item that it takes.
	equipment: { [string]: string }?,
	containers: { [string]: { slots: number?, shared: boolean?, range: number? } }?,
	boons: { [string]: { seconds: number, experience: number?, credits: number? } }?,
	rarities: { [string]: { weight: number?, affixes: Span?, magic_find: number? } }?,
	affixes: { [string]: Affix }?,
	items: { [string]: ItemPrototype }?,
	agents: { [string]: Agent }?,
	cooldowns: { [string]: { seconds: number?, reset: Reset?, per_source: boolean? } }?,
	tables: { [string]: Table }?,
	sources: { [string]: Source }?,
}

export type Item = {
	--- What requests call it by, in this bag.
	id: number,
	--- Its identity, wherever it goes. It is 0 for what stacks.
	uid: number,
	name: string,
	count: number,
	level: number,
	rarity: string,
	affixes: { [string]: number },
	tier: number,
	seed: number,
}
--- A reward that a script has worked out. It has one kind, as a table's entry does, and no spans. An `item` is a name, which
--- is rolled, or an item's own table.
export type Gift = { [string]: any }
export type Reward = { kind: string, name: string, amount: number, item: Item? }
--- All of it is one transaction with the rewards. `data` sets the player's own saved values.
export type Terms = {
	price: Price?,
	cooldown: string?,
	source: string?,
	data: { [string]: any }?,
	--- The items' level, in place of the player's.
	level: number?,
	--- In percent, beside that of the player's equipment.
	magic_find: number?,
	--- Whether the drops are for the player's party.
	party: boolean?,
}

type Module = {
	define: (data: Data) -> (),
	--- Runs for a callback reward, and for an item that is used. Without a handler, that item cannot be used here.
	on_callback: (name: string, handler: (player: zone.Player, item: Item?) -> ()) -> (),
	on_received: (handler: (player: zone.Player, reward: Reward) -> ()) -> (),
	on_level: (handler: (player: zone.Player, level: number) -> ()) -> (),
	on_opened: (handler: (player: zone.Player, chest: zone.Entity, source: string) -> ()) -> (),

	give: (player: zone.Player, what: string | { Gift }, terms: Terms?) -> ({ Reward }?, Refusal?),
	spawn: (player: zone.Player, what: string | { Gift }, at: vector, terms: Terms?) -> ({ Reward }?, Refusal?),
	--- Call it for each player who shares in a kill.
	killed: (player: zone.Player, source: string, at: vector, rank: Rank?, terms: Terms?) -> ({ Reward }?, Refusal?),
	--- Gives rewards exactly once to a player who may be offline. It returns false for a guest.
	send: (to: zone.Player | string, gifts: { Gift }, on_saved: records.OnSaved?, on_failed: records.OnFailed?) -> boolean,
	pay: (player: zone.Player, price: Price) -> (boolean?, Refusal?),
	interact: (player: zone.Player, entity: zone.Entity) -> (boolean?, Refusal?),
	sell_item: (player: zone.Player, id: number) -> (boolean?, Refusal?),
	take_item: (player: zone.Player, id: number, count: number?) -> (Item?, Refusal?),
	--- Takes `count` items of one prototype, or none.
	take: (player: zone.Player, name: string, count: number?) -> ({ Item }?, Refusal?),
	--- The entity with the player's Wallet, Inventory, Progress, Titles, Boons and Cooldowns. Only read them.
	profile: (player: zone.Player) -> zone.Entity,
}

return ({} :: any) :: Module
