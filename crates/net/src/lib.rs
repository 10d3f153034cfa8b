//! QUIC transport for Worldcast.
