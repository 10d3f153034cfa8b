//! Every test of the systems, as one binary.

mod arena;
mod bodies;
mod dialog;
mod endless;
mod loot;
mod missions;
mod population;
mod safe_zones;
mod saves;
mod seats;
mod timer;
