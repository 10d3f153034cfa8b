//! Schemas, which C writes and reads as an outline of rows.

mod declare;
mod describe;
mod ids;

use std::ffi::c_char;

use worldcast::Schema;

pub(crate) use self::ids::{Ids, Place, WcastId, id_of};
use crate::error::{NONE, WcastResult};
use crate::handle::{self, Opaque, Pointer};
use crate::pointer::{In, Out, growing};
use crate::value::WcastKind;

/// The components, calls and inputs of a world. It never changes.
pub struct WcastSchema {
    pub(crate) schema: Schema,
    /// Made when it is first described.
    rows: Option<Vec<describe::Row>>,
}

impl Opaque for WcastSchema {
    const NAME: &str = "schema";
    const MARK: [u8; 8] = *b"wcastSCH";
    const SHARED: bool = true;
}

impl WcastSchema {
    pub(crate) fn give(schema: Schema) -> *mut Self {
        handle::give(Self { schema, rows: None })
    }
}

/// A field is sent to every client that holds its entity.
pub const WCAST_AUDIENCE_EVERYONE: u32 = 0;
/// To the entity's owner.
pub const WCAST_AUDIENCE_OWNER: u32 = 1;
/// To all but its owner.
pub const WCAST_AUDIENCE_OTHERS: u32 = 2;
/// To the row's `group`, or to the one that `wcast_server_bind_audience` puts in its place.
pub const WCAST_AUDIENCE_GROUP: u32 = 3;
/// To nobody.
pub const WCAST_AUDIENCE_SERVER: u32 = 4;

/// The server makes the call.
pub const WCAST_CALLER_SERVER: u32 = 0;
/// A client does, on the zone or on an entity that it owns.
pub const WCAST_CALLER_CLIENT: u32 = 1;
/// A client does, on the zone or on any entity that it holds.
pub const WCAST_CALLER_ANY_CLIENT: u32 = 2;

/// A call runs once its entity has the state of its tick.
pub const WCAST_ATTACH_POST: u32 = 0;
/// It runs before that.
pub const WCAST_ATTACH_PRE: u32 = 1;
/// It relies on no state.
pub const WCAST_ATTACH_NONE: u32 = 2;
/// The same, and it is sent without waiting for the tick.
pub const WCAST_ATTACH_FAST: u32 = 3;

/// Nothing stands in for an input that is late.
pub const WCAST_MISSING_SKIP: u32 = 0;
/// The last input does for 250 ms, and then zeros.
pub const WCAST_MISSING_REPEAT: u32 = 1;
/// Zeros do.
pub const WCAST_MISSING_ZERO: u32 = 2;

/// This vector is the entity's place in the world, for views and queries.
pub const WCAST_ROW_POSITION: u32 = 0x1;
/// This string, bytes or collection may arrive after the rest of its entity.
pub const WCAST_ROW_BULK: u32 = 0x2;
/// Each different string crosses the wire once for each client.
pub const WCAST_ROW_INTERNED: u32 = 0x4;
/// `min` and `max` are for x alone, and y and z have their own.
pub const WCAST_ROW_PER_AXIS: u32 = 0x8;
/// This reference brings its target along, and its holder despawns with that. It is the default in a call.
pub const WCAST_ROW_REQUIRED: u32 = 0x10;
/// The same, but the reference only becomes absent.
pub const WCAST_ROW_REQUIRED_DETACH: u32 = 0x20;
/// This reference is absent while its target is not held. It is the default in a component.
pub const WCAST_ROW_WEAK: u32 = 0x40;
/// This row under a call is no argument but the type of its reply, which makes the call a request.
pub const WCAST_ROW_REPLY: u32 = 0x80;
/// This call is sent once, and lost with its packet.
pub const WCAST_ROW_UNRELIABLE: u32 = 0x100;
/// This call may overtake and be overtaken.
pub const WCAST_ROW_UNORDERED: u32 = 0x200;
/// A client reads this variant for any that only the server has, rather than be refused. An enum has one at most.
pub const WCAST_ROW_FALLBACK: u32 = 0x400;

/// One row of a schema. Components, calls and inputs have depth 0, and every other row belongs to the last one that is
/// less deep. A member that does not suit the row's kind must be zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WcastRow {
    /// How deep it is.
    pub depth: u32,
    /// What it declares.
    pub kind: WcastKind,
    /// Its name. A reply has none, nor has the row under a list, a map or an option.
    pub name: In<c_char>,
    /// With `WCAST_AUDIENCE_GROUP`, the group.
    pub group: In<c_char>,
    /// `WCAST_ROW_*`.
    pub flags: u32,
    /// For a component's field, `WCAST_AUDIENCE_*`.
    pub audience: u32,
    /// The bits of an angle (12), or of each of a rotation's three smallest parts (11).
    pub bits: u32,
    /// The most bytes of a string or of bytes (8 MiB, or 1,024 if it is interned).
    pub max_length: u32,
    /// The range of an integer, a float or a vector, ends included. If both are 0, it has the widest.
    pub min: f64,
    /// See `min`.
    pub max: f64,
    /// See `WCAST_ROW_PER_AXIS`.
    pub min_y: f64,
    /// See `WCAST_ROW_PER_AXIS`.
    pub max_y: f64,
    /// See `WCAST_ROW_PER_AXIS`.
    pub min_z: f64,
    /// See `WCAST_ROW_PER_AXIS`.
    pub max_z: f64,
    /// The step that a float or a vector is rounded to. It needs a range. Without it, 32-bit floats are sent.
    pub precision: f64,
    /// For a call, `WCAST_CALLER_*`.
    pub caller: u32,
    /// For a call, `WCAST_ATTACH_*`.
    pub attach: u32,
    /// For an input, `WCAST_MISSING_*`.
    pub missing: u32,
    /// Must be 0.
    pub reserved: u32,
    /// How many of a call each client may make in a second (100).
    pub rate: f64,
    /// The seconds that a call may wait to be sent, and a request for its reply (10).
    pub timeout: f64,
}

growing!(WcastRow, timeout);

/// Makes a schema from `count` rows. `row_size` is `sizeof(WcastRow)`.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_schema_new(
    rows: In<WcastRow>,
    count: u32,
    row_size: u32,
    schema: Out<*mut WcastSchema>,
) -> WcastResult {
    schema.create("schema", || {
        // SAFETY: `count` and `row_size` came with `rows`.
        let rows = unsafe { rows.rows(count, row_size, "rows") }?;
        Ok(WcastSchema::give(declare::schema(rows)?))
    })
}

/// Frees a schema, unless it is null. The servers and clients that were made from it have their own.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_schema_free(schema: Out<WcastSchema>) -> WcastResult {
    handle::free(schema)
}

/// Gets the row at `index`, or returns `WCAST_NONE` past the last. Its strings last as long as the schema. The rows
/// declare the same types again, but give no call's `rate` or `timeout`. `Parent`, which every schema has, is left out.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_schema_row(
    schema: In<WcastSchema>,
    index: u32,
    row: Out<WcastRow>,
    row_size: u32,
) -> WcastResult {
    schema.enter(|WcastSchema { schema, rows }| {
        let rows = rows.get_or_insert_with(|| describe::rows(schema));
        // SAFETY: `row_size` came with `row`.
        unsafe { row.fill_row(row_size, "row", || Ok(rows.get(index as usize).ok_or(NONE)?.lend())) }
    })
}
