//! Loops over an entity's few lanes, whose number is known only at run time.

/// Evaluates `$body` with `$len` bound to `$count`, in a copy of its own for each small count. There the compiler
/// unrolls loops and drops bounds checks, which halves the work for a typical entity.
macro_rules! unrolled {
    ($len:ident = $count:expr, $body:expr) => {
        $crate::unrolled::unrolled!(@ $len, $count, $body, 1 2 3 4 5 6 7 8)
    };
    (@ $len:ident, $count:expr, $body:expr, $($small:literal)*) => {
        match $count {
            $($small => {
                let $len: usize = $small;
                $body
            })*
            $len => $body,
        }
    };
}

pub(crate) use unrolled;

/// Copies `new` over `old`, and gives `changed` each 64 lanes' first place and a bit for each that differed.
#[inline(always)]
pub(crate) fn exchange(old: &mut [u32], new: &[u32], mut changed: impl FnMut(usize, u64)) {
    for (at, (old, new)) in old.chunks_mut(64).zip(new.chunks(64)).enumerate() {
        let differs = old.iter().zip(new).rev().fold(0, |bits, (old, new)| 2 * bits + u64::from(old != new));
        old.copy_from_slice(new);
        changed(64 * at, differs);
    }
}

/// The places of the bits that are set.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZeroU64::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}
