//! A zone before its start, while its save is read.

use worldcast_saves::{OpenedZone, Pending};

use super::Surroundings;
use crate::error::guard;
use crate::world::SharedWorld;
use crate::{Context, Opening, Zone};

pub(super) struct NewZone {
    /// Its context and its code, or why it cannot open.
    parts: Result<(Context, Box<dyn Zone>), String>,
    read: Option<Pending<OpenedZone>>,
}

impl NewZone {
    pub fn new(world: &SharedWorld, opening: Opening, outside: &Surroundings) -> Self {
        let mut read = None;
        let parts = guard(|| {
            let (server, code) = world.borrow_mut().open(&opening)?;
            let context = Context::new(opening, server, outside.clock.now());
            let saves = context.saves().filter(|_| code.has_save() && !context.address().is_made_up());
            read = saves.map(|saves| saves.open_zone(&context.address().to_string())).transpose()?;
            Ok((context, code))
        });
        Self { parts, read }
    }

    /// Returns whether it is ready to start. If it `blocks`, it waits on this thread until it is.
    pub fn load(&mut self, blocks: bool) -> bool {
        let (Ok((context, _)), Some(mut read)) = (&mut self.parts, self.read.take()) else { return true };
        let answer = match context.saves().filter(|_| blocks) {
            Some(saves) => Some(saves.wait_for(read)),
            None => read.take().or_else(|| {
                self.read = Some(read);
                None
            }),
        };
        match answer {
            Some(Ok(opened)) => (context.save, context.stored_entities) = opened,
            Some(Err(error)) => self.parts = Err(error.to_string()),
            None => return false,
        }
        true
    }

    pub fn start(self, outside: &Surroundings) -> Result<(Context, Box<dyn Zone>), String> {
        let (mut context, mut code) = self.parts?;
        context.set_clock(&outside.clock);
        guard(|| code.start(&mut context).map(|()| (context, code)))
    }
}
