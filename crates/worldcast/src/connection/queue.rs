//! Datagrams and closes that wait to be polled.

use std::collections::VecDeque;

use crate::{Connection, Disconnect, Transmit};

/// First in, first out. The datagrams share one buffer, so a steady flow allocates nothing.
#[derive(Debug, Default)]
pub struct Queue {
    /// The length of each datagram, or the reason of a close.
    items: VecDeque<(Connection, Result<usize, Disconnect>)>,
    bytes: Vec<u8>,
    /// How many of the bytes have been polled.
    polled: usize,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub(super) fn push_datagram(&mut self, connection: Connection, bytes: &[u8]) {
        if 2 * self.polled > self.bytes.len() {
            self.bytes.drain(..std::mem::take(&mut self.polled));
        }
        self.bytes.extend_from_slice(bytes);
        self.items.push_back((connection, Ok(bytes.len())));
    }

    pub(super) fn push_close(&mut self, connection: Connection, reason: Disconnect) {
        self.items.push_back((connection, Err(reason)));
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Connection, Transmit<'_>)> {
        let (connection, item) = self.items.pop_front()?;
        let start = self.polled;
        self.polled += item.as_ref().unwrap_or(&0);
        Some((connection, item.map_or_else(Transmit::Close, |_| Transmit::Datagram(&self.bytes[start..self.polled]))))
    }
}
