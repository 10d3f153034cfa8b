-- The simulator rewrites this file. A new `code` makes a reload that keeps the entities, and a new `schema` a restart.
return { code = 0, schema = 0, is_slow = false }
