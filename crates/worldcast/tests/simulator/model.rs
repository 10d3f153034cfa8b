//! The reference: the whole world at one tick, with the rules of the contract written as plainly as they can be.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use worldcast::{Audience, ComponentId, Entity, FieldId, LeaveReason, OnDespawn, Schema, Strength, Type, Value};

pub const RADIUS: f64 = 30.0;
pub const MARGIN: f64 = 10.0;

#[derive(Debug, Clone, PartialEq)]
pub enum Rule {
    Default,
    Always,
    Near(Option<f64>),
    Owner,
    Group(&'static str),
    Chosen(Vec<usize>),
    Parent,
    Or(Box<Rule>, Box<Rule>),
    And(Box<Rule>, Box<Rule>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gate {
    Shown,
    Hidden,
    Revoked,
}

#[derive(Debug, Clone)]
pub struct Thing {
    /// Without `Parent`.
    pub components: BTreeSet<ComponentId>,
    pub fields: BTreeMap<FieldId, Value>,
    pub parent: Option<(Entity, OnDespawn)>,
    pub children: Vec<Entity>,
    pub rule: Rule,
    pub secret: bool,
    pub open: bool,
    pub keep: bool,
    pub gate: Gate,
    pub barred: BTreeSet<usize>,
    pub owner: Option<usize>,
    pub team: &'static str,
    pub ended: Option<LeaveReason>,
}

#[derive(Debug, Clone, Default)]
pub struct Viewer {
    pub groups: BTreeSet<&'static str>,
    /// Where each viewpoint is, and the entity that it follows.
    pub eyes: Vec<([f64; 2], Option<Entity>)>,
}

#[derive(Clone)]
pub struct Model {
    pub schema: Schema,
    /// Ended ones stay, with their final state.
    pub things: BTreeMap<Entity, Rc<Thing>>,
    pub viewers: Vec<Viewer>,
}

/// Every reference in a value.
fn refs(ty: &Type, value: &Value, found: &mut Vec<(Entity, Strength)>) {
    match (ty, value) {
        (Type::Ref(strength), Value::Entity(entity)) => found.push((*entity, *strength)),
        (Type::List(inner), Value::List(items)) => items.iter().for_each(|item| refs(inner, item, found)),
        (Type::Map(_, inner), Value::Map(entries)) => entries.iter().for_each(|entry| refs(inner, &entry.1, found)),
        _ => {}
    }
}

/// Whether a client may hold `held` for the server's `value`. A weak reference that `must_resolve` may not be absent.
pub fn agrees(ty: &Type, held: &Value, value: &Value, must_resolve: &impl Fn(Entity) -> bool) -> bool {
    match (ty, held, value) {
        (Type::Ref(Strength::Weak), Value::None, Value::Entity(target)) => !must_resolve(*target),
        (Type::List(inner), Value::List(held), Value::List(items)) => {
            held.len() == items.len() && held.iter().zip(items).all(|pair| agrees(inner, pair.0, pair.1, must_resolve))
        }
        (Type::Map(_, inner), Value::Map(held), Value::Map(entries)) => {
            let same =
                |(a, b): (&(Value, Value), &(Value, Value))| a.0 == b.0 && agrees(inner, &a.1, &b.1, must_resolve);
            held.len() == entries.len() && held.iter().zip(entries).all(same)
        }
        _ => held == value,
    }
}

pub fn targets(ty: &Type, value: &Value) -> Vec<Entity> {
    let mut found = Vec::new();
    refs(ty, value, &mut found);
    found.into_iter().map(|found| found.0).collect()
}

impl Model {
    pub fn edit(&mut self, entity: Entity) -> &mut Thing {
        Rc::make_mut(self.things.get_mut(&entity).unwrap())
    }

    pub fn alive(&self) -> Vec<Entity> {
        self.things.iter().filter(|thing| thing.1.ended.is_none()).map(|thing| *thing.0).collect()
    }

    pub fn position(&self, entity: Entity) -> Option<[f64; 2]> {
        self.things[&entity].fields.get(&self.schema.field("Place", "at")?)?.get()
    }

    /// Brings each viewpoint to where its entity is, if that still has a place.
    pub fn follow_eyes(&mut self) {
        for player in 0..self.viewers.len() {
            for eye in 0..self.viewers[player].eyes.len() {
                let followed = self.viewers[player].eyes[eye].1.filter(|entity| self.things[entity].ended.is_none());
                if let Some(at) = followed.and_then(|entity| self.position(entity)) {
                    self.viewers[player].eyes[eye].0 = at;
                }
            }
        }
    }

    pub fn is_sent(&self, player: usize, entity: Entity, field: FieldId) -> bool {
        let thing = &self.things[&entity];
        match self.schema[field].sent_to() {
            Audience::Everyone => true,
            Audience::Owner => thing.owner == Some(player),
            Audience::Others => thing.owner != Some(player),
            Audience::Group(_) => self.viewers[player].groups.contains(thing.team),
            _ => false,
        }
    }

    /// What the entity requires: on one player's client, or on the server.
    pub fn requires(&self, player: Option<usize>, entity: Entity) -> Vec<(Entity, OnDespawn)> {
        let (thing, mut found) = (&self.things[&entity], Vec::new());
        for (&field, value) in &thing.fields {
            if player.is_none_or(|player| self.is_sent(player, entity, field)) {
                refs(self.schema[field].ty(), value, &mut found);
            }
        }
        let required =
            |(target, strength)| if let Strength::Required(policy) = strength { Some((target, policy)) } else { None };
        found.into_iter().filter_map(required).chain(thing.parent).collect()
    }

    /// The entities and all that they require.
    pub fn closure(&self, player: usize, entities: impl IntoIterator<Item = Entity>) -> BTreeSet<Entity> {
        let (mut all, mut queue) = (BTreeSet::new(), Vec::from_iter(entities));
        while let Some(entity) = queue.pop() {
            if all.insert(entity) {
                queue.extend(self.requires(Some(player), entity).into_iter().map(|required| required.0));
            }
        }
        all
    }

    /// `slack` is added to each range. Without it, distance does not count.
    fn holds(&self, player: usize, entity: Entity, rule: &Rule, slack: Option<f64>) -> bool {
        let (thing, viewer) = (&self.things[&entity], &self.viewers[player]);
        match rule {
            Rule::Default if thing.parent.is_some() => self.holds(player, entity, &Rule::Parent, slack),
            Rule::Default if self.position(entity).is_some() => self.holds(player, entity, &Rule::Near(None), slack),
            Rule::Default | Rule::Always => true,
            Rule::Near(range) => slack.is_none_or(|slack| {
                let near = |at: [f64; 2], eye: [f64; 2]| {
                    (at[0] - eye[0]).hypot(at[1] - eye[1]) <= range.unwrap_or(RADIUS) + slack
                };
                self.position(entity).is_some_and(|at| viewer.eyes.iter().any(|eye| near(at, eye.0)))
            }),
            Rule::Owner => thing.owner == Some(player),
            Rule::Group(name) => viewer.groups.contains(name),
            Rule::Chosen(players) => players.contains(&player),
            Rule::Parent if slack.is_none() => true,
            Rule::Parent => {
                thing.parent.is_some_and(|(parent, _)| self.holds(player, parent, &self.things[&parent].rule, slack))
            }
            Rule::Or(a, b) => self.holds(player, entity, a, slack) || self.holds(player, entity, b, slack),
            Rule::And(a, b) => self.holds(player, entity, a, slack) && self.holds(player, entity, b, slack),
        }
    }

    /// Whether the player may be shown the entity and all that it requires, with ranges wider by `slack`.
    pub fn allows(&self, player: usize, entity: Entity, slack: f64) -> bool {
        self.closure(player, [entity]).into_iter().all(|entity| {
            let thing = &self.things[&entity];
            let slack = (thing.secret && thing.ended.is_none()).then_some(slack);
            thing.gate == Gate::Shown
                && !thing.barred.contains(&player)
                && self.holds(player, entity, &thing.rule, slack)
        })
    }

    /// Whether nothing of the entity's state at this tick may reach the player.
    pub fn forbids(&self, player: usize, entity: Entity) -> bool {
        self.closure(player, [entity]).into_iter().any(|entity| {
            let thing = &self.things[&entity];
            let slack = (thing.secret && thing.ended.is_none()).then_some(MARGIN);
            thing.gate == Gate::Revoked
                || thing.barred.contains(&player)
                || (thing.secret && thing.gate == Gate::Hidden)
                || (!thing.open && !self.holds(player, entity, &thing.rule, slack))
        })
    }

    /// Whether the entity's own rule puts it in the player's view, with ranges wider by `slack`.
    pub fn wants(&self, player: usize, entity: Entity, slack: f64) -> bool {
        self.things.get(&entity).is_some_and(|thing| {
            thing.ended.is_none()
                && self.holds(player, entity, &thing.rule, Some(slack))
                && self.allows(player, entity, slack)
        })
    }

    pub fn view(&self, player: usize, slack: f64) -> BTreeSet<Entity> {
        self.closure(player, self.alive().into_iter().filter(|&entity| self.wants(player, entity, slack)))
    }

    pub fn detach(&mut self, child: Entity) {
        if let Some((parent, _)) = self.edit(child).parent.take() {
            self.edit(parent).children.retain(|&other| other != child);
        }
    }

    pub fn end(&mut self, entity: Entity, reason: LeaveReason) {
        let mut ending = BTreeSet::from([entity]);
        let doomed = |ending: &BTreeSet<Entity>, entity: &Entity| {
            let fatal =
                |(target, policy): &(Entity, OnDespawn)| *policy == OnDespawn::Despawn && ending.contains(target);
            !ending.contains(entity) && self.requires(None, *entity).iter().any(fatal)
        };
        while let Some(next) = self.alive().into_iter().find(|entity| doomed(&ending, entity)) {
            ending.insert(next);
        }
        ending.iter().for_each(|&entity| self.edit(entity).ended = Some(reason));
        let (schema, gone) =
            (self.schema.clone(), |value: &Value| value.get::<Entity>().is_some_and(|target| ending.contains(&target)));
        for entity in self.alive() {
            if self.things[&entity].parent.is_some_and(|(parent, _)| ending.contains(&parent)) {
                self.detach(entity);
            }
            self.edit(entity).children.retain(|child| !ending.contains(child));
            for (&field, value) in &mut self.edit(entity).fields {
                match (schema[field].name(), value) {
                    ("loose", Value::List(items)) => items.retain(|item| !gone(item)),
                    ("key", value) if gone(value) => *value = Value::None,
                    _ => {}
                }
            }
        }
    }
}
