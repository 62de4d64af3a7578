//! The edit table of one query and a block of strings.
//!
//! It has a line for each character of the query, and holds differences between neighbouring cells,
//! as two planes. Values never fall along a diagonal, so a string is too far
//! once the diagonal that ends in its last cell has risen too often.

use crate::base::pool;
use crate::search::plane::{Flags, Plane, counted_in};
use crate::simd::Simd;

/// The least number of planes in a counter of rises.
const SHORT_COUNTER: usize = 2;

/// A character sets one plane for the low three bits of its class, and one for the other three.
pub type Position = [Plane; 16];

/// The strings of one length in a block.
pub struct Group {
    pub len: usize,
    count: usize,
    mask: Plane,
}

impl Group {
    /// `lengths` are ascending.
    pub fn of_lengths(lengths: &[usize]) -> Vec<Self> {
        let mut end = 0;
        let group = |same: &[usize]| {
            end += same.len();
            Self { len: same[0], count: same.len(), mask: Plane::of(end - same.len()..end) }
        };
        lengths.chunk_by(usize::eq).map(group).collect()
    }
}

/// The part of the table that strings within some number of edits can use. It is the same for all
/// the queries of one length.
pub struct Band {
    pub most: usize,
    pub first_diagonal: isize,
    pub width: usize,
    /// Those whose lengths allow them to be near, and their number.
    pub strings: Plane,
    pub count: usize,
    /// For each diagonal, the strings whose last cell is on it.
    ends: Vec<Plane>,
    /// The first of those diagonals that has any, and the number from there to the last.
    first_end: usize,
    end_count: usize,
    /// A counter for each string, set to overflow at one rise too many.
    first_rises: Vec<Plane>,
    longest: usize,
    /// Filling the table costs about as much as measuring this many strings.
    break_even: usize,
}

impl Band {
    /// For a query of this `len`, and the strings of `groups` within `most` edits of it. `None` if
    /// their lengths rule them all out.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, groups: &[Group], len: usize, most: usize) -> Option<Self> {
        let groups = &groups[groups.partition_point(|group| group.len + most < len)..];
        let groups = &groups[..groups.partition_point(|group| group.len <= len + most)];
        let (shortest, longest) = (groups.first()?, groups.last()?);
        let diagonal = |group: &Group| group.len as isize - len as isize;
        // A path goes from diagonal 0 to its string's own, and each step aside is an edit.
        let first_diagonal = -((most as isize - diagonal(shortest)) / 2);
        let last_diagonal = (most as isize + diagonal(longest)) as usize / 2;
        let width = first_diagonal.unsigned_abs() + last_diagonal + 1;
        let slot = |group: &Group| (diagonal(group) - first_diagonal) as usize;
        // Measuring one string handles 64 diagonals at a time.
        let count: usize = groups.iter().map(|group| group.count).sum();
        let break_even = width.div_ceil(4 + most / 16);
        let is_quicker_to_measure = count < break_even;
        let mut strings = Flags::filled(simd, false);
        let mut ends = vec![Plane::NONE; if is_quicker_to_measure { 0 } else { width }];
        let mut first_rises =
            vec![Plane::NONE; ((most | 1).ilog2() as usize + 1).max(SHORT_COUNTER)];
        for group in groups {
            let mask = group.mask.load(simd);
            strings = strings | mask;
            if !is_quicker_to_measure {
                ends[slot(group)] = group.mask;
            }
            let spare = most - diagonal(group).unsigned_abs();
            for (bit, plane) in first_rises.iter_mut().enumerate() {
                let own = mask & Flags::filled(simd, spare >> bit & 1 == 0);
                *plane = (plane.load(simd) | own).store();
            }
        }
        Some(Self {
            most,
            first_diagonal,
            width,
            strings: strings.store(),
            ends,
            first_end: slot(shortest),
            end_count: longest.len - shortest.len + 1,
            first_rises,
            longest: longest.len,
            count,
            break_even,
        })
    }

    /// Whether to fill the table for so many of the strings, or to measure them all.
    #[inline(always)]
    pub fn pays_for(&self, count: usize) -> bool {
        count >= self.break_even
    }
}

