//! A trade between two players in one zone. Each makes an offer and confirms, and any change withdraws both confirmations.
//! Until then everything stays in its bag, and the exchange is one transaction.

mod exchange;
mod view;

use std::collections::BTreeMap;
use std::time::Duration;

use worldcast::{ClientId, Entity, Incoming, SchemaBuilder, Server, To};
use worldcast_saves::internal::SaveInternals;

pub use self::view::{
    AskTrade, CancelTrade, ConfirmTrade, Ending, Offer, OfferedItem, SetOffer, Trade, TradeEnded, TradeInvitation,
};
use super::{Error, Loot, Refusal, Replies, Result, require};
use crate::saves::Save;

/// Stacks in one offer, and likewise currencies.
pub const MAX_OFFERED: usize = 32;
/// How long an invitation lasts.
pub const INVITATION_TIME: Duration = Duration::from_secs(30);

/// Declares the components and calls of trades, and those of [loot](super::declare).
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    let shown = super::declare(schema).component::<Trade>().component::<TradeInvitation>().call::<TradeEnded>();
    shown.call::<AskTrade>().call::<SetOffer>().call::<ConfirmTrade>().call::<CancelTrade>()
}

/// A trade that has been committed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Traded {
    /// The two players' names, each with what it gave. Either may have left the zone by now.
    pub sides: [(String, Offer); 2],
}

/// The trades of one zone. The server's schema needs [`declare`].
#[derive(Debug, Default)]
pub struct Trades {
    /// By the player who has asked.
    invitations: BTreeMap<ClientId, Invitation>,
    /// By their ids.
    deals: BTreeMap<u64, Deal>,
    ids: BTreeMap<ClientId, u64>,
    /// The last id or version. No two are the same, so a request that was meant for one trade fits no other.
    last_number: u64,
}

#[derive(Debug)]
struct Invitation {
    to: ClientId,
    entity: Entity,
    ends: Duration,
}

#[derive(Debug)]
struct Deal {
    id: u64,
    version: u64,
    sides: [Side; 2],
    /// Once the exchange has been made, the revision of each side that commits it.
    revisions: Option<[u64; 2]>,
}

#[derive(Debug)]
struct Side {
    client: ClientId,
    save: Save,
    entity: Entity,
    offer: Offer,
    /// The revision at which its offer was last found to be in its bag.
    checked: u64,
}

/// Fails unless both have living avatars, within range of each other.
fn check_range(loot: &Loot, server: &Server, [a, b]: [ClientId; 2]) -> Result<()> {
    let at = loot.player(b).map_err(|_| Refusal::Gone)?.avatar.and_then(|avatar| server.position(avatar));
    loot.check_range(server, a, at.ok_or(Refusal::OutOfRange)?, loot.catalog.data.trade_range)
}

impl Trades {
    /// Starts with none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers a client's call, and returns whether it was one of those of trades.
    pub fn handle_call(&mut self, loot: &mut Loot, server: &mut Server, client: ClientId, call: &Incoming) -> bool {
        let outcome = if let Some(AskTrade {}) = call.get() {
            let is_its = |other: &ClientId| loot.player(*other).is_ok_and(|it| it.avatar == call.entity());
            let other = call.entity().and_then(|avatar| server.owner(avatar)).filter(is_its).ok_or(Refusal::Gone);
            other.map_err(Error::from).and_then(|other| self.ask(loot, server, client, other)).map(|()| 0)
        } else if let Some(offer) = call.get() {
            self.set_offer(loot, server, client, offer).map(|()| 0)
        } else if let Some(ConfirmTrade { version }) = call.get() {
            self.confirm(loot, server, client, version)
        } else if let Some(CancelTrade {}) = call.get() {
            require(self.cancel(server, client), Refusal::Gone).map(|()| 0)
        } else {
            return false;
        };
        Replies::add(loot.players.get_mut(&client).map(|player| &mut player.replies), server, client, call, outcome);
        true
    }

