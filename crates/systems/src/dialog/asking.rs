//! The server's side of dialogs.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use worldcast::systems::Claim;
use worldcast::{ClientId, Entity, Error, Incoming, Relevancy, Result, Server};

use super::{Answer, Dialog, MAX_ASKED, Question};
use crate::party::Parties;
use crate::settings::{after, count, invalid};

static SCREEN: Claim = Claim {
    life: true,
    ..Claim::on(&["Dialog"], "it shows a player's open question: use `dialog.ask` and `dialog.cancel`")
};

/// Names a question among those of one [`Dialogs`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuestionId(u64);

/// How a question ended. Each has exactly one, and it closes the dialog for all who were asked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Everyone who is still there pressed the first button. These are they.
    Confirmed(Vec<ClientId>),
    /// This player pressed the second button.
    Refused(ClientId),
    /// The time ran out first.
    TimedOut,
    /// This player was asked something else.
    Replaced(ClientId),
    /// Everyone left.
    Deserted,
    /// The game [cancelled](Dialogs::cancel) it.
    Cancelled,
}

#[derive(Debug)]
struct Open {
    dialog: Dialog,
    deadline: Duration,
    /// Those who are asked, and whether each has confirmed.
    asked: BTreeMap<ClientId, bool>,
    /// Whether players have yet to be shown how it stands.
    changed: bool,
    /// The party whose members are asked, as they come and go.
    party: Option<String>,
}

/// The open dialogs of one zone.
#[derive(Debug, Default)]
pub struct Dialogs {
    open: BTreeMap<QuestionId, Open>,
    /// The question that each player is in.
    questions: BTreeMap<ClientId, QuestionId>,
    /// The entity that shows each player its dialogs. It is kept between them, so that a new one overwrites the
    /// old in one step whatever is lost.
    screens: BTreeMap<ClientId, Entity>,
    verdicts: VecDeque<(QuestionId, Verdict)>,
    last_id: u64,
}

impl Dialogs {
    /// Starts with none open.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows a question to some players with the next [update](Self::update), in place of any that they have open.
    pub fn ask(
        &mut self,
        server: &mut Server,
        now: Duration,
        clients: impl IntoIterator<Item = ClientId>,
        question: &Question,
    ) -> Result<QuestionId> {
        question.check().map_err(invalid)?;
        let clients: Vec<_> = clients.into_iter().take(MAX_ASKED + 1).collect();
        count("the players to ask", clients.len(), 1..=MAX_ASKED).map_err(invalid)?;
        clients.iter().try_for_each(|&client| self.prepare(server, client))?;
        self.last_id += 1;
        let dialog = Dialog {
            id: self.last_id,
            text: question.text.clone(),
            values: question.values.clone(),
            placement: question.placement,
            buttons: question.buttons.clone(),
            closes: server.last_tick() + 1 + (question.timeout * server.tick_rate()).ceil() as u64,
            answered: false,
            confirmed: 0,
            asked: 0,
        };
        let id = QuestionId(self.last_id);
        self.open.insert(
            id,
            Open { dialog, deadline: after(now, question.timeout), asked: BTreeMap::new(), changed: true, party: None },
        );
        clients.into_iter().try_for_each(|client| self.include(server, id, client))?;
        Ok(id)
    }

    /// Asks a party's members. See [`follow`](Self::follow).
    pub fn ask_party(
        &mut self,
        server: &mut Server,
        now: Duration,
        parties: &Parties,
        party: &str,
        question: &Question,
    ) -> Result<QuestionId> {
        let id = self.ask(server, now, present(server, parties, party), question)?;
        self.open.entry(id).and_modify(|open| open.party = Some(party.into()));
        Ok(id)
    }

    /// Runs before [`update`](Self::update) in a game with parties. Whoever has joined a party that is being asked must
    /// confirm too, and whoever has left it need not.
    pub fn follow(&mut self, server: &mut Server, parties: &Parties) -> Result<()> {
        let (mut left, mut members) = (Vec::new(), Vec::new());
        for (&id, open, party) in self.open.iter().filter_map(|(id, open)| Some((id, open, open.party.as_ref()?))) {
            left.extend(open.asked.keys().filter(|&&client| parties.of(client) != Some(party)));
            members.extend(present(server, parties, party).into_iter().map(|client| (id, client)));
        }
        left.into_iter().for_each(|client| self.excuse(server, client));
        members.into_iter().try_for_each(|(id, client)| self.include(server, id, client))
    }

    /// Makes sure that a player has a screen.
    fn prepare(&mut self, server: &mut Server, client: ClientId) -> Result<()> {
        server.hello(client).ok_or(Error::NoClient(client))?;
        server.schema().component("Dialog").ok_or_else(|| Error::Undeclared("Dialog".into()))?;
        if !self.screens.get(&client).is_some_and(|&screen| server.contains(screen)) {
            let screen = server.spawn(())?;
            server.set_relevancy(screen, Relevancy::clients([client]))?;
            server.claim(screen, &SCREEN)?;
            self.screens.insert(client, screen);
        }
        Ok(())
    }

