//! Every test of the systems, as one binary.

mod arena;
mod dialog;
mod endless;
mod population;
mod saves;
mod timer;
