//! What both sides must agree on about pages.

/// A baseline is less than this many ticks old.
pub(crate) const HISTORY: u64 = 64;
/// The pages of one client.
pub(crate) const MAX_PAGES: usize = 1 << 15;
/// The order of the code for gaps between members in a list of some of them.
pub(crate) const GAP_ORDER: u32 = 3;

/// FNV-1a over 32-bit words, folded to 16 bits.
pub(crate) struct Checksum(u32);

impl Checksum {
    pub const BITS: u32 = 16;

    pub fn new() -> Self {
        Self(0x811C_9DC5)
    }

    #[inline]
    pub fn member(&mut self, entity: u32, lanes: &[u32]) {
        self.0 = [entity].iter().chain(lanes).fold(self.0, |hash, word| (hash ^ word).wrapping_mul(0x0100_0193));
    }

    pub fn finish(self) -> u64 {
        u64::from((self.0 >> 16) as u16 ^ self.0 as u16)
    }
}
