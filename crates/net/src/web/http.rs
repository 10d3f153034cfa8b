//! One HTTP/1.1 connection, on a socket that never blocks.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::time::Instant;

use super::limits::{CLOSE_TIMEOUT, REQUEST_TIMEOUT};
use super::stream::Stream;
use super::{Request, Response};

/// The most that one step reads from a socket, and from a response.
const READ_BYTES: usize = 8 << 10;
const WRITE_BYTES: u64 = 64 << 10;

/// What a step leaves a connection ready for.
pub(super) enum Step {
    /// Nothing, until its socket is ready.
    Blocked,
    /// Another step.
    Again,
    /// Becoming a WebSocket.
    Upgraded,
    Ended,
}

enum State {
    Reading,
    /// `chunk` goes first, and then `left` bytes of `rest`.
    Writing {
        chunk: Vec<u8>,
        rest: Box<dyn Read + Send + Sync>,
        left: u64,
        then: Sequel,
    },
    /// Closing with input unread would reset the connection, and the other side might never see our last words.
    Draining,
}

#[derive(Clone, Copy)]
enum Sequel {
    Read,
    Upgrade,
    Close,
}

pub(super) struct Http {
    pub stream: Stream,
    pub peer: SocketAddr,
    pub input: Vec<u8>,
    pub deadline: Instant,
    state: State,
}

impl Http {
    pub fn new(stream: Stream, peer: SocketAddr) -> Self {
        Self { stream, peer, input: Vec::new(), deadline: Instant::now() + REQUEST_TIMEOUT, state: State::Reading }
    }

    /// Sends nothing more, and waits a moment for the other side to finish.
    pub fn drain(&mut self) {
        self.stream.finish();
        (self.state, self.input, self.deadline) = (State::Draining, Vec::new(), Instant::now() + CLOSE_TIMEOUT);
    }

    pub fn is_draining(&self) -> bool {
        matches!(self.state, State::Draining)
    }

    /// Does a bounded piece of work.
    pub fn step(&mut self, answer: &mut dyn FnMut(&Request) -> Response) -> Step {
        let stepped = match self.state {
            State::Reading => self.read(answer),
            State::Writing { .. } => self.write(),
            State::Draining => self.fill().inspect(|_| self.input.clear()),
        };
        stepped.unwrap_or_else(|error| match error.kind() {
            ErrorKind::WouldBlock => Step::Blocked,
            ErrorKind::Interrupted => Step::Again,
            _ => Step::Ended,
        })
    }

    fn fill(&mut self) -> io::Result<Step> {
        let mut bytes = [0; READ_BYTES];
        let count = self.stream.read(&mut bytes)?;
        self.input.extend_from_slice(&bytes[..count]);
        Ok(if count == 0 { Step::Ended } else { Step::Again })
    }

    fn read(&mut self, answer: &mut dyn FnMut(&Request) -> Response) -> io::Result<Step> {
        let (response, is_head, is_last) = match Request::take(&mut self.input, self.peer) {
            Ok(None) => return self.fill(),
            Ok(Some(mut request)) => {
                request.is_secure = self.stream.is_secure();
                (answer(&request), request.is_head, request.is_last)
            }
            Err(refusal) => (refusal, false, true),
        };
        let (response, then) = match response.status {
            101 => (response, Sequel::Upgrade),
            _ if is_last => (response.header("Connection", "close"), Sequel::Close),
            _ => (response, Sequel::Read),
        };
        let (rest, left) = response.into_bytes(!is_head);
        self.state = State::Writing { chunk: Vec::new(), rest, left, then };
        self.write()
    }

    fn write(&mut self) -> io::Result<Step> {
        let State::Writing { chunk, rest, left, then } = &mut self.state else { unreachable!("it is writing") };
        if chunk.is_empty() {
            *left -= rest.take(WRITE_BYTES).read_to_end(chunk)? as u64;
        }
        // An empty chunk means that a file has shrunk, and only closing can tell the reader so.
        let written = self.stream.write(chunk)?;
        chunk.drain(..written);
        self.deadline = Instant::now() + REQUEST_TIMEOUT;
        match *then {
            _ if written == 0 => return Ok(Step::Ended),
            _ if *left > 0 || !chunk.is_empty() => {}
            Sequel::Read => self.state = State::Reading,
            Sequel::Upgrade => return Ok(Step::Upgraded),
            Sequel::Close => self.drain(),
        }
        Ok(Step::Again)
    }
}