    /// Does [`AskTrade`]: invites `other`, or opens a trade if that has invited `client`.
    pub fn ask(&mut self, loot: &Loot, server: &mut Server, client: ClientId, other: ClientId) -> Result<()> {
        check_range(loot, server, [client, other])?;
        let (own, theirs) = (loot.player(client)?, loot.player(other)?);
        // A guest's save may go back to an earlier state, which would double what it had given away.
        require(client != other && own.save.is_stored() == theirs.save.is_stored(), Refusal::NotAllowed)?;
        require(!self.ids.contains_key(&client) && !self.ids.contains_key(&other), Refusal::NotAllowed)?;
        self.withdraw_invitations(server, |from, _| from == client);
        if self.invitations.get(&other).is_none_or(|invitation| invitation.to != client) {
            let shown =
                TradeInvitation { from: own.save.player().into(), avatar: own.avatar.unwrap_or(Entity::ABSENT) };
            let entity = view::spawn_for(server, other, shown)?;
            self.invitations.insert(client, Invitation { to: other, entity, ends: loot.now + INVITATION_TIME });
            return Ok(());
        }
        self.withdraw_invitations(server, |from, _| from == other);
        let mut side = |client, save: &Save| -> Result<_> {
            let entity = view::spawn_for(server, client, Trade::default())?;
            Ok(Side { client, save: save.clone(), entity, offer: Offer::default(), checked: 0 })
        };
        let (sides, id) = ([side(other, &theirs.save)?, side(client, &own.save)?], self.last_number + 1);
        self.ids.extend([(client, id), (other, id)]);
        self.deals
            .entry(id)
            .or_insert(Deal { id, version: 0, sides, revisions: None })
            .renew(server, &mut self.last_number);
        Ok(())
    }

    fn withdraw_invitations(&mut self, server: &mut Server, which: impl Fn(ClientId, &Invitation) -> bool) -> bool {
        let withdrawn = self.invitations.extract_if(.., |from, invitation| which(*from, invitation));
        withdrawn.map(|(_, invitation)| server.as_system(|server| server.despawn(invitation.entity))).count() > 0
    }

