//! `@worldcast/persist`. The zone's runtime holds the entities' state, since any handler may make them part of a transaction.

use std::collections::BTreeMap;

use mlua::Value;
use serde_json::json;
use worldcast::{ClientId, Disconnect, Entity};
use worldcast_systems::persistence::{Misfit, Persistence};
use worldcast_systems::saves::OpenedZone;
use worldcast_systems::saves::internal::SaveInternals;

use super::{Cx, Module, System};
use crate::data::{AsLuau, read};
use crate::fault::Result;
use crate::zone::{Handle, Name, Runtime};

#[derive(Default)]
pub(super) struct Persist {
    has_warned: bool,
}

/// Spawns the zone's stored entities, and logs what has no place in its schema.
pub(crate) fn restore(zone: &Runtime, opened: OpenedZone) -> Result {
    let persistence = zone.with_server(|server| Persistence::open(server, opened, &zone.all_defaults()))?;
    let mut counts = BTreeMap::<_, usize>::new();
    for Misfit { component, field, .. } in persistence.misfits().values().flatten() {
        *counts.entry(format!("{component}.{field}")).or_default() += 1;
    }
    for (name, count) in counts {
        let name = name.trim_end_matches('.');
        zone.print(format!(
            "`{name}` no longer fits the schema. Its {count} stored values are kept: see `persist.misfits`"
        ));
    }
    zone.store.persistence.replace(Some(persistence));
    Ok(())
}

fn show(misfits: &[Misfit]) -> AsLuau {
    let field = |misfit: &Misfit| Some(misfit.field.clone()).filter(|field| !field.is_empty());
    AsLuau(
        misfits.iter().map(|it| json!({ "component": it.component, "field": field(it), "value": it.value })).collect(),
    )
}

impl Persist {
    fn keep(&mut self, cx: &mut Cx, entity: Entity) -> Result {
        let persistence = &mut *cx.zone.persistence()?;
        if !persistence.is_stored() && !std::mem::replace(&mut self.has_warned, true) {
            cx.zone.print(
                "nothing persists here: that takes a permanent zone or an instance with a key of your own".into(),
            );
        }
        Ok(persistence.keep(cx.server, entity)?)
    }
}

impl System for Persist {
    fn install(module: &Module<Self>) -> Result {
        module.function("keep", |this, cx, Handle(entity)| this.keep(cx, entity))?;
        module.function("release", |_, cx, Handle(entity)| {
            cx.zone.persistence().map(|mut it| it.release(cx.server, entity))
        })?;
        module.query("is_stored", |_, cx, ()| Ok(cx.zone.persistence()?.is_stored()))?;
        module.query("id", |_, cx, Handle(entity)| Ok(cx.zone.persistence()?.id(entity)))?;
        module.query("entities", |_, cx, ()| {
            let entities = cx.zone.persistence()?.entities().into_iter();
            Ok(cx.zone.handles(entities.filter(|&entity| cx.server.contains(entity)))?)
        })?;
        module.query("owner", |_, cx, Handle(entity)| {
            Ok(cx.zone.persistence()?.owner(cx.server, entity).map(str::to_owned))
        })?;
        module.function("set_owner", |_, cx, (Handle(entity), owner): (_, Option<Name>)| {
            let name = owner.as_ref().map(|owner| owner.stored().ok_or("a guest's name is not stored")).transpose()?;
            Ok(cx.zone.persistence()?.set_owner(cx.server, entity, name)?)
        })?;
        module.query("misfits", |_, cx, Handle(entity)| {
            Ok(show(cx.zone.persistence()?.misfits().get(&entity).map_or(&[], Vec::as_slice)))
        })?;
        module
            .function("take_misfits", |_, cx, Handle(entity)| Ok(show(&cx.zone.persistence()?.take_misfits(entity))))?;
        module.function("commit", |_, cx, (on_saved, on_failed)| {
            let callbacks = cx.zone.callbacks(on_saved, on_failed)?;
            let receipt = cx.zone.persistence()?.commit(cx.server);
            cx.zone.await_commit(receipt, callbacks);
            Ok(())
        })
    }

    fn check_key(&self, _: &Runtime, _: &str, value: &Value) -> Result {
        Ok(read::<bool>(value).map(drop)?)
    }

    fn spawned(&mut self, cx: &mut Cx, entity: Entity, _: &str, value: Value) -> Result {
        if read(&value)? { self.keep(cx, entity) } else { Ok(()) }
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let save = cx.save(client)?;
        if save.is_stored() {
            cx.zone.persistence()?.enter(cx.server, client, save.player());
        }
        Ok(())
    }

    fn leave(&mut self, cx: &mut Cx, client: ClientId, _: &Disconnect) -> Result {
        cx.zone.persistence().map(|mut persistence| persistence.leave(cx.server, client))
    }

    fn settle(&mut self, cx: &mut Cx) -> Result {
        cx.zone.persistence().map(|mut persistence| persistence.update(cx.server, cx.now))
    }

    fn close(&mut self, cx: &mut Cx) -> Result {
        // Right after `on_close`, since a lock may keep the zone from `closed` until another host has taken it over.
        cx.zone.await_store(|zone, _| {
            zone.note(zone.with_system(Self::closed));
            true
        });
        Ok(())
    }

    fn closed(&mut self, cx: &mut Cx) -> Result {
        cx.zone.persistence().map(|mut persistence| _ = persistence.commit(cx.server))
    }
}
