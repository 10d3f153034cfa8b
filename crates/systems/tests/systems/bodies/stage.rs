//! A zone that runs bodies, seats and safe zones for several clients on bad links.

use std::time::Duration;

use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Player, Sim};
use worldcast::{Client, ClientConfig, Entity, Event, Schema, Server, ServerConfig, Viewpoint};
use worldcast_systems::bodies::{self, Attachment, Transform};
use worldcast_systems::safe_zones::{self, Notice};
use worldcast_systems::seats;

pub const SECOND: usize = 30;

pub fn lossy() -> Conditions {
    let millis = Duration::from_millis;
    Conditions::default().delay(millis(40)).jitter(millis(40)).loss(0.2).duplication(0.05)
}

#[derive(Clone, Copy)]
pub struct Actor {
    pub player: Player,
    pub avatar: Entity,
}

pub struct Stage {
    pub sim: Sim,
    pub actors: Vec<Actor>,

    notices: Vec<(Player, Notice)>,
}

impl Stage {
    pub fn new(seed: u64) -> Self {
        Self::with(ServerConfig::default(), seed)
    }

    pub fn with(config: ServerConfig, seed: u64) -> Self {
        let schema = safe_zones::declare(seats::declare(Schema::builder())).build().unwrap();
        let sim = Sim::new(Server::with_config(schema, config).unwrap(), seed);
        Self { sim, actors: Vec::new(), notices: Vec::new() }
    }

    pub fn server(&mut self) -> &mut Server {
        self.sim.server()
    }

    pub fn client(&self, actor: Actor) -> &Client {
        self.sim.both(actor.player).1
    }

    /// A player on a lossy link, who sees 200 around its avatar.
    pub fn join(&mut self, name: &str, at: [f64; 3]) -> Actor {
        self.join_over(name, at, Some(lossy()))
    }

    /// Without a link, the player is in the server's process.
    pub fn join_over(&mut self, name: &str, at: [f64; 3], link: Option<Conditions>) -> Actor {
        let client = Client::with_config(self.server().schema().clone(), ClientConfig::default().name(name)).unwrap();
        let player = match link {
            Some(link) => self.sim.join(client, link),
            None => self.sim.join_local(client),
        };
        let (id, avatar) = (self.sim.id(player), self.put(at));
        self.server().set_owner(avatar, id).unwrap();
        self.server().set_viewpoints(id, [Viewpoint::entity(avatar, 200.0)]).unwrap();
        self.actors.push(Actor { player, avatar });
        Actor { player, avatar }
    }

    pub fn crowd<const N: usize>(&mut self) -> [Actor; N] {
        std::array::from_fn(|at| self.join(["Ann", "Bo", "Cy", "Di"][at], [0.0; 3]))
    }

    pub fn put(&mut self, at: [f64; 3]) -> Entity {
        self.server().spawn(Transform::at(at)).unwrap()
    }

    pub fn walk(&mut self, entity: Entity, to: [f64; 3]) {
        self.server().set(entity, Transform::at(to)).unwrap();
    }

    pub fn attach(&mut self, attachment: Attachment) -> Entity {
        let child = self.server().spawn(()).unwrap();
        bodies::attach(self.server(), child, attachment).unwrap();
        child
    }

    pub fn pose(&mut self, entity: Entity) -> Transform {
        bodies::pose(self.server(), entity).expect("it has a pose")
    }

    pub fn run(&mut self, ticks: usize) {
        self.watch(ticks, |_, _, _| {});
    }

    /// Runs, and checks at every event that no client holds a child without its parent.
    pub fn watch(&mut self, ticks: usize, mut see: impl FnMut(Player, &Client, Event)) {
        for _ in 0..ticks {
            let (server, avatars) = (self.sim.server(), self.actors.iter().map(|actor| actor.avatar));
            seats::update(server).unwrap();
            bodies::update(server).unwrap();
            safe_zones::update(server, avatars, safe_zones::is_hostile).unwrap();
            self.sim.step_with(|player, client, event| {
                for (child, attachment) in client.iter::<Attachment>() {
                    assert!(attachment.parent.is_some_and(|parent| client.contains(parent)), "{child} is an orphan");
                }
                self.notices.extend(safe_zones::notice(client, &event).map(|notice| (player, notice)));
                see(player, client, event);
            });
        }
    }

    /// Takes the notices that a player has been shown.
    pub fn notices(&mut self, actor: Actor) -> Vec<Notice> {
        self.notices.extract_if(.., |notice| notice.0 == actor.player).map(|notice| notice.1).collect()
    }

    pub fn bytes_to(&mut self, actor: Actor) -> u64 {
        self.sim.downlink(actor.player).bytes()
    }
}

#[track_caller]
pub fn assert_near(found: DVec3, wanted: impl Into<DVec3>, tolerance: f64) {
    let wanted = wanted.into();
    assert!(found.distance(wanted) <= tolerance, "{found} is not within {tolerance} of {wanted}");
}
