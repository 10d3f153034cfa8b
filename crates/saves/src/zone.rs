//! What one zone keeps: its entities, as JSON by id.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::batch::Batch;
use crate::writer::Writer;
use crate::{Error, Pending, Receipt, Result, Saves, check_key, serial};

/// The right to write one zone's entities, which lasts until the zone is opened again, on this host or another.
/// `worldcast_systems::persistence` fills it.
#[derive(Clone, Default)]
pub struct ZoneSave(Option<(Arc<Writer>, Arc<ZoneAccount>)>);

/// A zone's save, and the JSON of its stored entities in the order of their ids.
pub type OpenedZone = (ZoneSave, Vec<(u64, String)>);

pub(crate) struct ZoneAccount {
    pub serial: u64,
    pub name: String,
    pub fence: u64,
    /// Why its changes are stored no more.
    pub lost: OnceLock<Error>,
}

impl Saves {
    /// Becomes the one writer of a zone's entities, and reads those. All that this host has saved is written first.
    pub fn open_zone(&self, name: &str) -> Result<Pending<OpenedZone>> {
        check_key("a zone's address", name)?;
        let (writer, name) = (self.writer().clone(), name.to_owned());
        writer.check_shared()?;
        // The new fence would shut out what the zone's last writer has saved along with a player who is held.
        writer.override_holds();
        Ok(Pending::start_past_limit(self.writer(), move |store| {
            let (fence, entities) = store.claim_zone(&name)?;
            let account = ZoneAccount { serial: serial(), name, fence, lost: OnceLock::new() };
            Ok((ZoneSave(Some((writer, Arc::new(account)))), entities))
        }))
    }
}

impl ZoneSave {
    /// Whether a store keeps what is written to it. None keeps that of `ZoneSave::default()`.
    pub fn is_stored(&self) -> bool {
        self.0.is_some()
    }

    /// Hands new JSON for some entities to the store, without waiting. `None` deletes one. Ids must be below 2⁶³.
    pub fn write(&self, entities: impl IntoIterator<Item = (u64, Option<String>)>) -> Receipt {
        let Some((writer, account)) = &self.0 else { return Receipt::of_nothing() };
        let entities = Vec::from_iter(entities);
        Batch::with(Some(writer), |batch| {
            batch.bundle.add_entities(account, entities);
            batch.receipt()
        })
    }

    /// Why a write has been given up, if one has. No later one is stored, so close the zone and open it again.
    pub fn loss(&self) -> Option<Error> {
        self.0.as_ref()?.1.lost.get().cloned()
    }
}

impl fmt::Debug for ZoneSave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ZoneSave").field(&self.0.as_ref().map(|stored| &stored.1.name)).finish()
    }
}
