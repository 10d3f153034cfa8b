//! The `worldcast` command.

#![allow(dead_code)]

mod stage;
mod trace;
mod workload;

fn main() {}
