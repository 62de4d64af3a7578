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

    /// Returns whether the row is new.
    #[inline]
    pub fn insert(&mut self, row: u32) -> bool {
        let new = !self.contains(row);
        self.words[row as usize / 64] |= 1 << (row % 64);
        new
    }
}

/// A set of a few rows out of many, which is quick to empty.
pub struct RowMarks {
    set: RowSet,
    marked: Vec<u32>,
}

impl RowMarks {
    pub fn empty(rows: usize) -> Self {
        Self { set: RowSet::empty(rows), marked: Vec::new() }
    }

    #[inline]
    pub fn contains(&self, row: u32) -> bool {
        self.set.contains(row)
    }

    /// Returns whether the row is new.
    #[inline]
    pub fn insert(&mut self, row: u32) -> bool {
        let is_new = self.set.insert(row);
        if is_new {
            self.marked.push(row);
        }
        is_new
    }

    pub fn clear(&mut self) {
        self.marked.drain(..).for_each(|row| self.set.words[row as usize / 64] = 0);
    }
}

/// `Vec::retain` without a branch, for tests that go either way at random.
///
/// The tests of 64 items come before their moves. Else each load in a test would wait to learn the
/// address of the move before it.
#[inline]
pub fn retain<T: Copy>(items: &mut Vec<T>, mut wanted: impl FnMut(T) -> bool) {
    let all = &mut items[..];
    let mut kept = 0;
    let mut verdicts = [false; 64];
    for start in (0..all.len()).step_by(verdicts.len()) {
        for (verdict, &item) in verdicts.iter_mut().zip(&all[start..]) {
            *verdict = wanted(item);
        }
        for (at, &verdict) in (start..all.len()).zip(&verdicts) {
            all[kept] = all[at];
            kept += usize::from(verdict);
        }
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
