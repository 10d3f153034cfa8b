--!strict
-- The types of `@worldcast/records`, for editors. The server supplies the module itself.

--- A string names a record of the world. A zone's record has that zone's address, such as "town" or "base#ann".
export type Key = string | { zone: string, key: string }
export type Watch = { cancel: (self: Watch) -> boolean }
--- Runs after the commit.
export type OnSaved = () -> ()
--- Runs instead if the store cannot do it. Without one, that is a fault of the line that asked.
export type OnFailed = (reason: string) -> ()

type Module = {
	--- The key of one of this zone's records.
	here: (key: string) -> Key,
	--- Reads the committed value, which is nil if there is no such record.
	get: (key: Key, on_value: (value: any) -> (), on_failed: OnFailed?) -> (),
	--- Commits a value with all else that this handler saves. `nil` deletes the record.
	set: (key: Key, value: any, on_saved: OnSaved?, on_failed: OnFailed?) -> (),
	--- Runs `change` in a later tick, while nobody else can change the record. It returns the new value, or nil for no change.
	update: (key: Key, change: (value: any) -> any, on_saved: OnSaved?, on_failed: OnFailed?) -> (),
	--- An update of several records, given as a list of the world's keys or as keys by name. `change` edits `values`.
	transaction: (
		keys: { string } | { [string]: Key },
		change: (values: { [string]: any }) -> (),
		on_saved: OnSaved?,
		on_failed: OnFailed?
	) -> (),
	--- Runs `on_value` with the committed value, and again whenever any host has changed it.
	watch: (key: Key, on_value: (value: any) -> ()) -> Watch,
}

return ({} :: any) :: Module
