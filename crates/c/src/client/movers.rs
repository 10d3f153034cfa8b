//! The built-in characters and cars, on a client.

use std::ffi::c_char;

use worldcast::{Entity, Value};
use worldcast_physics::Levels;
use worldcast_systems::bodies;

use super::WcastClient;
use super::read::{WCAST_READ_HELD, WCAST_READ_SHOWN};
use crate::error::{NONE, WCAST_ERROR_LEVEL, WcastResult, argument, refuse};
use crate::handle::Pointer;
use crate::library::WcastEntity;
use crate::numbers::Numbers;
use crate::pointer::{In, Out};

/// Has the client predict each `Character` and `Car` that it owns, in every zone that it goes to. Give it `Controls` as
/// its inputs. Levels are read by their paths from `folder`, which has a copy of the world's `assets`. Call it once.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_client_predict_movers(client: Out<WcastClient>, folder: In<c_char>) -> WcastResult {
    client.enter(|client| {
        let levels = Levels::in_folder(folder.text("folder")?);
        if client.levels.is_some() {
            return Err(argument("the client already predicts its movers"));
        }
        worldcast_physics::predict(client.core(), &levels);
        client.levels = Some(levels);
        Ok(())
    })
}

/// Reads the zone's level now, and not when prediction first needs it. Call it at `WCAST_EVENT_SYNCED`. It returns
/// `WCAST_NONE` if the zone has none, and `WCAST_ERROR_LEVEL` for a file that will not do, without which nothing is predicted.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_client_load_level(client: Out<WcastClient>) -> WcastResult {
    client.enter(|client| {
        let levels = client.levels.clone().ok_or_else(|| argument("call `wcast_client_predict_movers` first"))?;
        levels.load(client.core()).map_err(|error| refuse(WCAST_ERROR_LEVEL, error))?.map(drop).ok_or(NONE)
    })
}

/// Gets an entity's place in the world as 3 numbers, and its rotation as 4, `from` `WCAST_READ_HELD` or `WCAST_READ_SHOWN`.
/// Draw with it: unlike the `Transform`, it follows attachments, and a platform that carries the client's own mover.
#[unsafe(no_mangle)]
pub extern "C" fn wcast_client_get_pose(
    client: Out<WcastClient>,
    from: u32,
    entity: WcastEntity,
    position: Out<f64>,
    rotation: Out<f64>,
) -> WcastResult {
    client.enter(|client| {
        // SAFETY: the caller gives room for so many numbers.
        let (position, rotation) = unsafe { (Numbers::new(position, 3)?, Numbers::new(rotation, 4)?) };
        let (core, entity) = (&*client.core(), Entity::from_bits(entity));
        let pose = match from {
            WCAST_READ_HELD => bodies::pose(core, entity),
            WCAST_READ_SHOWN => bodies::pose(&core.shown(), entity),
            other => return Err(argument(format!("a pose is read as held or as shown, not from {other}"))),
        };
        let pose = pose.ok_or(NONE)?;
        position.write(&Value::Vec3(pose.position.into()), None)?;
        rotation.write(&Value::Rotation(pose.rotation.into()), None)
    })
}
