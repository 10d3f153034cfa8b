//! The random stream that defines the workloads.

/// The Mulberry32 generator. It is short enough to repeat in any language, so other libraries can be measured on
/// exactly the same worlds.
#[derive(Clone, Debug)]
pub struct Mulberry32 {
    state: u32,
}

impl Mulberry32 {
    pub fn new(seed: u32) -> Self {
        Self { state: seed }
    }

    /// Draws a number in `0..bound`.
    pub fn below(&mut self, bound: u32) -> u32 {
        self.state = self.state.wrapping_add(0x6D2B_79F5);
        let mut mixed = (self.state ^ (self.state >> 15)).wrapping_mul(self.state | 1);
        mixed ^= mixed.wrapping_add((mixed ^ (mixed >> 7)).wrapping_mul(mixed | 61));
        ((u64::from(mixed ^ (mixed >> 14)) * u64::from(bound)) >> 32) as u32
    }
}
