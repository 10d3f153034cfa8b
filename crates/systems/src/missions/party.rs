//! Missions that a party is on together. Their progress is the zone's, and only their rewards are saved.

use worldcast::{ClientId, Entity, Relevancy, Server};

use super::book::Deed;
use super::view::JOINT;
use super::{MAX_SLOTS, Mission, MissionEvent, Missions, Stage};
use crate::calendar::unix_seconds;
use crate::loot::{Refusal, Result, require};
use crate::party::{Parties, group};
use crate::settings::find;

pub(super) struct Joint {
    mission: String,
    entity: Entity,
    progress: Vec<u32>,
    done: bool,
    deadline: Option<i64>,
    /// Whether its entity shows all this.
    is_shown: bool,
    /// Those who were told that they are on it.
    members: Vec<ClientId>,
    /// What the next to be told will hear.
    greeting: Stage,
}

impl Joint {
    fn tell(&self, members: &[ClientId], stage: Stage, events: &mut Vec<MissionEvent>) {
        events.extend(members.iter().map(|&client| MissionEvent::Player {
            client,
            mission: self.mission.clone(),
            stage,
        }));
    }
}

/// A party's missions.
impl Missions {
    /// Puts a party on a mission in this zone, whatever its start condition, and returns the mission's entity. Any
    /// member's deeds count, and each member who is here at the end is rewarded.
    ///
    /// It lasts until the game despawns the entity, or until the party has come and gone.
    pub fn start_for_party(&mut self, server: &mut Server, party: &str, mission: &str) -> Result<Entity> {
        let rule = find("mission", mission, &self.book.data.missions)?;
        crate::settings::within("the bytes of a party's id", party.len(), 1..=crate::party::MAX_ID_BYTES)?;
        let joint = self.joint.entry(party.into()).or_default();
        joint.extract_if(.., |old| old.done && old.is_shown).for_each(|old| _ = server.despawn(old.entity));
        let is_on_it = joint.iter().any(|old| old.mission == mission && !old.done && server.contains(old.entity));
        require(!is_on_it && joint.len() < MAX_SLOTS, Refusal::NotAllowed)?;
        let deadline = rule.deadline(self.wall);
        let entity = server.spawn(Mission { deadline, ..Mission::of(mission, rule, &[], false) })?;
        server.set_relevancy(entity, Relevancy::group(&group(party)))?;
        server.claim(entity, &JOINT)?;
        let (mission, (progress, done, members)) = (mission.into(), Default::default());
        joint.push(Joint {
            mission,
            entity,
            progress,
            done,
            deadline,
            is_shown: true,
            members,
            greeting: Stage::Started,
        });
        Ok(entity)
    }

    /// After the data has changed.
    pub(super) fn review_joint(&mut self, server: &mut Server) {
        for joint in self.joint.values_mut().flatten() {
            joint.is_shown = false;
            if self.book.check_mission(&joint.mission).is_err() {
                _ = server.despawn(joint.entity);
            }
        }
    }

    pub(super) fn count_for_party(&mut self, parties: &Parties, party: &str, deed: &Deed) {
        let Some((party, mut all)) = self.joint.remove_entry(party) else { return };
        let book = self.book.clone();
        for joint in all.iter_mut().filter(|joint| !joint.done) {
            let Some(rule) = book.data.missions.get(&joint.mission) else { continue };
            let Some(finished) = rule.count(&mut joint.progress, deed) else { continue };
            self.muster(joint, parties.members(&party));
            finished.into_iter().for_each(|at| joint.tell(&joint.members, Stage::Objective(at), &mut self.events));
            (joint.done, joint.is_shown) = (rule.is_met(&joint.progress), false);
            if joint.done {
                for &member in &joint.members {
                    let rewarded = self.change(member, |change| change.complete(&joint.mission, rule));
                    self.note(member, rewarded.map(drop));
                }
                self.events.push(MissionEvent::PartyCompleted { party: party.clone(), mission: joint.mission.clone() });
            }
        }
        self.joint.insert(party, all);
    }

    /// Tells those who have come to a mission that they are on it, and those who have gone that they are not.
    fn muster(&mut self, joint: &mut Joint, party: &[ClientId]) {
        let members: Vec<_> = party.iter().copied().filter(|member| self.players.contains_key(member)).collect();
        let before = std::mem::replace(&mut joint.members, members);
        if before != joint.members && !joint.done {
            let only_in = |these: &[ClientId], those: &[ClientId]| -> Vec<_> {
                these.iter().copied().filter(|one| !those.contains(one) && self.players.contains_key(one)).collect()
            };
            joint.tell(&only_in(&before, &joint.members), Stage::Dropped, &mut self.events);
            joint.tell(&only_in(&joint.members, &before), joint.greeting, &mut self.events);
            joint.greeting = Stage::Resumed;
        }
    }

    pub(super) fn show_joint(&mut self, server: &mut Server, parties: &Parties) {
        let mut by_party = std::mem::take(&mut self.joint);
        by_party.retain(|party, all| {
            all.retain_mut(|joint| {
                let is_alive = server.contains(joint.entity);
                self.muster(joint, if is_alive { parties.members(party) } else { &[] });
                let has_failed =
                    is_alive && !joint.done && joint.deadline.is_some_and(|due| due <= unix_seconds(self.wall));
                if has_failed {
                    joint.tell(&joint.members, Stage::Failed, &mut self.events);
                    self.events
                        .push(MissionEvent::PartyFailed { party: party.clone(), mission: joint.mission.clone() });
                }
                let is_deserted =
                    joint.members.is_empty() && joint.greeting != Stage::Started && !self.waits_for_parties;
                if !is_alive || has_failed || is_deserted {
                    _ = server.despawn(joint.entity);
                    return false;
                }
                if !std::mem::replace(&mut joint.is_shown, true) {
                    let rule = &self.book.data.missions[&joint.mission];
                    // The entity is alive, and the book's checks leave no value that it could refuse.
                    let shown = Mission {
                        deadline: joint.deadline,
                        ..Mission::of(&joint.mission, rule, &joint.progress, joint.done)
                    };
                    _ = server.as_system(|server| server.insert(joint.entity, shown));
                }
                true
            });
            !all.is_empty()
        });
        self.joint = by_party;
    }
}
