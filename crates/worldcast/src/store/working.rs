//! A list or a map that is edited one element at a time, so that neither an edit nor its commit reads the others.

use std::ops::Range;

use crate::schema::Packed;

/// With more separate runs of edits than this in a tick, they are treated as one.
const MAX_RUNS: usize = 64;

/// Elements that stand in place of `replaced` committed ones.
pub(super) struct Run {
    pub elements: Range<usize>,
    pub replaced: usize,
}

/// The latest elements, beside the committed ones that clients are still being sent.
pub(super) struct Working {
    pub value: Packed,
    /// The value's [size](Packed::size).
    pub size: usize,
    /// Where it may differ from what is committed, ascending. Absent if that may be anywhere.
    pub runs: Option<Vec<Run>>,
}

/// What one element adds to the size of its collection.
pub(crate) fn element_size(element: &Packed) -> usize {
    element.size().max(4)
}

impl Working {
    /// Removes the element at `at` if `removes`, and puts `inserted` there.
    pub fn splice(&mut self, at: usize, removes: bool, inserted: Option<Packed>) {
        let Packed::Seq(elements) = &mut self.value else { unreachable!("only a collection is edited") };
        let (removed, added) = (at..at + usize::from(removes), usize::from(inserted.is_some()));
        self.size += inserted.as_ref().map_or(0, element_size);
        self.size -= elements.splice(removed.clone(), inserted).map(|old| element_size(&old)).sum::<usize>();
        let Some(runs) = &mut self.runs else { return };
        let first = runs.partition_point(|run| run.elements.end < removed.start);
        let last = runs.partition_point(|run| run.elements.start <= removed.end);
        let mut run = merge(&runs[first..last], removed.clone());
        run.elements.end = run.elements.end + added - removed.len();
        for Run { elements, .. } in &mut runs[last..] {
            *elements = elements.start + added - removed.len()..elements.end + added - removed.len();
        }
        runs.splice(first..last, [run]);
        if runs.len() > MAX_RUNS {
            *runs = vec![merge(runs, at..at)];
        }
    }
}

/// One run that covers `runs` and `also`, with the unedited elements between them.
fn merge(runs: &[Run], also: Range<usize>) -> Run {
    let start = runs.first().map_or(also.start, |run| run.elements.start.min(also.start));
    let end = runs.last().map_or(also.end, |run| run.elements.end.max(also.end));
    let (edited, replaced) = runs.iter().fold((0, 0), |sum, run| (sum.0 + run.elements.len(), sum.1 + run.replaced));
    Run { elements: start..end, replaced: end - start - edited + replaced }
}
