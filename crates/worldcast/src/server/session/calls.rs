//! The calls that wait for one client: a queue for each entity and attachment.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Effects;
use crate::ids::Micros;
use crate::limits::{MAX_QUEUED_CALL_BYTES, MAX_QUEUED_CALLS};
use crate::schema::Packed;
use crate::{Attach, CallId, ClientId, Entity, Failure, Outcome, ServerEvent, Tick};

/// Stands for the zone where an entity's index is expected.
pub(super) const ZONE: u32 = u32::MAX;

/// A call that the game has made, shared by all its receivers.
pub(crate) struct MadeCall {
    pub id: CallId,
    pub kind: u16,
    pub entity: Option<Entity>,
    pub arguments: Packed,
    pub size: usize,
    /// The other entities that it names or lists.
    pub needs: Vec<Entity>,
    pub attach: Attach,
    pub reliable: bool,
    pub ordered: bool,
    pub request: bool,
    pub receipt: bool,
    /// Whether it was made to one client, which is then told of even if it does not hold the entity.
    pub addressed: bool,
    pub tick: Tick,
    pub deadline: Micros,
}

impl MadeCall {
    /// The index of the entity that it is on, or [`ZONE`].
    pub fn subject(&self) -> u32 {
        self.entity.map_or(ZONE, |entity| entity.index)
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    /// Each with its number on the wire, once it has been sent. Those come first.
    calls: VecDeque<(Option<u64>, Arc<MadeCall>)>,
    sent: usize,
    /// When they were last sent, unless that is known to be lost.
    in_flight: Option<Tick>,
    /// The message that they are frozen in.
    message: Option<u64>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.calls.len()
    }

    /// How many of the first have been sent.
    pub fn sent(&self) -> usize {
        self.sent
    }

    /// The call at a place, with its number on the wire if it has been sent.
    pub fn get(&self, place: usize) -> (Option<u64>, &MadeCall) {
        (self.calls[place].0, &self.calls[place].1)
    }

    /// Whether one of its calls was made in `tick`.
    pub fn has_tick(&self, tick: Tick) -> bool {
        self.calls.iter().any(|(_, call)| call.tick == tick)
    }

    /// The places of the calls of `tick`, and of those that must go with them: the ones that were sent before, and the
    /// ordered ones that they may not overtake.
    pub fn places_for(&self, tick: Tick) -> impl Iterator<Item = usize> {
        let last_ordered = self.calls.iter().rposition(|(_, call)| call.tick == tick && call.ordered);
        (0..self.len()).filter(move |&place| {
            let call = &self.calls[place].1;
            place < self.sent || call.tick == tick || (call.ordered && Some(place) < last_ordered)
        })
    }

    pub fn is_frozen(&self) -> bool {
        self.message.is_some()
    }

    pub fn is_lost(&self) -> bool {
        self.sent > 0 && self.in_flight.is_none()
    }

    pub fn is_due(&self) -> bool {
        !self.is_frozen() && (self.calls.len() > self.sent || self.is_lost())
    }
}

#[derive(Default)]
struct EntityCalls {
    queues: [Queue; 4],
    score: f32,
}

pub(crate) struct CallQueues {
    client: ClientId,
    len: usize,
    /// No unsent call and no request has an earlier deadline.
    next_deadline: Micros,
    /// Made since the last tick, and not yet admitted.
    new: VecDeque<Arc<MadeCall>>,
    subjects: FxHashMap<u32, Box<EntityCalls>>,
    /// Unreliable calls that have been sent. What they name stays until the tick is over.
    spent: Vec<Arc<MadeCall>>,
    /// How many waiting calls name each entity.
    named: FxHashMap<u32, u32>,
    /// The type and deadline of each request that has no outcome yet.
    requests: FxHashMap<CallId, (u16, Micros)>,
    /// Numbers rise across all queues, so a queue needs no memory once it is empty.
    next_number: u64,
    size: usize,
}

impl CallQueues {
    pub fn new(client: ClientId, first_number: u64) -> Self {
        Self {
            client,
            len: 0,
            next_deadline: Micros::MAX,
            new: VecDeque::new(),
            subjects: FxHashMap::default(),
            spent: Vec::new(),
            named: FxHashMap::default(),
            requests: FxHashMap::default(),
            next_number: first_number,
            size: 0,
        }
    }

    /// The calls that have been admitted, and have no outcome yet.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Until when there is nothing to send or to give up on.
    pub fn idle_until(&self) -> Micros {
        if self.len > 0 || self.has_new() { 0 } else { self.next_deadline }
    }

    pub fn is_too_full_for(&self, call: &MadeCall) -> bool {
        self.len.max(self.requests.len() + usize::from(call.request)) >= MAX_QUEUED_CALLS
            || self.size >= MAX_QUEUED_CALL_BYTES
    }

    pub fn next_number(&self) -> u64 {
        self.next_number
    }

