//! Strings as bags of characters.
//!
//! The plain filter counts the characters that two strings have in common, in any order, and skips
//! the pair if the metric's bound for that count is out of reach. Here a bag is 128 bits, so that
//! the count is two instructions, and strings are grouped by length, so that the count needed is
//! worked out once for a group.

use super::text;
use crate::base::pool;
use crate::base::row_set::{RowSet, ones};
use crate::metric::{Resemblance, Space};
use crate::rows::{Str, Text};
use crate::search::{Collector, Search, Task};
use crate::simd::{Level, dispatch};
use crate::with_chars;

/// A group's bags fit in the first-level cache.
const LARGEST_GROUP: usize = 1024;

/// A bit for each of the first four characters in each of 32 classes.
type Bag = [u64; 2];

/// Strings of one length.
struct Group {
    len: usize,
    bags: Vec<Bag>,
    prefixes: Vec<u32>,
    rows: Vec<u32>,
}

pub struct Bags {
    level: Level,
    least_distance: fn(Resemblance) -> f64,
    /// Shortest first.
    groups: Vec<Group>,
}

fn bag_of(string: Str) -> Bag {
    let mut planes = [0u32; 4];
    with_chars!(string, |chars| for &c in chars {
        let class = 1 << (u64::from(c) % 32);
        if let Some(plane) = planes.iter_mut().find(|plane| **plane & class == 0) {
            *plane |= class;
        }
    });
    bytemuck::cast(planes)
}

/// The low bytes of the first four characters, the first lowest.
fn prefix_of(string: Str) -> u32 {
    with_chars!(string, |chars| chars
        .iter()
        .take(4)
        .rev()
        .fold(0, |bytes, &c| bytes << 8 | u64::from(c) & 0xff)) as u32
}

#[inline(always)]
fn count_common(a: &Bag, b: &Bag) -> usize {
    ((a[0] & b[0]).count_ones() + (a[1] & b[1]).count_ones()) as usize
}

impl Bags {
    pub fn new(text: &Text, least_distance: fn(Resemblance) -> f64, level: Level) -> Self {
        let rows = Vec::from_iter(0..text.count() as u32);
        Self { level, least_distance, groups: Group::all(text, rows) }
    }

    fn search_group(&self, task: &Task, query: &Query, group: &Group, out: &mut dyn Collector) {
        let lengths = [query.len, group.len];
        let shorter = query.len.min(group.len);
        // In a class, two strings share the lesser of their counts: the bits that both have, and
        // no more than the query has beyond its bits.
        let bound = |in_bags: usize, prefix: usize| {
            let common = shorter.min(in_bags + query.left_out);
            (self.least_distance)(Resemblance { lengths, common, prefix })
        };
        let mut reach = out.reach(query.number);
        let Some(needed) =
            (0..=shorter.min(128)).rev().take_while(|&n| bound(n, shorter) <= reach).last()
        else {
            return;
        };
        dispatch!(self.level, |_simd| for (first, bags) in
            (0..).step_by(64).zip(group.bags.chunks(64))
        {
            let mut enough = 0u64;
            for (lane, bag) in bags.iter().enumerate() {
                enough |= u64::from(count_common(bag, &query.bag) >= needed) << lane;
            }
            for at in ones(enough).map(|lane| first + lane) {
                let prefix = match group.prefixes[at] ^ query.prefix {
                    0 => shorter,
                    differences => differences.trailing_zeros() as usize / 8,
                };
                if bound(count_common(&group.bags[at], &query.bag), prefix) <= reach {
                    pool::checkpoint();
                    task.measure(query.number, group.rows[at], out);
                    reach = out.reach(query.number);
                }
            }
        });
    }
}

struct Query {
    number: usize,
    len: usize,
    bag: Bag,
    prefix: u32,
    /// The characters for which its bag has no bit.
    left_out: usize,
}

impl Search for Bags {
    fn name(&self) -> &'static str {
        "bags"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        for number in task.range.clone() {
            pool::checkpoint();
            let string = text(task.queries).row(number);
            let len = string.count();
            let bag = bag_of(string);
            let left_out = len - count_common(&bag, &bag);
            let query = Query { number, len, bag, prefix: prefix_of(string), left_out };
            // Strings of like length come first, as they shrink a reach the most.
            let (shorter, longer) =
                self.groups.split_at(self.groups.partition_point(|group| group.len < len));
            for step in 0..shorter.len().max(longer.len()) {
                for group in longer.get(step).into_iter().chain(shorter.iter().nth_back(step)) {
                    self.search_group(task, &query, group, out);
                }
            }
        }
    }

    fn can_forget(&self) -> bool {
        true
    }

    fn forget(&mut self, space: Space, gone: &RowSet) {
        let rows = self.groups.iter().flat_map(|group| &group.rows).copied();
        self.groups =
            Group::all(text(space.rows), rows.filter(|&row| !gone.contains(row)).collect());
    }
}

impl Group {
    fn all(text: &Text, mut rows: Vec<u32>) -> Vec<Self> {
        let string = |row: &u32| text.row(*row as usize);
        rows.sort_by_key(|row| string(row).count());
        let by_length = rows.chunk_by(|a, b| string(a).count() == string(b).count());
        pool::map(by_length.flat_map(|same| same.chunks(LARGEST_GROUP)), |rows| Self {
            len: string(&rows[0]).count(),
            bags: rows.iter().map(string).map(bag_of).collect(),
            prefixes: rows.iter().map(string).map(prefix_of).collect(),
            rows: rows.to_vec(),
        })
    }
}
