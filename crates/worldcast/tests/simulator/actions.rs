//! Random things for the game to do, each done to the server and to the model.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use worldcast::{ComponentId, Entity, FieldId, LeaveReason, OnDespawn, Relevancy, Value, Viewpoint};

use crate::model::{Gate, MARGIN, RADIUS, Rule, Thing};
use crate::run::{Run, log};
use crate::schema::{SIDE, pick, random};

pub const GROUPS: [&str; 3] = ["team", "red", "blue"];
const MAX_ALIVE: usize = 14;

/// The kinds of action. Each run leaves some out, so that the others meet each other more often.
pub const ACTIONS: [fn(&mut Run, Entity); 14] = [
    Run::write,
    Run::write,
    Run::write,
    Run::reshape,
    Run::end,
    Run::reparent,
    Run::set_rule,
    Run::set_gate,
    Run::set_owner,
    Run::regroup,
    Run::look,
    Run::set_pace,
    Run::server_call,
    Run::client_call,
];

impl Run {
    pub fn player(&mut self) -> usize {
        self.rng.below(self.players.len() as u64) as usize
    }

    fn component(&mut self, id: ComponentId) -> ((ComponentId, Value), BTreeMap<FieldId, Value>) {
        let (schema, alive) = (self.model.schema.clone(), self.model.alive());
        let value = |field: FieldId| (field, random(&mut self.rng, schema[field].ty(), None, &alive));
        let fields: BTreeMap<_, _> = schema[id].field_ids().map(value).collect();
        ((id, Value::record(fields.iter().map(|(&field, value)| (schema[field].name(), value.clone())))), fields)
    }

    pub fn spawn(&mut self) {
        if self.model.alive().len() >= MAX_ALIVE {
            return;
        }
        let mut components = self.components.clone();
        components.retain(|_| self.rng.chance(0.6));
        let (bundle, fields): (Vec<_>, Vec<_>) = components.iter().map(|&id| self.component(id)).unzip();
        let entity = self.sim.server().spawn(bundle).unwrap();
        let thing = Thing {
            components: components.into_iter().collect(),
            fields: fields.into_iter().flatten().collect(),
            parent: None,
            children: Vec::new(),
            rule: Rule::Default,
            secret: false,
            open: false,
            keep: false,
            gate: Gate::Shown,
            barred: Default::default(),
            owner: None,
            team: GROUPS[0],
            ended: None,
        };
        log!("spawn {entity} {:?}", thing.fields);
        assert!(self.model.things.insert(entity, Rc::new(thing)).is_none(), "the handle {entity} was used before");
        if self.rng.chance(0.5) {
            self.movers.insert(entity);
        }
    }

    fn set(&mut self, entity: Entity, field: FieldId, value: Value) {
        log!("set {entity} {} {value:?}", self.model.schema[field].name());
        self.sim.server().set_field(entity, field, value.clone()).unwrap();
        self.model.edit(entity).fields.insert(field, value);
    }

    /// Keeps some entities changing in every tick, so that they travel in pages.
    pub fn walk(&mut self) {
        let fields =
            [("Place", "at"), ("Stats", "health")].map(|names| self.model.schema.field(names.0, names.1).unwrap());
        for entity in self.model.alive() {
            if self.rng.chance(0.02) && !self.movers.remove(&entity) {
                self.movers.insert(entity);
            }
            match self.model.position(entity) {
                _ if !self.movers.contains(&entity) || self.rng.chance(0.1) => {}
                Some(at) => {
                    let drift = f64::from(entity.index() as u8 % 5) - 2.0;
                    let at = at.map(|part| (part + drift + self.rng.below(5) as f64 / 4.0 - 0.5).clamp(-SIDE, SIDE));
                    self.set(entity, fields[0], Value::Vec2(at));
                }
                None if self.model.things[&entity].fields.contains_key(&fields[1]) => {
                    let health = self.rng.below(50) as i64;
                    self.set(entity, fields[1], Value::Int(health));
                }
                None => {}
            }
        }
    }

    fn write(&mut self, entity: Entity) {
        let (thing, alive) = (self.model.things[&entity].clone(), self.model.alive());
        if let Some((&field, old)) = pick(&mut self.rng, &Vec::from_iter(&thing.fields)) {
            let value = random(&mut self.rng, self.model.schema[field].ty(), Some(old), &alive);
            self.set(entity, field, value);
        }
    }