    /// Whether a call on the entity, or on the zone, waits.
    #[inline]
    pub fn has_calls_on(&self, index: u32) -> bool {
        self.len > 0 && self.subjects.contains_key(&index)
    }

    /// Whether a waiting call names the entity.
    #[inline]
    pub fn names(&self, index: u32) -> bool {
        self.len > 0 && self.named.contains_key(&index)
    }

    /// A queue that has calls in it.
    #[inline]
    pub fn queue(&self, index: u32, attach: Attach) -> Option<&Queue> {
        let subject = (self.len > 0).then(|| self.subjects.get(&index))??;
        Some(&subject.queues[attach as usize]).filter(|queue| !queue.calls.is_empty())
    }

    fn queue_mut(&mut self, index: u32, attach: Attach) -> Option<&mut Queue> {
        Some(&mut self.subjects.get_mut(&index)?.queues[attach as usize])
    }

    pub fn waiting_on(&self, index: u32) -> usize {
        self.subjects.get(&index).map_or(0, |subject| subject.queues.iter().map(Queue::len).sum())
    }

    /// The type of a request that has no outcome yet.
    pub fn request(&self, id: CallId) -> Option<u16> {
        self.requests.get(&id).map(|request| request.0)
    }

    pub fn close_request(&mut self, id: CallId) {
        self.requests.remove(&id);
    }

    /// Keeps a call until the client's view is up to date.
    pub fn push_new(&mut self, call: Arc<MadeCall>) {
        self.new.push_back(call);
    }

    #[inline]
    pub fn has_new(&self) -> bool {
        !self.new.is_empty()
    }

    pub fn pop_new(&mut self) -> Option<Arc<MadeCall>> {
        self.new.pop_front()
    }

    pub fn admit(&mut self, call: Arc<MadeCall>) {
        self.requests.extend(call.request.then_some((call.id, (call.kind, call.deadline))));
        call.needs.iter().for_each(|entity| *self.named.entry(entity.index).or_default() += 1);
        (self.len, self.size) = (self.len + 1, self.size + call.size);
        self.next_deadline = self.next_deadline.min(call.deadline);
        self.subjects.entry(call.subject()).or_default().queues[call.attach as usize].calls.push_back((None, call));
    }

    /// Turns a call down. One that was made to many says nothing of those that do not hold its entity.
    pub fn refuse(&self, call: &MadeCall, failure: Failure, effects: &mut Effects) {
        if call.reliable && (call.addressed || failure != Failure::NotHeld) {
            effects.events.push(ServerEvent::Outcome(self.client, call.id, Outcome::NotDelivered(failure)));
        }
    }

    /// Adds `weight` to the priority of each subject with calls to send, and visits it.
    #[inline]
    pub fn rank(&mut self, weight: f32, mut visit: impl FnMut(u32, f32)) {
        if self.len == 0 {
            return;
        }
        for (&index, subject) in
            self.subjects.iter_mut().filter(|(_, subject)| subject.queues.iter().any(Queue::is_due))
        {
            subject.score += weight;
            visit(index, subject.score);
        }
    }

    pub fn served(&mut self, index: u32) {
        if let Some(subject) = self.subjects.get_mut(&index) {
            subject.score = 0.0;
        }
    }

    /// Numbers the unsent calls among `places`, as they were written, and returns the last number of all.
    pub fn mark_sent(
        &mut self,
        index: u32,
        attach: Attach,
        places: impl Iterator<Item = usize>,
        tick: Tick,
        message: Option<u64>,
    ) -> u64 {
        let queue = &mut self.subjects.get_mut(&index).expect("the calls were gathered").queues[attach as usize];
        let (mut last, mut gone) = (0, 0);
        for place in places {
            let place = place - gone;
            if let Some(number) = queue.calls[place].0 {
                last = number;
                continue;
            }
            (last, self.next_number) = (self.next_number, self.next_number + 1);
            let (_, call) = queue.calls.remove(place).expect("the call was gathered");
            // In a message, even an unreliable call is sure to arrive.
            if call.reliable || message.is_some() {
                queue.calls.insert(queue.sent, (Some(last), call));
                queue.sent += 1;
            } else {
                self.spent.push(call);
                gone += 1;
            }
        }
        (queue.in_flight, queue.message) = (Some(tick), message);
        self.prune(index);
        last
    }

    pub fn mark_lost(&mut self, index: u32, attach: Attach, tick: Tick) {
        if let Some(queue) = self.queue_mut(index, attach) {
            queue.in_flight.take_if(|sent| *sent <= tick + 1);
        }
    }

    pub fn thaw(&mut self, index: u32, attach: Attach) {
        if let Some(queue) = self.queue_mut(index, attach) {
            queue.message = None;
        }
    }

    fn prune(&mut self, index: u32) {
        if self.waiting_on(index) == 0 {
            self.subjects.remove(&index);
        }
    }

