//! The records that say who holds what, in a bucket of JetStream's key-value store.

use std::cell::Cell;
use std::fmt::Write;
use std::time::Duration;

use async_nats::jetstream::kv::{self, Operation, UpdateErrorKind};
use async_nats::jetstream::{self, Context, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use worldcast_host::Address;
use worldcast_host::cluster::Session;

/// A record that nobody writes again disappears after this long.
const LIFETIME: Duration = Duration::from_secs(600);
/// How often a host writes its records again.
pub(super) const RENEWAL: Duration = Duration::from_secs(180);
/// How long one request to NATS or to another host may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// What a message needs beside its payload.
const HEADER_BYTES: usize = 1024;

/// Why a step came to nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Hitch {
    /// NATS or another host did not answer. The step may have been carried out all the same.
    Away,
    /// Another host wrote the record first.
    Overtaken,
    /// It does not fit the NATS server's `max_payload`.
    TooLarge,
}

pub(super) type Step<T> = Result<T, Hitch>;

/// A record as it was read. Only its revision can be replaced, and it is 0 if there has been none.
pub(super) struct Found<T> {
    pub value: Option<T>,
    pub revision: u64,
}

/// Names are hashed, since a key may have only a few kinds of character.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key(String);

impl Key {
    pub fn zone(address: &Address) -> Self {
        Self::hashed("zone", &encode(address))
    }

    pub fn player(name: &str) -> Self {
        Self::hashed("player", name.as_bytes())
    }

    pub fn session(session: Session) -> Self {
        Self(format!("session.{:032x}", session.0))
    }

    fn hashed(kind: &str, bytes: &[u8]) -> Self {
        let mut key = format!("{kind}.");
        ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()[..16]
            .iter()
            .for_each(|byte| _ = write!(key, "{byte:02x}"));
        Self(key)
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map has strings for keys")
}

pub(super) struct Directory {
    client: async_nats::Client,
    context: Context,
    bucket: kv::Store,
    /// Whether a request has failed since the bucket was last seen.
    in_doubt: Cell<bool>,
}

/// An operator may have made the bucket beforehand, with replicas.
async fn find_or_make(context: &Context, name: &str) -> Result<kv::Store, String> {
    if let Ok(bucket) = context.get_key_value(name).await {
        return Ok(bucket);
    }
    // A bucket is a stream like this. The client's own way to make one fails on servers before 2.10.
    let config = stream::Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        max_age: LIFETIME,
        discard: stream::DiscardPolicy::New,
        allow_rollup: true,
        deny_delete: true,
        allow_direct: true,
        num_replicas: 1,
        ..stream::Config::default()
    };
    context.create_stream(config).await.map_err(|error| error.to_string())?;
    context.get_key_value(name).await.map_err(|error| error.to_string())
}

impl Directory {
    pub async fn open(client: async_nats::Client, name: String) -> Result<Self, String> {
        let context = jetstream::new(client.clone());
        let bucket = find_or_make(&context, &name).await?;
        Ok(Self { client, context, bucket, in_doubt: Cell::new(false) })
    }

    /// Makes the bucket again if NATS has come back without its data.
    pub async fn mend(&self) {
        if self.in_doubt.take() {
            _ = self.patiently(find_or_make(&self.context, &self.bucket.name)).await;
        }
    }

    /// The most bytes in a record or a message.
    pub fn room(&self) -> usize {
        self.client.max_payload().saturating_sub(HEADER_BYTES)
    }

    async fn patiently<T, E>(&self, request: impl Future<Output = Result<T, E>>) -> Step<T> {
        let answer = tokio::time::timeout(PATIENCE, request).await.ok().and_then(Result::ok);
        self.in_doubt.set(self.in_doubt.get() || answer.is_none());
        answer.ok_or(Hitch::Away)
    }

    /// A record that cannot be read counts as none.
    pub async fn read<T: DeserializeOwned>(&self, key: &Key) -> Step<Found<T>> {
        let entry = self.patiently(self.bucket.entry(&key.0)).await?;
        let revision = entry.as_ref().map_or(0, |entry| entry.revision);
        let entry = entry.filter(|entry| entry.operation == Operation::Put);
        Ok(Found { value: entry.and_then(|entry| serde_json::from_slice(&entry.value).ok()), revision })
    }

    pub async fn replace(&self, key: &Key, revision: u64, value: &impl Serialize) -> Step<()> {
        let bytes = encode(value);
        if bytes.len() > self.room() {
            return Err(Hitch::TooLarge);
        }
        let write = async {
            match self.bucket.update(&key.0, bytes.into(), revision).await {
                Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(Err(Hitch::Overtaken)),
                outcome => outcome.map(|_| Ok(())),
            }
        };
        self.patiently(write).await?
    }

    pub async fn remove(&self, key: &Key, revision: u64) -> Step<()> {
        self.patiently(self.bucket.delete_expect_revision(&key.0, Some(revision))).await
    }
}