    fn reshape(&mut self, entity: Entity) {
        let Some(id) = pick(&mut self.rng, &self.components) else { return };
        if self.rng.chance(0.5) {
            log!("remove {entity} {id:?}");
            let thing = self.model.edit(entity);
            thing.fields.retain(|field, _| field.component() != id);
            assert_eq!(self.sim.server().remove_id(entity, id), Ok(thing.components.remove(&id)));
        } else {
            let (component, fields) = self.component(id);
            log!("insert {entity} {component:?}");
            self.sim.server().insert(entity, vec![component]).unwrap();
            self.model.edit(entity).fields.extend(fields);
            self.model.edit(entity).components.insert(id);
        }
    }

    pub fn end(&mut self, entity: Entity) {
        let torn = self.rng.chance(0.2);
        log!("end {entity} torn {torn}");
        if torn { self.sim.server().tear_off(entity) } else { self.sim.server().despawn(entity) }.unwrap();
        self.model.end(entity, if torn { LeaveReason::TornOff } else { LeaveReason::Despawned });
    }

    fn reparent(&mut self, child: Entity) {
        let parent = pick(&mut self.rng, &self.model.alive()).unwrap();
        let policy = if self.rng.chance(0.5) { OnDespawn::Despawn } else { OnDespawn::Detach };
        let old = self.model.things[&child].parent.map(|old| old.0);
        match (self.rng.below(5), old) {
            (0, _) => {
                log!("detach {child}");
                assert_eq!(self.sim.server().detach(child), Ok(old.is_some()));
                self.model.detach(child);
            }
            (1, Some(parent)) => {
                log!("put {child} first");
                self.sim.server().order_children(parent, &[child]).unwrap();
                self.model.edit(parent).children.sort_by_key(|&other| other != child);
            }
            _ => {
                let mut ancestors = std::iter::successors(Some(parent), |at| Some(self.model.things[at].parent?.0));
                let cycle = ancestors.any(|ancestor| ancestor == child);
                log!("parent of {child} is {parent} {policy:?} unless {cycle}");
                assert_eq!(self.sim.server().set_parent(child, parent, policy).is_err(), cycle);
                if !cycle {
                    if old != Some(parent) {
                        self.model.detach(child);
                        self.model.edit(parent).children.push(child);
                    }
                    self.model.edit(child).parent = Some((parent, policy));
                }
            }
        }
    }

    fn rule(&mut self, depth: u64) -> (Rule, Relevancy) {
        match self.rng.below(8 + 2 * depth) {
            0 => (Rule::Default, Relevancy::default()),
            1 => (Rule::Always, Relevancy::always()),
            2 => (Rule::Near(None), Relevancy::near()),
            3 => {
                let range = 5 + self.rng.below(80);
                (Rule::Near(Some(range as f64)), Relevancy::within(range as f32))
            }
            4 => (Rule::Owner, Relevancy::owner()),
            5 => pick(&mut self.rng, &GROUPS).map(|name| (Rule::Group(name), Relevancy::group(name))).unwrap(),
            6 => {
                let chosen = vec![self.player(), self.player()];
                let relevancy = Relevancy::clients(chosen.iter().map(|&player| self.sim.id(self.players[player])));
                (Rule::Chosen(chosen), relevancy)
            }
            7 => (Rule::Parent, Relevancy::parent()),
            choice => match (self.rule(depth - 1), self.rule(depth - 1)) {
                (a, b) if choice % 2 == 0 => (Rule::Or(a.0.into(), b.0.into()), a.1.or(b.1)),
                (a, b) => (Rule::And(a.0.into(), b.0.into()), a.1.and(b.1)),
            },
        }
    }

