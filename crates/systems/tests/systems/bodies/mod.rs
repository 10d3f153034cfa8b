//! Bodies and attachments, and the stage that the tests of seats and safe zones share with them.

mod attachments;
mod movement;
mod pictures;
pub mod stage;
