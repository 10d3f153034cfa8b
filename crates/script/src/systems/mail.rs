//! `@worldcast/mail`.

use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::{Function, Value};
use worldcast::{ClientId, Disconnect};
use worldcast_systems::saves::{Letter, Mailbox};

use super::{Cx, Module, System};
use crate::data::{AsLuau, to_json};
use crate::fault::Result;
use crate::limits::{MAX_LETTERS_PER_TICK, MAX_TOPICS};
use crate::zone::{Name, Player, Runtime};

#[derive(Default)]
pub(super) struct Mail {
    handlers: BTreeMap<String, Function>,
    /// Each player's, with their handlers. A job in the zone's backlog shares one while it has letters to open.
    mailboxes: BTreeMap<ClientId, Vec<Rc<(Mailbox, Function)>>>,
}

fn check_topic(topic: &str) -> Result {
    match topic.starts_with("worldcast.") || topic.is_empty() {
        true => Err("a topic cannot be empty, or begin with `worldcast.`".into()),
        false => Ok(()),
    }
}

/// A letter whose handler fails before it has done anything is set aside. What one does before it fails stands, so that
/// letter must not come again.
fn open_letters(zone: &Runtime, client: ClientId, (mailbox, handler): &(Mailbox, Function)) -> Result {
    let open = |letter: &Letter| {
        let (effects, body) = (zone.effect_count(), letter.read()?);
        let ran: Result = zone.invoke_vital(handler, (Player(client), AsLuau(body)));
        if ran.is_err() && zone.effect_count() == effects { ran.map(Ok) } else { Ok(ran) }
    };
    let since = zone.time_spent();
    let opened = std::iter::from_fn(|| zone.has_time(since).then(|| zone.transact(|| mailbox.receive(open)))?);
    opened.take(MAX_LETTERS_PER_TICK).for_each(|outcome| zone.note(outcome.and_then(|ran| ran)));
    Ok(())
}

impl System for Mail {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("on_receive", |this, _, (topic, handler): (String, Function)| {
            check_topic(&topic)?;
            if this.handlers.len() == MAX_TOPICS {
                return Err(format!("a zone receives at most {MAX_TOPICS} topics").into());
            }
            let earlier = this.handlers.insert(topic.clone(), handler);
            earlier.map_or(Ok(()), |_| Err(format!("the topic `{topic}` already has a handler").into()))
        })?;
        module.function("send", |_, cx, (to, topic, body, on_saved, on_failed): (Name, String, Value, _, _)| {
            check_topic(&topic)?;
            let (Some(name), callbacks) = (to.stored(), cx.zone.callbacks(on_saved, on_failed)?) else {
                return Ok(false);
            };
            cx.zone.await_commit(cx.zone.saves()?.send_mail(name, &topic, &to_json(&body)?)?, callbacks);
            Ok(true)
        })
    }

    fn reload(&mut self, cx: &mut Cx, fresh: Self) -> Result {
        self.handlers = fresh.handlers;
        std::mem::take(&mut self.mailboxes).into_keys().try_for_each(|client| self.join(cx, client))
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let save = cx.save(client)?;
        let mailboxes = self.handlers.iter().map(|(topic, handler)| Rc::new((save.mailbox(topic), handler.clone())));
        self.mailboxes.insert(client, mailboxes.collect());
        Ok(())
    }

    fn leave(&mut self, _: &mut Cx, client: ClientId, _: &Disconnect) -> Result {
        self.mailboxes.remove(&client);
        Ok(())
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        for (&client, mailboxes) in &self.mailboxes {
            for mailbox in mailboxes.iter().filter(|it| Rc::strong_count(it) == 1 && !it.0.is_empty()) {
                let mailbox = mailbox.clone();
                cx.zone.queue(Some(&[client]), move |zone| open_letters(zone, client, &mailbox));
            }
        }
        Ok(())
    }
}
