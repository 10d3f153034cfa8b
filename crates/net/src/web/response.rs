//! An HTTP response, as a route gives it.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use super::files::FileSource;

/// An HTTP response. Browsers are told not to guess its type, and to ask again before they use a kept copy.
#[must_use]
pub struct Response {
    pub(super) status: u16,
    pub(super) headers: Box<HeaderMap>,
    pub(super) content: Content,
    pub(super) shared: bool,
}

pub(super) enum Content {
    Bytes(Bytes),
    File(FileSource),
}

impl Response {
    /// A response with a status from 200 to 599, and a body of this media type.
    pub fn new(status: u16, content_type: &str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = match body.into() {
            Cow::Borrowed(bytes) => Bytes::from_static(bytes),
            Cow::Owned(bytes) => bytes.into(),
        };
        Self::with_content(status.clamp(200, 599), content_type, Content::Bytes(bytes))
    }

    /// Plain text.
    pub fn text(status: u16, text: &str) -> Self {
        Self::new(status, "text/plain; charset=utf-8", text.as_bytes().to_vec())
    }

    /// JSON text, with status 200.
    pub fn json(json: String) -> Self {
        Self::new(200, "application/json", json.into_bytes())
    }

    /// Bytes that are shared with other responses, with status 200.
    #[doc(hidden)]
    pub fn of_shared(content_type: &str, body: std::sync::Arc<[u8]>) -> Self {
        Self::with_content(200, content_type, Content::Bytes(Bytes::from_owner(body)))
    }

    /// Lets browsers keep it for good, since its address names its version.
    #[doc(hidden)]
    pub fn immutable(mut self) -> Self {
        self.headers.remove("Cache-Control");
        self.header("Cache-Control", "max-age=31536000, immutable")
    }

    /// Adds a header. Characters that HTTP does not allow there are left out, and so is a header with no name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name: Vec<u8> = name.bytes().filter(|&byte| HeaderName::from_bytes(&[byte]).is_ok()).collect();
        let value: String = value.chars().filter(|character| !character.is_control()).collect();
        if let (Ok(name), Ok(value)) = (HeaderName::from_bytes(&name), HeaderValue::try_from(value)) {
            // It fails only past some 24,000 names.
            _ = self.headers.try_append(name, value);
        }
        self
    }

    /// Lets pages of the other [allowed origins](super::Web::origin) read it. By default only the server's own can.
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    pub(super) fn with_content(status: u16, content_type: &str, content: Content) -> Self {
        Self { status, headers: Box::default(), content, shared: false }
            .header("Content-Type", content_type)
            .header("X-Content-Type-Options", "nosniff")
            .header("Cache-Control", "no-cache")
    }

    pub(super) fn not_found() -> Self {
        Self::text(404, "there is nothing at this path").shared()
    }

    /// Agrees to a WebSocket.
    pub(super) fn switching(accept: &str) -> Self {
        Self { status: 101, headers: Box::default(), content: Content::Bytes(Bytes::new()), shared: false }
            .header("Upgrade", "websocket")
            .header("Connection", "Upgrade")
            .header("Sec-WebSocket-Accept", accept)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status).finish_non_exhaustive()
    }
}
