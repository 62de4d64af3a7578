//! Multi-index hashing (Norouzi, Punjani and Fleet, 2012), for rows that differ in few positions.
//!
//! Cut disjoint pieces out of the rows, and give piece `i` a radius `r_i`, with the sum of all
//! `r_i + 1` above the whole radius. Then a near row is within `r_i` of the query on some piece,
//! and is found by looking up every value that near in the piece's table.

use super::bits;
use crate::base::lists::Lists;
use crate::base::pool;
use crate::rows::Bits;
use crate::search::{Collector, Search, Task};
use crate::simd::{Level, dispatch, prefetch};

/// A table takes up to 12 bytes a row.
const MOST_TABLES: usize = 7;
const MOST_FLIPS: usize = 3;
/// In cycles.
const LOOKUP_COST: f64 = 45.0;
const ENTRY_COST: f64 = 2.0;
const BUILD_COST: f64 = 40.0;

#[derive(Clone, Copy)]
struct Piece {
    start: usize,
    len: usize,
    radius: usize,
}

struct HashTable {
    piece: Piece,
    /// Every value with at most the piece's radius of bits.
    flips: Vec<u32>,
    /// For each value of the piece, the signature and the number of each row that has it.
    buckets: Lists<[u32; 2], u32>,
}

pub struct Hashed {
    level: Level,
    radius: usize,
    tables: Vec<HashTable>,
}

impl Hashed {
    /// `None` unless a query, with its share of the building, costs less than `to_beat` cycles.
    pub fn new(
        rows: &Bits,
        level: Level,
        radius: usize,
        queries: usize,
        to_beat: f64,
    ) -> Option<Self> {
        let len = rows.len as f64;
        let cost =
            |piece: &Piece, bucket: f64| piece.lookups() * (LOOKUP_COST + ENTRY_COST * bucket);
        let if_uniform = |pieces: &Vec<Piece>| {
            let each = |piece: &Piece| {
                cost(piece, len / f64::from(1 << piece.len)) + BUILD_COST * len / queries as f64
            };
            pieces.iter().map(each).sum::<f64>()
        };
        let options =
            (1..=MOST_TABLES.min(radius + 1)).filter_map(|count| cut(rows, radius, count));
        let pieces = options
            .min_by(|a, b| if_uniform(a).total_cmp(&if_uniform(b)))
            .filter(|best| if_uniform(best) < to_beat)?;
        let tables = pool::map(pieces, |piece| HashTable::new(rows, piece));
        // Real rows crowd into some buckets, and so do real queries.
        let crowding = |table: &HashTable| {
            table.buckets.iter().map(|bucket| (bucket.len() as f64).powi(2)).sum::<f64>() / len
        };
        let measured: f64 = tables.iter().map(|table| cost(&table.piece, crowding(table))).sum();
        (measured < to_beat).then_some(Self { level, radius, tables })
    }
}

/// `count` pieces, with the radius spread evenly, unless one would need too many lookups.
fn cut(rows: &Bits, radius: usize, count: usize) -> Option<Vec<Piece>> {
    let (stride, allowance) = (rows.width / count, radius + 1);
    let len = stride.min(rows.len.ilog2() as usize).min(24);
    let piece = |at: usize| Piece { start: at * stride, len, radius: (allowance + at) / count - 1 };
    (len > 0 && allowance.div_ceil(count) <= MOST_FLIPS + 1)
        .then(|| (0..count).map(piece).collect())
}

impl Piece {
    #[inline(always)]
    fn of(self, row: &[u64]) -> u32 {
        let next = row.get(self.start / 64 + 1).copied().unwrap_or(0);
        let both = u128::from(row[self.start / 64]) | u128::from(next) << 64;
        (both >> (self.start % 64)) as u32 & ((1 << self.len) - 1)
    }

    fn lookups(self) -> f64 {
        let choose = |flips: usize| {
            (0..flips)
                .map(|at| self.len.saturating_sub(at) as f64 / (at + 1) as f64)
                .product::<f64>()
        };
        (0..=self.radius).map(choose).sum()
    }
}

/// Folding by exclusive or never adds a difference.
#[inline(always)]
fn signature(row: &[u64]) -> u32 {
    let folded = row.iter().fold(0, |all, word| all ^ word);
    (folded ^ folded >> 32) as u32
}

impl HashTable {
    fn new(rows: &Bits, piece: Piece) -> Self {
        let entry = |row: usize| (piece.of(rows.row(row)), [signature(rows.row(row)), row as u32]);
        let buckets = Lists::group(1 << piece.len, (0..rows.len).map(entry));
        let mut flips = vec![0u32];
        for bit in 0..piece.len {
            let spare: Vec<_> =
                flips.iter().filter(|flip| (flip.count_ones() as usize) < piece.radius).collect();
            let more: Vec<_> = spare.into_iter().map(|flip| flip | 1 << bit).collect();
            flips.extend(more);
        }
        Self { piece, flips, buckets }
    }
}

impl Search for Hashed {
    fn name(&self) -> &'static str {
        "hashed"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let (mut buckets, mut suspects) = (Vec::new(), Vec::new());
        for query in task.range.clone() {
            pool::checkpoint();
            let row = bits(task.queries).row(query);
            // Finding all the buckets before reading any lets their cache misses overlap.
            for table in &self.tables {
                let key = table.piece.of(row);
                buckets.extend(table.flips.iter().map(|flip| {
                    let bucket = table.buckets.of((key ^ flip) as usize);
                    prefetch(&bucket[..bucket.len().min(24)]);
                    bucket
                }));
            }
            let (own, radius) = (signature(row), self.radius);
            dispatch!(self.level, |_simd| for bucket in buckets.drain(..) {
                for &[other, number] in bucket {
                    if (own ^ other).count_ones() as usize <= radius {
                        suspects.push(number);
                    }
                }
            });
            suspects.sort_unstable();
            suspects.dedup();
            suspects.drain(..).for_each(|suspect| task.measure(query, suspect, out));
        }
    }

    fn queries_per_task(&self, queries: usize) -> usize {
        pool::task_size(queries, 16, 256)
    }

    fn block_size(&self) -> usize {
        4096
    }
}
