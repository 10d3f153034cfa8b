//! Entities and viewpoints that keep moving, so that state travels in pages and views keep changing.

use std::collections::BTreeMap;

use worldcast::sim::Rng;
use worldcast::{Entity, Relevancy, Value, Viewpoint};

use crate::model::{Eye, Rule};
use crate::plan::{Plan, Size};
use crate::run::{Run, log};
use crate::schema::{AT, HEALTH, SIDE, STEP, TURN, YAW, one_of, pick, rotation};

/// The most that an off-grid position differs by, along each axis, from the one that is sent.
pub const OFF_GRID: f64 = 0.08;

/// The velocity of each entity that is moving, and of each player whose viewpoints are.
#[derive(Default)]
pub struct Movers {
    entities: BTreeMap<Entity, [f64; 2]>,
    players: BTreeMap<usize, [f64; 2]>,
}

fn on_grid(number: f64) -> f64 {
    (number / STEP).round() * STEP
}

/// A point whose parts are within `most` of zero.
fn scatter(rng: &mut Rng, most: f64) -> [f64; 2] {
    [(); 2].map(|()| on_grid((2.0 * rng.unit() - 1.0) * most))
}

/// The next place of something that goes nearly straight, and turns back at the edge of the crowd.
fn stride(rng: &mut Rng, plan: &Plan, from: [f64; 2], velocity: &mut [f64; 2]) -> [f64; 2] {
    [0, 1].map(|axis| {
        if from[axis].abs() >= plan.spread - 1.0 {
            velocity[axis] = velocity[axis].copysign(-from[axis]);
        }
        let wobble = one_of(rng, [-STEP, 0.0, 0.0, STEP]);
        let error = if plan.is_off_grid { (2.0 * rng.unit() - 1.0) * OFF_GRID } else { 0.0 };
        (on_grid(from[axis]) + velocity[axis] + wobble + error).clamp(-SIDE, SIDE)
    })
}

impl Run {
    pub fn start_moving(&mut self, entity: Entity) {
        self.movers.entities.insert(entity, scatter(&mut self.rng, self.plan.speed));
    }

    /// Spawns a member of the crowd: a place and little else.
    pub fn spawn_mover(&mut self) -> Entity {
        let chances = [(AT.component(), 1.0), (TURN.component(), 0.3), (HEALTH.component(), self.plan.private)];
        let components = chances.into_iter().filter(|entry| self.rng.chance(entry.1)).map(|entry| entry.0).collect();
        let (entity, at) = (self.spawn_with(components), scatter(&mut self.rng, self.plan.spread));
        self.set(entity, *AT, Value::Vec2(at));
        if self.rng.chance(self.plan.always) {
            self.server().set_relevancy(entity, Relevancy::always()).unwrap();
            self.model.edit(entity).rule = Rule::Always;
        }
        if self.rng.chance(1.0 - 10.0 * self.plan.stops) {
            self.start_moving(entity);
        }
        entity
    }

    pub fn walk(&mut self) {
        for entity in self.model.alive() {
            if self.rng.chance(self.plan.stops) && self.movers.entities.remove(&entity).is_none() {
                self.start_moving(entity);
            }
            let velocity = self.movers.entities.get_mut(&entity).filter(|_| !self.rng.chance(self.plan.pauses));
            let Some(velocity) = velocity else { continue };
            let thing = self.model.things[&entity].clone();
            if let Some(from) = thing.position() {
                let jumps = self.rng.chance(0.002);
                let to = stride(&mut self.rng, &self.plan, from, velocity);
                let to = if jumps { scatter(&mut self.rng, self.plan.spread) } else { to };
                self.set(entity, *AT, Value::Vec2(to));
            } else if thing.fields.contains_key(&HEALTH) {
                let health = self.rng.below(50) as i64;
                self.set(entity, *HEALTH, Value::Int(health));
            }
            if let Some(&Value::Float(yaw)) = thing.fields.get(&YAW) {
                let yaw = yaw + 0.2 * self.rng.unit();
                self.set(entity, *YAW, Value::Float(yaw));
                self.set(entity, *TURN, rotation([1.0, f64::from(entity.index() as u8 % 3), -2.0], yaw));
            }
        }
    }

    /// Gives players the viewpoints that are due, and moves those that walk. It runs just before the tick, so that a
    /// followed entity has a place when it is first looked from.
    pub fn look_around(&mut self) {
        for (player, avatar) in std::mem::take(&mut self.new_eyes) {
            if self.players[player].gone.is_none() {
                let eyes = self.choose_eyes(avatar);
                self.movers.players.remove(&player);
                if eyes.iter().all(|eye| eye.follows.is_none()) && self.rng.chance(0.5) {
                    self.movers.players.insert(player, scatter(&mut self.rng, self.plan.speed));
                }
                self.set_eyes(player, eyes);
            }
        }
        for player in self.present() {
            let Some(velocity) = self.movers.players.get_mut(&player) else { continue };
            let mut eyes = self.model.viewers[player].eyes.clone();
            eyes.iter_mut().for_each(|eye| eye.at = stride(&mut self.rng, &self.plan, eye.at, velocity));
            self.set_eyes(player, eyes);
        }
    }

    fn choose_eyes(&mut self, avatar: Option<Entity>) -> Vec<Eye> {
        let (rng, plan, alive) = (&mut self.rng, &self.plan, self.model.alive());
        let is_usual = avatar.is_some() || (plan.size != Size::Few && rng.chance(0.6));
        let count = if is_usual { 1 } else { one_of(rng, [0, 1, 1, 1, 1, 2, 2, 3]) };
        let eye = |_| {
            let radius = plan.radius * if rng.chance(0.1) { one_of(rng, [0.5, 1.5]) } else { 1.0 };
            let follows = avatar.or(pick(rng, &alive).filter(|_| rng.chance(0.5)));
            let follows = follows.filter(|entity| alive.contains(entity));
            match follows.and_then(|entity| self.model.things[&entity].position()) {
                Some(at) => Eye { at, follows, radius },
                // Those who stand at the origin have the very same view.
                None if rng.chance(0.3) => Eye { at: [0.0; 2], follows: None, radius },
                None => Eye { at: scatter(rng, plan.spread * 2.0 / 3.0), follows: None, radius },
            }
        };
        (0..count).map(eye).collect()
    }

    fn set_eyes(&mut self, player: usize, eyes: Vec<Eye>) {
        log!("player {player} looks from {eyes:?}");
        let (id, margin) = (self.players[player].id, self.plan.margin as f32);
        let viewpoint = |eye: &Eye| match eye.follows {
            Some(entity) => Viewpoint::entity(entity, eye.radius as f32).margin(margin),
            None => Viewpoint::point(eye.at, eye.radius as f32).margin(margin),
        };
        self.server().set_viewpoints(id, eyes.iter().map(viewpoint)).unwrap();
        self.model.viewers[player].eyes = eyes;
    }
}
