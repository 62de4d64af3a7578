//! The edit distance where one string fits the bits of a word (Myers, 1999; Hyyrö, 2003).
//!
//! A column of the edit table is held as its steps up and down, a bit for each character of the
//! *pattern*. For short strings the usual table of matches takes longer to clear than the distance
//! to compute, so there is a table of 16 entries for each hexadecimal digit of a character.

use crate::rows::Str;
use crate::with_chars;

/// `None` if both strings are too long.
#[inline]
pub fn short_edits(a: Str, b: Str) -> Option<usize> {
    let (shorter, longer) = if a.count() < b.count() { (a, b) } else { (b, a) };
    let fits = |string: Str| string.count() <= u64::BITS as usize;
    // A character of the pattern costs less than one of the text.
    let (pattern, text) = if fits(longer) { (longer, shorter) } else { (shorter, longer) };
    fits(pattern).then(|| match (pattern, text) {
        (Str::Narrow(pattern), Str::Narrow(text)) => edits::<2>(pattern, text),
        _ => with_chars!(pattern, |pattern| with_chars!(text, |text| edits::<6>(pattern, text))),
    })
}

/// No character has more than `DIGITS` digits.
fn edits<const DIGITS: usize>(
    pattern: &[impl Copy + Into<u32>],
    text: &[impl Copy + Into<u32>],
) -> usize {
    let digit = |point: u32, place: usize| (point >> (4 * place)) as usize % 16;
    let mut tables = [[0u64; 16]; DIGITS];
    let mut used = 0;
    for (at, &point) in pattern.iter().enumerate() {
        used |= 1 << at;
        for (place, table) in tables.iter_mut().enumerate() {
            table[digit(point.into(), place)] |= 1 << at;
        }
    }
    let (mut up, mut down) = (u64::MAX, 0);
    for &point in text {
        let matches = (0..DIGITS)
            .fold(u64::MAX, |all, place| all & tables[place][digit(point.into(), place)]);
        let same_as_diagonal = ((matches & up).wrapping_add(up) ^ up) | matches | down;
        let rises = (down | !(same_as_diagonal | up)) << 1 | 1;
        let falls = (same_as_diagonal & up) << 1;
        up = falls | !(same_as_diagonal | rises);
        down = rises & same_as_diagonal;
    }
    text.len() + (up & used).count_ones() as usize - (down & used).count_ones() as usize
}
