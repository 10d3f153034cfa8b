//! `@worldcast/dialog`.

use std::collections::BTreeMap;

use mlua::{Function, Value};
use worldcast::{ClientId, Incoming, SchemaBuilder};
use worldcast_systems::dialog::{self, Dialogs, Question, QuestionId, Verdict};

use super::party::Party;
use super::{Cx, Module, System};
use crate::data::{Plain, read};
use crate::fault::Result;
use crate::zone::Player;

#[derive(Default)]
pub(super) struct Dialog {
    pub dialogs: Dialogs,
    handlers: BTreeMap<QuestionId, Function>,
    /// This tick's verdicts that no handler waited for, for the systems that come after.
    pub unclaimed: Vec<(QuestionId, Verdict)>,
}

impl System for Dialog {
    fn install(module: &Module<Self>) -> Result {
        type Asking<Who> = (Who, Plain<Question>, Option<Function>);
        module.function("ask", |this, cx, (who, Plain(question), handler): Asking<Value>| {
            let players: Vec<Player> = if who.is_table() { read(&who)? } else { vec![read(&who)?] };
            let id = this.dialogs.ask(cx.server, cx.now, players.into_iter().map(|player| player.0), &question)?;
            this.handlers.extend(handler.map(|handler| (id, handler)));
            Ok(())
        })?;
        module.function("ask_party", |this, cx, (party, Plain(question), handler): Asking<String>| {
            let id = cx.with(|Party(parties), cx| {
                Ok(this.dialogs.ask_party(cx.server, cx.now, parties, &party, &question)?)
            })?;
            this.handlers.extend(handler.map(|handler| (id, handler)));
            Ok(())
        })?;
        module.query("is_open", |this, _, Player(client)| Ok(this.dialogs.question_of(client).is_some()))?;
        module.function("cancel", |this, cx, Player(client)| {
            Ok(this.dialogs.question_of(client).is_some_and(|id| this.dialogs.cancel(cx.server, id)))
        })
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        dialog::declare(schema)
    }

    fn call(&mut self, cx: &mut Cx, client: ClientId, call: &Incoming) -> Result<bool> {
        Ok(self.dialogs.handle_call(cx.server, client, call))
    }

    /// The questions of those who were the last to leave have yet to be decided.
    fn close(&mut self, cx: &mut Cx) -> Result {
        self.tick(cx)
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        if cx.has::<Party>() {
            cx.with(|Party(parties), cx| Ok(self.dialogs.follow(cx.server, parties)?))?;
        }
        self.dialogs.update(cx.server, cx.now)?;
        self.unclaimed.clear();
        while let Some((id, verdict)) = self.dialogs.poll_verdict() {
            let Some(handler) = self.handlers.remove(&id) else {
                self.unclaimed.push((id, verdict));
                continue;
            };
            let (word, mut clients) = match verdict {
                Verdict::Confirmed(clients) => ("confirmed", clients),
                Verdict::Refused(client) => ("refused", vec![client]),
                Verdict::Replaced(client) => ("replaced", vec![client]),
                Verdict::TimedOut => ("timed_out", Vec::new()),
                Verdict::Deserted => ("deserted", Vec::new()),
                _ => ("cancelled", Vec::new()),
            };
            clients.retain(|&client| cx.name(client).is_some());
            cx.queue(Some(&clients), &handler, (word, Vec::from_iter(clients.iter().copied().map(Player))))?;
        }
        Ok(())
    }
}
