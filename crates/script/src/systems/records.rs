//! `@worldcast/records`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::{FromLua, Function, Lua, Table, UserData, UserDataMethods, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use worldcast_systems::saves::{RecordKey, Records as Locked};

use super::{Module, System};
use crate::data::{AsLuau, Luau, Plain, Short, from_json, read, to_json};
use crate::fault::{Fault, Place, Result, raise};
use crate::zone::{Callbacks, Runtime};

#[derive(Default)]
pub(super) struct Records;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ZoneKey {
    zone: String,
    key: String,
}

struct Key(RecordKey);

impl Key {
    fn read(zone: &Runtime, value: &Value) -> Result<Self> {
        Ok(Self(match read(value)? {
            Short::Word(key) => RecordKey::world(&key),
            Short::Table(ZoneKey { zone: address, key }) => {
                zone.check_zone(address.split('#').next().unwrap_or_default())?;
                RecordKey::zone(&address, &key)
            }
        }))
    }
}

impl FromLua for Key {
    fn from_lua(value: Value, lua: &Lua) -> mlua::Result<Self> {
        Self::read(&Runtime::of(lua), &value).map_err(raise)
    }
}

/// What a script ends a watch by. It holds whether that has been done.
struct Watch(Rc<Cell<bool>>);

impl UserData for Watch {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("cancel", |_, this, ()| Ok(!this.0.replace(true)));
    }
}

fn value_of(zone: &Runtime, records: &Locked, key: &RecordKey) -> Result<Value> {
    Ok(from_json(zone.lua(), &records.get(key)?.unwrap_or_default())?)
}

/// Runs `change` once the records are locked. After an error of its own, the script hears of that and not of the commit.
fn update(
    zone: &Runtime,
    keys: Vec<RecordKey>,
    callbacks: Callbacks,
    change: impl Fn(&Runtime, &mut Locked) -> Result + 'static,
) -> Result {
    let (mut lock, mut callbacks, place) =
        (zone.saves()?.lock_records(keys)?, Some(callbacks), Place::current(zone.lua()));
    let waits = zone.store.hold_open();
    zone.await_store(move |zone, blocks| {
        if blocks {
            lock.wait();
        }
        let _waits = &waits;
        let update = |records: &mut Locked| zone.transact(|| change(zone, records)).map(|()| records.receipt());
        let Some(outcome) = lock.try_update(update) else { return false };
        let callbacks = callbacks.take().expect("a lock has one outcome");
        match outcome {
            Ok(Ok(receipt)) => zone.await_commit(receipt, callbacks),
            Ok(Err(error)) => callbacks.fail(zone, Fault::of(&*error, &place)),
            Err(error) => callbacks.run(zone, Err::<(), _>(error)),
        }
        true
    });
    Ok(())
}

/// The keys of a transaction, by the names that its function knows them under.
fn named_keys(zone: &Runtime, keys: &Table) -> Result<Vec<(String, RecordKey)>> {
    let table = Value::Table(keys.clone());
    if keys.raw_len() > 0 {
        return Ok(read::<Vec<String>>(&table)?.into_iter().map(|key| (key.clone(), RecordKey::world(&key))).collect());
    }
    let keys = read::<BTreeMap<String, Luau<Value>>>(&table)?.into_iter();
    let keys: Vec<_> = keys.map(|(name, key)| Ok((name, Key::read(zone, &key.0)?.0))).collect::<Result<_>>()?;
    let distinct: BTreeMap<_, _> = keys.iter().map(|(name, key)| (key, name)).collect();
    match keys.iter().find(|(name, key)| distinct[key] != name) {
        Some((name, key)) => Err(format!("`{name}` and `{}` are both the record {key}", distinct[key]).into()),
        None => Ok(keys),
    }
}

