//! Steers an agent around those near it, by optimal reciprocal collision avoidance (ORCA).

use std::borrow::Cow;

use dodgy_2d::{AvoidanceOptions, Vec2};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use worldcast::Entity;
use worldcast::glam::{DVec2, Vec3Swizzles};

use super::pawn::{Pawn, Pulse};

/// The seconds ahead within which agents avoid meeting.
pub(super) const FORESIGHT: f64 = 0.8;
/// Every agent bears a little to the same side, so that two which meet head on pass one another.
const BEARING: DVec2 = DVec2::new(0.9992, 0.04);
/// How much more than their radii two agents may be apart, and still be touching.
const TOUCHING: f64 = 1.4;

fn to_dodgy(vector: DVec2) -> Vec2 {
    vector.as_vec2().to_array().into()
}

/// The velocity nearest to its `wish` with which it meets nobody, and one whom it touches who has arrived at its goal.
pub(super) fn steer(
    entity: Entity,
    own: &Pawn,
    pawns: &FxHashMap<Entity, Pawn>,
    wish: DVec2,
    pulse: Pulse,
) -> (DVec2, Option<Entity>) {
    let (mut neighbours, mut blocker) = (SmallVec::<[_; 8]>::new(), None);
    for (other_entity, other) in own.neighbours.iter().filter_map(|other| Some((other, pawns.get(other)?))) {
        let offset = (other.position - own.position).xz();
        if offset.length() < TOUCHING * (own.agent.radius + other.agent.radius) && other.has_arrived_for(own) {
            blocker = Some(*other_entity);
        }
        // The library would part two at one point by a random number of its own.
        let apart = DVec2::from_angle((entity.index() + other_entity.index()) as f64)
            * if entity < *other_entity { 1e-3 } else { -1e-3 };
        neighbours.push(Cow::Owned(dodgy_2d::Agent {
            position: to_dodgy(offset + apart),
            velocity: to_dodgy(other.velocity),
            radius: other.agent.radius as f32,
            avoidance_responsibility: if other.is_walking() { 1.0 } else { 0.0 },
        }));
    }
    if neighbours.is_empty() || own.is_squeezing(pulse) {
        return (wish, blocker);
    }
    let agent = dodgy_2d::Agent {
        position: Vec2::ZERO,
        velocity: to_dodgy(own.velocity),
        radius: own.agent.radius as f32,
        avoidance_responsibility: 1.0,
    };
    let options = AvoidanceOptions { obstacle_margin: 0.0, time_horizon: FORESIGHT as f32, obstacle_time_horizon: 1.0 };
    let wish = to_dodgy(BEARING.rotate(wish));
    let velocity =
        agent.compute_avoiding_velocity(&neighbours, &[], wish, own.agent.speed as f32, pulse.seconds as f32, &options);
    (Some(DVec2::new(velocity.x.into(), velocity.y.into())).filter(|it| it.is_finite()).unwrap_or_default(), blocker)
}
