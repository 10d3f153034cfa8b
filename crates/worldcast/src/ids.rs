//! Generational handles: once a thing is gone, its handle never names another.

use std::fmt;

/// The number of a server tick. The first is 1.
pub type Tick = u64;

/// Time since the caller's origin.
pub(crate) type Micros = u64;

pub(crate) fn micros(time: std::time::Duration) -> Micros {
    // Half the range leaves room to add any two.
    time.as_micros().min(u128::from(u64::MAX / 2)) as Micros
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            pub(crate) index: u32,
            pub(crate) generation: u32,
        }

        impl $name {
            /// A small number, unique among the living, that suits an array. It is reused.
            pub fn index(self) -> usize {
                self.index as usize
            }

            /// The handle as one number, to store or to pass to another language.
            pub fn to_bits(self) -> u64 {
                u64::from(self.generation) << 32 | u64::from(self.index)
            }

            /// The inverse of `to_bits`.
            pub fn from_bits(bits: u64) -> Self {
                Self { index: bits as u32, generation: (bits >> 32) as u32 }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}v{}"), self.index, self.generation)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

handle! {
    /// A thing in the world. The handle is the same on the server and on every client, and prints as `7v1`.
    Entity, ""
}

handle! {
    /// A player's session with a server. It outlasts its [`Connection`] when the player resumes.
    ClientId, "c"
}

handle! {
    /// One of a transport's connections, as the server knows it.
    Connection, "n"
}

impl Entity {
    /// What a reference reads as in a plain `Entity` field while its target is absent. It names no entity.
    pub const ABSENT: Self = Self { index: 0, generation: 0 };
}

/// Values in reusable slots, each with the generation that its handle must have.
pub(crate) struct Slots<T> {
    values: Vec<Option<T>>,
    generations: Vec<u32>,
    free: Vec<u32>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { values: Vec::new(), generations: Vec::new(), free: Vec::new() }
    }
}

impl<T> Slots<T> {
    /// Stores what `make` builds from the new slot's index and generation.
    pub fn insert(&mut self, make: impl FnOnce(u32, u32) -> T) -> &mut T {
        let index = self.free.pop().unwrap_or_else(|| {
            self.values.push(None);
            self.generations.push(0);
            self.values.len() as u32 - 1
        });
        let generation = &mut self.generations[index as usize];
        *generation = generation.wrapping_add(1);
        self.values[index as usize].insert(make(index, *generation))
    }

    pub fn remove(&mut self, index: u32, generation: u32) -> Option<T> {
        self.get(index, generation)?;
        self.free.push(index);
        self.values[index as usize].take()
    }

    pub fn get(&self, index: u32, generation: u32) -> Option<&T> {
        self.values.get(index as usize)?.as_ref().filter(|_| self.generations[index as usize] == generation)
    }

    pub fn get_mut(&mut self, index: u32, generation: u32) -> Option<&mut T> {
        self.values.get_mut(index as usize)?.as_mut().filter(|_| self.generations[index as usize] == generation)
    }

    pub fn at(&mut self, index: usize) -> Option<&mut T> {
        self.values.get_mut(index)?.as_mut()
    }

    pub fn len(&self) -> usize {
        self.values.len() - self.free.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.values.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut().flatten()
    }

    pub fn as_slice(&self) -> &[Option<T>] {
        &self.values
    }

    pub fn as_mut_slice(&mut self) -> &mut [Option<T>] {
        &mut self.values
    }
}
