//! Tests against real NATS and PostgreSQL servers, which each test starts for itself. `.ci/services` runs them.
#![cfg(unix)]

mod hosts;
mod realm;
mod saves;
mod services;
