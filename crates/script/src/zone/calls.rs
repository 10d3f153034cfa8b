//! Remote calls to players: making them, and their outcomes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mlua::{Function, Lua, Table, Value};
use serde::Deserialize;
use worldcast::{CallId, CallType, Caller, ClientId, Entity, InputType, Outcome, Outgoing, Schema, To, Value as Datum};
use worldcast_systems::Fault as DataFault;

use super::handlers::Hook;
use super::{Handle, Player, Runtime};
use crate::data::{Luau, Plain, read, to_members};
use crate::fault::{Fault, Place, Result, unknown};
use crate::limits::MAX_WAITING;
use crate::sandbox::forbid_unknown;

/// What a call is made on, or to.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Zone,
    Entity(Entity),
    Player(ClientId),
}

#[derive(Deserialize)]
pub(super) struct Options {
    to: Option<Luau<Value>>,
    #[serde(default)]
    needs: Vec<Handle>,
    on_outcome: Option<Luau<Function>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Receivers {
    All,
    Owner,
    Remote,
    Group(String),
    AllBut(Player),
}

fn receivers(value: &Value) -> Result<To, DataFault> {
    if let Some(player) = Player::of(value) {
        return Ok(To::Client(player.0));
    }
    Ok(match read(value)? {
        Receivers::All => To::All,
        Receivers::Owner => To::Owner,
        Receivers::Remote => To::Remote,
        Receivers::Group(name) => To::Group(name.into()),
        Receivers::AllBut(player) => To::AllBut(player.0),
    })
}

/// How long past its timeout a call to many is listened for. Nothing says how many outcomes it will have.
const PATIENCE: Duration = Duration::from_secs(120);

/// The handlers of calls whose outcomes may still come.
#[derive(Default)]
pub(super) struct Awaited {
    /// Whether the call has one receiver, and so exactly one outcome.
    handlers: BTreeMap<CallId, (Function, bool)>,
    expiries: BTreeSet<(Duration, CallId)>,
}

impl Awaited {
    pub fn expire(&mut self, now: Duration) {
        while self.expiries.first().is_some_and(|first| first.0 <= now) {
            self.expiries.pop_first().map(|(_, id)| self.handlers.remove(&id));
        }
    }
}

pub(crate) fn call_named<'a>(schema: &'a Schema, name: &str) -> Result<&'a CallType, DataFault> {
    let found = schema.calls().iter().find(|call| call.name() == name);
    found.ok_or_else(|| unknown("call", name, schema.calls().iter().map(CallType::name)))
}

pub(crate) fn input_named<'a>(schema: &'a Schema, name: &str) -> Result<&'a InputType, DataFault> {
    let found = schema.inputs().iter().find(|input| input.name() == name);
    found.ok_or_else(|| unknown("input", name, schema.inputs().iter().map(InputType::name)))
}

/// Refuses a handler that no call or input could ever reach.
pub(super) fn check_handlers(schema: &Schema, handlers: &BTreeMap<Hook, Vec<(Function, Place)>>) -> Result<(), Fault> {
    for (hook, handlers) in handlers {
        let place = &handlers[0].1;
        if let Hook::Input(name) = hook {
            input_named(schema, name).map_err(|fault| place.fault(fault))?;
        }
        let Hook::Call(name) = hook else { continue };
        if call_named(schema, name).map_err(|fault| place.fault(fault))?.caller() == Caller::Server {
            return Err(place.fault(format!("no player can call `{name}`: declare it with from = \"client\"")));
        } else if let Some((_, second)) = handlers.get(1) {
            return Err(second.fault(format!("`{name}` already has a handler, at {place}")));
        }
    }
    Ok(())
}

/// An outcome as `{ kind, reply?, reason? }`.
pub(crate) fn outcome_table(
    lua: &Lua,
    outcome: &Outcome,
    convert: impl Fn(&Datum) -> mlua::Result<Value>,
) -> mlua::Result<Table> {
    let table = lua.create_table()?;
    let kind = match outcome {
        Outcome::Delivered => "delivered",
        Outcome::Replied(reply) => table.raw_set("reply", convert(reply)?).map(|()| "replied")?,
        Outcome::NotDelivered(failure) => table.raw_set("reason", failure.to_string()).map(|()| "not_delivered")?,
        Outcome::Unanswered => "unanswered",
        _ => "unknown",
    };
    table.raw_set("kind", kind)?;
    forbid_unknown(lua, &table, "field", ["reply", "reason"]).map(|()| table)
}

impl Runtime {
    pub(super) fn call(
        &self,
        target: Target,
        (name, arguments, Plain(options)): (String, Value, Plain<Options>),
    ) -> Result {
        self.require_running()?;
        let schema = self.schema();
        let declared = call_named(&schema, &name)?;
        let arguments = to_members(declared.fields(), &arguments).map_err(|fault| fault.inside(&name))?;
        let mut call = Outgoing::new(&name, Datum::Struct(arguments));
        let to = match (target, options.to) {
            (Target::Player(_), Some(_)) => return Err("a call to a player takes no `to`".into()),
            (Target::Player(client), None) => To::Client(client),
            (_, Some(Luau(to))) => receivers(&to).map_err(|fault| fault.inside("to"))?,
            (_, None) => To::All,
        };
        if let Target::Entity(entity) = target {
            call = call.on(entity);
        }
        call = options.needs.iter().fold(call, |call, entity| call.needs(entity.0));
        let Some(Luau(handler)) = options.on_outcome else { return Ok(self.server_mut()?.call(to, call).map(drop)?) };
        let awaited = &mut *self.awaited.borrow_mut();
        if awaited.handlers.len() >= MAX_WAITING {
            return Err(format!("{MAX_WAITING} calls already await their outcomes").into());
        }
        let single = matches!(to, To::Client(_) | To::Owner);
        let id = self.server_mut()?.call(to, if declared.reply_type().is_none() { call.receipt() } else { call })?;
        awaited.handlers.insert(id, (handler, single));
        let timeout = self.program.borrow().declarations.timeouts.get(&name).copied().unwrap_or_default();
        awaited.expiries.extend((!single).then(|| (self.clock.get().now + timeout.0 + PATIENCE, id)));
        Ok(())
    }

    pub(super) fn handle_outcome(&self, client: ClientId, id: CallId, outcome: &Outcome) -> Result {
        let Some((handler, single)) = self.awaited.borrow().handlers.get(&id).cloned() else { return Ok(()) };
        if single {
            self.awaited.borrow_mut().handlers.remove(&id);
        }
        self.run(&handler, (outcome_table(self.lua(), outcome, |reply| self.to_luau(reply))?, Player(client)));
        Ok(())
    }
}
