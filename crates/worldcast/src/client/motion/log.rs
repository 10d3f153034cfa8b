//! The past states of every entity that is interpolated.
//!
//! A state comes here when a newer one replaces it. The states that one tick replaces lie together in a block, and
//! each links to its entity's state before. So a tick writes one run of memory, forgetting is dropping a block, and an
//! entity at rest costs nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::client::copies::Held;
use crate::client::state::StateRef;
use crate::schema::{Access, LayoutId, Layouts};
use crate::{Moment, Tick};

/// The emptied blocks that are kept for their memory. A late burst of packets needs several at once.
const SPARE_BLOCKS: usize = 8;

/// Where a frame is in the log, unless it has been forgotten.
#[derive(Clone, Copy)]
pub(super) struct Link {
    block: u32,
    frame: u32,
}

impl Link {
    pub const NONE: Self = Self { block: 0, frame: u32::MAX };
}

/// One state of an entity, but for its lanes.
#[derive(Clone)]
pub(super) struct Frame {
    pub tick: Tick,
    /// The ticks that the movement from the frame before takes. They are 0 if there is none, but a jump.
    pub span: u32,
    pub access: Access,
    pub layout: LayoutId,
    pub stale: bool,
    /// Whether the entity has left.
    pub gone: bool,
    /// Shared by the frames in which they are the same.
    pub packed: Option<Arc<Vec<Held>>>,
    pub before: Link,
}

impl Frame {
    #[inline]
    pub fn state<'a>(&'a self, lanes: &'a [u32], layouts: &'a Layouts) -> StateRef<'a> {
        let packed = self.packed.as_ref().map_or(&[][..], |packed| packed);
        StateRef { layout: &layouts[self.layout], access: Some(self.access), lanes, packed }
    }
}

#[derive(Default)]
struct Block {
    tick: Tick,
    /// The most ticks by which an entity that was heard of in its tick is shown late.
    lag: f64,
    /// Each with where its lanes start.
    frames: Vec<(Frame, u32)>,
    lanes: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Log {
    /// The oldest first. They are numbered on from `first`.
    blocks: VecDeque<Block>,
    first: u32,
    spare: Vec<Block>,
}

impl Log {
    /// Has what is pushed from now on belong to `tick`.
    pub fn begin(&mut self, tick: Tick) {
        if self.blocks.back().is_none_or(|newest| newest.tick < tick) {
            let spare = self.spare.pop().unwrap_or_default();
            self.blocks.push_back(Block { tick, lag: 0.0, ..spare });
        }
    }

    #[inline]
    fn newest(&mut self) -> &mut Block {
        self.blocks.back_mut().expect("a block has begun")
    }

    #[inline]
    pub fn push(&mut self, frame: Frame, lanes: &[u32]) -> Link {
        let (number, block) = (self.first.wrapping_add(self.blocks.len() as u32 - 1), self.newest());
        block.frames.push((frame, block.lanes.len() as u32));
        block.lanes.extend(lanes.iter().copied());
        Link { block: number, frame: block.frames.len() as u32 - 1 }
    }

    /// Keeps frames for an entity that is shown `lag` ticks late.
    #[inline]
    pub fn allow_for(&mut self, lag: f64) {
        let block = self.newest();
        block.lag = block.lag.max(lag);
    }

    /// A frame, and a row that starts with its lanes.
    #[inline]
    pub fn get(&self, link: Link) -> Option<(&Frame, &[u32])> {
        let block = self.blocks.get(link.block.wrapping_sub(self.first) as usize)?;
        block.frames.get(link.frame as usize).map(|(frame, start)| (frame, &block.lanes[*start as usize..]))
    }

    /// Forgets the frames that can no longer be shown at `time`, or give a speed to extrapolate with for `reach` ticks.
    pub fn forget(&mut self, time: Moment, reach: f64) {
        let lag = self.blocks.iter().fold(0.0, |most, block| block.lag.max(most));
        while let Some(mut block) = self.blocks.pop_front_if(|block| time.since(block.tick) > lasts(reach, lag)) {
            self.first = self.first.wrapping_add(1);
            if self.spare.len() < SPARE_BLOCKS {
                block.frames.clear();
                block.lanes.clear();
                self.spare.push(block);
            }
        }
    }
}

/// For how many ticks after its last change an entity that is shown `lag` late may be moving: its extrapolation goes
/// out for `reach`, waits a period and comes back.
pub(super) fn lasts(reach: f64, lag: f64) -> f64 {
    2.0 * (reach + lag + 1.0)
}
