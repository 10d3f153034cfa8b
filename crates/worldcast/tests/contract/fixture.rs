//! One small game for every story, and a log of what each player is told.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use worldcast::LeaveReason::{Despawned, OutOfView, Revoked, TornOff};
pub use worldcast::glam::Vec2;
pub use worldcast::sim::{Conditions, Fate, Link, Player, Rng, Sim};
pub use worldcast::*;

pub use self::Told::*;

/// A packet of this size has a header and nothing else.
pub const EMPTY_PACKET: usize = 5;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Position(#[field(position, range = -2000..=2000, precision = 0.01)] pub Vec2);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Score(pub u32);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Flag(pub bool);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Needs(#[field(required)] pub Entity);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Target(pub Option<Entity>);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Ammo(#[field(owner)] pub u32);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Blob(pub Bytes);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Items(pub Vec<u32>);

#[derive(Call)]
#[call(pre)]
pub struct Pre(pub u32);

#[derive(Call)]
pub struct Post(pub u32);

#[derive(Call)]
#[call(no_attach)]
pub struct Loose(pub u32);

#[derive(Call)]
#[call(fast)]
pub struct Fast(pub u32);

#[derive(Call)]
pub struct PickUp {
    pub value: u32,
    pub item: Entity,
}

#[derive(Call)]
#[call(from_client)]
pub struct Command(pub u32);

/// The declarations that every story shares.
pub fn types() -> SchemaBuilder {
    let state = Schema::builder().component::<Position>().component::<Score>().component::<Flag>();
    let state = state.component::<Needs>().component::<Target>().component::<Ammo>();
    let calls = state.component::<Blob>().component::<Items>().call::<Pre>().call::<Post>().call::<Loose>();
    calls.call::<Fast>().call::<PickUp>().call::<Command>()
}

pub fn at(x: f32) -> Position {
    Position(Vec2::new(x, 0.0))
}

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Settings under which an entity leaves as soon as it stops being relevant.
pub fn no_linger() -> ServerConfig {
    ServerConfig::default().linger(Duration::ZERO)
}

/// A link that delays, loses, repeats and reorders.
pub fn rough() -> Conditions {
    Conditions::default().delay(ms(30)).jitter(ms(40)).loss(0.25).duplication(0.1)
}

/// Bytes that no code can shorten.
pub fn noise(len: usize, seed: u64) -> Bytes {
    let mut rng = Rng::new(seed);
    Bytes((0..len).map(|_| rng.next() as u8).collect())
}

/// Records every packet that is sent on a link from now on, and gives each this fate.
pub fn tap(link: &mut Link, fate: Fate) -> impl Fn() -> Vec<Vec<u8>> + use<> {
    let packets = Arc::new(Mutex::new(Vec::new()));
    let sink = packets.clone();
    link.set_filter(move |bytes| {
        sink.lock().unwrap().push(bytes.to_vec());
        fate
    });
    move || std::mem::take(&mut *packets.lock().unwrap())
}

/// A notification, with what the client held when it came.
#[derive(Debug, Clone, PartialEq)]
pub enum Told {
    Connected,
    Synced,
    Interrupted,
    Resumed,
    Disconnected(Cause),
    Enter(Entity),
    /// The first value of a [`Score`]. Those of other components are left out.
    Initial(Entity, u32),
    Scored(Entity, u32),
    /// A change in any other component.
    Changed(Entity),
    /// The key, the old element and the new.
    Edited(Value, Option<Value>, Option<Value>),
    Removed(Entity),
    Leave(Entity, LeaveReason),
    Stale(Entity, bool),
    Owned(Entity, bool),
    /// A call, by its argument `value`.
    Ran(u32),
    Ended(CallId, Outcome),
}

fn told(client: &Client, event: &Event) -> Option<Told> {
    Some(match event {
        Event::Connected => Connected,
        Event::Synced => Synced,
        Event::Interrupted => Interrupted,
        Event::Resumed => Resumed,
        Event::Disconnected(reason) => Disconnected(reason.cause()),
        Event::Enter(entity) => Enter(*entity),
        Event::Change(change) => match (client.changed(change), change.is_initial()) {
            (Some(Score(score)), true) => Initial(change.entity(), score),
            (Some(Score(score)), false) => Scored(change.entity(), score),
            (None, true) => return None,
            (None, false) => Changed(change.entity()),
        },
        Event::Edit(edit) => Edited(edit.key.clone(), edit.old.clone(), edit.new.clone()),
        Event::Remove(entity, _) => Removed(*entity),
        Event::Leave(entity, reason) => Leave(*entity, *reason),
        Event::Stale(entity, stale) => Stale(*entity, *stale),
        Event::Owned(entity, owned) => Owned(*entity, *owned),
        Event::Call(call) => Ran(number(call)),
        Event::Outcome(id, outcome) => Ended(*id, outcome.clone()),
        other => panic!("the log has no word for {other:?}"),
    })
}

/// A call's argument `value`.
pub fn number(call: &Incoming) -> u32 {
    call.arguments().member("value").and_then(Value::get).expect("every call in these stories has a `value`")
}

/// A [`Sim`] that logs notifications, and checks at each that enters and leaves alternate and nothing is an orphan.
pub struct Game {
    sim: Sim,
    logs: BTreeMap<Player, Vec<Told>>,
    held: BTreeSet<(Player, Entity)>,
}

impl Deref for Game {
    type Target = Sim;

    fn deref(&self) -> &Sim {
        &self.sim
    }
}

impl DerefMut for Game {
    fn deref_mut(&mut self) -> &mut Sim {
        &mut self.sim
    }
}

impl Game {
    pub fn new() -> Self {
        Self::with(ServerConfig::default())
    }

    pub fn with(config: ServerConfig) -> Self {
        Self::of(types(), config, 1)
    }

    pub fn of(types: SchemaBuilder, config: ServerConfig, seed: u64) -> Self {
        let server = Server::with_config(types.build().unwrap(), config).unwrap();
        Self { sim: Sim::new(server, seed), logs: BTreeMap::new(), held: BTreeSet::new() }
    }

    /// A player on a perfect link, who sees 100 around the origin.
    pub fn player(&mut self) -> Player {
        self.player_on(Conditions::default())
    }

    pub fn player_on(&mut self, conditions: Conditions) -> Player {
        let client = self.new_client();
        let player = self.join(client, conditions);
        self.look_from(player, 0.0);
        player
    }

    pub fn new_client(&mut self) -> Client {
        Client::new(self.server().schema().clone())
    }

    pub fn look_from(&mut self, player: Player, x: f32) {
        let id = self.id(player);
        self.server().set_viewpoints(id, [Viewpoint::point(at(x).0, 100.0)]).unwrap();
    }

    pub fn spawn(&mut self, components: impl Bundle) -> Entity {
        self.server().spawn(components).unwrap()
    }

    pub fn spawn_as(&mut self, relevancy: Relevancy, components: impl Bundle) -> Entity {
        let entity = self.spawn(components);
        self.server().set_relevancy(entity, relevancy).unwrap();
        entity
    }

    pub fn set(&mut self, entity: Entity, component: impl Component) {
        self.server().set(entity, component).unwrap();
    }

    pub fn give(&mut self, entity: Entity, player: Player) {
        let id = self.id(player);
        self.server().set_owner(entity, id).unwrap();
    }

    pub fn enrol(&mut self, player: Player, group: &str) {
        let id = self.id(player);
        self.server().join_group(id, group).unwrap();
    }

    pub fn expel(&mut self, player: Player, group: &str) {
        let id = self.id(player);
        self.server().leave_group(id, group).unwrap();
    }

    pub fn broadcast(&mut self, call: impl Into<Outgoing>) -> CallId {
        self.server().call(To::All, call).unwrap()
    }

    pub fn get<T: Component>(&mut self, player: Player, entity: Entity) -> Option<T> {
        self.client(player).get(entity).filter(|_| self.holds(player, entity))
    }

    pub fn holds(&self, player: Player, entity: Entity) -> bool {
        self.both(player).1.contains(entity)
    }

    pub fn stats(&self, player: Player) -> Stats {
        self.both(player).0.stats(self.id(player)).unwrap()
    }

    /// Runs ticks, and shows `handle` each event while the client's state is as the event says.
    pub fn watch(&mut self, ticks: usize, mut handle: impl FnMut(Player, &mut Client, &Event)) {
        let Self { sim, logs, held } = self;
        for _ in 0..ticks {
            sim.step_with(|player, client, event| {
                match event {
                    Event::Enter(entity) => {
                        assert!(held.insert((player, entity)), "{entity} entered twice");
                        let parent = client.parent(entity);
                        assert!(parent.is_none_or(|parent| held.contains(&(player, parent))), "{entity} is an orphan");
                    }
                    Event::Leave(entity, _) => {
                        assert!(held.remove(&(player, entity)), "{entity} left without having entered");
                    }
                    _ => {}
                }
                logs.entry(player).or_default().extend(told(client, &event));
                handle(player, client, &event);
            });
        }
    }

    pub fn run(&mut self, ticks: usize) {
        self.watch(ticks, |_, _, _| {});
    }

    /// Lets everything arrive and be acknowledged, and forgets what was told, so that a story starts from rest.
    pub fn settle(&mut self) {
        self.run(40);
        self.logs.clear();
        self.server_events();
    }

    /// Takes what a player has been told.
    pub fn log(&mut self, player: Player) -> Vec<Told> {
        self.logs.remove(&player).unwrap_or_default()
    }

    /// The same, for the calls alone.
    pub fn ran(&mut self, player: Player) -> Vec<u32> {
        self.log(player).into_iter().filter_map(|told| if let Ran(value) = told { Some(value) } else { None }).collect()
    }

    pub fn server_events(&mut self) -> Vec<ServerEvent> {
        std::iter::from_fn(|| self.server().poll_event()).collect()
    }

    /// Takes the server's events, and returns the outcomes of its calls.
    pub fn outcomes(&mut self) -> Vec<(CallId, Outcome)> {
        let outcome = |event| if let ServerEvent::Outcome(_, id, outcome) = event { Some((id, outcome)) } else { None };
        self.server_events().into_iter().filter_map(outcome).collect()
    }

    /// The same for the calls that clients have made.
    pub fn received(&mut self) -> Vec<Incoming> {
        let call = |event| if let ServerEvent::Call(_, call) = event { Some(*call) } else { None };
        self.server_events().into_iter().filter_map(call).collect()
    }

    /// The bytes that a player is sent in the next ticks, leaving out packets that only keep the link alive.
    pub fn cost(&mut self, player: Player, ticks: usize) -> usize {
        let packets = tap(self.downlink(player), Fate::Pass);
        self.run(ticks);
        self.downlink(player).set_filter(|_| Fate::Pass);
        packets().iter().map(Vec::len).filter(|&len| len > EMPTY_PACKET).sum()
    }

    /// Runs a tick whose packets to `player` are lost, and returns them. They must have carried something.
    pub fn lose_tick(&mut self, player: Player) -> Vec<Vec<u8>> {
        let packets = tap(self.downlink(player), Fate::Drop);
        self.run(1);
        self.downlink(player).set_filter(|_| Fate::Pass);
        let packets = packets();
        assert!(packets.iter().any(|packet| packet.len() > EMPTY_PACKET), "the tick had nothing to lose");
        packets
    }

    /// Has these packets arrive just before those of the next tick.
    pub fn deliver<'a>(&mut self, player: Player, packets: impl IntoIterator<Item = &'a Vec<u8>>) {
        let now = self.now();
        packets.into_iter().for_each(|packet| self.downlink(player).send(now, packet));
    }
}
