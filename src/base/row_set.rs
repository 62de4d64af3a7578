//! A set of row numbers, one bit each.

#[derive(Clone)]
pub struct RowSet {
    words: Vec<u64>,
}

impl RowSet {
    pub fn empty(rows: usize) -> Self {
        Self { words: vec![0; rows.div_ceil(64)] }
    }

    #[inline]
    pub fn contains(&self, row: u32) -> bool {
        self.words[row as usize / 64] >> (row % 64) & 1 == 1
    }

    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn union(mut self, other: Self) -> Self {
        self.words.iter_mut().zip(other.words).for_each(|(word, more)| *word |= more);
        self
    }

    #[inline]
    pub fn remove(&mut self, row: u32) {
        self.words[row as usize / 64] &= !(1 << (row % 64));
    }

    /// Returns whether the row is new.
    #[inline]
    pub fn insert(&mut self, row: u32) -> bool {
        let new = !self.contains(row);
        self.words[row as usize / 64] |= 1 << (row % 64);
        new
    }
}

/// `Vec::retain` without a branch, for tests that go either way at random.
#[inline]
pub fn retain<T: Copy>(items: &mut Vec<T>, mut wanted: impl FnMut(T) -> bool) {
    let mut kept = 0;
    for at in 0..items.len() {
        let item = items[at];
        items[kept] = item;
        kept += usize::from(wanted(item));
    }
    items.truncate(kept);
}

/// The positions of the set bits, lowest first.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}
