//! Random things for the game to do, each done to the server and to the model.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use worldcast::{ComponentId, Entity, FieldId, LeaveReason, OnDespawn, Relevancy, Tick, Value};

use crate::model::{Gate, Rule, Thing};
use crate::network::{TICK_RATE, Zone};
use crate::run::{Run, log};
use crate::schema::{SCHEMA, pick, random};

pub const GROUPS: [&str; 3] = ["team", "red", "blue"];
/// The most ticks that an entity's own rule has it linger for.
pub const LONGEST_LINGER: Tick = 12;

pub type Action = fn(&mut Run, Entity);

/// The kinds of action. Each run leaves some out, so that the others meet each other more often.
pub const ACTIONS: [Action; 15] = [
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
    Run::set_budget,
    Run::server_call,
    Run::client_call,
];

fn may_be_large(component: ComponentId) -> bool {
    ["Label", "Bag", "Art"].contains(&SCHEMA[component].name())
}

impl Run {
    /// A player in the world. In a crowd it is often one of the first few, so that what is done to them adds up.
    pub fn player(&mut self) -> Option<usize> {
        let (present, most) = (self.present(), if self.rng.chance(0.5) { 3 } else { usize::MAX });
        pick(&mut self.rng, &present[..present.len().min(most)])
    }

    /// A living entity. In a crowd it is often one of the first few, so that what is done to them adds up.
    pub fn entity(&mut self) -> Option<Entity> {
        let (alive, most) = (self.model.alive(), if self.rng.chance(0.5) { 14 } else { usize::MAX });
        pick(&mut self.rng, &alive[..alive.len().min(most)])
    }

    fn component(&mut self, id: ComponentId) -> ((ComponentId, Value), BTreeMap<FieldId, Value>) {
        let (schema, alive) = (&*SCHEMA, self.model.alive());
        let value = |field: FieldId| (field, random(&mut self.rng, schema[field].ty(), None, &alive));
        let fields: BTreeMap<_, _> = schema[id].field_ids().map(value).collect();
        ((id, Value::record(fields.iter().map(|(&field, value)| (schema[field].name(), value.clone())))), fields)
    }

    pub fn spawn(&mut self) {
        let mut components = self.components.clone();
        components.retain(|_| self.rng.chance(0.6));
        let entity = self.spawn_with(components);
        if self.rng.chance(0.5) {
            self.start_moving(entity);
        }
    }

