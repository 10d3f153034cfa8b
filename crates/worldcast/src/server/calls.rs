//! Remote calls at the server: making them, finding their receivers, and vetting those that clients make.

use std::sync::Arc;

use super::Server;
use super::session::{Made, Note, Session};
use super::world::World;
use crate::bits::{BitReader, Malformed, Parsed};
use crate::error::require;
use crate::ids::micros;
use crate::limits::{MAX_EVENTS, MAX_QUEUED_CALLS};
use crate::wire::ID_ORDER;
use crate::wire::message::{self, ClientCall};
use crate::wire::value::{Recipient, Spelling};
use crate::{
    Attach, CallId, Caller, ClientId, Entity, Failure, Incoming, Outcome, Outgoing, Result, ServerEvent, Strength, To,
    Value,
};

/// Writes a reply as one client may see it.
struct Asker<'a>(&'a Session, &'a World);

impl Recipient for Asker<'_> {
    fn may_know(&mut self, entity: Entity) -> bool {
        self.0.may_know(self.1, entity)
    }

    fn spelling(&mut self, _: &Arc<str>) -> Spelling {
        Spelling::Once
    }
}

/// Remote calls.
impl Server {
    /// Makes a call to clients. It goes with the next tick, or at once if it is fast.
    ///
    /// Whatever fails later, for one receiver, comes as a [`ServerEvent::Outcome`] with the id that this returns.
    pub fn call(&mut self, to: To, call: impl Into<Outgoing>) -> Result<CallId> {
        let (mut call, store) = (call.into(), &self.world.store);
        let (kind, declared, arguments) = call.pack(&store.schema, true)?;
        arguments.refs(&declared.arguments, &mut |entity, strength| {
            call.needs.extend((strength != Strength::Weak).then_some(entity))
        });
        call.needs.iter().chain(&call.entity).try_for_each(|&entity| store.living(entity).map(drop))?;
        call.needs.sort_unstable();
        call.needs.dedup();
        call.needs.retain(|&entity| Some(entity) != call.entity);
        let to = match to {
            To::Client(client) => To::Client(self.session(client)?.id),
            To::Owner => {
                require(call.entity.is_some(), || {
                    format!("`{}` is made on the zone, which has no owner", declared.name)
                })?;
                let owner = call.entity.and_then(|entity| self.owner(entity));
                require(owner.is_some() || !(call.receipt || declared.reply.is_some()), || {
                    format!("`{}` awaits an outcome, but its entity has no owner: give it one first", declared.name)
                })?;
                if let Some(gone) = owner.filter(|&owner| declared.reliable && self.session(owner).is_err()) {
                    let id = CallId(self.next_call);
                    self.next_call += 1;
                    self.notify(ServerEvent::Outcome(gone, id, Outcome::NotDelivered(Failure::Disconnected)));
                    return Ok(id);
                }
                // Generations start at 1, so this is nobody.
                To::Client(owner.unwrap_or(ClientId::from_bits(0)))
            }
            other => other,
        };
        let id = CallId(self.next_call);
        let made = Arc::new(Made {
            id,
            kind,
            entity: call.entity,
            size: arguments.size() + 4 * call.needs.len(),
            arguments,
            needs: call.needs,
            attach: declared.attach,
            reliable: declared.reliable,
            ordered: declared.ordered,
            request: declared.reply.is_some(),
            receipt: call.receipt,
            addressed: matches!(to, To::Client(_)),
            tick: self.world.tick(),
            deadline: self.world.now + micros(declared.timeout),
        });
        self.next_call += 1;
        // Who holds a stirred entity is not settled until the tick.
        if made.attach != Attach::Fast || made.entity.is_some_and(|entity| self.world.policy(entity.index).stirred) {
            self.calls.push((to, made));
            return Ok(id);
        }
        if self.between.unpolled() == 0 || self.between.unpolled() > MAX_EVENTS {
            self.between.reset();
        }
        let mut receivers = Vec::new();
        self.each_receiver(&to, &made, |session| receivers.push(session.id));
        for client in receivers {
            self.with_turn(client, |turn| turn.call_now(made.clone()));
        }
        self.fill_mailboxes();
        Ok(id)
    }

