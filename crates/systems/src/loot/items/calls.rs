//! What a client asks of items. Each reply is a [`Refusal`], or none once the change has been committed.

use worldcast::Call;

use crate::loot::Refusal;

/// Moves some of a stack to a slot of its own.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 30)]
pub struct SplitStack {
    /// The stack's id.
    pub item: u64,
    /// How many to move.
    pub count: u32,
}

/// Pours a stack into the others like it.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 30)]
pub struct MergeStack {
    /// The stack's id.
    pub item: u64,
}

/// Puts an item on the ground beside the player's avatar.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 10)]
pub struct DropItem {
    /// The item's id.
    pub item: u64,
    /// How many of a stack, unless it is all.
    pub count: Option<u32>,
}

/// Moves an item from the bag to a slot of equipment. What was there goes into the bag.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 30)]
pub struct Equip {
    /// The item's id.
    pub item: u64,
    /// Without one, it is the first empty slot that takes the item, or else the first that does.
    #[field(max_len = 128)]
    pub slot: Option<String>,
}

/// Moves what is in a slot of equipment into the bag.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 30)]
pub struct Unequip {
    /// The slot.
    #[field(max_len = 128)]
    pub slot: String,
}

/// Has the player be sent the [`Contents`](super::Contents) of the container that it is called on.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 10)]
pub struct OpenContainer {}

/// Ends that. So does walking out of range.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 10)]
pub struct CloseContainer {}

/// Moves an item from the bag into the open container that it is called on.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 30)]
pub struct PutItem {
    /// The item's id in the bag.
    pub item: u64,
    /// How many of a stack, unless it is all.
    pub count: Option<u32>,
}

/// Moves an item into the bag from the open container that it is called on.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 30)]
pub struct TakeItem {
    /// The item's id in the container.
    pub item: u64,
    /// How many of a stack, unless it is all.
    pub count: Option<u32>,
}

/// Buys from the [`Shop`](super::Shop) that it is called on.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 10)]
pub struct Buy {
    /// The ware's prototype.
    #[field(max_len = 128)]
    pub item: String,
    /// How many, unless it is one.
    pub count: Option<u32>,
}

/// Sells to the [`Shop`](super::Shop) that it is called on.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 30)]
pub struct Sell {
    /// The item's id.
    pub item: u64,
    /// How many of a stack, unless it is all.
    pub count: Option<u32>,
}

/// Undoes a sale, at the [`Shop`](super::Shop) that it is called on.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 30)]
pub struct BuyBack {
    /// The item's id among the player's [`BuyBacks`](super::BuyBacks).
    pub item: u64,
}
