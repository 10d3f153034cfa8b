//! A tick of the safe zones. It follows what has been written, so a safe zone near which nothing moves costs nothing.

use worldcast::systems::{Claim, Feed};
use worldcast::{Component, Entity, Result, Server, Up};

use super::alarm::{Alarms, EnemyTest, is_hostile};
use super::components::SafeZoneWatch;
use super::corners::Points;
use super::index::Index;
use super::{Dead, Faction, Outline, OutlineBox, SafeZone, shape};
use crate::reader::has;
use crate::state::{State, component_id, feed};

/// The seconds between looks at what has moved.
const LOOK_INTERVAL: f64 = 0.25;

static OUTLINE: Claim = Claim::on(
    &[Outline::NAME, OutlineBox::NAME, SafeZoneWatch::NAME],
    "it follows from the safe zone's points: move those, or set `SafeZone.floor` and `SafeZone.ceiling`",
);

pub(super) struct SafeZones {
    edited: Feed,
    /// Follows every component that has a position, and those that make an enemy.
    moved: Feed,
    points: Points,
    alarms: Alarms,
}

impl State for SafeZones {
    fn start(server: &mut Server) -> Self {
        component_id(server, SafeZone::NAME).into_iter().for_each(|id| server.claim_all(Some(id), &OUTLINE));
        let components = server.schema().components().iter();
        let placing = components.filter(|component| component.fields().iter().any(|field| field.is_position()));
        let hostility = [Faction::NAME, Dead::NAME].into_iter().filter_map(|name| component_id(server, name));
        let placing: Vec<_> = placing.map(|component| component.id()).chain(hostility).collect();
        let (edited, moved) = (feed(server, &[SafeZone::NAME]), server.feed(&placing));
        Index::of(server);
        Self { edited, moved, points: Points::new(server), alarms: Alarms::default() }
    }
}

impl SafeZones {
    pub fn update(
        &mut self,
        server: &mut Server,
        avatars: impl IntoIterator<Item = Entity>,
        test: Option<&mut EnemyTest>,
        may_begin: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        self.alarms.use_test(server, test.is_some());
        server.as_system(|server| {
            self.follow_writes(server)?;
            if self.alarms.is_empty() { Ok(()) } else { self.alarms.tell_players(server, avatars) }
        })?;
        self.alarms.search(server, test.unwrap_or(&mut is_hostile), may_begin)
    }

    fn follow_writes(&mut self, server: &mut Server) -> Result<()> {
        self.points.follow_edits(server);
        let mut outdated = Vec::new();
        for zone in server.take_written(self.edited) {
            if has::<SafeZone>(server, zone) {
                server.insert(zone, SafeZoneWatch)?;
                outdated.push(zone);
            } else if self.alarms.retire(server, zone) && server.contains(zone) {
                server.remove::<Outline>(zone)?;
                server.remove::<OutlineBox>(zone)?;
                server.remove::<SafeZoneWatch>(zone)?;
            }
        }
        let is_time = server.last_tick().is_multiple_of((LOOK_INTERVAL * server.tick_rate()).max(1.0) as u64);
        if is_time || self.alarms.is_search_due(server) {
            self.follow_moves(server);
        }
        if is_time {
            outdated.extend(self.points.take_outdated().filter(|&zone| has::<SafeZone>(server, zone)));
        }
        outdated.into_iter().try_for_each(|zone| {
            self.points.publish(server, zone)?;
            self.alarms.reshape(server, zone)
        })
    }

    fn follow_moves(&mut self, server: &mut Server) {
        let (index, z_up) = (Index::of(server), server.up() == Up::Z);
        let (mut index, has_zones) = (index.lock(), !self.alarms.is_empty());
        let index = index.refresh(server);
        for entity in server.take_written(self.moved).into_iter().take_while(|_| has_zones) {
            self.points.note_move(entity);
            if let Some(position) = server.position(entity).filter(|_| self.alarms.may_be_enemy(server, entity)) {
                let near = index.near(shape::snap(position.as_dvec3(), z_up));
                near.for_each(|zone| self.alarms.disturb(server, zone));
            }
        }
    }
}
