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
    let mut start = 0;
    while start < new.len() {
        let end = new.len().min(start + 64);
        let (old, new) = (&mut old[start..end], &new[start..end]);
        let differs = (0..end - start).fold(0, |bits, at| bits | u64::from(old[at] != new[at]) << at);
        old.copy_from_slice(new);
        changed(start, differs);
        start = end;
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
