//! The `worldcast` command.

fn main() {}
