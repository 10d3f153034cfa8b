--!strict
-- The types of `@worldcast/rotation`, for editors. The server supplies the module itself.

type Members = {
	x: number,
	y: number,
	z: number,
	w: number,
	inverse: (self: Rotation) -> Rotation,
	--- The angle to another rotation, in radians.
	angle_to: (self: Rotation, other: Rotation) -> number,
	--- The rotation that is `share` of the way to another.
	slerp: (self: Rotation, to: Rotation, share: number) -> Rotation,
}

type Operators = { __mul: ((Rotation, Rotation) -> Rotation) & ((Rotation, vector) -> vector) }

--- A unit quaternion. `a * b` turns by `b` and then by `a`, and `a * v` turns a vector.
export type Rotation = typeof(setmetatable({} :: Members, {} :: Operators))

type Module = {
	identity: Rotation,
	--- A quaternion, which is normalised.
	create: (x: number, y: number, z: number, w: number) -> Rotation,
	--- A right-handed turn about an axis, in radians.
	about: (axis: vector, angle: number) -> Rotation,
	--- Turns left by `yaw`, then up by `pitch`, then rolls to the left, in radians. Forwards is -z, or y if `up` is "z".
	from_angles: (yaw: number, pitch: number?, roll: number?, up: ("y" | "z")?) -> Rotation,
	--- The shortest turn from one direction to another.
	between: (from: vector, to: vector) -> Rotation,
}

return ({} :: any) :: Module
