//! Who sees what: rules, audiences and viewpoints as plain tables.

use std::collections::{BTreeMap, BTreeSet};

use mlua::Value;
use serde::Deserialize;
use worldcast::{Audience, Entity, Relevancy, Server, Viewpoint};
use worldcast_systems::Fault as DataFault;

use super::{Handle, Player};
use crate::data::{Luau, Seconds, Short, Vector, expected, read};
use crate::fault::{Result, unknown};
use crate::limits::MAX_CONDITIONS;

/// Every condition that is given must hold.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleSpec {
    always: bool,
    near: bool,
    owner: bool,
    parent: bool,
    in_sight: bool,
    within: Option<f32>,
    group: Option<String>,
    players: Option<Vec<Player>>,
    any: Option<Vec<Short<RuleSpec>>>,
    all: Vec<Short<RuleSpec>>,
    linger: Option<Seconds>,
    keep: bool,
    secret: bool,
    open: bool,
}

pub(super) fn rule(value: &Value) -> Result<Relevancy, DataFault> {
    match read::<Option<_>>(value)? {
        Some(spec) if conditions(&spec) > MAX_CONDITIONS => {
            Err(DataFault::new(format!("a rule has at most {MAX_CONDITIONS} conditions: use a group")))
        }
        spec => spec.map_or(Ok(Relevancy::default()), build),
    }
}

/// The server tests each of them for each player, outside any handler's time.
fn conditions(spec: &Short<RuleSpec>) -> usize {
    match spec {
        Short::Word(_) => 1,
        Short::Table(spec) => spec.any.iter().flatten().chain(&spec.all).map(conditions).sum::<usize>().max(1),
    }
}

fn build(spec: Short<RuleSpec>) -> Result<Relevancy, DataFault> {
    let words: [(_, fn() -> Relevancy); 5] = [
        ("always", Relevancy::always),
        ("near", Relevancy::near),
        ("owner", Relevancy::owner),
        ("parent", Relevancy::parent),
        ("in_sight", worldcast_physics::in_sight),
    ];
    let spec = match spec {
        Short::Table(spec) => spec,
        Short::Word(word) => {
            let found = words.iter().find(|known| known.0 == word).map(|known| known.1());
            return found.ok_or_else(|| unknown("rule", &word, words.map(|known| known.0)));
        }
    };
    let each = |specs: Vec<_>, key| -> Result<Vec<_>, DataFault> {
        specs.into_iter().enumerate().map(|(at, spec)| build(spec).map_err(|fault| fault.at(at).inside(key))).collect()
    };
    let flags = [spec.always, spec.near, spec.owner, spec.parent, spec.in_sight];
    let mut rules: Vec<_> = words.iter().zip(flags).filter(|word| word.1).map(|word| word.0.1()).collect();
    rules.extend(spec.within.map(Relevancy::within));
    rules.extend(spec.group.as_deref().map(Relevancy::group));
    rules.extend(spec.players.map(|players| Relevancy::clients(players.iter().map(|player| player.0))));
    if let Some(any) = spec.any {
        rules.push(each(any, "any")?.into_iter().reduce(Relevancy::or).unwrap_or(Relevancy::clients([])));
    }
    rules.extend(each(spec.all, "all")?);
    if spec.secret && spec.open {
        return Err(DataFault::new("a rule cannot be both `secret` and `open`"));
    }
    let rule = rules.into_iter().reduce(Relevancy::and).unwrap_or_default();
    let rule = spec.linger.into_iter().fold(rule, |rule, time| rule.linger(time.0));
    let manners: [(_, fn(_) -> _); 3] =
        [(spec.keep, Relevancy::keep), (spec.secret, Relevancy::secret), (spec.open, Relevancy::open)];
    Ok(manners.into_iter().filter(|manner| manner.0).fold(rule, |rule, manner| manner.1(rule)))
}

/// Binds each audience that a table names to its group.
pub(super) fn bind_audiences(server: &mut Server, entity: Entity, value: &Value) -> Result {
    for (audience, group) in read::<BTreeMap<String, String>>(value)? {
        match server.bind_audience(entity, &audience, &group) {
            Err(worldcast::Error::Undeclared(_)) => {
                let fields = server.schema().components().iter().flat_map(|component| component.fields());
                let known = fields.filter_map(|field| match field.sent_to() {
                    Audience::Group(name) => Some(name),
                    _ => None,
                });
                return Err(unknown("audience", &audience, known.collect::<BTreeSet<_>>()).into());
            }
            bound => bound?,
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct ViewpointSpec {
    at: Luau<Value>,
    radius: Option<f32>,
    margin: Option<f32>,
}

/// A list of viewpoints. One that gives no radius has `view`.
pub(super) fn viewpoints(value: &Value, view: f32) -> Result<Vec<Viewpoint>, DataFault> {
    let viewpoint = |(index, ViewpointSpec { at: Luau(at), radius, margin })| {
        let radius = radius.unwrap_or(view);
        let viewpoint = match Handle::of(&at) {
            Some(entity) => Viewpoint::entity(entity.0, radius),
            None if at.is_vector() => Viewpoint::point(read::<Vector>(&at)?.0, radius),
            None => return Err(expected("an entity or a vector", &at).inside("at").at(index)),
        };
        Ok(margin.into_iter().fold(viewpoint, Viewpoint::margin))
    };
    read::<Vec<ViewpointSpec>>(value)?.into_iter().enumerate().map(viewpoint).collect()
}
