//! Units too large for a packet, and bulk fields. Each is frozen in a message, which the client applies whole.

use std::sync::Arc;

use super::Turn;
use super::flights::Item;
use super::packet::Placed;
use crate::limits::MAX_UNIT_BYTES;
use crate::wire::code::Table;
use crate::wire::{ID_ORDER, Tag, message};
use crate::{Cause, Disconnect, Tick};

/// No unit is frozen while a client has this many in flight, or this many bytes of messages.
const MAX_BLOBS: (usize, usize) = (256, 16 << 20);
/// The same for bulk fields, which leave room for the rest.
const MAX_BULK_BLOBS: (usize, usize) = (64, 1 << 20);

/// What the arrival of a message means.
pub(crate) enum Note {
    Nothing,
    Table(Arc<Table>),
    Blob(Tick, Vec<Item>),
}

impl Turn<'_> {
    fn has_room(&self, (count, bytes): (usize, usize)) -> bool {
        self.session.blobs < count && self.session.outbox.bytes() < bytes
    }

    /// Runs `write` for a message instead of a packet, and returns the message's id and what it carries.
    fn freeze(&mut self, write: impl FnOnce(&mut Self) -> bool) -> Option<(u64, Vec<u8>)> {
        let packets = std::mem::replace(&mut self.worker.out, message::start(message::UNIT));
        let context = std::mem::take(&mut self.worker.context);
        self.worker.out.number(self.tick, ID_ORDER);
        self.worker.unit.as_blob = true;
        let written = write(self);
        Tag::End.write(&mut self.worker.out);
        (self.worker.unit.as_blob, self.worker.context) = (false, context);
        let bytes = std::mem::replace(&mut self.worker.out, packets).finish();
        if bytes.len() > MAX_UNIT_BYTES - (1 << 20) {
            let problem =
                format!("entities that must arrive together take {} bytes, which is past the limit", bytes.len());
            self.session.fault = Some(Box::new(Disconnect::new(Cause::Limit, &problem)));
            return None;
        }
        written.then(|| (self.session.outbox.next_id(), bytes))
    }

    fn push_blob(&mut self, bytes: Vec<u8>, items: Vec<Item>) {
        self.session.outbox.push(bytes, None, Note::Blob(self.tick, items));
        self.session.blobs += 1;
    }

    pub(super) fn send_blob(&mut self, write: impl FnOnce(&mut Self) -> bool) -> Placed {
        let Some((id, bytes)) = self.has_room(MAX_BLOBS).then(|| self.freeze(write)).flatten() else {
            return Placed::Blocked;
        };
        let items = self.mark_sent(Some(id));
        self.push_blob(bytes, items);
        Placed::Done
    }

    /// Stops sending a message. The client may get it yet, but only before anything sent from now on.
    pub(super) fn cancel_blob(&mut self, id: u64) {
        if let Some(note) = self.session.outbox.finish(id) {
            self.settle_note(note, false);
        }
    }

    pub(super) fn cancel_blobs(&mut self, index: u32) {
        let blobs = self.replica(index).rest.as_ref().map(|rest| [rest.blob, rest.bulk_blob]);
        blobs.into_iter().flatten().flatten().for_each(|id| self.cancel_blob(id));
    }

    pub(super) fn settle_note(&mut self, note: Note, arrived: bool) {
        match note {
            Note::Nothing => {}
            Note::Table(table) => {
                let feeds = &mut self.session.feeds;
                (feeds.table, feeds.table_in_flight) = ((table, !feeds.table.1), false);
            }
            Note::Blob(tick, items) => {
                self.session.blobs -= 1;
                for &item in &items {
                    match item {
                        Item::Record(index) | Item::Leave(index) => self.replica(index).rest().blob = None,
                        Item::Bulk(index) => self.replica(index).rest().bulk_blob = None,
                        Item::Calls(index, attach, _) => self.session.calls.thaw(index, attach),
                        _ => {}
                    }
                }
                items.into_iter().for_each(|item| self.settle(item, tick, arrived));
            }
        }
    }

    #[inline]
    pub(super) fn send_next_fragment(&mut self) -> Option<Placed> {
        let fragment = self.session.outbox.peek()?;
        let placed = self.place(|turn| {
            turn.session.outbox.write(&mut turn.worker.out, fragment);
            true
        });
        if placed == Placed::Done {
            self.session.outbox.sent();
            self.session.flights.items.push_back(Item::Fragment(fragment.message, fragment.index));
        }
        debug_assert_ne!(placed, Placed::TooLarge);
        Some(placed)
    }

    pub(super) fn mark_bulk_due(&mut self, index: u32) {
        if self.world.store.layout(index).has_bulk && !std::mem::replace(&mut self.replica(index).rest().bulk_due, true)
        {
            self.session.pending_bulk.push_back(index);
        }
    }

    /// For a change of components or audiences, which a message in flight must not arrive after.
    pub(super) fn restart_bulk(&mut self, index: u32) {
        if let Some(id) = self.replica(index).rest.as_ref().and_then(|rest| rest.bulk_blob) {
            self.cancel_blob(id);
        }
        if self.replica(index).is_live() {
            self.mark_bulk_due(index);
        }
    }

    /// Freezes the bulk fields of the entities that the client is ready for.
    #[inline]
    pub(super) fn start_bulk(&mut self) {
        for _ in 0..self.session.pending_bulk.len() {
            if !self.has_room(MAX_BULK_BLOBS) {
                break;
            }
            let index = self.session.pending_bulk.pop_front().expect("the length was counted");
            let Some(replica) = self.session.replicas.get_mut(&index) else { continue };
            let (acked, revoked, rest) = (replica.acked, replica.is_revoked(), replica.rest());
            if !rest.bulk_due || revoked {
                rest.bulk_due = false;
                continue;
            } else if rest.bulk_blob.is_some() || acked < self.world.store.slot(index).reshaped.max(rest.regranted) {
                self.session.pending_bulk.push_back(index);
                // A copy that does not follow changes must still learn of the fields that it is to be sent.
                if !self.replica(index).is_live() && self.replica(index).due <= acked {
                    self.mark_due(index, true);
                }
                continue;
            }
            rest.bulk_due = false;
            if let Some((id, bytes)) = self.freeze(|turn| turn.write_bulk(index)) {
                let mut items = self.mark_sent(Some(id));
                items.push(Item::Bulk(index));
                self.replica(index).rest().bulk_blob = Some(id);
                self.push_blob(bytes, items);
            }
        }
    }
}
