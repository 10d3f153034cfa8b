//! The `worldcast` command.

#![allow(dead_code)]

mod trace;
mod workload;

fn main() {}
