//! Inputs at the server, and the marks that clients need to show motion rightly.

mod record;
mod rewind;

pub(super) use self::record::Recorder;
pub(super) use self::rewind::Past;
pub use self::rewind::Rewind;
use super::Server;
use super::session::Motion;
use crate::bits::{BitReader, Parsed};
use crate::wire::inputs::Run;
use crate::{Applied, Bundle, ClientId, Component, Entity, Error, Input, Missing, Predicted, Result, Teleports, Value};

/// The seconds for which [`Missing::Repeat`] repeats.
const REPEAT_TIME: f64 = 0.25;

/// How one client's inputs have fared.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputStats {
    /// Inputs applied.
    pub applied: u64,
    /// Ticks since the first input for which none was there.
    pub missing: u64,
    /// Inputs that wait now, that of the coming tick included.
    pub waiting: usize,
}

/// Inputs. Each tick spends one of each client's, in order, whether or not the game has read it.
impl Server {
    /// The client's input for the coming tick, if that is a `T`. It may be a stand-in for a [`Missing`] one.
    pub fn input<T: Input>(&self, client: ClientId) -> Option<T> {
        self.applied(client)?.get()
    }

    /// The same, of whatever type. Once it has been read, it stays the same until the tick.
    pub fn applied(&self, client: ClientId) -> Option<Applied> {
        let session = self.session(client).ok()?;
        let motion = session.motion.as_ref()?;
        let current = motion.current();
        let entry = current.map(|current| current.0).or(motion.last.as_ref())?;
        let declared = &self.schema().inputs()[usize::from(entry.kind)];
        let repeats = (motion.dry as f64) < REPEAT_TIME * self.tick_rate();
        let mut value = match (current, declared.missing) {
            (None, Missing::Skip) => return None,
            (None, Missing::Repeat) if repeats => entry.value.unpack(&declared.ty),
            (None, _) => Value::zero(&declared.ty),
            (Some(_), _) => entry.value.unpack(&declared.ty),
        };
        value.mask(&|entity| session.holds(&self.world, entity));
        Some(Applied { name: declared.name.clone(), value, tick: current.map(|current| current.1) })
    }

    /// Steps a component with the input of the entity's owner, as [`Client::predict`](crate::Client::predict) does,
    /// and returns whether there was one.
    ///
    /// The step starts from the [quantised](Self::quantised) value, which is all that the client has. One that
    /// started from the value as written would drift from the prediction.
    ///
    /// It fails, and changes nothing, if the step leaves a field's range. A player can steer there, so clamp in the step.
    pub fn drive<T: Component, I: Input>(&mut self, entity: Entity, step: impl FnOnce(&mut T, &I)) -> Result<bool> {
        self.world.store.living(entity).and(self.schema().input_named(I::NAME))?;
        let mut state = self.quantised::<T>(entity).ok_or_else(|| Error::NoComponent(entity, T::NAME.into()))?;
        let Some(input) = self.owner(entity).and_then(|owner| self.input(owner)) else { return Ok(false) };
        step(&mut state, &input);
        self.set(entity, state).map(|()| true)
    }

    /// Spawns an entity that `client` owns, and has [predicted](crate::Client::predict_spawn) with its input of the
    /// coming tick. The two sides match the spawns of one input by their order.
    ///
    /// The schema must declare [`Predicted`].
    pub fn spawn_predicted(&mut self, client: ClientId, components: impl Bundle) -> Result<Entity> {
        self.schema().declared::<Predicted>()?;
        let motion = self.session(client)?.motion.as_ref();
        let tag = motion.and_then(|motion| Some(Predicted { input: motion.current()?.1 as u32, nth: motion.spawned }));
        if tag.is_some_and(|tag| tag.nth == u8::MAX) {
            return Err(Error::Limit("predicted spawns of one input", u8::MAX.into()));
        }
        let entity = self.spawn((components, tag))?;
        self.set_owner(entity, client)?;
        self.motion_of(client).spawned += u8::from(tag.is_some());
        Ok(entity)
    }

    /// Marks this tick's changes to the entity as a jump, which no client smooths and no rewind blends.
    ///
    /// The schema must declare [`Teleports`].
    pub fn teleport(&mut self, entity: Entity) -> Result<()> {
        let Teleports { count } = self.get(entity).unwrap_or_default();
        // An entity without the component counts as 0, so the count never returns to that.
        self.insert(entity, Teleports { count: count % u8::MAX + 1 })
    }

    /// How a client's inputs have fared.
    pub fn input_stats(&self, client: ClientId) -> Result<InputStats> {
        let stats = |motion: &Motion| InputStats {
            applied: motion.totals.0,
            missing: motion.totals.1,
            waiting: motion.waiting(),
        };
        Ok(self.session(client)?.motion.as_deref().map(stats).unwrap_or_default())
    }

    pub(super) fn motion_of(&mut self, client: ClientId) -> &mut Motion {
        self.session_mut(client).expect("the client has a session").motion.get_or_insert_default()
    }

    pub(super) fn read_inputs(&mut self, client: ClientId, reader: &mut BitReader) -> Parsed<()> {
        let run = Run::read(reader, self.schema())?;
        let session = self.sessions.get_mut(client.index, client.generation).expect("it sent the packet");
        session.motion.get_or_insert_default().accept(run, &self.world);
        Ok(())
    }
}
