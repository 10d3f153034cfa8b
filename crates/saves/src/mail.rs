//! Letters that wait in the store for a player, and are received exactly once.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::batch::Batch;
use crate::shared::{NewLetter, SharedStore};
use crate::{MAX_LETTER_BYTES, MAX_LETTERS_SET_ASIDE, Receipt, Result, Save, Saves, check_key, json, lock, together};

/// How many of one player's letters are read at a time.
const PAGE: u32 = 64;

/// One player's letters on one topic. The saves look for new ones for as long as it is kept.
///
/// ```
/// # use worldcast_saves::{PlayerData, Saves, Sqlite};
/// let saves = Saves::manual(Sqlite::in_memory()?);
/// saves.send_mail("ann", "gifts", &"a horse".to_owned())?;
/// let ann = saves.login("ann");
/// let gifts = ann.mailbox("gifts");
/// saves.flush()?;
/// let received = gifts.receive(|letter| {
///     let mut transaction = ann.begin()?;
///     transaction.edit::<PlayerData>()?.set("gift", letter.read()?)?;
///     transaction.commit()
/// });
/// assert!(matches!(received, Some(Ok(_))));
/// # Ok::<(), worldcast_saves::Error>(())
/// ```
pub struct Mailbox(Arc<Inbox>);

pub(crate) struct Inbox {
    save: Save,
    topic: String,
    letters: Mutex<Letters>,
}

#[derive(Default)]
struct Letters {
    ready: VecDeque<Letter>,
    set_aside: Vec<u64>,
    /// Whether the last read filled a page, so that more may wait.
    has_more: bool,
}

/// What [`Saves::send_mail`] has sent.
#[derive(Debug)]
pub struct Letter {
    id: u64,
    /// An error if it is damaged.
    json: Result<String>,
}

impl Letter {
    #[doc(hidden)]
    pub fn new(id: u64, json: Result<String>) -> Self {
        Self { id, json }
    }

    /// What it says.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        json::read(self.json.as_ref().map_err(Clone::clone)?, format_args!("the letter {}", self.id))
    }
}

impl Saves {
    /// Leaves a letter for a player, who may be offline, on another host, or yet to log in for the first time. Letters to
    /// one player on one topic arrive in the order of their commits. Topics that begin with `worldcast.` are taken.
    pub fn send_mail<T: Serialize + DeserializeOwned>(&self, player: &str, topic: &str, body: &T) -> Result<Receipt> {
        check_key("a player's name", player).and(check_key("a topic", topic))?;
        let json = json::write(body, "bytes in a letter", MAX_LETTER_BYTES)?;
        let ticket = self.writer().admit(json.len())?;
        Ok(Batch::with(Some(self.writer()), |batch| {
            batch.bundle.letters.push(NewLetter { player: player.into(), topic: topic.into(), json });
            batch.bundle.tickets.push(ticket);
            batch.receipt()
        }))
    }
}

impl Save {
    /// Starts to look for this player's letters on a topic. A save that is never stored gets none.
    pub fn mailbox(&self, topic: &str) -> Mailbox {
        let inbox = Arc::new(Inbox { save: self.clone(), topic: topic.into(), letters: Mutex::default() });
        // No letter can have been sent to any other.
        if check_key("", topic).and(check_key("", self.player())).is_ok() {
            self.0.writer.iter().for_each(|writer| writer.follow_inbox(&inbox));
        }
        Mailbox(inbox)
    }
}

impl Mailbox {
    /// Whether [`receive`](Self::receive) would find no letter.
    pub fn is_empty(&self) -> bool {
        lock(&self.0.letters).ready.is_empty()
    }

    /// Gives the oldest letter to `open`, if one has come and the save takes changes.
    ///
    /// If `open` succeeds, the letter is deleted [together] with all that it has saved. If it fails, the letter is set
    /// aside for the player's next mailbox, so it should have saved nothing.
    pub fn receive<T, E>(&self, open: impl FnOnce(&Letter) -> Result<T, E>) -> Option<Result<T, E>> {
        if self.is_empty() {
            return None;
        }
        let account = &self.0.save.0;
        together(|| {
            account.enter_batch(None).ok()?;
            let letter = std::iter::from_fn(|| self.0.next()).find(|letter| !account.has_received(letter.id))?;
            let opened = open(&letter);
            match opened {
                Ok(_) => account.receive(letter.id),
                Err(_) => lock(&self.0.letters).set_aside.push(letter.id),
            }
            Some(opened)
        })
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mailbox").field("player", &self.0.player()).field("topic", &self.0.topic).finish()
    }
}

impl Inbox {
    pub fn player(&self) -> &str {
        self.save.player()
    }

    fn next(self: &Arc<Self>) -> Option<Letter> {
        let mut letters = lock(&self.letters);
        let letter = letters.ready.pop_front()?;
        if letters.ready.is_empty() && std::mem::take(&mut letters.has_more) {
            drop(letters);
            self.save.0.writer.iter().for_each(|writer| writer.hurry_inbox(self.player()));
        }
        Some(letter)
    }

    /// Reads letters for those that have run out.
    pub fn fill(store: &mut dyn SharedStore, mut inboxes: Vec<Arc<Self>>) -> Result<()> {
        let mut skip = Vec::new();
        inboxes.retain(|inbox| {
            let mut letters = lock(&inbox.letters);
            // It asks again as soon as it has run out.
            letters.has_more = !letters.ready.is_empty();
            let wants = letters.ready.is_empty() && letters.set_aside.len() < MAX_LETTERS_SET_ASIDE;
            skip.extend(letters.set_aside.iter().filter(|_| wants));
            wants
        });
        if inboxes.is_empty() {
            return Ok(());
        }
        let addresses: Vec<_> = inboxes.iter().map(|inbox| (inbox.player().into(), inbox.topic.clone())).collect();
        for (inbox, found) in inboxes.iter().zip(store.read_mail(&addresses, &skip, PAGE)?) {
            let letters = &mut *lock(&inbox.letters);
            letters.has_more = found.len() == PAGE as usize;
            letters.ready.extend(found);
        }
        Ok(())
    }
}
