//! The `churn` workload: resting bodies take turns to be despawned and spawned anew, with the same values.

use crate::workload::Workload;

/// One entity in this many is replaced each step.
const SHARE: u32 = 100;

#[derive(Default)]
pub struct Churn {
    replaced: Vec<u32>,
}

impl Churn {
    pub(super) fn step(&mut self, workload: &Workload) {
        let Workload { entities, stride, .. } = *workload;
        let start = self.replaced.last().map_or(0, |last| last + 1);
        let resting = (start..entities).chain(0..start).filter(|id| !id.is_multiple_of(stride));
        self.replaced.clear();
        self.replaced.extend(resting.take((entities / SHARE) as usize));
    }

    /// The ids of the bodies that the last step replaced. None can be an avatar.
    pub(super) fn replaced(&self) -> &[u32] {
        &self.replaced
    }
}
