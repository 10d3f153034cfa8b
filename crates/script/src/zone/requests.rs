//! Handles the calls that players make, and answers their requests.

use std::cell::Cell;
use std::rc::Rc;

use mlua::{Function, IntoLua, MultiValue, Value};
use worldcast::{ClientId, Incoming};

use super::handlers::Hook;
use super::{Handle, Player, Runtime, call_named};
use crate::data::to_value;
use crate::fault::{Fault, Place, Result, raise};

/// A player's call that is being handled.
struct Call {
    client: ClientId,
    incoming: Incoming,
    /// How it was dealt with, once it has been.
    end: Cell<Option<&'static str>>,
}

impl Runtime {
    /// The script's handler runs first. It answers a request with what it returns, or later with its `reply`. If the
    /// call is a system's, it may refuse it. A request that nothing will answer is given up at once.
    pub(super) fn handle_call(&self, client: ClientId, incoming: Incoming) -> Result {
        let call = Rc::new(Call { client, incoming, end: Cell::new(None) });
        let is_handled = self.transact(|| self.offer_call(&call));
        if !matches!(is_handled, Ok(true)) && call.incoming.is_request() && call.end.get().is_none() {
            call.end.set(Some("has been left unanswered, since its handler failed"));
            self.server_mut()?.leave_unanswered(client, &call.incoming)?;
        }
        is_handled.map(drop)
    }

    /// Returns whether a handler or a system has taken the call.
    fn offer_call(&self, call: &Rc<Call>) -> Result<bool> {
        let name = call.incoming.name();
        let is_own = self.program.borrow().declarations.has_call(name);
        if let Some(handler) = self.handlers(&Hook::Call(name.into())).pop() {
            let mut returned = self.run_call_handler(&handler, call)?;
            // A system's own functions refuse with nil and a word, and a handler may pass that on.
            if !is_own && returned.len() > 1 && returned[0].is_nil() {
                returned.pop_front();
            }
            let answer = match returned.pop_front() {
                returned if is_own => returned,
                None | Some(Value::Nil | Value::Boolean(true)) if call.end.get().is_none() => {
                    return self.offer_to_systems(call);
                }
                Some(Value::Boolean(false)) => Some("NotAllowed".into_lua(self.lua())?),
                refusal => refusal.filter(|refusal| !refusal.is_nil()),
            };
            if let Some(answer) = answer.filter(|_| call.incoming.is_request()) {
                self.reply(call, &answer).map_err(|error| Fault::of(&*error, &Place::of_function(&handler)))?;
            }
            return Ok(true);
        }
        if is_own { Ok(false) } else { self.offer_to_systems(call) }
    }

    fn run_call_handler(&self, handler: &Function, call: &Rc<Call>) -> Result<MultiValue> {
        let (incoming, request) = (&call.incoming, call.clone());
        let reply = move |lua: &mlua::Lua, value| Self::of(lua).reply(&request, &value).map_err(raise);
        let reply = incoming.is_request().then(|| self.lua().create_function(reply)).transpose()?;
        let arguments =
            (Player(call.client), self.to_luau(incoming.arguments())?, incoming.entity().map(Handle), reply);
        self.invoke(handler, arguments)
    }

    fn offer_to_systems(&self, call: &Call) -> Result<bool> {
        for slot in self.systems() {
            if slot.run(self, |system, cx| system.call(cx, call.client, &call.incoming))?? {
                call.end.set(Some("has gone to its system: to refuse it, return the refusal from the handler"));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn reply(&self, call: &Call, value: &Value) -> Result {
        let (schema, name) = (self.schema(), call.incoming.name());
        let ty = call_named(&schema, name)?.reply_type().ok_or("the call is no request")?;
        let value = to_value(ty, value).map_err(|fault| fault.inside("reply").inside(name))?;
        if let Some(end) = call.end.get() {
            return Err(format!("`{name}` {end}").into());
        }
        match self.server_mut()?.reply(call.client, &call.incoming, value) {
            // A player who has left meanwhile is no fault of the script's.
            Ok(()) | Err(worldcast::Error::NoClient(_)) => call.end.set(Some("has already been answered")),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
