//! Writes an HTTP response.

use std::borrow::Cow;
use std::fmt;
use std::io::{Cursor, Read};

/// An HTTP response. Browsers are told not to guess its type, and not to use a kept copy.
#[must_use]
pub struct Response {
    pub(super) status: u16,
    /// Whole lines.
    headers: String,
    body: Box<dyn Read + Send + Sync>,
    length: u64,
    pub(super) shared: bool,
}

impl Response {
    /// A response with a status from 200 to 599, and a body of this media type.
    pub fn new(status: u16, content_type: &str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        let body = body.into();
        Self::streamed(status.clamp(200, 599), content_type, body.len() as u64, Cursor::new(body))
    }

    /// Plain text.
    pub fn text(status: u16, text: &str) -> Self {
        Self::new(status, "text/plain; charset=utf-8", text.as_bytes().to_vec())
    }

    /// JSON text, with status 200.
    pub fn json(json: String) -> Self {
        Self::new(200, "application/json", json.into_bytes())
    }

    /// Adds a header. Characters that would end it are left out.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.extend(name.chars().filter(|character| character.is_ascii_graphic() && *character != ':'));
        self.headers.push_str(": ");
        self.headers.extend(value.chars().filter(|character| !character.is_control()));
        self.headers.push_str("\r\n");
        self
    }

    /// Lets pages of the other [allowed origins](super::Web::origin) read it. By default only the server's own can.
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    pub(super) fn streamed(status: u16, kind: &str, length: u64, body: impl Read + Send + Sync + 'static) -> Self {
        let response = Self { status, headers: String::new(), body: Box::new(body), length, shared: false };
        response
            .header("Content-Type", kind)
            .header("X-Content-Type-Options", "nosniff")
            .header("Cache-Control", "no-cache")
    }

    /// Agrees to a WebSocket.
    pub(super) fn switching(accept: &str) -> Self {
        let response =
            Self { status: 101, headers: String::new(), body: Box::new(std::io::empty()), length: 0, shared: false };
        response.header("Upgrade", "websocket").header("Connection", "Upgrade").header("Sec-WebSocket-Accept", accept)
    }

    /// Its bytes, and how many they should be.
    pub(super) fn into_bytes(self, with_body: bool) -> (Box<dyn Read + Send + Sync>, u64) {
        let Self { status, headers, body, length, .. } = self;
        let phrase = match status {
            101 => "Switching Protocols",
            200..300 => "OK",
            300..400 => "Redirect",
            404 => "Not Found",
            _ => "Error",
        };
        let bodiless = matches!(status, 101 | 204 | 304);
        let size = if bodiless { String::new() } else { format!("Content-Length: {length}\r\n") };
        let head = format!("HTTP/1.1 {status} {phrase}\r\n{headers}{size}\r\n");
        let length = if with_body && !bodiless { length } else { 0 };
        let total = head.len() as u64 + length;
        (Box::new(Cursor::new(head).chain(body.take(length))), total)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status).field("length", &self.length).finish()
    }
}