/// As with anything else that a handler has done, what it has put in the table stands even if it then fails.
fn run_transaction(zone: &Runtime, records: &mut Locked, keys: &[(String, RecordKey)], change: &Function) -> Result {
    let values = zone.lua().create_table()?;
    keys.iter().try_for_each(|(name, key)| Ok(values.raw_set(&**name, value_of(zone, records, key)?)?) as Result)?;
    let ran = zone.invoke_vital(change, &values).and_then(|returned: Value| match returned.is_table() {
        true if returned != Value::Table(values.clone()) => {
            Err("a transaction's function edits its table, and returns none".into())
        }
        _ => Ok(()),
    });
    set_or_undo(records, |records| set_values(records, keys, &values)).and(ran)
}

/// The script cannot know beforehand that a record will refuse its value, so what it has saved along with that is undone.
fn set_or_undo(records: &mut Locked, set: impl FnOnce(&mut Locked) -> Result) -> Result {
    set(records).inspect_err(|error| records.undo(&format!("a record refused its value: {error}")))
}

fn set_values(records: &mut Locked, keys: &[(String, RecordKey)], values: &Table) -> Result {
    let mut changed = Vec::new();
    for (name, key) in keys {
        changed.push((key, to_json(&values.raw_get(&**name)?).map_err(|fault| fault.inside(name))?));
        values.raw_set(&**name, Value::Nil)?;
    }
    if let Some(stray) = values.pairs::<Value, Value>().next() {
        return Err(format!("`{}` is not among the transaction's keys", stray?.0.to_string()?).into());
    }
    Ok(records.set_all(changed.iter().map(|(key, json)| (*key, json)))?)
}

impl System for Records {
    fn install(module: &Module<Self>) -> Result {
        module.anywhere("here", |_, cx, key: String| {
            let address = &cx.zone.identity.address;
            Ok(Plain(ZoneKey {
                zone: if address.is_made_up() { address.name().into() } else { address.to_string() },
                key,
            }))
        })?;
        module.query("get", |_, cx, (Key(key), on_value, on_failed): (_, Function, _)| {
            let callbacks = cx.zone.callbacks(Some(on_value), on_failed)?;
            cx.zone.await_read(cx.zone.saves()?.read_record(key)?, callbacks, |json| AsLuau(json.unwrap_or_default()));
            Ok(())
        })?;
        module.function("set", |_, cx, (Key(key), value, on_saved, on_failed): (_, Value, _, _)| {
            let callbacks = cx.zone.callbacks(on_saved, on_failed)?;
            cx.zone.await_commit(cx.zone.saves()?.set_record(key, &to_json(&value)?)?, callbacks);
            Ok(())
        })?;
        module.function("update", |_, cx, (Key(key), change, on_saved, on_failed): (_, Function, _, _)| {
            update(cx.zone, vec![key.clone()], cx.zone.callbacks(on_saved, on_failed)?, move |zone, records| {
                let new: Value = zone.invoke_vital(&change, value_of(zone, records, &key)?)?;
                if new.is_nil() { Ok(()) } else { set_or_undo(records, |it| Ok(it.set(&key, &to_json(&new)?)?)) }
            })
        })?;
        module.function("transaction", |_, cx, (keys, change, on_saved, on_failed): (Table, Function, _, _)| {
            let (keys, callbacks) = (named_keys(cx.zone, &keys)?, cx.zone.callbacks(on_saved, on_failed)?);
            let locked = keys.iter().map(|key| key.1.clone()).collect();
            update(cx.zone, locked, callbacks, move |zone, records| run_transaction(zone, records, &keys, &change))
        })?;
        module.function("watch", |_, cx, (Key(key), on_value): (_, Function)| {
            let (callbacks, is_cancelled) = (cx.zone.callbacks(Some(on_value), None)?, Rc::<Cell<bool>>::default());
            let (mut watch, handle) = (cx.zone.saves()?.watch_record(key)?, Watch(is_cancelled.clone()));
            cx.zone.watch_store(move |zone| {
                let is_over = is_cancelled.get();
                if let Some(change) = (!is_over).then(|| watch.take_change::<Json>()).flatten() {
                    callbacks.run(zone, change.map(|json| AsLuau(json.unwrap_or_default())));
                }
                is_over
            });
            Ok(handle)
        })
    }
}
