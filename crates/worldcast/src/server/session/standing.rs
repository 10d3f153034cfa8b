//! Whether a client may see an entity, and whether it should.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Phase, Session};
use crate::interest::{Exit, Rule};
use crate::schema::{Access, EVERYONE, FIRST_GROUP, OTHERS, OWNER};
use crate::server::world::{Gate, World};
use crate::store::Life;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// Nothing more of it may be sent.
    Revoked,
    /// It may not enter, but a copy that the client has may linger and get its final state.
    Hidden,
    Allowed,
}

impl Session {
    /// The audiences of the entity that the client is in.
    #[inline]
    pub fn access(&self, world: &World, index: u32) -> Access {
        if self.sees_all {
            return (1 << (FIRST_GROUP as usize + world.store.schema.audiences().len())) - 1;
        }
        let policy = world.policy(index);
        let mut access = EVERYONE | if policy.owner == Some(self.id) { OWNER } else { OTHERS };
        if !self.groups.is_empty() {
            let bindings = policy.ties.as_ref().map_or(&[][..], |ties| &ties.bindings);
            for (bit, name) in (FIRST_GROUP..).zip(world.store.schema.audiences()) {
                let bound = bindings.iter().find(|binding| binding.0 == 1 << bit);
                access |= Access::from(self.groups.contains(bound.map_or(name, |binding| &binding.1))) << bit;
            }
        }
        access
    }

    /// Evaluates the entity's rule. `spatial` decides the parts that depend on where things are.
    #[inline]
    fn rule_holds(&self, world: &World, index: u32, spatial: impl Fn(&Rule) -> bool) -> bool {
        self.sees_all
            || world.relevancy(index).rule.holds(&|leaf| match world.resolve(index, leaf) {
                Rule::Always => true,
                Rule::Owner => world.policy(index).owner == Some(self.id),
                Rule::Group(name) => self.groups.contains(name),
                Rule::Clients(clients) => clients.binary_search(&self.id).is_ok(),
                leaf => spatial(leaf),
            })
    }

    #[inline]
    fn is_near(&self, world: &World, index: u32, range: Option<f32>) -> bool {
        let sees = |was| self.eyes.iter().filter_map(|eye| eye.watch).any(|id| world.grid.sees(id, index, range, was));
        sees(false) || (sees(true) && self.replicas.get(&index).is_some_and(|replica| replica.phase == Phase::Wanted))
    }

    /// Whether the entity's rule holds, whatever it requires and whether or not it is hidden.
    pub fn is_relevant(&self, world: &World, index: u32) -> bool {
        self.rule_holds(world, index, |leaf| match *leaf {
            Rule::Near(range) => self.is_near(world, index, range),
            _ => world.parent(index).is_some_and(|(parent, _)| self.is_relevant(world, parent.index)),
        })
    }

    /// Whether the rule would hold, were the entity in range.
    pub fn is_in_audience(&self, world: &World, index: u32) -> bool {
        self.rule_holds(world, index, |_| true)
    }

    /// The entity's standing, whatever it requires.
    #[inline]
    pub fn own_standing(&self, world: &World, index: u32) -> Standing {
        if self.sees_all {
            return Standing::Allowed;
        }
        let (policy, exit) = (world.policy(index), world.relevancy(index).exit);
        let has_copy = || self.replicas.get(&index).is_some_and(|replica| replica.told() && !replica.is_revoked());
        if policy.gate == Gate::Revoked || policy.ties.as_ref().is_some_and(|ties| ties.barred.contains(&self.id)) {
            return Standing::Revoked;
        }
        let permitted = match (exit, world.store.slot(index).life) {
            (Exit::Revoke, Life::Alive) => self.is_relevant(world, index),
            (Exit::Revoke, _) => has_copy() && self.is_in_audience(world, index),
            _ => self.is_in_audience(world, index),
        };
        match (permitted, policy.gate, exit) {
            (true, Gate::Shown, _) => Standing::Allowed,
            (true, _, Exit::ByCause) | (_, _, Exit::Linger) if has_copy() => Standing::Hidden,
            _ => Standing::Revoked,
        }
    }

    /// The entities that the client's copy would require. An ended one is not given up while it is required.
    pub fn requirements(&self, world: &World, index: u32) -> impl Iterator<Item = u32> {
        let requires = world.requires(index);
        let access = if requires.is_empty() { 0 } else { self.access(world, index) };
        let binding = requires.iter().filter(move |requirement| requirement.audience & access != 0);
        binding.map(|requirement| requirement.target.index)
    }

    /// Whether a secret among `entities` requires something hidden. It is then out of view, and must not linger.
    fn has_secret_behind_hidden(&self, world: &World, entities: impl Iterator<Item = u32>) -> bool {
        let is_secret =
            |index: &u32| world.relevancy(*index).exit == Exit::Revoke && world.store.slot(*index).life == Life::Alive;
        let (mut queue, mut seen) = (Vec::from_iter(entities.filter(is_secret)), FxHashSet::default());
        while let Some(next) = queue.pop() {
            if self.own_standing(world, next) == Standing::Hidden {
                return true;
            }
            queue.extend(self.requirements(world, next).filter(|&target| seen.insert(target)));
        }
        false
    }

    /// The lowest standing among the entity and all that it requires, and an entity that has it.
    /// `known` keeps results for as long as the world stays the same, so that a long chain is walked once.
    pub fn standing(&self, world: &World, index: u32, known: &mut FxHashMap<u32, Standing>) -> (Standing, u32) {
        if world.requires(index).is_empty() {
            return (self.own_standing(world, index), index);
        }
        // Each entity reached, with the one that it was reached from.
        let (mut reached, mut queue) = (FxHashMap::from_iter([(index, index)]), vec![index]);
        let mut lowest = (Standing::Allowed, index);
        while let Some(next) = queue.pop().filter(|_| lowest.0 != Standing::Revoked) {
            let settled = known.get(&next).copied();
            let standing = settled.unwrap_or_else(|| self.own_standing(world, next));
            for target in self.requirements(world, next).filter(|_| settled.is_none()) {
                reached.entry(target).or_insert_with(|| {
                    queue.push(target);
                    next
                });
            }
            if standing < lowest.0 {
                lowest = (standing, next);
            }
        }
        if lowest.0 == Standing::Hidden && self.has_secret_behind_hidden(world, reached.keys().copied()) {
            return (Standing::Revoked, lowest.1);
        }
        match lowest {
            (Standing::Allowed, _) => known.extend(reached.into_keys().map(|index| (index, Standing::Allowed))),
            (Standing::Revoked, cause) => {
                let path = std::iter::successors(Some(cause), |at| (*at != index).then(|| reached[at]));
                known.extend(path.map(|index| (index, Standing::Revoked)));
            }
            (Standing::Hidden, _) => {}
        }
        lowest
    }
}
