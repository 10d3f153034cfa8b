//! The named nodes of a level.

use std::sync::Arc;

use worldcast::glam::{DQuat, DVec3};

/// A named node of a level: a start, a trigger's box, a door, or any mesh that has a name.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Marker {
    /// The node's name, less any `marker_` before it.
    pub name: Arc<str>,
    /// The centre of its box.
    pub position: DVec3,
    /// Turns its own frame into the world's.
    pub rotation: DQuat,
    /// The size of the box around its mesh, along its own axes. A node with no mesh has twice its scale.
    pub size: DVec3,
    /// Which piece of an assembled level it is in, from 0.
    pub piece: usize,
}

impl Marker {
    /// Whether its name starts with `prefix`, in any letter case.
    pub fn starts_with(&self, prefix: &str) -> bool {
        self.name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    }
}

/// What follows `word`, if a name starts with that word: `Trigger.001` and `TriggerExit` do, and `triggerfish` does not.
pub(super) fn after_word<'a>(name: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = name.split_at_checked(word.len())?;
    (start.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_lowercase)).then_some(rest)
}

/// Whether a node's mesh only marks a place, and stops nothing.
pub(super) fn is_intangible(name: &str) -> bool {
    ["marker", "trigger"].iter().any(|word| after_word(without_namespace(name), word).is_some())
}

/// Maya puts one before each name of a scene that has been imported.
fn without_namespace(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

pub(super) fn without_prefix(name: &str) -> &str {
    let name = if is_intangible(name) { without_namespace(name) } else { name };
    let rest = after_word(name, "marker").map(|rest| rest.trim_start_matches(['_', '-', ' ', '.']));
    rest.filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(name)
}
