//! Ground that has heights, and one floor above another.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::sync::Arc;

use worldcast::Up;
use worldcast::glam::Vec3;
use worldcast::sim::Rng;

/// Where things can stand. The `Navmesh` of `worldcast-physics` is one. It is not for games to implement, and
/// its methods may change.
pub trait Floors: Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// Visits each floor that is straight above or below a point.
    #[doc(hidden)]
    fn each_floor(&self, point: Vec3, visit: &mut dyn FnMut(Floor));

    /// The nearest place to a point, exactly on the ground, and its island.
    #[doc(hidden)]
    fn stand(&self, point: Vec3) -> Option<(Vec3, u32)>;
}

/// A place to stand, at about the height of the ground.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Floor {
    pub position: Vec3,
    /// Two floors have the same one if a path joins them.
    pub island: u32,
    /// Whether it is neither inside a wall nor on the back of a ceiling.
    pub is_in_the_open: bool,
}

/// The floors that one population or one set of spawners may use.
#[derive(Debug, Clone)]
pub(super) struct Storeys {
    pub floors: Arc<dyn Floors>,
    up: Up,
    heights: RangeInclusive<f32>,
    /// Whether a floor counts only if a player can walk to it.
    must_be_reachable: bool,
}

/// How far a floor may be outside an area's heights, since it is only known roughly at first.
const LEEWAY: f32 = 0.5;

pub(super) fn height(up: Up, position: Vec3) -> f32 {
    if up == Up::Z { position.z } else { position.y }
}

impl Storeys {
    /// Corners of the same height leave the heights open.
    pub fn new(floors: Arc<dyn Floors>, up: Up, [min, max]: [Vec3; 2], must_be_reachable: bool) -> Self {
        let (low, high) = (height(up, min), height(up, max));
        let heights = if low < high { low - LEEWAY..=high + LEEWAY } else { f32::MIN..=f32::MAX };
        Self { floors, up, heights, must_be_reachable }
    }

    /// The floors that are straight above and below a point.
    pub fn over(&self, point: Vec3) -> Vec<Floor> {
        let mut found = Vec::new();
        self.floors.each_floor(point, &mut |floor| {
            found.extend(self.heights.contains(&height(self.up, floor.position)).then_some(floor))
        });
        found
    }

    /// One of some floors, at random, unless that is no place to spawn. Choosing again would crowd the others.
    pub fn pick(&self, floors: &[Floor], players: &[Vec3], rng: &mut Rng) -> Option<Vec3> {
        let floor = floors.get(rng.below(floors.len() as u64) as usize)?;
        let is_reachable =
            || players.iter().any(|&player| self.floors.stand(player).is_some_and(|it| it.1 == floor.island));
        ((floor.is_in_the_open && !self.must_be_reachable) || is_reachable()).then(|| self.exactly(floor))
    }

    /// The floor at a point that is nearest to it in height.
    pub fn nearest(&self, point: Vec3) -> Option<Floor> {
        let cost = |floor: &Floor| {
            (height(self.up, floor.position) - height(self.up, point)).abs()
                + if floor.is_in_the_open { 0.0 } else { 2.0 }
        };
        self.over(point).into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    /// The place at a point that is on the same floor as a group's `centre`.
    pub fn beside(&self, point: Vec3, centre: Vec3) -> Option<Vec3> {
        let (floor, island) = (self.nearest(point)?, self.floors.stand(centre)?.1);
        let rise = (height(self.up, floor.position) - height(self.up, centre)).abs();
        (floor.island == island && rise <= LEEWAY + point.distance(centre)).then(|| self.exactly(&floor))
    }

    pub fn exactly(&self, floor: &Floor) -> Vec3 {
        self.floors.stand(floor.position).map_or(floor.position, |place| place.0)
    }
}
