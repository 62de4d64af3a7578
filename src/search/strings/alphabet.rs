//! The six bits by which the filters compare characters.
//!
//! The 64 commonest characters get a class each, so strings that hold no others are compared
//! exactly. The rarer ones share those classes.

use std::cmp::Reverse;

use crate::rows::{Str, Text, sample};
use crate::with_chars;

pub const CLASSES: usize = 64;
const SAMPLED_STRINGS: usize = 512;
/// From the start of each.
const SAMPLED_CHARS: usize = 128;

pub struct Alphabet {
    /// For each code point up to the last that was seen, its place among the commonest. One that
    /// is rarer has its class, plus `CLASSES`.
    codes: Vec<u8>,
}

impl Alphabet {
    pub fn new(text: &Text) -> Self {
        let mut counts = Vec::new();
        for row in sample(text.count(), SAMPLED_STRINGS) {
            with_chars!(
                text.row(row as usize),
                |chars| for &c in chars.iter().take(SAMPLED_CHARS) {
                    if counts.len() <= c as usize {
                        counts.resize(c as usize + 1, 0u32);
                    }
                    counts[c as usize] += 1;
                }
            );
        }
        let mut seen = Vec::from_iter((0..counts.len()).filter(|&c| counts[c] > 0));
        seen.sort_by_key(|&c| Reverse(counts[c]));
        let mut codes = Vec::from_iter((0..counts.len()).map(rare));
        for (rank, c) in seen.into_iter().enumerate() {
            codes[c] = if rank < CLASSES { rank as u8 } else { rare(rank) };
        }
        Self { codes }
    }

    /// Appends the classes of `string`, and tells whether all its characters are common.
    pub fn classify(&self, string: Str, classes: &mut Vec<u8>) -> bool {
        let mut all_codes = 0;
        with_chars!(string, |chars| classes.extend(chars.iter().map(|&c| {
            let code = self.codes.get(c as usize).copied().unwrap_or(rare(c as usize));
            all_codes |= code;
            code % CLASSES as u8
        })));
        usize::from(all_codes) < CLASSES
    }
}

fn rare(number: usize) -> u8 {
    (CLASSES + number % CLASSES) as u8
}
