//! One open connection to PostgreSQL.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::{AsyncMessage, Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::link::PATIENCE;

/// How long the server has to take a request to cancel, and to act on it.
const CANCEL_PATIENCE: Duration = Duration::from_secs(1);

/// A commit must have reached the disk when it returns, whatever the server's default, and a stricter setting stays.
/// The server does not notice that a statement has been given up on, which would keep its locks and its connection.
fn settings() -> String {
    format!(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
        SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
        SET statement_timeout = {}",
        PATIENCE.as_millis()
    )
}

/// Dropping it closes the socket, once the runtime has run again.
pub(super) struct Session {
    pub client: Client,
    driver: JoinHandle<()>,
    missed_standby: Arc<AtomicBool>,
}

impl Session {
    pub async fn open(config: &Config, tls: MakeRustlsConnect) -> Result<Self, Error> {
        let (client, mut connection) = config.connect(tls).await?;
        let missed_standby = Arc::new(AtomicBool::new(false));
        let flag = missed_standby.clone();
        let driver = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                // This warning has no code of its own, and its words depend on the server's language.
                if matches!(message, AsyncMessage::Notice(notice) if notice.routine() == Some("SyncRepWaitForLSN")) {
                    flag.store(true, Ordering::SeqCst);
                }
            }
        });
        let session = Self { client, driver, missed_standby };
        session.client.batch_execute(&settings()).await?;
        Ok(session)
    }

    /// Whether a commit's wait for a synchronous standby has been cancelled. The server reports success for such a
    /// commit, though a failover would lose it.
    pub fn has_missed_standby(&self) -> bool {
        self.missed_standby.load(Ordering::SeqCst)
    }

    /// Has the server drop the statement that it is running. Neither `statement_timeout` nor a closed socket ends a
    /// commit's wait for a standby, and each one that waits keeps a connection and its players' locks.
    pub async fn cancel(&self, tls: MakeRustlsConnect) {
        let cancel = async {
            self.client.cancel_token().cancel_query(tls).await?;
            // This is answered once the statement before it has ended.
            self.client.batch_execute("").await
        };
        _ = timeout(CANCEL_PATIENCE, cancel).await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