    fn set_rule(&mut self, entity: Entity) {
        let ((rule, mut relevancy), exit, keep) = (self.rule(2), self.rng.below(6), self.rng.chance(0.3));
        relevancy =
            [Relevancy::secret, Relevancy::open].get(exit as usize).map_or(relevancy.clone(), |set| set(relevancy));
        relevancy = if keep { relevancy.keep() } else { relevancy };
        if self.rng.chance(0.3) {
            relevancy = relevancy.linger(Duration::from_millis(self.rng.below(3) * 200));
        }
        log!("rule of {entity} is {relevancy:?}");
        self.sim.server().set_relevancy(entity, relevancy).unwrap();
        let thing = self.model.edit(entity);
        (thing.rule, thing.secret, thing.open, thing.keep) = (rule, exit == 0, exit == 1, keep);
    }

    fn set_gate(&mut self, entity: Entity) {
        let player = self.player();
        let (id, choice) = (self.sim.id(self.players[player]), self.rng.below(10));
        let (server, thing) = (self.sim.server(), self.model.edit(entity));
        match choice {
            0 | 1 => server.hide(entity).map(|()| thing.gate = Gate::Hidden),
            2 => server.revoke(entity).map(|()| thing.gate = Gate::Revoked),
            3 => server.revoke_from(entity, id).map(|()| _ = thing.barred.insert(player)),
            4 | 5 => server.restore_to(entity, id).map(|()| _ = thing.barred.remove(&player)),
            _ => server.show(entity).map(|()| thing.gate = Gate::Shown),
        }
        .unwrap();
        log!("gate of {entity} is {:?}, barring {:?}", thing.gate, thing.barred);
    }

    fn set_owner(&mut self, entity: Entity) {
        let owner = Some(self.player()).filter(|_| self.rng.chance(0.85));
        let id = owner.map(|owner| self.sim.id(self.players[owner]));
        log!("owner of {entity} is {owner:?}");
        self.sim.server().set_owner(entity, id).unwrap();
        self.model.edit(entity).owner = owner;
    }

    fn regroup(&mut self, entity: Entity) {
        let (player, group) = (self.player(), pick(&mut self.rng, &GROUPS).unwrap());
        let (id, groups) = (self.sim.id(self.players[player]), &mut self.model.viewers[player].groups);
        if self.rng.chance(0.2) {
            log!("team of {entity} is {group}");
            self.sim.server().bind_audience(entity, GROUPS[0], group).unwrap();
            self.model.edit(entity).team = group;
        } else if groups.insert(group) {
            log!("player {player} joins {group}");
            self.sim.server().join_group(id, group).unwrap();
        } else {
            log!("player {player} leaves {group}");
            groups.remove(group);
            self.sim.server().leave_group(id, group).unwrap();
        }
    }

    fn look(&mut self, _: Entity) {
        let player = self.player();
        self.give_eyes(player);
    }

    /// Takes effect just before the tick, so that a followed entity has a place when it is first looked from.
    pub fn give_eyes(&mut self, player: usize) {
        self.new_eyes.insert(player);
    }

    pub fn set_eyes(&mut self, player: usize) {
        let eyes = (0..[0, 1, 1, 1, 1, 2, 2, 3][self.rng.below(8) as usize]).map(|_| {
            let entity = pick(&mut self.rng, &self.model.alive()).filter(|_| self.rng.chance(0.6));
            let point = [(); 2].map(|()| self.rng.below(80) as f64 - 40.0);
            entity.and_then(|entity| Some((self.model.position(entity)?, Some(entity)))).unwrap_or((point, None))
        });
        let eyes: Vec<_> = eyes.collect();
        log!("player {player} looks from {eyes:?}");
        let viewpoint = |&(at, entity): &([f64; 2], Option<Entity>)| {
            entity
                .map_or(Viewpoint::point(at, RADIUS as f32), |entity| Viewpoint::entity(entity, RADIUS as f32))
                .margin(MARGIN as f32)
        };
        let id = self.sim.id(self.players[player]);
        self.sim.server().set_viewpoints(id, eyes.iter().map(viewpoint)).unwrap();
        self.model.viewers[player].eyes = eyes;
    }

    fn set_pace(&mut self, entity: Entity) {
        let [rate, priority] =
            [[30.0, 10.0, 4.0, 1.5], [1.0, 0.25, 4.0, 1.0]].map(|choices| pick(&mut self.rng, &choices).unwrap());
        log!("rate of {entity} is {rate}");
        self.sim.server().set_send_rate(entity, rate).unwrap();
        self.sim.server().set_priority(entity, priority as f32).unwrap();
    }
}