    /// Answers a client's request.
    pub fn reply(&mut self, client: ClientId, request: &Incoming, reply: impl Into<Value>) -> Result<()> {
        let (id, ty, reply) = request.pack_reply(self.schema(), &reply.into())?;
        let bytes = message::reply(id, ty, &reply, &mut Asker(self.session(client)?, &self.world));
        self.session_mut(client)?.outbox.push(bytes, None, Note::Nothing);
        Ok(())
    }

    fn each_receiver(&mut self, to: &To, call: &Made, mut visit: impl FnMut(&mut Session)) {
        let mut offer = |session: &mut Session| {
            let included = match to {
                To::All | To::Owner => true,
                To::Client(client) => session.id == *client,
                To::AllBut(client) => session.id != *client,
                To::Group(name) => session.groups.contains(name),
                To::Remote => !self.local_clients.contains(&session.id),
            };
            if included {
                visit(session);
            }
        };
        let mut offer_at = |client: u16| self.sessions.at(client.into()).into_iter().for_each(&mut offer);
        match (to, call.entity) {
            (To::Client(client), _) => offer_at(client.index as u16),
            (_, Some(entity)) => self.world.policy(entity.index).holders.iter().copied().for_each(offer_at),
            (To::Group(name), None) => {
                self.world.groups.get(name).iter().flat_map(|group| &group.members).copied().for_each(offer_at)
            }
            (_, None) => self.sessions.iter_mut().for_each(offer),
        }
    }

    pub(super) fn route_calls(&mut self) {
        let mut calls = std::mem::take(&mut self.calls);
        for (to, call) in calls.drain(..) {
            self.each_receiver(&to, &call, |session| session.calls.new.push(call.clone()));
        }
        self.calls = calls;
    }

    /// Hands a session that is ending the calls that were addressed to it, so that each gets an outcome.
    pub(super) fn route_calls_to_departing(&mut self, client: ClientId) {
        if let Some(session) = self.sessions.get_mut(client.index, client.generation) {
            session.calls.new.extend(self.calls.extract_if(.., |call| call.0 == To::Client(client)).map(|call| call.1));
        }
    }

    pub(super) fn read_fragment(&mut self, client: ClientId, reader: &mut BitReader) -> Parsed<()> {
        let mut messages = Vec::new();
        self.session_mut(client).expect("it sent the packet").inbox.read(reader, &mut messages)?;
        for bytes in messages {
            let reader = &mut BitReader::new(&bytes);
            match message::kind(reader) {
                message::CALL => {
                    let call = ClientCall::read(reader, self.schema())?;
                    reader.finish().map(|()| self.receive_call(client, call))?;
                }
                message::INTERPOLATES => {
                    reader.finish()?;
                    self.session_mut(client).expect("it sent the packet").inputs_mut().set_interpolates();
                }
                message::REPLY => self.read_reply(client, reader)?,
                message::FIRST_UNKNOWN.. => reader.check()?,
                _ => return Err(Malformed("a message is of a kind that only a server sends")),
            }
        }
        Ok(())
    }

    /// An ordered one is dropped unless the reliable call before it has run.
    pub(super) fn read_unreliable_call(&mut self, client: ClientId, reader: &mut BitReader) -> Parsed<()> {
        let (after, call) = (reader.number(ID_ORDER).checked_sub(1), ClientCall::read(reader, self.schema())?);
        let inbox = &self.session(client).expect("it sent the packet").inbox;
        if after.is_none_or(|after| inbox.has_delivered(after)) {
            self.receive_call(client, call);
        }
        Ok(())
    }

