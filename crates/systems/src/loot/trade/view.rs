//! What a client holds of a trade, and what it asks. Each reply is a [`Refusal`], or none.

use std::collections::BTreeMap;

use serde::Serialize;
use worldcast::systems::Claim;
use worldcast::{Call, ClientId, Component, Data, Entity, Relevancy, Result, Server};

use crate::loot::{Item, Refusal};

static SHOWN: Claim = Claim {
    life: true,
    audience: true,
    ..Claim::on(&[Trade::NAME, TradeInvitation::NAME], "it shows a trade: end that with `trade.cancel`")
};

/// A trade as one of its players sees it, on an entity that nobody else is sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Trade {
    /// For [`SetOffer`].
    pub id: u64,
    /// For [`ConfirmTrade`]. It changes with either offer.
    pub version: u64,
    /// The other player's name.
    pub partner: String,
    /// What this player gives.
    pub mine: Offer,
    /// What it gets.
    pub theirs: Offer,
}

/// What one player gives in a trade.
#[derive(Debug, Clone, Default, PartialEq, Eq, Data, Serialize)]
#[non_exhaustive]
pub struct Offer {
    /// Each with its id in the giver's bag, and the count that is offered.
    pub items: Vec<Item>,
    /// Amounts by currency, or by `credits`.
    pub money: BTreeMap<String, u32>,
    /// Whether the player has confirmed this version of the trade.
    pub confirmed: bool,
}

/// Another player's wish to trade, on an entity that nobody else is sent.
#[derive(Debug, Clone, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct TradeInvitation {
    /// That player's name.
    pub from: String,
    /// Its avatar, on which [`AskTrade`] accepts.
    pub avatar: Entity,
}

/// Invites the player whose avatar it is called on, or accepts that player's invitation.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 2)]
pub struct AskTrade {}

/// Replaces the player's offer.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 10)]
pub struct SetOffer {
    /// The trade's id.
    pub trade: u64,
    /// What it offers from its bag.
    pub items: Vec<OfferedItem>,
    /// Amounts by currency, or by `credits`.
    pub money: BTreeMap<String, u32>,
}

/// One item of a [`SetOffer`].
#[derive(Debug, Clone, PartialEq, Eq, Data)]
pub struct OfferedItem {
    /// Its id.
    pub item: u64,
    /// How many of a stack, unless it is all.
    pub count: Option<u32>,
}

/// Agrees to one version of the trade. The second player's reply comes once the exchange has been committed.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 10)]
pub struct ConfirmTrade {
    /// The version that the player was shown. Any other than the latest is refused as `Gone`.
    pub version: u64,
}

/// Ends the player's trade, or else every invitation from it or to it.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 10)]
pub struct CancelTrade {}

/// Tells a player that its trade is over.
#[derive(Debug, Clone, PartialEq, Eq, Call)]
#[non_exhaustive]
pub struct TradeEnded {
    /// The trade's id.
    pub trade: u64,
    /// Why.
    pub ending: Ending,
}

/// Why a trade is over. Nothing has moved unless it is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Data)]
#[non_exhaustive]
pub enum Ending {
    /// The exchange has been committed.
    Done,
    /// A player or the game has called it off.
    Cancelled,
    /// The avatars are too far apart.
    OutOfRange,
    /// A player has left the zone.
    Left,
}

pub(super) fn spawn_for(server: &mut Server, client: ClientId, shown: impl Component) -> Result<Entity> {
    let entity = server.spawn(shown)?;
    server.set_relevancy(entity, Relevancy::clients([client]))?;
    server.claim(entity, &SHOWN).map(|()| entity)
}
