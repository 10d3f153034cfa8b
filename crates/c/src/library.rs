//! The version, the clock, and the plain numbers that name things.

use std::time::Duration;

use crate::error::{Result, argument};

/// The version of this header. Each release that adds to it raises this, and none takes anything away.
pub const WCAST_VERSION: u32 = 2;

/// An entity. It is the same on the server and on every client, and is never used twice. 0 is none. The low 32 bits
/// are an index that is unique among the living, and the high ones its generation.
pub type WcastEntity = u64;
/// A client's session, as the server knows it. 0 is none.
pub type WcastClientId = u64;
/// One of a transport's connections, as the server knows it. It is never 0.
pub type WcastConnection = u64;

/// In a struct, where 0 takes the default, this stands for a time of zero.
pub const WCAST_ZERO_SECONDS: f64 = -1.0;

/// The `WCAST_VERSION` that the library was built with. It has all that this header declares if that is no less.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_version() -> u32 {
    WCAST_VERSION
}

/// The seconds since the first use of the library's clock, which never goes back. A server that listens and a client
/// that dials go by it. With a transport of your own, any clock will do that never goes back.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_now() -> f64 {
    crate::net::now().as_secs_f64()
}

pub(crate) fn seconds(seconds: f64, name: &str) -> Result<Duration> {
    // Far beyond a clock that counts from 1970, and far short of overflowing an `Instant`.
    const MOST: f64 = 1e12;
    match (0.0..=MOST).contains(&seconds) {
        true => Ok(Duration::from_secs_f64(seconds.abs())),
        false => Err(argument(format!("`{name}` must be from 0 to {MOST:e} seconds, not {seconds}"))),
    }
}

/// A time in a struct, unless it is left at its default.
pub(crate) fn time_setting(time: f64, name: &str) -> Result<Option<Duration>> {
    given(time).map(|time| seconds(if time == WCAST_ZERO_SECONDS { 0.0 } else { time }, name)).transpose()
}

/// A member of a struct, unless it is left at zero.
pub(crate) fn given<T: Default + PartialEq>(member: T) -> Option<T> {
    (member != T::default()).then_some(member)
}

/// Passes a builder through one of its methods if there is something to give that.
pub(crate) trait Maybe: Sized {
    fn maybe<T>(self, setting: Option<T>, apply: impl FnOnce(Self, T) -> Self) -> Self {
        match setting {
            Some(setting) => apply(self, setting),
            None => self,
        }
    }

    fn when(self, condition: bool, apply: impl FnOnce(Self) -> Self) -> Self {
        if condition { apply(self) } else { self }
    }
}

impl<T> Maybe for T {}
