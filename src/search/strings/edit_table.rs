//! The edit table of one query and a block of strings.
//!
//! It has a line for each character of the query, and holds differences between neighbouring cells,
//! as a plane of +1 and a plane of -1. Values never fall along a diagonal, so a string is too far
//! once the diagonal that ends in its last cell has risen too often.

use super::banded::{Group, Position};
use crate::base::pool;
use crate::search::plane::{Flags, Plane};
use crate::simd::Simd;

/// Buffers, kept from one block to the next.
#[derive(Default)]
pub struct EditTable {
    /// For each diagonal, the horizontal difference on the line before.
    above: Vec<[Plane; 2]>,
    /// A counter for each string, set to overflow at one rise too many.
    rises: Vec<Plane>,
}

impl EditTable {
    /// The strings of `groups`, whose lengths are within `most` of the query's, that may be within
    /// `most` edits of it.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &mut self,
        simd: S,
        positions: &[Position],
        groups: &[Group],
        query: &[u8],
        most: usize,
    ) -> Flags<S> {
        let (none, all) = (Flags::filled(simd, false), Flags::filled(simd, true));
        let (Some(shortest), Some(longest)) = (groups.first(), groups.last()) else {
            return none;
        };
        let diagonal = |group: &Group| group.len as isize - query.len() as isize;
        // A path goes from diagonal 0 to its string's own, and each step aside is an edit.
        let first_diagonal = -((most as isize - diagonal(shortest)) / 2);
        let band = ((most as isize + diagonal(longest)) / 2 - first_diagonal) as usize + 1;
        let (mut alive, mut count) = (none, 0);
        self.rises.clear();
        self.rises.resize((most | 1).ilog2() as usize + 1, Plane::NONE);
        for group in groups {
            let mask = group.mask.load(simd);
            (alive, count) = (alive | mask, count + group.count);
            let spare = most - diagonal(group).unsigned_abs();
            for (bit, plane) in self.rises.iter_mut().enumerate() {
                *plane = (plane.load(simd) | (mask & Flags::filled(simd, spare >> bit & 1 == 0)))
                    .store();
            }
        }
        // Measuring one string handles 64 diagonals at a time.
        if count * (4 + most / 16) < band {
            return alive;
        }
        self.above.clear();
        self.above.resize(band + 1, [Plane::ALL, Plane::NONE]);
        let stored = &positions[..longest.len.min(positions.len())];
        let own_slot = |group: &Group| (diagonal(group) - first_diagonal) as usize;
        for (line, &class) in query.iter().enumerate() {
            let first = line as isize + first_diagonal;
            let end = ((stored.len() as isize - first).max(0) as usize).min(band);
            if end <= own_slot(shortest) {
                break;
            }
            let (low, high) = (usize::from(class) % 8, 8 + usize::from(class) / 8 % 8);
            let (mut plus, mut minus, mut risen) = (all, none, none);
            let (above, skipped) = (&mut self.above[..=end], (-first).max(0) as usize);
            let mut waiting = groups.iter().skip_while(|group| own_slot(group) < skipped);
            let mut next = waiting.next();
            for (slot, position) in (skipped..end).zip(&stored[first.max(0) as usize..]) {
                let (above_plus, above_minus) =
                    (above[slot + 1][0].load(simd), above[slot + 1][1].load(simd));
                let matches = position[low].load(simd) & position[high].load(simd);
                let level = matches | minus | above_minus;
                above[slot][0] = (minus | !(level | plus)).store();
                above[slot][1] = (level & plus).store();
                (plus, minus) = (above_minus | !(level | above_plus), level & above_plus);
                if let Some(group) = next.filter(|group| own_slot(group) == slot) {
                    risen = risen | (group.mask.load(simd) & !level);
                    next = waiting.next();
                }
            }
            alive = alive & !risen.add_to(&mut self.rises);
            if alive.is_empty() {
                break;
            } else if line % 64 == 63 {
                pool::checkpoint();
            }
        }
        alive
    }
}
