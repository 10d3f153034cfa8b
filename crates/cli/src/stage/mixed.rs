//! The `mixed` workload: each mover has ten components, with fields of many types that change at their own pace.
//!
//! | component | fields | steps between writes |
//! |---|---|---|
//! | `Aim` | a rotation | 3 |
//! | `Stance` | an enum and a bool | 20 |
//! | `Buff` | an optional float and an integer | 30 |
//! | `Target` | a weak reference to a mover in view, or none | 60 |
//! | `Model` | one of 64 interned paths | 300 |
//! | `Name` | a string | 600 |
//! | `Energy` | an integer for the owner only | 1 on avatars, else never |
//!
//! Movers are out of phase, so each step writes the same amount.

use std::sync::Arc;

use worldcast::glam::{EulerRot, Quat};
use worldcast::{Component, Data, Entity, Result, SchemaBuilder, Server};

use super::components::ROTATION_BITS;
use crate::workload::{Mulberry32, Simulation, Workload};

const SEED: u32 = 4;
const MODELS: u32 = 64;
/// How many movers are tried in the search for a target.
const TARGET_TRIES: usize = 256;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Aim(#[field(bits = ROTATION_BITS)] pub Quat);

#[derive(Data, Debug, Clone, Copy, PartialEq)]
pub enum Gait {
    Walk,
    Run,
    Sneak,
    Swim,
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Stance {
    pub gait: Gait,
    pub armed: bool,
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Buff {
    #[field(range = 0..=64, precision = 0.25)]
    pub strength: Option<f32>,
    #[field(range = 0..=9)]
    pub stacks: u8,
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Target(#[field(weak)] pub Option<Entity>);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Model {
    #[field(interned)]
    pub path: Arc<str>,
}

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Name {
    #[field(max_len = 32)]
    pub text: Arc<str>,
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Energy(#[field(owner)] pub u16);

/// What one mover has besides its body.
#[derive(Debug, Clone)]
pub struct Gear {
    pub aim: Aim,
    pub stance: Stance,
    pub buff: Buff,
    pub target: Target,
    pub model: Model,
    pub name: Name,
    pub energy: Energy,
}

#[derive(Clone, Copy)]
enum Part {
    Aim,
    Stance,
    Buff,
    Target,
    Model,
    Name,
    Energy,
}

const PERIODS: [(Part, u32); 6] =
    [(Part::Aim, 3), (Part::Stance, 20), (Part::Buff, 30), (Part::Target, 60), (Part::Model, 300), (Part::Name, 600)];

pub struct Mixed {
    random: Mulberry32,
    stride: usize,
    /// By mover.
    gear: Vec<Gear>,
    changed: Vec<(usize, Part)>,
}

impl Mixed {
    pub(super) fn new(workload: &Workload) -> Self {
        let mut random = Mulberry32::new(SEED);
        let gear = |_| Gear {
            aim: aim(Quat::from_rotation_z(random.below(628) as f32 / 100.0), &mut random),
            stance: stance(&mut random),
            buff: buff(&mut random),
            target: Target(None),
            model: model(&mut random),
            name: name(&mut random),
            // Never zero, which is what a client reads where it was sent nothing.
            energy: Energy(1),
        };
        let gear = workload.movers().map(gear).collect();
        Self { random, stride: workload.stride as usize, gear, changed: Vec::new() }
    }

    pub(super) fn declare(builder: SchemaBuilder) -> SchemaBuilder {
        let builder = builder.component::<Aim>().component::<Stance>().component::<Buff>().component::<Target>();
        builder.component::<Model>().component::<Name>().component::<Energy>()
    }

    /// A body's gear, if it is a mover.
    pub fn of(&self, id: u32) -> Option<&Gear> {
        self.gear.get(id as usize / self.stride).filter(|_| (id as usize).is_multiple_of(self.stride))
    }

    pub(super) fn populate(&self, server: &mut Server, entities: &[Entity]) -> Result<()> {
        entities.iter().step_by(self.stride).zip(&self.gear).try_for_each(|(&entity, gear)| {
            let Gear { aim, stance, buff, target, model, name, energy } = gear.clone();
            server.insert(entity, (aim, stance, buff, target, model, name, energy))
        })
    }

    /// The client in seat `n` owns mover `n`.
    pub(super) fn step(
        &mut self,
        step: u32,
        world: &Simulation,
        entities: &[Entity],
        seats: impl Iterator<Item = u32>,
    ) {
        let (movers, random) = (self.gear.len(), &mut self.random);
        self.changed.clear();
        for (part, period) in PERIODS {
            self.changed.extend(((step % period) as usize..movers).step_by(period as usize).map(|mover| (mover, part)));
        }
        self.changed.extend(seats.map(|seat| (seat as usize, Part::Energy)).filter(|change| change.0 < movers));
        for &(mover, part) in &self.changed {
            let gear = &mut self.gear[mover];
            match part {
                Part::Aim => gear.aim = aim(gear.aim.0, random),
                Part::Stance => gear.stance = stance(random),
                Part::Buff => gear.buff = buff(random),
                Part::Target => {
                    let (bodies, own) = (world.bodies(), mover * self.stride);
                    let mut tries = (0..TARGET_TRIES).map(|_| random.below(movers as u32) as usize * self.stride);
                    let found = tries.find(|&id| id != own && world.workload().sees(&bodies[own], &bodies[id]));
                    gear.target = Target(found.map(|id| entities[id]));
                }
                Part::Model => gear.model = model(random),
                Part::Name => gear.name = name(random),
                Part::Energy => gear.energy = Energy(gear.energy.0 % 1_000 + 1),
            }
        }
    }

    pub(super) fn write(&self, server: &mut Server, entities: &[Entity]) -> Result<()> {
        self.changed.iter().try_for_each(|&(mover, part)| {
            let (entity, gear) = (entities[mover * self.stride], &self.gear[mover]);
            match part {
                Part::Aim => server.set(entity, gear.aim),
                Part::Stance => server.set(entity, gear.stance),
                Part::Buff => server.set(entity, gear.buff),
                Part::Target => server.set(entity, gear.target),
                Part::Model => server.set(entity, gear.model.clone()),
                Part::Name => server.set(entity, gear.name.clone()),
                Part::Energy => server.set(entity, gear.energy),
            }
        })
    }
}

/// Turns by up to 0.1 radians about each axis.
fn aim(from: Quat, random: &mut Mulberry32) -> Aim {
    let [yaw, pitch, roll] = [(); 3].map(|()| random.below(201) as f32 / 1_000.0 - 0.1);
    Aim((from * Quat::from_euler(EulerRot::ZYX, yaw, pitch, roll)).normalize())
}

fn stance(random: &mut Mulberry32) -> Stance {
    let gait = [Gait::Walk, Gait::Run, Gait::Sneak, Gait::Swim][random.below(4) as usize];
    Stance { gait, armed: random.below(2) == 0 }
}

fn buff(random: &mut Mulberry32) -> Buff {
    let strength = (random.below(2) == 0).then(|| random.below(257) as f32 / 4.0);
    Buff { strength, stacks: random.below(10) as u8 }
}

fn model(random: &mut Mulberry32) -> Model {
    Model { path: format!("models/characters/body_{:02}.glb", random.below(MODELS)).into() }
}

fn name(random: &mut Mulberry32) -> Name {
    Name { text: format!("Wanderer {}", random.below(100_000)).into() }
}
