//! Writes a page's values into copies.

use std::collections::VecDeque;

use super::copies::Copies;
use super::pages::{Member, Snapshot};
use crate::bits::{Malformed, Parsed};
use crate::unrolled::{exchange, ones, unrolled};
use crate::{Change, ComponentId, Event, Tick};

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
                let mut change =
                    Change { entity: copy.entity, component: ComponentId::PARENT, fields: 0, initial: false };
                let mut report = std::convert::identity(
                    #[inline(always)]
                    |change: Change| {
                        reordered.extend((change.component == ComponentId::PARENT).then_some(member.hint as usize));
                        events.push_back(Event::Change(change));
                    },
                );
                let mut note = std::convert::identity(
                    #[inline(always)]
                    |lane: usize| {
                        let field = paged[lane].field;
                        if field.component != change.component && change.fields != 0 {
                            report(change);
                            change.fields = 0;
                        }
                        (change.component, change.fields) = (field.component, change.fields | 1 << field.index);
                    },
                );
                let held = &mut copy.lanes[..];
                if held.len() == len {
                    exchange(held, new, |start, changed| ones(changed).for_each(|at| note(start + at)));
                } else {
                    let changed =
                        |&at: &usize| std::mem::replace(&mut held[usize::from(paged[at].at)], new[at]) != new[at];
                    (0..len).filter(changed).for_each(note);
                }
                if change.fields != 0 {
                    report(change);
                }
            }
        });
        Ok(())
    }
}
