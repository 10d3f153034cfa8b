//! The checks of a level. They test the movers with Parry, which the movers do not use for that.

use parry3d_f64::math::{Pose, Vector};
use parry3d_f64::query::{Ray, RayCast, intersection_test};
use parry3d_f64::shape::{Capsule, TriMesh};
use worldcast::glam::DVec3;
use worldcast::{Schema, Server};
use worldcast_physics::{self as physics, Agent, AgentStatus, Car, Character, Event, Level, navigation};
use worldcast_systems::bodies::Transform;

use crate::common::{Monkey, Result};

/// How deep a mover may be in a triangle.
const DEPTH: f64 = 0.02;
/// A character that stays within a metre for this many steps is stuck.
const STUCK_STEPS: usize = 600;

#[derive(Debug, Default)]
pub struct Roamed {
    pub distance: f64,
    pub falls: usize,
    /// Where its middle went through a triangle, where it was deep in one, and where it was stuck.
    pub crossings: Vec<DVec3>,
    pub overlaps: Vec<DVec3>,
    pub stuck: Vec<DVec3>,
}

fn server_with(level: &Level) -> Result<Server> {
    let mut server = Server::new(physics::declare(Schema::builder()).build()?);
    physics::set_level(&mut server, level.clone())?;
    Ok(server)
}

fn tick(server: &mut Server) -> Result {
    physics::update(server)?;
    server.tick(server.tick_interval() * server.last_tick() as u32);
    Ok(())
}

fn vector(point: DVec3) -> Vector {
    point.to_array().into()
}

/// Runs a character, or a small car, with random inputs. It goes back to the start when it falls out or is stuck.
pub fn roam(level: &Level, start: DVec3, steps: usize, seed: u64, is_car: bool) -> Result<Roamed> {
    let corners: Vec<_> = level.triangles().flatten().map(vector).collect();
    let mesh =
        TriMesh::new(corners, (0..level.triangle_count() as u32).map(|at| [3 * at, 3 * at + 1, 3 * at + 2]).collect())?;
    let (mut server, mut monkey, mut roamed) = (server_with(level)?, Monkey::new(seed), Roamed::default());
    let (character, mut car) = (Character::default(), Car::default());
    (car.radius, car.length, car.turn_radius) = (0.4, 1.2, 2.0);
    let mover = server.spawn(Transform::at(start))?;
    if is_car { server.insert(mover, car) } else { server.insert(mover, character) }?;
    let middle = DVec3::Y * if is_car { car.radius } else { character.height / 2.0 };
    let (mut last, mut anchor) = (start, (start, 0));
    for step in 0..steps {
        physics::steer(&mut server, mover, monkey.press())?;
        tick(&mut server)?;
        let Transform { position, rotation } = server.get(mover).ok_or("the mover has gone")?;
        if mesh.intersects_local_ray(&Ray::new(vector(last + middle), vector(position - last)), 1.0) {
            roamed.crossings.push(position);
        }
        let axis = if is_car {
            rotation * DVec3::Z * (car.length / 2.0 - car.radius)
        } else {
            middle - DVec3::Y * character.radius
        };
        let capsule =
            Capsule::new(vector(position + middle - axis), vector(position + middle + axis), character.radius - DEPTH);
        // A start may be in a wall or under a low ceiling.
        if position.distance(start) > 2.0
            && intersection_test(&Pose::IDENTITY, &mesh, &Pose::IDENTITY, &capsule)?.intersecting
        {
            roamed.overlaps.push(position);
        }
        (roamed.distance, last) = (roamed.distance + position.distance(last), position);
        anchor = if position.distance(anchor.0) > 1.0 { (position, step) } else { anchor };
        let (has_fallen, is_stuck) =
            (physics::events(&server).contains(&Event::Fell(mover)), step - anchor.1 > STUCK_STEPS);
        if has_fallen || is_stuck {
            roamed.falls += usize::from(has_fallen);
            roamed.stuck.extend(is_stuck.then_some(position));
            server.set(mover, Transform::at(start))?;
            if is_car { server.set(mover, car) } else { server.set(mover, character) }?;
            (last, anchor) = (start, (start, step));
        }
    }
    Ok(roamed)
}

#[derive(Debug, Default)]
pub struct Crossed {
    pub polygons: usize,
    pub connected: usize,
    /// Where each agent that did not get there has stopped, and where it was going.
    pub lost: Vec<[DVec3; 2]>,
    /// The most time that one took, over that of its path at full speed.
    pub slowest: f64,
}

/// Sends an agent between each two starts that the navmesh connects: all at once, or else one after another.
pub fn cross(level: &Level, starts: &[DVec3], together: bool) -> Result<Crossed> {
    let mut server = server_with(level)?;
    navigation::wait_for_bakes(&mut server)?;
    navigation::bake(&mut server, navigation::Settings::default())?;
    tick(&mut server)?;
    let navmesh = navigation::navmesh(&server).ok_or("there is no navmesh")?;
    let pairs = starts.iter().flat_map(|&from| starts.iter().filter(move |&&to| to != from).map(move |&to| (from, to)));
    let paths: Vec<_> = pairs.filter_map(|(from, to)| navmesh.path(from, to).filter(|path| path.is_complete)).collect();
    let mut crossed = Crossed { polygons: navmesh.polygons().count(), connected: paths.len(), ..Crossed::default() };
    for batch in paths.chunks(if together { paths.len().max(1) } else { 1 }) {
        let (mut walking, mut all, began) = (Vec::new(), Vec::new(), server.last_tick());
        for path in batch {
            let (mut agent, end) = (Agent::default(), path.points[path.points.len() - 1]);
            agent.destination = Some(end);
            let seconds = path.points.windows(2).map(|pair| pair[0].distance(pair[1])).sum::<f64>() / agent.speed;
            all.push(server.spawn((Transform::at(path.points[0]), agent))?);
            walking.push((all[all.len() - 1], end, seconds));
        }
        while !walking.is_empty() {
            tick(&mut server)?;
            let taken = (server.last_tick() - began) as f64 / server.tick_rate();
            walking.retain(|&(agent, end, seconds)| {
                let (status, at) = (
                    server.get::<Agent>(agent).map(|it| it.status),
                    server.get::<Transform>(agent).unwrap_or_default().position,
                );
                let is_over = status != Some(AgentStatus::Moving) || taken > 2.0 * seconds + 20.0;
                // Those who share an end stand around it.
                if is_over
                    && (status != Some(AgentStatus::Arrived) || at.distance(end) > if together { 3.0 } else { 0.1 })
                {
                    crossed.lost.push([at, end]);
                }
                crossed.slowest = crossed.slowest.max(taken / seconds.max(5.0));
                !is_over
            });
        }
        all.into_iter().try_for_each(|agent| server.despawn(agent))?;
    }
    Ok(crossed)
}
