//! A TCP connection that never blocks, with TLS if its first byte asks for it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;

use mio::net::TcpStream;
use rustls::{ServerConfig, ServerConnection};

/// TLS starts with a record of this type, and no HTTP method does.
const TLS_HANDSHAKE: u8 = 22;

pub(super) struct Stream {
    tcp: TcpStream,
    layer: Layer,
    /// Whether to shut the writing side, once TLS has nothing left for it.
    is_finishing: bool,
}

enum Layer {
    Unknown(Arc<ServerConfig>),
    Plain,
    Tls(Box<ServerConnection>),
}

impl Stream {
    pub fn new(tcp: TcpStream, tls: Arc<ServerConfig>) -> Self {
        Self { tcp, layer: Layer::Unknown(tls), is_finishing: false }
    }

    pub fn is_secure(&self) -> bool {
        matches!(self.layer, Layer::Tls(_))
    }

    /// Sends nothing after what has been written. Later reads see to whatever the socket has no room for yet.
    pub fn finish(&mut self) {
        if let Layer::Tls(tls) = &mut self.layer {
            tls.send_close_notify();
        }
        self.is_finishing = true;
        _ = self.flush();
    }

    /// Returns whether something still waits for room in the socket.
    fn push(&mut self) -> io::Result<bool> {
        match self.flush() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(true),
            flushed => flushed.map(|()| false),
        }
    }
}

impl Read for Stream {
    /// `WouldBlock` means that the socket will be reported ready again. `Interrupted` means that TLS has made progress
    /// with nothing to show, which returns so that a peer cannot hold the thread with records that say nothing.
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if let Layer::Unknown(config) = &self.layer {
            let mut first = [0];
            self.layer = match self.tcp.peek(&mut first)? {
                1 if first == [TLS_HANDSHAKE] => {
                    Layer::Tls(Box::new(ServerConnection::new(config.clone()).map_err(io::Error::other)?))
                }
                _ => Layer::Plain,
            };
        }
        let is_behind = self.push()?;
        let Layer::Tls(tls) = &mut self.layer else { return self.tcp.read(bytes) };
        let mut read = tls.reader().read(bytes);
        if read.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            tls.read_tls(&mut self.tcp)?;
            if let Err(error) = tls.process_new_packets() {
                // This sends the alert that says why.
                _ = self.flush();
                return Err(io::Error::new(ErrorKind::InvalidData, error));
            }
            read = tls.reader().read(bytes);
        }
        match read {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(ErrorKind::Interrupted.into()),
            // The peer has finished writing, but has yet to be sent the end of its response.
            Ok(0) | Err(_) if is_behind => Err(ErrorKind::WouldBlock.into()),
            read => read,
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        let Layer::Tls(tls) = &mut self.layer else { return self.tcp.write(bytes) };
        let written = tls.writer().write(bytes)?;
        self.push().map(|_| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Layer::Tls(tls) = &mut self.layer {
            while tls.wants_write() {
                if tls.write_tls(&mut self.tcp)? == 0 {
                    return Err(ErrorKind::WriteZero.into());
                }
            }
        }
        if std::mem::take(&mut self.is_finishing) {
            _ = self.tcp.shutdown(Shutdown::Write);
        }
        Ok(())
    }
}
