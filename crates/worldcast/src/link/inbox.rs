//! Puts fragments together, and delivers each message once and after its predecessor.

use std::collections::BTreeMap;

use super::{WINDOW_MESSAGES, Window};
use crate::bits::{BitReader, Malformed, Parsed};
use crate::limits::MAX_PACKET_BYTES;
use crate::wire::ID_ORDER;

/// Every fragment but a message's last has at least this many bytes, which bounds the bookkeeping.
const MIN_FRAGMENT_BYTES: usize = 64;

#[derive(Default)]
struct Message {
    count: usize,
    after: Option<u64>,
    fragments: BTreeMap<usize, Vec<u8>>,
    delivered: bool,
    /// The complete message that waits for this one.
    successor: Option<u64>,
}

pub(crate) struct Inbox {
    window: Window,
    /// The sender has finished with every message before this one.
    floor: u64,
    messages: BTreeMap<u64, Message>,
    bytes: usize,
}

impl Inbox {
    pub fn new(window: Window) -> Self {
        Self { window, floor: 0, messages: BTreeMap::new(), bytes: 0 }
    }

    pub fn has_delivered(&self, id: u64) -> bool {
        id < self.floor || self.messages.get(&id).is_some_and(|message| message.delivered)
    }

    /// Passes over one fragment.
    pub fn skip(reader: &mut BitReader) -> Parsed<()> {
        [ID_ORDER, 0, 0, 0, 0].into_iter().for_each(|order| _ = reader.number(order));
        let len = reader.below(3, MAX_PACKET_BYTES, "a fragment is longer than a packet")?;
        reader.skip(8 * len as u32);
        reader.check()
    }

    /// Reads one fragment, and appends the messages that it frees to `ready`.
    pub fn read(&mut self, reader: &mut BitReader, ready: &mut Vec<Vec<u8>>) -> Parsed<()> {
        let floor = reader.number(ID_ORDER);
        let ahead = reader.below(0, WINDOW_MESSAGES as usize, "a message is outside the window")?;
        let behind = reader.below(0, ahead + 1, "a message follows one outside the window")? as u64;
        let count = 1 + reader.below(0, self.window.message / MIN_FRAGMENT_BYTES, "a message is too long")?;
        let index = reader.below(0, count, "a fragment is past its message's end")?;
        let (id, bytes) = (floor + ahead as u64, reader.blob(MAX_PACKET_BYTES)?);
        if bytes.len() < if index + 1 == count { 1 } else { MIN_FRAGMENT_BYTES } {
            return Err(Malformed("a fragment is too short"));
        }
        self.floor = self.floor.max(floor);
        while let Some(oldest) = self.messages.first_entry().filter(|oldest| *oldest.key() < self.floor) {
            self.bytes -= oldest.remove().fragments.values().map(Vec::len).sum::<usize>();
        }
        if self.has_delivered(id) {
            return Ok(());
        }
        let message = self.messages.entry(id).or_default();
        if message.count == 0 {
            (message.count, message.after) = (count, (behind > 0).then(|| id - behind));
        } else if message.count != count {
            return Err(Malformed("fragments disagree about their message's length"));
        }
        if let std::collections::btree_map::Entry::Vacant(slot) = message.fragments.entry(index) {
            self.bytes += slot.insert(bytes).len();
        }
        if self.bytes > self.window.bytes + self.window.message {
            return Err(Malformed("unfinished messages are past the limit"));
        }
        if message.fragments.len() == count {
            match message.after.filter(|&after| !self.has_delivered(after)) {
                Some(after) => {
                    if *self.messages.entry(after).or_default().successor.get_or_insert(id) != id {
                        return Err(Malformed("two messages follow the same one"));
                    }
                }
                None => self.deliver(id, ready),
            }
        }
        Ok(())
    }

    fn deliver(&mut self, first: u64, ready: &mut Vec<Vec<u8>>) {
        let mut next = Some(first);
        while let Some(message) = next.and_then(|id| self.messages.get_mut(&id)).filter(|message| !message.delivered) {
            let bytes: Vec<u8> = std::mem::take(&mut message.fragments).into_values().flatten().collect();
            self.bytes -= bytes.len();
            ready.push(bytes);
            (message.delivered, next) = (true, message.successor);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::BitWriter;
    use crate::link::{Fragment, Outbox};
    use crate::wire::Tag;

    #[test]
    fn a_second_message_after_the_same_one_is_refused_but_a_repeat_is_not() {
        let (mut outbox, mut inbox) = (Outbox::new(Window::TO_SERVER, 200, 0), Inbox::new(Window::TO_SERVER));
        [None, Some(0), Some(0)].into_iter().for_each(|after| _ = outbox.push(vec![1], after, ()));
        let accepted = [1, 1, 2].map(|message| {
            let mut writer = BitWriter::default();
            outbox.write(&mut writer, Fragment { message, index: 0 });
            let bytes = writer.finish();
            let reader = &mut BitReader::new(&bytes);
            Tag::read(reader).and_then(|_| inbox.read(reader, &mut Vec::new())).is_ok()
        });
        assert_eq!(accepted, [true, true, false]);
    }
}
