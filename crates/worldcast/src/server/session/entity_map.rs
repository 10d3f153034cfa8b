//! A hash map from entity indices that can be prefetched, which the usual maps cannot. Each client has its own, so
//! nearly every lookup in a tick would otherwise wait for main memory.

use crate::prefetch;

/// No entity has this index.
const EMPTY: u32 = u32::MAX;

/// Open addressing with linear probing, at most three quarters full.
#[derive(Default)]
pub(super) struct EntityMap<V> {
    buckets: Box<[(u32, V)]>,
    len: usize,
}

impl<V: Default> EntityMap<V> {
    /// Where the search for a key starts.
    #[inline(always)]
    fn home(&self, key: u32) -> usize {
        ((u64::from(key.wrapping_mul(0x9e37_79b9)) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets.len() { 0 } else { at + 1 }
    }

    /// The key's bucket, or else the empty one where it would go.
    #[inline(always)]
    fn search(&self, key: u32) -> Result<usize, usize> {
        let mut at = self.home(key);
        loop {
            match self.buckets.get(at).map_or(EMPTY, |bucket| bucket.0) {
                EMPTY => return Err(at),
                found if found == key => return Ok(at),
                _ => at = self.after(at),
            }
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, key: u32) {
        if let Some(buckets) = self.buckets.get(self.home(key)..) {
            prefetch::start(buckets, size_of::<(u32, V)>() + 4);
        }
    }

    #[inline(always)]
    pub fn get(&self, key: u32) -> Option<&V> {
        self.search(key).ok().map(|at| &self.buckets[at].1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: u32) -> Option<&mut V> {
        self.search(key).ok().map(|at| &mut self.buckets[at].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &V)> {
        self.buckets.iter().filter(|bucket| bucket.0 != EMPTY).map(|bucket| (bucket.0, &bucket.1))
    }

    /// Adds a key that it does not have.
    #[inline]
    pub fn insert(&mut self, key: u32, value: V) {
        if 4 * (self.len + 1) > 3 * self.buckets.len() {
            self.resize(self.buckets.len() * 3 / 2 + 8);
        }
        let at = self.search(key).expect_err("the key is new");
        (self.buckets[at], self.len) = ((key, value), self.len + 1);
    }

    #[inline]
    pub fn remove(&mut self, key: u32) -> Option<V> {
        let mut hole = self.search(key).ok()?;
        let (_, value) = std::mem::replace(&mut self.buckets[hole], (EMPTY, V::default()));
        self.len -= 1;
        // A later key moves into the hole if its search passes that.
        let mut at = self.after(hole);
        while self.buckets[at].0 != EMPTY {
            if at.wrapping_sub(self.home(self.buckets[at].0)) >= at.wrapping_sub(hole) {
                self.buckets.swap(std::mem::replace(&mut hole, at), at);
            }
            at = self.after(at);
        }
        Some(value)
    }

    /// Gives back memory, if it has far more than it needs.
    #[inline]
    pub fn tidy(&mut self) {
        if self.buckets.len() > 8 * self.len + 1024 {
            self.resize(2 * self.len);
        }
    }

    #[cold]
    fn resize(&mut self, buckets: usize) {
        let old = std::mem::replace(&mut self.buckets, (0..buckets).map(|_| (EMPTY, V::default())).collect());
        for bucket in old.into_iter().filter(|bucket| bucket.0 != EMPTY) {
            let at = self.search(bucket.0).expect_err("each key comes once");
            self.buckets[at] = bucket;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::sim::Rng;

    #[test]
    fn it_agrees_with_a_plain_map_as_it_grows_and_shrinks() {
        let (mut map, mut plain, mut rng) = (EntityMap::default(), BTreeMap::new(), Rng::new(1));
        for step in 0..60_000u64 {
            let (key, grows) = (rng.below(3000) as u32, step % 30_000 < 8000);
            assert_eq!(map.remove(key), plain.remove(&key));
            if rng.chance(if grows { 0.9 } else { 0.01 }) {
                map.insert(key, step);
                plain.insert(key, step);
            }
            map.tidy();
        }
        assert!(map.buckets.len() <= 1024);
        assert_eq!(map.iter().map(|(key, &value)| (key, value)).collect::<BTreeMap<_, _>>(), plain);
    }
}
