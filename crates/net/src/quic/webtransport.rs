//! One WebTransport session, which is all that a browser's QUIC connection may carry.

use std::time::Instant;

use quinn_proto::{Connection, Dir, ReadError, StreamId};

use super::CloseReason;
use super::http3::{self, Connect, Violation};
use crate::web::limits::{CLOSE_TIMEOUT, REQUEST_TIMEOUT};
use crate::web::{FIRST_CLOSE_CODE, WEBTRANSPORT_PATH, Web, cause_in};

pub(super) const ALPN: &[u8] = b"h3";
/// HTTP/3's code for closing a connection with no fault of its own.
pub(super) const NO_ERROR: u32 = 0x100;
/// Starts each datagram: the session's stream id over four. Only one request is allowed, so that is the first stream.
pub(super) const DATAGRAM_PREFIX: [u8; 1] = [0];
const CLOSE_CAPSULE: u64 = 0x2843;

/// What has become of a session.
pub(super) enum Progress {
    Opened,
    Refused,
    Closed(CloseReason),
}

pub(super) struct Session {
    /// The browser's control and QPACK streams. They say nothing that matters here, but must not be stopped.
    ignored: Vec<StreamId>,
    request: Option<StreamId>,
    frames: Vec<u8>,
    capsules: Vec<u8>,
    /// Whether the request's stream has ended.
    finished: bool,
    open: bool,
    /// When to end the connection, while the session has yet to open and once it has closed.
    pub deadline: Option<Instant>,
}

impl Session {
    pub fn start(quic: &mut Connection, now: Instant) -> Self {
        // A client with no room for these few bytes never sees our settings, and times out.
        if let Some(control) = quic.streams().open(Dir::Uni) {
            _ = quic.send_stream(control).write(&http3::control_stream());
        }
        let (ignored, request, frames, capsules, finished, open) = Default::default();
        Self { ignored, request, frames, capsules, finished, open, deadline: Some(now + REQUEST_TIMEOUT) }
    }

    /// Reads the streams, up to the next thing that becomes of the session.
    pub fn poll(&mut self, quic: &mut Connection, web: &Web, now: Instant) -> Option<Progress> {
        self.ignored.extend(std::iter::from_fn(|| quic.streams().accept(Dir::Uni)));
        self.ignored.retain(|&stream| !read(quic, stream, |_| {}));
        self.request = self.request.or_else(|| quic.streams().accept(Dir::Bi));
        let request = self.request?;
        self.finished = self.finished || read(quic, request, |bytes| self.frames.extend_from_slice(bytes));
        let lost = |reason: &str| Progress::Closed(CloseReason::Lost(reason.into()));
        let progress = self.read_frames(quic, web, now).unwrap_or_else(|violation| Some(lost(violation)));
        progress.or_else(|| self.finished.then(|| lost("the WebTransport session ended")))
    }

    fn read_frames(&mut self, quic: &mut Connection, web: &Web, now: Instant) -> Result<Option<Progress>, Violation> {
        while let Some((kind, payload)) = http3::take_frame(&mut self.frames)? {
            match kind {
                http3::HEADERS if !self.open => {
                    let connect = Connect::read(&payload).ok_or("the request's headers are malformed")?;
                    return Ok(Some(self.answer(quic, status_for(&connect, web), now)));
                }
                http3::DATA => self.capsules.extend(payload),
                _ => {}
            }
            while let Some((kind, payload)) = http3::take_frame(&mut self.capsules)? {
                if kind == CLOSE_CAPSULE {
                    return Ok(Some(Progress::Closed(close_reason(&payload))));
                }
            }
        }
        Ok(None)
    }

    fn answer(&mut self, quic: &mut Connection, status: u16, now: Instant) -> Progress {
        if status != 200 {
            self.finish(quic, &http3::response(status), now);
            return Progress::Refused;
        }
        self.request.into_iter().for_each(|request| _ = quic.send_stream(request).write(&http3::response(status)));
        (self.open, self.deadline) = (true, None);
        Progress::Opened
    }

    /// Tells the browser why the session is over. It then closes the connection.
    pub fn close(&mut self, quic: &mut Connection, cause: u32, text: &str, now: Instant) {
        let reason = [&(FIRST_CLOSE_CODE + cause).to_be_bytes(), text.as_bytes()].concat();
        self.finish(quic, &http3::frame(http3::DATA, &http3::frame(CLOSE_CAPSULE, &reason)), now);
    }

    fn finish(&mut self, quic: &mut Connection, last_words: &[u8], now: Instant) {
        if let Some(request) = self.request {
            // If the browser has stopped reading, the deadline ends the connection.
            _ = quic.send_stream(request).write(last_words);
            _ = quic.send_stream(request).finish();
        }
        self.deadline = Some(now + CLOSE_TIMEOUT);
    }
}

fn status_for(connect: &Connect, web: &Web) -> u16 {
    if web.check(&connect.authority, connect.origin.as_deref()).is_err() {
        403
    } else if connect.path.split('?').next() != Some(WEBTRANSPORT_PATH) {
        404
    } else if connect.method != "CONNECT" || connect.protocol != "webtransport" {
        400
    } else {
        200
    }
}

fn close_reason(capsule: &[u8]) -> CloseReason {
    let chosen =
        capsule.split_first_chunk().and_then(|(code, text)| Some((cause_in(u32::from_be_bytes(*code))?, text)));
    match chosen {
        Some((code, text)) => CloseReason::Application { code, text: String::from_utf8_lossy(text).into() },
        None => CloseReason::Lost("the browser closed the WebTransport session".into()),
    }
}

/// Gives `take` all that has arrived on a stream, and returns whether the stream has ended.
fn read(quic: &mut Connection, stream: StreamId, mut take: impl FnMut(&[u8])) -> bool {
    let mut stream = quic.recv_stream(stream);
    let Ok(mut chunks) = stream.read(true) else { return true };
    loop {
        match chunks.next(usize::MAX) {
            Ok(Some(chunk)) => take(&chunk.bytes),
            end => {
                // New credit goes out with the packet's acknowledgement.
                _ = chunks.finalize();
                return !matches!(end, Err(ReadError::Blocked));
            }
        }
    }
}