    /// A player's trade, while that can still change, and which side is its own.
    fn open_deal<'a>(
        deals: &'a mut BTreeMap<u64, Deal>,
        id: Option<&u64>,
        client: ClientId,
    ) -> Result<(&'a mut Deal, usize)> {
        let deal = id.and_then(|id| deals.get_mut(id)).filter(|deal| deal.revisions.is_none()).ok_or(Refusal::Gone)?;
        let side = usize::from(deal.sides[1].client == client);
        Ok((deal, side))
    }

    fn set_offer(&mut self, loot: &Loot, server: &mut Server, client: ClientId, wanted: SetOffer) -> Result<()> {
        let (deal, side) = Self::open_deal(&mut self.deals, self.ids.get(&client), client)?;
        require(deal.id == wanted.trade, Refusal::Gone)?;
        deal.sides[side].offer = exchange::make_offer(&loot.catalog, &deal.sides[side].save, wanted)?;
        deal.renew(server, &mut self.last_number);
        Ok(())
    }

    fn confirm(&mut self, loot: &Loot, server: &mut Server, client: ClientId, version: u64) -> Result<u64> {
        let (deal, side) = Self::open_deal(&mut self.deals, self.ids.get(&client), client)?;
        require(deal.version == version, Refusal::Gone)?;
        check_range(loot, server, [client, deal.sides[1 - side].client]).and(loot.check_store(client))?;
        deal.sides[side].offer.confirmed = true;
        if deal.sides[1 - side].offer.confirmed {
            let made = exchange::make(loot, deal.sides.each_ref().map(|side| (&side.save, &side.offer)));
            deal.revisions = Some(made.inspect_err(|_| deal.renew(server, &mut self.last_number))?);
        }
        deal.show(server);
        Ok(deal.revisions.map_or(0, |revisions| revisions[side]))
    }

    /// Does [`CancelTrade`]: ends a player's trade, or else every invitation from it or to it. Returns whether there was any.
    pub fn cancel(&mut self, server: &mut Server, client: ClientId) -> bool {
        match Self::open_deal(&mut self.deals, self.ids.get(&client), client).map(|(deal, _)| deal.id) {
            Ok(id) => self.end(server, id, Ending::Cancelled).is_some(),
            Err(_) => self.withdraw_invitations(server, |from, invitation| from == client || invitation.to == client),
        }
    }

    /// The player that another is trading with.
    pub fn partner(&self, client: ClientId) -> Option<ClientId> {
        self.deals.get(self.ids.get(&client)?)?.sides.iter().map(|side| side.client).find(|&other| other != client)
    }

    fn end(&mut self, server: &mut Server, id: u64, ending: Ending) -> Option<Deal> {
        let deal = self.deals.remove(&id)?;
        for Side { client, entity, .. } in &deal.sides {
            self.ids.remove(client);
            // The call fails only for a client that has gone.
            _ = server.call(To::Client(*client), TradeEnded { trade: id, ending });
            _ = server.as_system(|server| server.despawn(*entity));
        }
        Some(deal)
    }

    /// Ends the trades that cannot go on, follows the bags, and returns the trades that have been committed. Call it after
    /// each [`Loot::update`].
    pub fn update(&mut self, loot: &Loot, server: &mut Server) -> Vec<Traded> {
        let is_here = |client| loot.players.contains_key(&client);
        self.withdraw_invitations(server, |from, it| loot.now >= it.ends || !is_here(from) || !is_here(it.to));
        let mut endings = Vec::new();
        for deal in self.deals.values_mut() {
            let ending = deal.ending(loot, server);
            if ending.is_none()
                && deal.revisions.is_none()
                && deal.sides.each_mut().map(Side::trim_offer).contains(&true)
            {
                deal.renew(server, &mut self.last_number);
            }
            endings.extend(ending.map(|ending| (deal.id, ending)));
        }
        let ended = endings
            .into_iter()
            .filter_map(|(id, ending)| self.end(server, id, ending).filter(|_| ending == Ending::Done));
        ended.map(|deal| Traded { sides: deal.sides.map(|side| (side.save.player().into(), side.offer)) }).collect()
    }
}

impl Deal {
    fn ending(&self, loot: &Loot, server: &Server) -> Option<Ending> {
        let clients = self.sides.each_ref().map(|side| side.client);
        match self.revisions {
            Some(revisions) if self.sides.iter().zip(revisions).all(|(side, due)| side.save.revision() >= due) => {
                Some(Ending::Done)
            }
            Some(_) => self.sides.iter().any(|side| side.save.is_lost()).then_some(Ending::Left),
            None if clients.iter().any(|client| !loot.players.contains_key(client)) => Some(Ending::Left),
            None => check_range(loot, server, clients).is_err().then_some(Ending::OutOfRange),
        }
    }

    /// Withdraws both confirmations, and any that is on its way.
    fn renew(&mut self, server: &mut Server, last_number: &mut u64) {
        *last_number += 1;
        self.version = *last_number;
        self.sides.iter_mut().for_each(|side| side.offer.confirmed = false);
        self.show(server);
    }

    fn show(&self, server: &mut Server) {
        for (own, other) in self.sides.iter().zip(self.sides.iter().rev()) {
            let (mine, theirs, partner) = (own.offer.clone(), other.offer.clone(), other.save.player().into());
            // Each part of an offer has been shown in a bag or a wallet.
            _ = server.as_system(|it| {
                it.set(own.entity, Trade { id: self.id, version: self.version, partner, mine, theirs })
            });
        }
    }
}

impl Side {
    /// Takes out of the offer what has left the bag or the wallet, and returns whether there was any.
    fn trim_offer(&mut self) -> bool {
        let revision = self.save.revision();
        std::mem::replace(&mut self.checked, revision) != revision && exchange::trim(&self.save, &mut self.offer)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../../docs/trade.md")]
struct Manual;
