--!strict
-- The types of `@worldcast/runs`, for editors. The server supplies the module itself.
-- A zone that requires it sends a player who logs in back to its match or its endless run. So must their instances.

type Module = {
	--- Whether this zone is the instance of a run that goes on.
	is_on: () -> boolean,
	--- Ends this instance's run, so that nobody is waited for or sent back to it.
	finish: () -> (),
}

return ({} :: any) :: Module
