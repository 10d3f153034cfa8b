//! Finds the safe zones near a place on the server, without looking at the others.

use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use rustc_hash::FxHashMap;
use worldcast::glam::{DVec2, Vec3Swizzles};
use worldcast::systems::Feed;
use worldcast::{Component, Entity, Server};

use super::shape::{STEPS_PER_UNIT, Spot};
use super::{OutlineBox, SLACK, SafeZone};
use crate::state::{State, feed};

/// The ground that a safe zone and its band may cover, in hundredths.
type Reach = GeomWithData<Rectangle<[f64; 2]>, Entity>;

pub(super) struct Index {
    written: Feed,
    tree: RTree<Reach>,
    reaches: FxHashMap<Entity, Reach>,
    /// The entity that shows each safe zone's alarm.
    pub alarms: FxHashMap<Entity, Entity>,
}

impl State for Index {
    fn start(server: &mut Server) -> Self {
        let written = feed(server, &[OutlineBox::NAME, SafeZone::NAME]);
        Self { written, tree: RTree::new(), reaches: FxHashMap::default(), alarms: FxHashMap::default() }
    }
}

impl Index {
    pub fn refresh(&mut self, server: &Server) -> &Self {
        for zone in server.take_written(self.written) {
            if let Some(old) = self.reaches.remove(&zone) {
                self.tree.remove(&old);
            }
            let Some((min, max)) = server.get::<OutlineBox>(zone).map(|bounds| bounds.spots()) else { continue };
            let band = server.get::<SafeZone>(zone).map_or(0.0, |settings| settings.band);
            let (min, max) = (min.xy().as_dvec2(), max.xy().as_dvec2());
            let rounding = min.abs().max(max.abs()).max_element() * f64::from(f32::EPSILON);
            let margin = DVec2::splat((band + SLACK) * STEPS_PER_UNIT + rounding);
            let reach = Reach::new(Rectangle::from_corners((min - margin).into(), (max + margin).into()), zone);
            self.reaches.insert(zone, reach);
            self.tree.insert(reach);
        }
        self
    }

    /// The safe zones that may have the spot inside, or within their band.
    pub fn near(&self, spot: Spot) -> impl Iterator<Item = Entity> {
        self.tree.locate_all_at_point(spot.xy().as_dvec2().to_array()).map(|reach| reach.data)
    }
}
