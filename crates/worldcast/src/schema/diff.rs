//! The edits that turn one list or map into another.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Packed, Type};

/// The search for a shortest script gives up after this many insertions and removals.
const MAX_DISTANCE: usize = 128;

/// Replaces `removed` elements with `new[inserted]`. Applied in order, each acts at `inserted.start`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Splice {
    pub removed: Range<usize>,
    pub inserted: Range<usize>,
}

/// In a map, a splice that both removes and inserts has one element on each side, with the same key.
pub(crate) fn diff(ty: &Type, old: &[Packed], new: &[Packed]) -> Vec<Splice> {
    if matches!(ty, Type::Map(..)) {
        return by_key(old, new);
    }
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let cost = |script: &[Splice]| script.iter().map(|edit| edit.removed.len().max(edit.inserted.len())).sum::<usize>();
    let mut script = by_place(old, new);
    if cost(&script) > old.len().abs_diff(new.len()).max(1)
        && let Some(shorter) = shortest(old, new).filter(|shorter| cost(shorter) < cost(&script))
    {
        script = shorter;
    }
    let shift = |range: Range<usize>| range.start + start..range.end + start;
    script.into_iter().map(|edit| Splice { removed: shift(edit.removed), inserted: shift(edit.inserted) }).collect()
}

fn by_key(old: &[Packed], new: &[Packed]) -> Vec<Splice> {
    let (mut script, mut i, mut j) = (Vec::new(), 0, 0);
    while i < old.len() || j < new.len() {
        let order = match (old.get(i), new.get(j)) {
            (Some(a), Some(b)) => a.key().cmp(b.key()),
            (Some(_), None) => Ordering::Less,
            _ => Ordering::Greater,
        };
        let edit = Splice { removed: i..i + usize::from(order.is_le()), inserted: j..j + usize::from(order.is_ge()) };
        let same = order.is_eq() && old[i] == new[j];
        (i, j) = (edit.removed.end, edit.inserted.end);
        if !same {
            script.push(edit);
        }
    }
    script
}

/// Appends an edit, joined to the last one if they touch.
fn extend(script: &mut Vec<Splice>, removed: Range<usize>, inserted: Range<usize>) {
    match script.last_mut() {
        Some(last) if last.removed.end == removed.start && last.inserted.end == inserted.start => {
            (last.removed.end, last.inserted.end) = (removed.end, inserted.end);
        }
        _ => script.push(Splice { removed, inserted }),
    }
}

fn by_place(old: &[Packed], new: &[Packed]) -> Vec<Splice> {
    let (mut script, shared) = (Vec::new(), old.len().min(new.len()));
    (0..shared).filter(|&at| old[at] != new[at]).for_each(|at| extend(&mut script, at..at + 1, at..at + 1));
    if old.len() != new.len() {
        extend(&mut script, shared..old.len(), shared..new.len());
    }
    script
}

/// Myers' algorithm. `rounds[d][n]` is how far into `old` a script of `d` steps gets when `n` of them remove.
fn shortest(old: &[Packed], new: &[Packed]) -> Option<Vec<Splice>> {
    let removes = |last: &[usize], n: usize| n == last.len() || (n > 0 && last[n - 1] >= last[n]);
    let mut rounds: Vec<Vec<usize>> = Vec::new();
    for d in 0..=MAX_DISTANCE {
        let mut round = Vec::with_capacity(d + 1);
        for mut n in 0..=d {
            let mut i = rounds.last().map_or(0, |last| if removes(last, n) { last[n - 1] + 1 } else { last[n] });
            while i < old.len() && new.get(i + d - 2 * n) == Some(&old[i]) {
                i += 1;
            }
            round.push(i);
            if i == old.len() && i + d - 2 * n == new.len() {
                let mut steps = Vec::new();
                for (d, last) in rounds.iter().enumerate().rev() {
                    let removed = usize::from(removes(last, n));
                    n -= removed;
                    let (i, j) = (last[n], last[n] + d - 2 * n);
                    steps.push((i..i + removed, j..j + 1 - removed));
                }
                let mut script = Vec::new();
                steps.into_iter().rev().for_each(|(removed, inserted)| extend(&mut script, removed, inserted));
                return Some(script);
            }
        }
        rounds.push(round);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::Rng;

    fn list(numbers: impl IntoIterator<Item = u64>) -> Vec<Packed> {
        numbers.into_iter().map(|number| Packed::Lanes([number as u32][..].into())).collect()
    }

    fn script(old: &[Packed], new: &[Packed]) -> Vec<Splice> {
        diff(&Type::List(Type::Bool.into()), old, new)
    }

    #[test]
    fn edits_turn_the_old_list_into_the_new() {
        let mut rng = Rng::new(3);
        for round in 0..3000 {
            let [old, new] = [(); 2].map(|()| list((0..rng.below(1 + round / 10)).map(|_| rng.below(4))));
            let mut edited = old.clone();
            for Splice { removed, inserted } in script(&old, &new) {
                edited.splice(inserted.start..inserted.start + removed.len(), new[inserted].iter().cloned());
            }
            assert_eq!(edited, new);
        }
    }

    #[test]
    fn a_queue_that_moves_on_is_two_edits() {
        let expected = [Splice { removed: 0..1, inserted: 0..0 }, Splice { removed: 1000..1000, inserted: 999..1000 }];
        assert_eq!(script(&list(0..1000), &list(1..1001)), expected);
    }
}