/// Buffers, kept from one query to the next.
#[derive(Default)]
pub struct EditTable {
    above: Vec<[Plane; 2]>,
    /// For each string, as in [`Band::first_rises`].
    pub counter: Vec<Plane>,
}

impl EditTable {
    /// For a string that the latest `filter` has kept, how far it is inside the band's edits.
    #[inline(always)]
    pub fn edits_to_spare(&self, lane: usize) -> usize {
        (1 << self.counter.len()) - 1 - counted_in(&self.counter, lane)
    }

    /// Those of the `strings` in `band` that may be near enough to the query.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &mut self,
        simd: S,
        band: &Band,
        strings: Flags<S>,
        positions: &[Position],
        query: &[u8],
    ) -> Flags<S> {
        debug_assert!(band.pays_for(band.count));
        let first_line = [Plane::NONE; 2];
        // With arrays for buffers, the loops are unrolled.
        macro_rules! narrow {
            ($($width:literal)*) => {$(
                if band.ends.len() == $width
                    && let Ok(mut rises) = <[Plane; SHORT_COUNTER]>::try_from(&*band.first_rises)
                {
                    let above = &mut [first_line; $width + 1];
                    let near = fill(simd, band, strings, positions, query, above, &mut rises);
                    if !near.is_empty() {
                        self.counter.clear();
                        self.counter.extend(rises);
                    }
                    return near;
                }
            )*};
        }
        narrow!(1 2 3 4);
        self.above.clear();
        self.above.resize(band.ends.len() + 1, first_line);
        self.counter.clone_from(&band.first_rises);
        fill(simd, band, strings, positions, query, &mut self.above, &mut self.counter)
    }
}

/// `above` holds, for each diagonal and one more, the horizontal difference on the line before: where
/// it is not +1, and where it is -1. In that form each step is one instruction, without a negation.
#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    band: &Band,
    mut alive: Flags<S>,
    positions: &[Position],
    query: &[u8],
    above: &mut [[Plane; 2]],
    rises: &mut [Plane],
) -> Flags<S> {
    let (none, all) = (Flags::filled(simd, false), Flags::filled(simd, true));
    let stored = &positions[..band.longest.min(positions.len())];
    let ends = &band.ends[..above.len() - 1];
    for (line, &class) in query.iter().enumerate() {
        let first = line as isize + band.first_diagonal;
        if first + band.first_end as isize >= stored.len() as isize {
            break;
        }
        let (low, high) = (usize::from(class) % 8, 8 + usize::from(class) / 8 % 8);
        let (mut plus, mut not_minus, mut risen) = (all, all, none);
        for_each_unrolled(
            ends.len(),
            #[inline(always)]
            |slot| {
                // Some diagonals start below this line, and some have ended.
                let Some(position) = stored.get(slot.wrapping_add_signed(first)) else { return };
                let above_not_plus = above[slot + 1][0].load(simd);
                let above_minus = above[slot + 1][1].load(simd);
                let matches = position[low].load(simd) & position[high].load(simd);
                let rise = not_minus & !(matches | above_minus);
                above[slot][0] = (not_minus & !(rise & !plus)).store();
                above[slot][1] = (plus & !rise).store();
                plus = above_minus | (rise & above_not_plus);
                not_minus = rise | above_not_plus;
                // In a wide band, most diagonals are no string's own.
                if ends.len() <= 4 || slot.wrapping_sub(band.first_end) < band.end_count {
                    risen = risen | (ends[slot].load(simd) & rise);
                }
            },
        );
        alive = alive & !risen.add_to(rises);
        if alive.is_empty() {
            break;
        } else if ends.len() > 4 && line % 64 == 63 {
            // A call here would keep a narrow band out of the registers, and those are quick.
            pool::checkpoint();
        }
    }
    alive
}

/// Calls `step` on `0..count`. The compiler does not unroll a loop with so long a body by itself.
#[inline(always)]
fn for_each_unrolled(count: usize, mut step: impl FnMut(usize)) {
    macro_rules! first {
        ($($at:literal)*) => {$(
            if $at < count {
                step($at);
            }
        )*};
    }
    first!(0 1 2 3);
    for at in 4..count {
        step(at);
    }
}
