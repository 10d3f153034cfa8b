//! The functions that a script gives its missions as start conditions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::{Function, Table, Value};
use worldcast::ClientId;

use super::Cx;
use crate::data::{entries, expected, named};
use crate::fault::Result;
use crate::zone::{Player, Runtime};

/// By mission.
pub(super) type Conditions = BTreeMap<String, Function>;

thread_local! {
    /// The zone whose missions are being changed. Their condition must be `Send`, and so cannot hold it.
    static ASKED: RefCell<Option<(Rc<Runtime>, Rc<Conditions>)>> = const { RefCell::new(None) };
}

/// A condition that fails counts as false.
pub(super) fn ask_condition(client: ClientId, mission: &str) -> bool {
    let Some((zone, conditions)) = ASKED.with_borrow(Clone::clone) else { return false };
    let answer = conditions.get(mission).map(|condition| zone.invoke_condition(condition, Player(client)));
    answer.is_some_and(|answer| answer.map_err(|error| zone.note(Err(error))).unwrap_or(false))
}

/// Takes the functions out of the data, which has `true` in their place afterwards. The script's own tables are not changed.
pub(super) fn take_conditions(lua: &mlua::Lua, data: Value) -> Result<(Value, Conditions)> {
    let part =
        |table: &Value, key: &str| table.as_table().and_then(|table| table.raw_get(key).ok()).unwrap_or(Value::Nil);
    let with = |table: &Value, key: &str, value: Value| -> Result<Table> {
        let copy = lua.create_table_from(table.as_table().map(entries).transpose()?.unwrap_or_default())?;
        Ok(copy.raw_set(key, value).map(|()| copy)?)
    };
    let (missions, mut conditions) = (part(&data, "missions"), Conditions::new());
    let Ok(all) = named(&missions) else { return Ok((data, conditions)) };
    let copies = lua.create_table()?;
    for (name, mut mission) in all {
        let start = part(&mission, "start");
        match part(&start, "when") {
            Value::Nil => {}
            Value::Function(condition) => {
                mission =
                    Value::Table(with(&mission, "start", Value::Table(with(&start, "when", Value::Boolean(true))?))?);
                conditions.insert(name.clone(), condition);
            }
            other => {
                return Err(expected("a function", &other)
                    .inside("when")
                    .inside("start")
                    .inside(&name)
                    .inside("missions")
                    .into());
            }
        }
        copies.raw_set(name, mission)?;
    }
    Ok((Value::Table(with(&data, "missions", Value::Table(copies))?), conditions))
}

/// Runs a command of the missions that may [ask](ask_condition) these conditions.
pub(super) fn while_asking<T>(cx: &mut Cx, conditions: Rc<Conditions>, command: impl FnOnce() -> T) -> T {
    cx.zone.begin_questions();
    let outer = ASKED.replace(Some((Runtime::of(cx.zone.lua()), conditions)));
    let done = cx.zone.lend(cx.server, command);
    ASKED.set(outer);
    done
}