    fn read_reply(&mut self, client: ClientId, reader: &mut BitReader) -> Parsed<()> {
        let (id, world) = (CallId(reader.number(ID_ORDER)), &self.world);
        let session = self.sessions.get_mut(client.index, client.generation).expect("it sent the packet");
        // A reply that is late, repeated or to nothing has no type to be read by.
        let kind = session.calls.requests.get(&id).map(|request| usize::from(request.0));
        let Some(ty) = kind.and_then(|kind| world.store.schema.calls()[kind].reply.as_ref()) else {
            return reader.check();
        };
        let mut reply = message::read_payload(reader, ty)?;
        reader.finish()?;
        session.calls.requests.remove(&id);
        reply.mask(&|entity| session.holds(world, entity));
        let outcome = Outcome::Replied(reply.unpack(ty));
        self.notify(ServerEvent::Outcome(client, id, outcome));
        Ok(())
    }

    fn receive_call(&mut self, client: ClientId, mut call: ClientCall) {
        let (world, busy) = (&self.world, self.events.len() >= MAX_EVENTS - MAX_QUEUED_CALLS);
        let session = self.sessions.get_mut(client.index, client.generation).expect("it sent the packet");
        let declared = &world.store.schema.calls()[usize::from(call.kind)];
        let refusal = session.vet(world, &call).or(busy.then_some(Failure::QueueFull));
        if declared.reliable && (refusal.is_some() || call.receipt) {
            session.outbox.push(message::verdict(call.id, refusal), None, Note::Nothing);
        }
        if refusal.is_none() && (!declared.ordered || session.is_in_order(world, &call, declared.attach)) {
            call.arguments.mask(&|entity| session.holds(world, entity));
            let incoming = Incoming {
                name: declared.name.clone(),
                entity: call.entity,
                arguments: call.arguments.unpack(&declared.arguments),
                tick: self.last_tick(),
                request: declared.reply.as_ref().map(|_| call.id),
            };
            self.notify(ServerEvent::Call(client, Box::new(incoming)));
        }
    }
}

impl Session {
    /// Whether the entity is alive and the client has been sent it, so that the client may name it.
    pub(super) fn holds(&self, world: &World, entity: Entity) -> bool {
        world.store.is_alive(entity) && self.may_know(world, entity) && self.replicas[&entity.index].told()
    }

    /// Notes an ordered call, unless a later one has overtaken it. Only an unreliable one can be overtaken.
    fn is_in_order(&mut self, world: &World, call: &ClientCall, attach: Attach) -> bool {
        if self.last_calls.len() > 8 * self.replicas.len() + 64 {
            self.last_calls.retain(|key, _| {
                key.0.is_none_or(|entity| world.store.is_alive(entity) && self.replicas.contains_key(&entity.index))
            });
        }
        let last = self.last_calls.entry((call.entity, attach)).or_default();
        *last = call.id.max(*last);
        *last == call.id
    }

    /// Why the client may not make this call.
    fn vet(&mut self, world: &World, call: &ClientCall) -> Option<Failure> {
        let declared = &world.store.schema.calls()[usize::from(call.kind)];
        let burst = declared.rate.max(1.0);
        let (allowance, since) = self.allowances.entry(call.kind).or_insert((burst, world.now));
        *allowance =
            (*allowance + (world.now - std::mem::replace(since, world.now)) as f64 * 1e-6 * declared.rate).min(burst);
        if *allowance < 1.0 {
            return Some(Failure::RateLimited);
        }
        *allowance -= 1.0;
        // The answer is the same for a secret as for nothing, so that a client cannot probe for entities.
        let mut held = call.entity.is_none_or(|entity| self.holds(world, entity));
        call.arguments.refs(&declared.arguments, &mut |entity, strength| {
            held &= strength == Strength::Weak || self.holds(world, entity)
        });
        let owns =
            |entity: Entity| declared.caller == Caller::AnyClient || world.policy(entity.index).owner == Some(self.id);
        match held {
            false => Some(Failure::NotHeld),
            true => (!call.entity.is_none_or(owns)).then_some(Failure::NotOwner),
        }
    }
}
