//! Scripted worlds, as a designer meets them.

mod demo;
mod faults;
mod fixture;
mod limits;
mod manual;
mod population;
mod reloading;
mod systems;
mod worlds;
