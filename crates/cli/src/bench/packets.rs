//! Packets held between a timed part and the links.

/// Labelled packets in one flat buffer, which stops allocating once it has grown.
pub struct Packets<T> {
    bytes: Vec<u8>,
    /// Each packet's label, start and end.
    index: Vec<(T, usize, usize)>,
}

impl<T> Default for Packets<T> {
    fn default() -> Self {
        Self { bytes: Vec::new(), index: Vec::new() }
    }
}

impl<T: Copy> Packets<T> {
    #[inline]
    pub fn push(&mut self, label: T, bytes: &[u8]) {
        self.index.push((label, self.bytes.len(), self.bytes.len() + bytes.len()));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn iter(&self) -> impl Iterator<Item = (T, &[u8])> {
        self.index.iter().map(|&(label, start, end)| (label, &self.bytes[start..end]))
    }

    /// The bytes of all of them.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.index.clear();
    }
}
