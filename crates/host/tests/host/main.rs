//! A host and several real clients, on links that delay, lose, repeat and reorder.

mod failures;
mod fixture;
mod instances;
mod journeys;
mod logins;
mod messages;
mod saves;
mod sockets;
mod time;
