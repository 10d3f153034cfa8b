//! The zone that players visit. Its one entity shows its tick, so that a packet taken for the wrong zone is noticed.

use worldcast::{Client, Entity, Event, LeaveReason, Server, ServerConfig, Tick, Value};

use crate::schema::{HEALTH, SCHEMA};

pub const NAME: &str = "lobby";

pub struct Lobby {
    clock: Entity,
}

fn dial(tick: Tick) -> Value {
    Value::Int((tick % 50_000) as i64)
}

impl Lobby {
    /// `config` is the world's.
    pub fn new(config: ServerConfig) -> (Self, Server) {
        let mut server = Server::with_config(SCHEMA.clone(), config.name(NAME).threads(1).first_counter(40)).unwrap();
        let clock = server.spawn(vec![(HEALTH.component(), Value::record([("health", dial(0))]))]).unwrap();
        (Self { clock }, server)
    }

    /// The game's part of the lobby's next tick.
    pub fn serve(&self, server: &mut Server) {
        while server.poll_event().is_some() {}
        if server.clients().next().is_some() {
            server.set_field(self.clock, *HEALTH, dial(server.last_tick() + 1)).unwrap();
        }
    }

    /// Checks an event about an entity, of a client that is here.
    pub fn observe(&self, client: &Client, event: &Event) {
        let entity = match *event {
            Event::Enter(entity) | Event::Leave(entity, LeaveReason::Moved) => entity,
            Event::Change(change) => change.entity(),
            _ => panic!("{event:?} came in the lobby"),
        };
        assert_eq!(entity, self.clock, "{event:?} came in the lobby");
        assert_eq!(client.field(entity, *HEALTH), client.tick_of(entity).map(dial));
    }
}