    pub fn spawn_with(&mut self, components: Vec<ComponentId>) -> Entity {
        let (bundle, fields): (Vec<_>, Vec<_>) = components.iter().map(|&id| self.component(id)).unzip();
        let entity = self.server().spawn(bundle).unwrap();
        let thing = Thing {
            may_wait: components.iter().copied().any(may_be_large),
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
        entity
    }

    pub fn set(&mut self, entity: Entity, field: FieldId, value: Value) {
        log!("set {entity} {} {value:?}", SCHEMA[field].name());
        let by_element = self.server().last_tick().is_multiple_of(2);
        match (self.model.things[&entity].fields.get(&field).cloned(), &value) {
            (Some(Value::List(old)), Value::List(new)) if by_element => self.edit_list(entity, field, &old, new),
            (Some(Value::Map(old)), Value::Map(new)) if by_element => self.edit_map(entity, field, &old, new),
            _ => self.server().set_field(entity, field, value.clone()).unwrap(),
        }
        self.model.edit(entity).fields.insert(field, value);
    }

    fn edit_list(&mut self, entity: Entity, field: FieldId, old: &[Value], new: &[Value]) {
        let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (old, new, server) = (&old[start..old.len() - end], &new[start..new.len() - end], self.server());
        for (at, value) in (start..).zip(new) {
            match old.get(at - start) {
                Some(_) => assert!(server.set_element(entity, field, at as i64, value.clone()).unwrap().is_some()),
                None => server.insert_element(entity, field, at, value.clone()).unwrap(),
            }
        }
        for _ in new.len()..old.len() {
            assert!(server.remove_element(entity, field, (start + new.len()) as i64).unwrap().is_some());
        }
    }

    fn edit_map(&mut self, entity: Entity, field: FieldId, old: &[(Value, Value)], new: &[(Value, Value)]) {
        for (key, _) in old.iter().filter(|entry| !new.contains(entry)) {
            assert!(self.server().remove_element(entity, field, key.clone()).unwrap().is_some());
        }
        for (key, value) in new.iter().filter(|entry| !old.contains(entry)) {
            assert_eq!(self.server().set_element(entity, field, key.clone(), value.clone()), Ok(None));
        }
    }

    fn write(&mut self, entity: Entity) {
        let (thing, alive) = (self.model.things[&entity].clone(), self.model.alive());
        if let Some((&field, old)) = pick(&mut self.rng, &Vec::from_iter(&thing.fields)) {
            let value = random(&mut self.rng, SCHEMA[field].ty(), Some(old), &alive);
            self.set(entity, field, value);
        }
    }

    fn reshape(&mut self, entity: Entity) {
        let Some(id) = pick(&mut self.rng, &self.components) else { return };
        if self.rng.chance(0.5) {
            log!("remove {entity} {id:?}");
            let thing = self.model.edit(entity);
            thing.fields.retain(|field, _| field.component() != id);
            assert_eq!(self.network.zone(Zone::World).remove_id(entity, id), Ok(thing.components.remove(&id)));
        } else {
            let (component, fields) = self.component(id);
            log!("insert {entity} {component:?}");
            self.server().insert(entity, vec![component]).unwrap();
            self.model.edit(entity).fields.extend(fields);
            self.model.edit(entity).components.insert(id);
            self.model.edit(entity).may_wait |= may_be_large(id);
        }
    }

    pub fn end(&mut self, entity: Entity) {
        let torn = self.rng.chance(0.2);
        log!("end {entity} torn {torn}");
        if torn { self.server().tear_off(entity) } else { self.server().despawn(entity) }.unwrap();
        self.model.end(entity, if torn { LeaveReason::TornOff } else { LeaveReason::Despawned });
    }

    fn reparent(&mut self, child: Entity) {
        let parent = pick(&mut self.rng, &self.model.alive()).unwrap();
        let policy = if self.rng.chance(0.5) { OnDespawn::Despawn } else { OnDespawn::Detach };
        let old = self.model.things[&child].parent.map(|old| old.0);
        match (self.rng.below(5), old) {
            (0, _) => {
                log!("detach {child}");
                assert_eq!(self.server().detach(child), Ok(old.is_some()));
                self.model.detach(child);
            }
            (1, Some(parent)) => {
                log!("put {child} first");
                self.server().order_children(parent, &[child]).unwrap();
                self.model.edit(parent).children.sort_by_key(|&other| other != child);
            }
            _ => {
                let mut ancestors = std::iter::successors(Some(parent), |at| Some(self.model.things[at].parent?.0));
                let cycle = ancestors.any(|ancestor| ancestor == child);
                log!("parent of {child} is {parent} {policy:?} unless {cycle}");
                assert_eq!(self.server().set_parent(child, parent, policy).is_err(), cycle);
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
                let chosen: Vec<_> = [self.player(), self.player()].into_iter().flatten().collect();
                let relevancy = Relevancy::clients(chosen.iter().map(|&player| self.players[player].id));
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
            relevancy =
                relevancy.linger(Duration::from_millis(self.rng.below(3) * 1000 * LONGEST_LINGER / TICK_RATE / 2));
        }
        log!("rule of {entity} is {relevancy:?}");
        self.server().set_relevancy(entity, relevancy).unwrap();
        let thing = self.model.edit(entity);
        (thing.rule, thing.secret, thing.open, thing.keep) = (rule, exit == 0, exit == 1, keep);
    }

    fn set_gate(&mut self, entity: Entity) {
        let Some(player) = self.player() else { return };
        let (id, choice) = (self.players[player].id, self.rng.below(10));
        let (server, thing) = (self.network.zone(Zone::World), self.model.edit(entity));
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
        let owner = self.player().filter(|_| self.rng.chance(0.85));
        self.give(entity, owner);
    }

    pub fn give(&mut self, entity: Entity, owner: Option<usize>) {
        let id = owner.map(|owner| self.players[owner].id);
        log!("owner of {entity} is {owner:?}");
        self.server().set_owner(entity, id).unwrap();
        self.model.edit(entity).owner = owner;
    }

    fn regroup(&mut self, entity: Entity) {
        let Some((player, group)) = self.player().zip(pick(&mut self.rng, &GROUPS)) else { return };
        let (id, groups) = (self.players[player].id, &mut self.model.viewers[player].groups);
        if self.rng.chance(0.2) {
            log!("team of {entity} is {group}");
            self.server().bind_audience(entity, GROUPS[0], group).unwrap();
            self.model.edit(entity).team = group;
        } else if groups.insert(group) {
            log!("player {player} joins {group}");
            self.server().join_group(id, group).unwrap();
        } else {
            log!("player {player} leaves {group}");
            groups.remove(group);
            self.server().leave_group(id, group).unwrap();
        }
    }

    fn look(&mut self, _: Entity) {
        let player = self.player();
        self.new_eyes.extend(player.map(|player| (player, None)));
    }

    fn set_budget(&mut self, _: Entity) {
        if let Some(player) = self.player().filter(|_| self.rng.chance(0.1)) {
            self.change_budget(player);
        }
    }

    fn set_pace(&mut self, entity: Entity) {
        let [rate, priority] =
            [[30.0, 10.0, 4.0, 1.5], [1.0, 0.25, 4.0, 1.0]].map(|choices| pick(&mut self.rng, &choices).unwrap());
        log!("rate of {entity} is {rate}");
        self.server().set_send_rate(entity, rate).unwrap();
        self.server().set_priority(entity, priority as f32).unwrap();
        self.model.edit(entity).may_wait = true;
    }
}
