//! The game's actions that a player is owed. Each is saved until it runs, so that no journey, logout or crash loses one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldcast::ClientId;
use worldcast_saves::internal::{Hold, SaveInternals};

use super::{Item, Loot, LootEvent, Result};

/// The callbacks of a player that have yet to run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Callbacks {
    /// The items that have been used, each with its callback.
    pub used: Vec<(String, Item)>,
    /// How many times each callback has been a reward.
    pub rewards: BTreeMap<String, u32>,
}

impl Callbacks {
    fn has(&self, name: &str, item: Option<&Item>) -> bool {
        match item {
            Some(item) => self.used.iter().any(|used| used.1.id == item.id),
            None => self.rewards.contains_key(name),
        }
    }

    fn remove(&mut self, name: &str, item: Option<&Item>) {
        match (item, self.rewards.get_mut(name)) {
            (Some(item), _) => self.used.retain(|used| used.1.id != item.id),
            (None, Some(count @ 2..)) => *count -= 1,
            (None, _) => _ = self.rewards.remove(name),
        }
    }
}

/// A callback that is owed no longer. What its player saves until this is dropped is committed together with that.
#[doc(hidden)]
pub struct Spent {
    _hold: Hold,
}

impl Loot {
    /// Has the game run a callback that has been committed.
    pub(super) fn call_back(&mut self, client: ClientId, name: String, item: Option<Item>) {
        if !self.caller_spends {
            let spent = self.spend_callback(client, &name, item.as_ref());
            let Some(player) = self.players.get_mut(&client) else { return };
            match spent {
                Ok(Some(spent)) => player.spent.push(spent),
                Ok(None) => return,
                Err(_) => return player.may_be_owed_callbacks = true,
            }
        }
        self.events.push(LootEvent::Callback { client, name, item });
    }

    /// Has the game run the callbacks that no notice will tell of: those of an earlier login, host or zone.
    pub(super) fn resume_callbacks(&mut self, client: ClientId) -> Result<()> {
        let owed = self.player(client)?.save.get::<Callbacks>()?;
        owed.used.iter().for_each(|(name, item)| self.call_back(client, name.clone(), Some(item.clone())));
        for (name, &count) in &owed.rewards {
            let count = if self.unusable.contains(name) { 0 } else { count };
            (0..count).for_each(|_| self.call_back(client, name.clone(), None));
        }
        Ok(())
    }

    /// Leaves it to the caller to [spend](Self::spend_callback) each callback as it runs it.
    #[doc(hidden)]
    pub fn let_caller_spend_callbacks(&mut self) {
        self.caller_spends = true;
    }

    /// Takes a callback off what a player is owed, unless it has run already. Run it [together](crate::saves::together) with this.
    #[doc(hidden)]
    pub fn spend_callback(&mut self, client: ClientId, name: &str, item: Option<&Item>) -> Result<Option<Spent>> {
        let Some(player) = self.players.get_mut(&client) else { return Ok(None) };
        let (hold, mut transaction) = (player.save.hold(), player.save.begin()?);
        if !transaction.get::<Callbacks>()?.has(name, item) {
            return Ok(None);
        }
        transaction.edit::<Callbacks>()?.remove(name, item);
        transaction.commit().inspect_err(|_| player.may_be_owed_callbacks = true)?;
        Ok(Some(Spent { _hold: hold }))
    }

    /// Puts an item back in the bag after its callback has come to nothing.
    #[doc(hidden)]
    pub fn refund(&mut self, client: ClientId, _: Spent, item: Item) -> Result<()> {
        if self.players.contains_key(&client) {
            self.transact(client, |grant| grant.put_back(item))?;
        }
        Ok(())
    }
}
