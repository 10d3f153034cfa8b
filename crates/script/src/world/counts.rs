//! How often a world's scripts have failed.

use std::cell::Cell;
use std::rc::Rc;

/// Counts a running world's faults, for its metrics. Clones share the counts.
#[derive(Debug, Clone, Default)]
pub struct FaultCounts(Rc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    faults: Cell<u64>,
    switched_off: Cell<u64>,
    unsaved: Cell<u64>,
}

impl FaultCounts {
    /// The runs that an error has stopped, including those that repeat one too soon to be [reported](crate::Report::Fault).
    pub fn faults(&self) -> u64 {
        self.0.faults.get()
    }

    /// How many times a handler has been switched off for running out of time or memory again and again.
    pub fn switched_off(&self) -> u64 {
        self.0.switched_off.get()
    }

    /// The players who have been reported as [unsaved](crate::Report::Unsaved).
    pub fn unsaved(&self) -> u64 {
        self.0.unsaved.get()
    }

    pub(crate) fn count_fault(&self) {
        self.0.faults.update(|count| count + 1);
    }

    pub(crate) fn count_switched_off(&self) {
        self.0.switched_off.update(|count| count + 1);
    }

    pub(crate) fn count_unsaved(&self) {
        self.0.unsaved.update(|count| count + 1);
    }
}
