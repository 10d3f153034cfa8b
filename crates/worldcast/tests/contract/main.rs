//! The library's promises, each as a short story on the simulated network. A test's name is the rule it checks.

mod calls;
mod connections;
mod fixture;
mod hierarchy;
mod joining;
mod sizes;
