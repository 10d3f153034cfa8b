//! Writes a page's values into copies.

use std::collections::VecDeque;

use super::copies::{Copies, Written};
use super::pages::{Member, Snapshot};
use crate::bits::{Malformed, Parsed};
use crate::unrolled::unrolled;
use crate::{Change, ComponentId, Event, Tick};

#[inline(always)]
fn report(change: Change, place: usize, events: &mut VecDeque<Event>, reordered: &mut Vec<usize>) {
    if change.fields != 0 {
        events.push_back(Event::Change(change));
        reordered.extend((change.component == ComponentId::PARENT).then_some(place));
    }
}

/// The same out of line, which keeps the loop over lanes small enough to unroll.
#[cold]
#[inline(never)]
fn report_apart(change: Change, place: usize, events: &mut VecDeque<Event>, reordered: &mut Vec<usize>) {
    report(change, place, events, reordered);
}

impl Copies {
    /// Gives a page's values to the members that are held, but for the places in `skips`.
    pub fn apply_page(
        &mut self,
        page: &mut Snapshot,
        skips: &[usize],
        tick: Tick,
        events: &mut VecDeque<Event>,
    ) -> Parsed<()> {
        let (mut start, mut reordered) = (0, Vec::new());
        for end in skips.iter().copied().chain([page.members.len()]) {
            for run in page.members[start..end].chunk_by_mut(|a, b| a.layout == b.layout) {
                self.apply_run(run, &page.lanes, tick, events, &mut reordered)?;
            }
            start = end + 1;
        }
        if let Some(journal) = &mut self.journal {
            let is_written = |member: &&Member| {
                let copy = self.all.get(member.hint as usize);
                copy.is_some_and(|copy| copy.entity.index == member.entity && copy.tick == tick)
            };
            journal.extend(page.members.iter().filter(is_written).map(|member| (member.hint, Written::Paged)));
        }
        reordered.into_iter().for_each(|place| self.reindex(place));
        Ok(())
    }

    /// The same for members with one layout. It lists the copies whose order among their siblings has changed.
    #[inline(never)]
    fn apply_run(
        &mut self,
        members: &mut [Member],
        lanes: &[u32],
        tick: Tick,
        events: &mut VecDeque<Event>,
        reordered: &mut Vec<usize>,
    ) -> Parsed<()> {
        let (layout, all) = (&self.layouts[members[0].layout], &mut self.all[..]);
        let first = layout.paged.first().map_or(ComponentId::PARENT, |lane| lane.field.component);
        unrolled!(len = layout.paged.len(), {
            for member in members {
                if all.get(member.hint as usize).is_none_or(|copy| copy.entity.index != member.entity) {
                    let Some(&place) = self.places.get(&member.entity) else { continue };
                    member.hint = place;
                }
                let copy = &mut all[member.hint as usize];
                if copy.tick >= tick {
                    continue;
                } else if copy.layout != member.layout {
                    return Err(Malformed("a page's member has other components than its copy"));
                }
                copy.tick = tick;
                let (paged, new) = (&layout.paged[..len], &lanes[usize::from(member.start)..][..len]);
                let (held, place) = (&mut copy.lanes[..], member.hint as usize);
                let mut change = Change { entity: copy.entity, component: first, fields: 0, initial: false };
                for (lane, &value) in paged.iter().zip(new) {
                    if std::mem::replace(&mut held[usize::from(lane.at)], value) != value {
                        if lane.field.component != change.component {
                            report_apart(change, place, events, reordered);
                            (change.component, change.fields) = (lane.field.component, 0);
                        }
                        change.fields |= 1 << lane.field.index;
                    }
                }
                // With room in the queue, the event is built in its place and not copied there.
                if events.len() != events.capacity() {
                    report(change, place, events, reordered);
                } else {
                    report_apart(change, place, events, reordered);
                }
            }
        });
        Ok(())
    }
}
