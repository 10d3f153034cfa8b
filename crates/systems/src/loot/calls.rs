//! What a client asks of loot, and what it is told.

use worldcast::{Call, ClientId, Entity, Incoming, Server};

use super::callbacks::Callbacks;
use super::grant::{Grant, Notice};
use super::{Item, Kind, Loot, Progress, Refusal, Result, require};
use crate::settings::find;

/// Picks up the item, or opens the chest, that it is called on.
///
/// The reply to this and the other requests is a [`Refusal`], or none once the change has been committed.
#[derive(Debug, Clone, Call)]
#[call(from_any_client, reply = Option<Refusal>, rate = 30)]
pub struct Interact {}

/// Uses up an item, or one of a stack, whose prototype has a callback.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 30)]
pub struct UseItem {
    /// The item's id.
    pub item: u64,
}

/// Turns an item or a whole stack into its prototype's value in credits.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>)]
pub struct SellItem {
    /// The item's id.
    pub item: u64,
}

/// Spends one power point on the next rank of a power.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 30)]
pub struct SpendPoint {
    /// The power.
    #[field(max_len = 128)]
    pub power: String,
}

/// Tells a player of a reward, on its profile, which by then shows it.
#[derive(Debug, Clone, PartialEq, Eq, Call)]
#[non_exhaustive]
pub struct Received {
    /// The reward's [kind](super::Reward::kind).
    pub kind: Kind,
    /// Its [name](super::Reward::name).
    #[field(interned)]
    pub name: String,
    /// Its [amount](super::Reward::amount).
    pub amount: u32,
}

/// One client's requests, each waiting for the revision that commits it.
#[derive(Default)]
pub(crate) struct Replies(Vec<(u64, Incoming)>);

impl Replies {
    /// Refuses a request at once, or keeps it for its revision.
    pub fn add(
        replies: Option<&mut Self>,
        server: &mut Server,
        client: ClientId,
        call: &Incoming,
        outcome: Result<u64>,
    ) {
        match (outcome, replies) {
            (Ok(revision), Some(replies)) => replies.0.push((revision, call.clone())),
            // It fails only for a client that has gone.
            (outcome, _) => _ = server.reply(client, call, outcome.err().map(|error| error.refusal())),
        }
    }

    pub fn send(&mut self, server: &mut Server, client: ClientId, revision: u64) {
        for (_, call) in self.0.extract_if(.., |waiting| waiting.0 <= revision) {
            _ = server.reply(client, &call, None::<Refusal>);
        }
    }
}

/// What players do.
impl Loot {
    /// Answers a client's call, and returns whether it was one of loot's.
    pub fn handle_call(&mut self, server: &mut Server, client: ClientId, call: &Incoming) -> bool {
        let outcome = if call.get::<Interact>().is_some() {
            self.interact(server, client, call.entity().unwrap_or(Entity::ABSENT))
        } else if let Some(UseItem { item }) = call.get() {
            self.use_item(client, item)
        } else if let Some(SellItem { item }) = call.get() {
            require(self.catalog.data.sell_anywhere, Refusal::OutOfRange).and_then(|()| self.sell_item(client, item))
        } else if let Some(SpendPoint { power }) = call.get() {
            self.spend_point(client, &power)
        } else {
            return false;
        };
        Replies::add(self.players.get_mut(&client).map(|player| &mut player.replies), server, client, call, outcome);
        true
    }

    /// Refuses while the store is failing, for what a player can simply try again.
    pub(super) fn check_store(&self, client: ClientId) -> Result<()> {
        require(self.player(client)?.save.trouble().is_none(), Refusal::Unavailable)
    }

    /// Does what a player has asked for as one transaction, and returns the revision that commits it.
    pub(super) fn request(&self, client: ClientId, work: impl FnOnce(&mut Grant) -> Result<()>) -> Result<u64> {
        self.check_store(client)?;
        Ok(self.transact(client, work)?.1)
    }

    /// Does [`Interact`], and returns the [revision](crate::saves::Save::revision) that commits it.
    pub fn interact(&mut self, server: &mut Server, client: ClientId, entity: Entity) -> Result<u64> {
        self.check_store(client)?;
        if self.ground.contains(entity) {
            self.pick_up(server, client, entity)
        } else {
            self.open(server, client, entity)
        }
    }

    /// Does [`UseItem`], and returns the revision that commits it.
    pub fn use_item(&mut self, client: ClientId, item: u64) -> Result<u64> {
        self.request(client, |grant| {
            let item = grant.take(item, Some(1))?;
            let callback = grant.catalog.data.items.get(&item.name).and_then(|prototype| prototype.callback.clone());
            let callback = callback.filter(|callback| !self.unusable.contains(callback));
            let callback = callback.ok_or(Refusal::NotAllowed)?;
            grant.transaction.edit::<Callbacks>()?.used.push((callback.clone(), item.clone()));
            grant.transaction.notify(Notice::Used { callback, item });
            Ok(())
        })
    }

    /// Does [`SellItem`], and returns the revision that commits it.
    pub fn sell_item(&mut self, client: ClientId, item: u64) -> Result<u64> {
        self.request(client, |grant| {
            let item = grant.take(item, None)?;
            grant.earn_credits(grant.catalog.value(&item))
        })
    }

    /// Does [`SpendPoint`], and returns the revision that commits it.
    pub fn spend_point(&mut self, client: ClientId, power: &str) -> Result<u64> {
        let highest = *find("power", power, &self.catalog.data.powers)?;
        self.request(client, |grant| {
            let progress = grant.transaction.edit::<Progress>()?;
            let rank = progress.powers.entry(power.into()).or_default();
            require(*rank < highest, Refusal::NotAllowed)?;
            *rank += 1;
            progress.power_points = progress.power_points.checked_sub(1).ok_or(Refusal::CannotAfford)?;
            Ok(())
        })
    }

    /// Takes an item from a player for nothing, and returns it. No client can ask for this.
    pub fn take_item(&mut self, client: ClientId, item: u64) -> Result<Item> {
        Ok(self.transact(client, |grant| grant.take(item, None))?.0)
    }

    /// Takes `count` from one of a player's stacks, and returns those.
    pub fn take_from_stack(&mut self, client: ClientId, item: u64, count: u32) -> Result<Item> {
        Ok(self.transact(client, |grant| grant.take(item, Some(count)))?.0)
    }

    /// Takes `count` items of one prototype from a player, the oldest first, or else none. It suits a recipe or a toll.
    pub fn take_named(&mut self, client: ClientId, name: &str, count: u32) -> Result<Vec<Item>> {
        find("item", name, &self.catalog.data.items)?;
        Ok(self.transact(client, |grant| grant.take_named(name, count))?.0)
    }
}
