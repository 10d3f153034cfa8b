//! `@worldcast/score_timer`.

use worldcast::{Component, Entity, Error, SchemaBuilder, Server};
use worldcast_systems::timer::{self, ScoreTimer};

use super::{Module, System};
use crate::data::Seconds;
use crate::fault::Result;
use crate::zone::Handle;

#[derive(Default)]
pub(super) struct ScoreTimers;

/// Gives a timer a command, and returns its time in seconds.
fn command(server: &mut Server, entity: Entity, command: fn(ScoreTimer, &Server) -> ScoreTimer) -> Result<f64> {
    let timer = command(server.get(entity).ok_or_else(|| Error::NoComponent(entity, ScoreTimer::NAME.into()))?, server);
    server.set(entity, timer)?;
    Ok(timer.time(server).as_secs_f64())
}

impl System for ScoreTimers {
    fn install(module: &Module<Self>) -> Result {
        module.function("spawn", |_, cx, time: Option<Seconds>| {
            Ok(Handle(cx.server.spawn(ScoreTimer::showing(time.unwrap_or_default().0))?))
        })?;
        module.function("start", |_, cx, Handle(timer)| command(cx.server, timer, ScoreTimer::start))?;
        module.function("stop", |_, cx, Handle(timer)| command(cx.server, timer, ScoreTimer::stop))?;
        module.function("finish", |_, cx, Handle(timer)| command(cx.server, timer, ScoreTimer::end))?;
        module.query("time", |_, cx, Handle(timer)| command(cx.server, timer, |timer, _| timer))
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        timer::declare(schema)
    }
}
