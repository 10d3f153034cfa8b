//! A small trace whose rows are a formula, and a check of `watch --json` against it.

use std::collections::HashMap;

use serde_json::Value;

use crate::process::{self, Lines};

const FRAMES: u64 = 50;
const WALKERS: u64 = 24;
/// Half a centimetre, and room for the last bit of a subtraction.
const TOLERANCE: f64 = 0.005 + 1e-9;

/// Every walker moves further than the tolerance in each frame, and one in three comes and goes.
fn row(frame: u64, walker: u64) -> Option<[f64; 3]> {
    let (time, seed) = (frame as f64, walker as f64);
    let position = [seed - 0.0713 * time, (0.21 * time + seed).sin() * 9.0, 1.7 + 0.0031 * seed];
    (!walker.is_multiple_of(3) || (frame + walker) % 25 < 15).then_some(position)
}

fn is_near(printed: &Value, row: [f64; 3]) -> bool {
    (0..3).all(|axis| (printed[axis].as_f64().unwrap() - row[axis]).abs() <= TOLERANCE)
}

/// Writes the trace, at 50 frames a second, and returns its path.
pub fn write(name: &str) -> String {
    let mut text = String::from("time,id,x,y,z\n");
    for (frame, walker) in (0..FRAMES).flat_map(|frame| (0..WALKERS).map(move |walker| (frame, walker))) {
        if let Some([x, y, z]) = row(frame, walker) {
            text += &format!("{:.2},{walker},{x:.10},{y:.10},{z:.10}\n", frame as f64 / 50.0);
        }
    }
    process::file(&format!("{name}.csv"), &text)
}

/// The walker that each entity of a watcher's is.
#[derive(Default)]
pub struct Checker {
    walkers: HashMap<String, u64>,
    pub leaves: usize,
    pub syncs: usize,
}

impl Checker {
    /// Reads and checks as many positions as the trace has in about this many passes.
    pub fn follow(&mut self, lines: &mut Lines, passes: u64) {
        let mut positions = 0;
        while positions < passes * FRAMES * WALKERS {
            let line = lines.json();
            let (entity, components) = (line["entity"].as_str().unwrap_or_default(), &line["components"]);
            match line["event"].as_str().unwrap() {
                "enter" => {
                    let walker = components["Track"]["id"].as_str().unwrap().parse().unwrap();
                    assert_eq!(self.walkers.insert(entity.into(), walker), None, "{line}");
                }
                "change" => assert_eq!(components.get("Track"), None, "{line}"),
                "leave" => {
                    assert!(self.walkers.remove(entity).is_some() && line["reason"] == "despawned", "{line}");
                    self.leaves += 1;
                    continue;
                }
                event => {
                    assert_eq!(event, "synced");
                    self.syncs += 1;
                    continue;
                }
            }
            let (walker, frame) = (self.walkers[entity], (line["tick"].as_u64().unwrap() - 1) % FRAMES);
            let (printed, row) = (&components["Transform"]["position"], row(frame, walker));
            assert!(row.is_some_and(|row| is_near(printed, row)), "{line} should have {row:?}");
            positions += 1;
        }
    }
}
