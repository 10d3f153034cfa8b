//! `@worldcast/runs`.

use worldcast::{Cause, ClientId, Disconnect};
use worldcast_host::Address;
use worldcast_systems::runs::{self, Journey};

use super::{Cx, Module, System};
use crate::fault::Result;

#[derive(Default)]
pub(super) struct Runs(Option<runs::Runs>);

impl Runs {
    pub fn running(&mut self) -> Result<&mut runs::Runs> {
        Ok(self.0.as_mut().ok_or("runs have not started yet")?)
    }

    /// Runs `job`, and has the host wait for those who may come back.
    fn change<T>(&mut self, cx: &Cx, job: impl FnOnce(&mut runs::Runs) -> T) -> Result<T> {
        let runs = self.running()?;
        let done = job(runs);
        cx.zone.open_until.set(runs.open_until());
        Ok(done)
    }
}

pub(super) fn travel(cx: &Cx, Journey { clients, to, .. }: Journey) -> Result {
    cx.zone.order(Some(clients), Address::instance(&to.zone, &to.key), to.settings)
}

impl System for Runs {
    fn install(module: &Module<Self>) -> Result {
        module.query("is_on", |this, _, ()| Ok(this.running()?.run().is_some()))?;
        module.function("finish", |this, cx, ()| Ok(this.change(cx, runs::Runs::finish)??))
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        let (saves, identity) = (cx.zone.saves().ok().cloned(), &cx.zone.identity);
        self.0 = Some(runs::Runs::new(saves, identity.address.name(), identity.address.key(), &identity.settings));
        Ok(())
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let has_logged_in = cx.zone.members.borrow().get(&client).is_some_and(|member| member.has_logged_in);
        Ok(self.running()?.enter(client, &cx.save(client)?, has_logged_in)?)
    }

    fn leave(&mut self, cx: &mut Cx, client: ClientId, reason: &Disconnect) -> Result {
        let save = cx.save(client)?;
        // It fails only for a save that has ended, which has been reported.
        self.change(cx, |runs| _ = runs.leave(client, &save, reason.cause() != Cause::Moved, cx.now))
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        self.change(cx, |runs| runs.update(cx.now, cx.wall))??.into_iter().try_for_each(|journey| travel(cx, journey))
    }

    fn closed(&mut self, cx: &mut Cx) -> Result {
        Ok(self.running()?.close(cx.now)?)
    }
}
