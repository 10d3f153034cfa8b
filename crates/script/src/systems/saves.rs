//! `@worldcast/saves`.

use std::collections::{BTreeMap, VecDeque};

use mlua::{Function, Value};
use worldcast::{ClientId, Disconnect};
use worldcast_systems::saves::PlayerData;

use super::loot::admit;
use super::{Cx, Module, System};
use crate::data::{from_json, to_json};
use crate::fault::Result;
use crate::limits::MAX_WAITING;
use crate::zone::Player;

#[derive(Default)]
pub(crate) struct Saves {
    /// For each player, the functions to run once its save has reached a revision, in order.
    waiting: BTreeMap<ClientId, VecDeque<(u64, Function)>>,
    count: usize,
}

impl Saves {
    fn queue_committed(&mut self, cx: &Cx, client: ClientId) {
        let Some((waiting, save)) = self.waiting.get_mut(&client).zip(cx.save(client).ok()) else { return };
        let revision = save.revision();
        while let Some((_, then)) = waiting.pop_front_if(|first| first.0 <= revision) {
            self.count -= 1;
            cx.zone.queue(Some(&[client]), move |zone| zone.invoke_vital(&then, Player(client)));
        }
        if waiting.is_empty() {
            self.waiting.remove(&client);
        }
    }
}

fn value_of(cx: &Cx, data: &PlayerData, key: &str) -> Result<Value> {
    Ok(data.get(key).map_or(Ok(Value::Nil), |json| from_json(cx.zone.lua(), json))?)
}

impl System for Saves {
    fn install(module: &Module<Self>) -> Result {
        module.query("get", |_, cx, (Player(client), key): (_, String)| {
            value_of(cx, &*cx.save(client)?.begin()?.get()?, &key)
        })?;
        module.query("committed", |_, cx, (Player(client), key): (_, String)| {
            value_of(cx, &*cx.save(client)?.get()?, &key)
        })?;
        module.function("set", |this, cx, (Player(client), key, value, then): (_, String, Value, Option<Function>)| {
            if then.is_some() && this.count >= MAX_WAITING {
                return Err(format!("{MAX_WAITING} functions already await a commit").into());
            }
            let mut transaction = cx.save(client)?.begin()?;
            transaction.edit::<PlayerData>()?.set(&key, to_json(&value)?)?;
            let revision = transaction.commit()?;
            if let Some(then) = then {
                this.waiting.entry(client).or_default().push_back((revision, then));
                this.count += 1;
            }
            Ok(())
        })
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let data = cx.save(client)?.get::<PlayerData>();
        admit(cx, client, data.map_err(Into::into))
    }

    fn before_leave(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        self.queue_committed(cx, client);
        Ok(())
    }

    fn leave(&mut self, _: &mut Cx, client: ClientId, _: &Disconnect) -> Result {
        self.count -= self.waiting.remove(&client).map_or(0, |waiting| waiting.len());
        Ok(())
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        Vec::from_iter(self.waiting.keys().copied()).into_iter().for_each(|client| self.queue_committed(cx, client));
        Ok(())
    }
}
