//! Making a recording, and the client's part in playing one.

use std::time::Duration;

use super::{Client, Status};
use crate::error::require;
use crate::recording::Writer;
use crate::{Disconnect, Event, Result};

/// Recording. [`Playback`](crate::Playback) plays the result.
impl Client {
    /// Records all that the client is told, through resumes and moves. It must start before the first packet.
    /// The recording has neither the client's token nor its secret for resuming.
    pub fn record(&mut self) -> Result<()> {
        require(self.stats.packets == 0, || {
            "a recording starts with the welcome: call `record` before connecting".into()
        })?;
        self.recording.get_or_insert_with(|| Box::new(Writer::new()));
        Ok(())
    }

    /// The bytes that were recorded since the last call, to append to the file. They are kept until they are taken.
    pub fn take_recording(&mut self) -> Vec<u8> {
        self.recording.as_mut().map(|writer| std::mem::take(&mut writer.bytes)).unwrap_or_default()
    }

    /// Stops recording, and returns the last bytes, which mark the file as complete.
    pub fn finish_recording(&mut self) -> Vec<u8> {
        let reason = if let Status::Disconnected(reason) = &self.status { Some(reason) } else { None };
        self.recording.take().map(|writer| writer.finish(self.now, reason)).unwrap_or_default()
    }
}

impl Client {
    /// Polls a client that sends nothing and is never timed out. Its packets acknowledge another client's.
    pub(crate) fn poll_recorded(&mut self) -> Option<Event> {
        (self.uplink.next, self.heard) = (u64::MAX, Some(self.now));
        self.poll_event()
    }

    pub(crate) fn end_recorded(&mut self, now: Duration, reason: Disconnect) {
        self.set_time(now);
        self.end(reason);
    }
}
