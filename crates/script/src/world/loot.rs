//! A world's loot, for tools that roll it.

use worldcast_systems::loot::Catalog;

use super::World;
use crate::fault::Fault;
use crate::systems::loot::Loot;

impl World {
    /// Runs the top level of a zone's script, and gives the loot that it defines.
    #[doc(hidden)]
    pub fn loot(&self, zone: &str) -> Result<Catalog, Fault> {
        Ok(Loot::catalog_of(&self.load(zone)?.0))
    }
}