    /// Reports a call's outcome, if its sender is owed one, and forgets the call.
    fn conclude(&mut self, call: &MadeCall, outcome: Outcome, effects: &mut Effects) {
        let owed = match outcome {
            Outcome::Delivered => call.receipt && !call.request,
            _ if call.request => self.requests.remove(&call.id).is_some(),
            _ => call.reliable,
        };
        effects.events.extend(owed.then_some(ServerEvent::Outcome(self.client, call.id, outcome)));
        (self.len, self.size) = (self.len - 1, self.size - call.size);
        for entity in &call.needs {
            let count = self.named.get_mut(&entity.index).expect("it was counted when the call was admitted");
            *count -= 1;
            if *count == 0 {
                self.named.remove(&entity.index);
                effects.unnamed.push(entity.index);
            }
        }
    }

    /// Notes that a queue's calls have arrived, up to the number `last`.
    pub fn arrived(&mut self, index: u32, attach: Attach, last: u64, effects: &mut Effects) {
        while let Some(queue) = self.queue_mut(index, attach)
            && let Some((_, call)) = queue.calls.pop_front_if(|(number, _)| number.is_some_and(|number| number <= last))
        {
            queue.sent -= 1;
            self.conclude(&call, Outcome::Delivered, effects);
        }
        self.prune(index);
    }

    /// Drops the calls that `test` picks, given whether each was sent. Those that never were fail as `failure` says.
    fn drop_calls(
        &mut self,
        test: impl Fn(bool, &MadeCall) -> bool,
        failure: impl Fn(&MadeCall) -> Failure,
        effects: &mut Effects,
    ) {
        let mut dropped = Vec::new();
        self.subjects.retain(|_, subject| {
            for queue in &mut subject.queues {
                queue.calls.retain(|(number, call)| {
                    let picked = test(number.is_some(), call);
                    if picked {
                        dropped.push((number.is_some(), call.clone()));
                        queue.sent -= usize::from(number.is_some());
                        effects.cancelled.extend(queue.message.filter(|_| number.is_some()));
                    }
                    !picked
                });
            }
            subject.queues.iter().any(|queue| !queue.calls.is_empty())
        });
        dropped.sort_by_key(|call| call.1.id);
        for (sent, call) in dropped {
            self.conclude(&call, if sent { Outcome::Unknown } else { Outcome::NotDelivered(failure(&call)) }, effects);
        }
    }

    /// Drops the calls that are on an entity, or that name it.
    pub fn withdraw(&mut self, index: u32, effects: &mut Effects) {
        let named = move |call: &MadeCall| call.needs.iter().copied().find(|entity| entity.index == index);
        let failure = |call: &MadeCall| named(call).map_or(Failure::NotHeld, Failure::Secret);
        self.drop_calls(|_, call| call.subject() == index || named(call).is_some(), failure, effects);
        for call in self.spent.extract_if(.., |call| named(call).is_some()).collect::<Vec<_>>() {
            self.conclude(&call, Outcome::Unknown, effects);
        }
    }

    /// Forgets the unreliable calls that have been sent.
    #[inline]
    pub fn forget_spent(&mut self, effects: &mut Effects) {
        while let Some(call) = (self.len > 0).then(|| self.spent.pop()).flatten() {
            self.conclude(&call, Outcome::Unknown, effects);
        }
    }

    /// Ends the waits whose deadline has passed. A call that has been sent is sent until it arrives.
    #[inline]
    pub fn expire(&mut self, now: Micros, effects: &mut Effects) {
        if now >= self.next_deadline {
            self.drop_calls(|sent, call| !sent && call.deadline <= now, |_| Failure::TimedOut, effects);
            self.end_requests(now, Outcome::Unanswered, effects);
            let queues = self.subjects.values().flat_map(|subject| &subject.queues);
            let unsent = queues.flat_map(|queue| queue.calls.range(queue.sent..)).map(|call| call.1.deadline);
            let deadlines = unsent.chain(self.requests.values().map(|request| request.1));
            self.next_deadline = deadlines.min().unwrap_or(Micros::MAX);
        }
    }

    fn end_requests(&mut self, until: Micros, outcome: Outcome, effects: &mut Effects) {
        let mut ended: Vec<_> = self.requests.extract_if(|_, request| request.1 <= until).collect();
        ended.sort_unstable();
        effects.events.extend(ended.into_iter().map(|(id, _)| ServerEvent::Outcome(self.client, id, outcome.clone())));
    }

    /// Gives every open call its outcome, since the session is over.
    pub fn abandon(&mut self, effects: &mut Effects) {
        self.new.iter().for_each(|call| self.refuse(call, Failure::Disconnected, effects));
        self.new.clear();
        self.drop_calls(|_, _| true, |_| Failure::Disconnected, effects);
        self.end_requests(Micros::MAX, Outcome::Unknown, effects);
    }
}
