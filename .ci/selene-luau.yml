# Luau's own library, with what selene's description of it lacks.
base: luau
globals:
  vector:
    any: true