    /// Adds a player to an open question that does not have it yet.
    fn include(&mut self, server: &mut Server, id: QuestionId, client: ClientId) -> Result<()> {
        if self.question_of(client) == Some(id) || !self.open.contains_key(&id) {
            return Ok(());
        }
        self.prepare(server, client)?;
        if let Some(&earlier) = self.questions.get(&client) {
            self.close(server, earlier, Verdict::Replaced(client));
        }
        self.questions.insert(client, id);
        self.open.entry(id).and_modify(|open| (_, open.changed) = (open.asked.insert(client, false), true));
        Ok(())
    }

    /// Stops asking a player. The others decide.
    fn excuse(&mut self, server: &mut Server, client: ClientId) {
        if let Some(open) = self.questions.remove(&client).and_then(|id| self.open.get_mut(&id)) {
            open.asked.remove(&client);
            open.changed = true;
        }
        if let Some(&screen) = self.screens.get(&client) {
            // It fails only if the screen has despawned with a parent that the game gave it.
            _ = server.as_system(|server| server.remove::<Dialog>(screen));
        }
    }

    /// Closes a question, and returns whether it was open.
    pub fn cancel(&mut self, server: &mut Server, id: QuestionId) -> bool {
        self.close(server, id, Verdict::Cancelled)
    }

    fn close(&mut self, server: &mut Server, id: QuestionId, verdict: Verdict) -> bool {
        let Some(open) = self.open.remove(&id) else { return false };
        open.asked.into_keys().for_each(|client| self.excuse(server, client));
        self.verdicts.push_back((id, verdict));
        true
    }

    /// The question that a player has open.
    pub fn question_of(&self, client: ClientId) -> Option<QuestionId> {
        self.questions.get(&client).copied()
    }

    /// Takes a client's call, and returns whether it was an [`Answer`]. Only a player's first answer to its own
    /// open dialog counts, and only for a button that the dialog has. Any other changes nothing.
    pub fn handle_call(&mut self, server: &mut Server, client: ClientId, call: &Incoming) -> bool {
        let Some(Answer { dialog, button }) = call.get() else { return false };
        let id = QuestionId(dialog);
        if let Some(open) = self.open.get_mut(&id)
            && let Some(confirmed @ false) = open.asked.get_mut(&client)
            && (1..=open.dialog.buttons.len()).contains(&button.into())
        {
            if button == 1 {
                (*confirmed, open.changed) = (true, true);
            } else {
                self.close(server, id, Verdict::Refused(client));
            }
        }
        true
    }

    /// Runs before each of the server's ticks. It excuses players who have left the zone, decides questions, and
    /// shows how the others stand. An interrupted player has not left.
    pub fn update(&mut self, server: &mut Server, now: Duration) -> Result<()> {
        let gone: Vec<_> = self.screens.extract_if(.., |&client, _| server.hello(client).is_none()).collect();
        for (client, screen) in gone {
            self.excuse(server, client);
            _ = server.as_system(|server| server.despawn(screen));
        }
        let decided: Vec<_> = self.open.iter().filter_map(|(&id, open)| Some((id, open.verdict(now)?))).collect();
        decided.into_iter().for_each(|(id, verdict)| _ = self.close(server, id, verdict));
        for open in self.open.values_mut().filter(|open| open.changed) {
            open.changed = false;
            open.dialog.asked = open.asked.len() as u16;
            open.dialog.confirmed = open.asked.values().filter(|&&confirmed| confirmed).count() as u16;
            for (client, &answered) in &open.asked {
                if let Some(&screen) = self.screens.get(client).filter(|&&screen| server.contains(screen)) {
                    server.as_system(|server| server.insert(screen, Dialog { answered, ..open.dialog.clone() }))?;
                }
            }
        }
        Ok(())
    }

    /// The next question that has ended. Poll until there is none after each update.
    pub fn poll_verdict(&mut self) -> Option<(QuestionId, Verdict)> {
        self.verdicts.pop_front()
    }
}

fn present(server: &Server, parties: &Parties, party: &str) -> Vec<ClientId> {
    parties.members(party).iter().copied().filter(|&client| server.hello(client).is_some()).collect()
}

impl Open {
    fn verdict(&self, now: Duration) -> Option<Verdict> {
        if self.asked.is_empty() {
            Some(Verdict::Deserted)
        } else if self.asked.values().all(|&confirmed| confirmed) {
            Some(Verdict::Confirmed(self.asked.keys().copied().collect()))
        } else {
            (now >= self.deadline).then_some(Verdict::TimedOut)
        }
    }
}
