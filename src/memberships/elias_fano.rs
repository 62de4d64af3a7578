//! The Elias-Fano code of `size` ascending rows out of `universe`: under log2(universe / size) + 2
//! bits each. First come the low bits of every row, packed; then the high bits, in unary.

use std::hint::select_unpredictable;

use crate::simd::prefetch;

/// How far some words have been decoded.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    rows: usize,
    high_bits: usize,
}

#[derive(Clone, Copy)]
pub struct Code {
    size: usize,
    universe: usize,
    low_bits: usize,
}

impl Code {
    pub fn new(size: usize, universe: usize) -> Self {
        Self { size, universe, low_bits: (universe / size.max(1)).max(1).ilog2() as usize }
    }

    fn high_start(self) -> usize {
        self.size * self.low_bits
    }

    pub fn words(self) -> usize {
        (self.high_start() + self.size + (self.universe >> self.low_bits)).div_ceil(64)
    }

    /// `words` must be zero.
    pub fn encode(self, rows: &[u32], words: &mut [u64]) {
        let mask = (1 << self.low_bits) - 1;
        // The word that is being written, how many of its bits are filled, and its place.
        let mut pending = 0u64;
        let mut filled = 0;
        let mut at = 0;
        let mut append = |bits: u64, count: usize| {
            pending |= bits << filled;
            words[at] = pending;
            let left_over = bits >> 1 >> (63 - filled);
            filled += count;
            pending = select_unpredictable(filled >= 64, left_over, pending);
            at += filled / 64;
            filled %= 64;
        };
        let low = |row: u32| u64::from(row) & mask;
        let (pairs, last) = rows.as_chunks();
        for &[first, second] in pairs {
            append(low(first) | low(second) << self.low_bits, 2 * self.low_bits);
        }
        last.iter().for_each(|&row| append(low(row), self.low_bits));
        // The word is kept in a register: a read after each write would stall.
        for (bit, &row) in (self.high_start()..).zip(rows) {
            let bit = bit + (row >> self.low_bits) as usize;
            words[at] = pending;
            pending = select_unpredictable(bit / 64 == at, pending, 0) | 1 << (bit % 64);
            at = bit / 64;
        }
        words[at] = pending;
    }

    /// Appends the rows. Damaged words give wrong rows, or a wrong number of them, but no panic.
    pub fn decode(self, words: &[u64], rows: &mut Vec<u32>) {
        rows.reserve(self.size);
        self.decode_under(words, usize::MAX, &mut Cursor::default(), rows);
    }

    /// Starts to load the words at a `cursor`.
    #[inline]
    pub fn fetch(self, words: &[u64], cursor: Cursor) {
        for bit in [cursor.rows * self.low_bits, self.high_start() + cursor.high_bits] {
            prefetch(words.get(bit / 64..bit / 64 + 8).unwrap_or_default());
        }
    }

    /// Appends the rows from the `cursor` on that are under `end`, and moves it past them.
    pub fn decode_under(self, words: &[u64], end: usize, cursor: &mut Cursor, rows: &mut Vec<u32>) {
        let start = self.high_start();
        let mask = (1 << self.low_bits) - 1;
        let mut index = cursor.rows;
        let mut at = (start + cursor.high_bits) / 64;
        let mut highs = words.get(at).unwrap_or(&0) & u64::MAX << ((start + cursor.high_bits) % 64);
        // The low bits of the rows from `index` up to `lows_end`.
        let mut lows = 0;
        let mut lows_end = index;
        let lows_per_word = 64 / self.low_bits.max(1);
        // Its length stays in a register, unlike that of `rows`.
        let mut found = [0; 64];
        loop {
            let first = index;
            while highs != 0 {
                if index == lows_end {
                    lows = word_at(words, index * self.low_bits);
                    lows_end += lows_per_word;
                }
                let high_bits = at * 64 + highs.trailing_zeros() as usize - start;
                let row = (high_bits - index) << self.low_bits | lows as usize & mask;
                if row >= end {
                    *cursor = Cursor { rows: index, high_bits };
                    return rows.extend_from_slice(&found[..index - first]);
                }
                found[(index - first) % 64] = row as u32;
                index += 1;
                lows >>= self.low_bits;
                highs &= highs - 1;
            }
            rows.extend_from_slice(&found[..index - first]);
            at += 1;
            let Some(&next) = words.get(at) else { break };
            highs = next;
        }
        *cursor = Cursor { rows: index, high_bits: at * 64 - start };
    }
}

/// The 64 bits from `bit` on. Zeros follow the last word.
#[inline(always)]
fn word_at(words: &[u64], bit: usize) -> u64 {
    let word = |at: usize| u128::from(words.get(at).copied().unwrap_or(0));
    ((word(bit / 64) | word(bit / 64 + 1) << 64) >> (bit % 64)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::MAX_ROWS;
    use crate::rows::sample;

    #[test]
    fn decoding_undoes_encoding() {
        for universe in [1, 2, 63, 64, 65, 1000, 4096, 100_003, MAX_ROWS] {
            for size in [1, 2, 3, 16, 32, 63, 64, 65, 999, 4096].map(|s| universe.min(s)) {
                let mut random = sample(universe, size);
                random.sort_unstable();
                let last = ((universe - size) as u32..universe as u32).collect();
                for rows in [random, (0..size as u32).collect(), last] {
                    let code = Code::new(size, universe);
                    let (mut words, mut decoded) = (vec![0; code.words()], Vec::new());
                    code.encode(&rows, &mut words);
                    code.decode(&words, &mut decoded);
                    assert_eq!(decoded, rows);
                    let mut cursor = Cursor::default();
                    decoded.clear();
                    for end in (0..=9).map(|part| universe * part / 7) {
                        code.decode_under(&words, end, &mut cursor, &mut decoded);
                        assert_eq!(
                            decoded,
                            rows[..rows.partition_point(|&row| (row as usize) < end)]
                        );
                    }
                }
            }
        }
    }
}
