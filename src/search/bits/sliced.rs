//! The plain algorithm counts the bits that a query shares with each row, word by word.
//!
//! Here bits are stored column by column. A query adds up only the columns in which it has a bit, for 512
//! rows at once, and so counts what it shares with each. Rows are sorted by their own counts, so
//! that one threshold suits a whole block.

use super::bits;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::{RowSet, ones};
use crate::metric::reference::counted;
use crate::metric::{Formula, Metric, Space};
use crate::rows::{Bits, sample};
use crate::search::overlap::Overlap;
use crate::search::plane::{Flags, PLANE_ROWS, Plane};
use crate::search::{Collector, Search, Task};
use crate::simd::{Level, Simd, dispatch};

/// Columns are added eight at a time.
type Eight = [u32; 8];

pub struct Sliced {
    level: Level,
    /// Each row's number of bits and its row number, ascending.
    rows: Vec<(u32, u32)>,
    /// For each block, a plane for each column and one that is empty.
    planes: Vec<Plane>,
    columns: usize,
}

fn count(row: &[u64]) -> u32 {
    row.iter().map(|word| word.count_ones()).sum()
}

/// In cycles.
pub fn query_cost(rows: &Bits) -> f64 {
    let drawn = sample(rows.len, 16);
    let set: u32 = drawn.iter().map(|&row| count(rows.row(row as usize))).sum();
    (50.0 + 1.5 * f64::from(set) / drawn.len() as f64) * rows.len.div_ceil(PLANE_ROWS) as f64
}

impl Sliced {
    pub fn new(all: &Bits, level: Level) -> Self {
        let counted = |part: std::ops::Range<usize>| {
            part.map(|row| (count(all.row(row)), row as u32)).collect::<Vec<_>>()
        };
        let mut rows = pool::map(pool::ranges(0..all.len, 4096), counted).concat();
        rows.sort_by_key(|row| row.0);
        Self::of_sorted(all, level, rows)
    }

    fn of_sorted(all: &Bits, level: Level, rows: Vec<(u32, u32)>) -> Self {
        let columns = 64 * all.words_per_row();
        let mut planes = zeroed::<Plane>(rows.len().div_ceil(PLANE_ROWS) * (columns + 1));
        pool::map(planes.chunks_mut(columns + 1).zip(rows.chunks(PLANE_ROWS)), |(planes, rows)| {
            for (group, rows) in rows.chunks(64).enumerate() {
                for (word, planes) in planes.chunks_exact_mut(64).enumerate() {
                    let mut square = [0; 64];
                    square
                        .iter_mut()
                        .zip(rows)
                        .for_each(|(cell, row)| *cell = all.row(row.1 as usize)[word]);
                    transpose(&mut square);
                    planes.iter_mut().zip(square).for_each(|(plane, cell)| plane.0[group] = cell);
                }
            }
        });
        Self { level, rows, planes, columns }
    }

    /// The columns of a query's bits, padded with the empty one.
    fn columns_of(&self, query: &[u64]) -> Vec<Eight> {
        let set = query
            .iter()
            .enumerate()
            .flat_map(|(at, &word)| ones(word).map(move |bit| (64 * at + bit) as u32));
        let mut columns: Vec<u32> = set.collect();
        columns.resize(columns.len().next_multiple_of(8), self.columns as u32);
        columns.as_chunks().0.to_vec()
    }
}

impl Search for Sliced {
    fn name(&self) -> &'static str {
        "sliced"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let queries = bits(task.queries);
        let Metric { formula: Formula::Columns(sum), overlap_filter: Some(rule), .. } =
            *task.space.metric
        else {
            unreachable!("planned for a metric on bits")
        };
        let overlap =
            |out: &dyn Collector, query| Overlap::new(rule, out.reach(query), queries.width);
        let prepare = |query| {
            (
                query,
                count(queries.row(query)),
                self.columns_of(queries.row(query)),
                overlap(out, query),
            )
        };
        let mut prepared: Vec<_> = task.range.clone().map(prepare).collect();
        let mut counter = [Plane::NONE; 32];
        let final_reach = out.radii().outer;
        for (planes, rows) in self.planes.chunks(self.columns + 1).zip(self.rows.chunks(PLANE_ROWS))
        {
            pool::checkpoint();
            let real = if rows.len() == PLANE_ROWS { Plane::ALL } else { Plane::of(0..rows.len()) };
            let (fewest, most) = (rows[0].0, rows[rows.len() - 1].0);
            dispatch!(self.level, |simd| for (query, own, columns, needs) in &mut prepared {
                let needed =
                    |needs: &Overlap| needs.needed(f64::from(*own + fewest), 1e-12).0.ceil() as u32;
                let mut threshold = needed(needs);
                if threshold > most.min(*own) {
                    continue;
                }
                let counter = &mut counter[..(*own | 7).ilog2() as usize + 1];
                add_columns(simd, planes, columns, counter);
                let near = at_least(simd, counter, threshold) & real.load(simd);
                if near.is_empty() {
                    continue;
                }
                let mut left = near.store();
                for word in 0..left.0.len() {
                    while left.0[word] != 0 {
                        let lane = 64 * word + left.0[word].trailing_zeros() as usize;
                        left.0[word] &= left.0[word] - 1;
                        let shared =
                            counter.iter().rev().fold(0, |sum, plane| 2 * sum + plane.get(lane));
                        let union = (*own + rows[lane].0) as usize - shared;
                        out.offer(
                            *query,
                            rows[lane].1,
                            counted(sum, union - shared, union, queries.width),
                        );
                        if out.reach(*query) > final_reach {
                            *needs = overlap(out, *query);
                            if needed(needs) > threshold {
                                threshold = needed(needs);
                                left =
                                    (left.load(simd) & at_least(simd, counter, threshold)).store();
                            }
                        }
                    }
                }
            });
        }
    }

    fn can_forget(&self) -> bool {
        true
    }

    fn forget(&mut self, space: Space, gone: &RowSet) {
        let kept = self.rows.iter().copied().filter(|row| !gone.contains(row.1)).collect();
        *self = Self::of_sorted(bits(space.rows), self.level, kept);
    }

    fn queries_per_task(&self, queries: usize) -> usize {
        // Each task reads the whole index.
        queries.div_ceil(2 * pool::threads()).clamp(1, 512)
    }

    fn block_size(&self) -> usize {
        (1024 * pool::threads()).min(self.rows.len() / 16).max(256)
    }
}

/// A tree of carry-save adders (Harley and Seal). `counter` has at least three planes.
#[inline(always)]
fn add_columns<S: Simd>(simd: S, planes: &[Plane], columns: &[Eight], counter: &mut [Plane]) {
    #[inline(always)]
    fn add<S: Simd>(sum: &mut Flags<S>, a: Flags<S>, b: Flags<S>) -> Flags<S> {
        let carry = (*sum & a) | (b & (*sum | a));
        *sum = *sum ^ a ^ b;
        carry
    }
    let (low, high) = counter.split_first_chunk_mut::<3>().expect("three planes");
    let [mut units, mut twos, mut fours] = [Flags::filled(simd, false); 3];
    high.fill(Plane::NONE);
    for eight in columns {
        let mut pairs = [units; 4];
        for at in 0..4 {
            let (a, b) = (&planes[eight[2 * at] as usize], &planes[eight[2 * at + 1] as usize]);
            pairs[at] = add(&mut units, a.load(simd), b.load(simd));
        }
        let halves = [add(&mut twos, pairs[0], pairs[1]), add(&mut twos, pairs[2], pairs[3])];
        add(&mut fours, halves[0], halves[1]).add_to(high);
    }
    (low[0], low[1], low[2]) = (units.store(), twos.store(), fours.store());
}

/// Past the counter's range, it passes too many rows rather than too few.
#[inline(always)]
fn at_least<S: Simd>(simd: S, counter: &[Plane], threshold: u32) -> Flags<S> {
    let mut enough = Flags::filled(simd, true);
    for (bit, plane) in counter.iter().enumerate() {
        let (plane, optional) = (plane.load(simd), Flags::filled(simd, threshold >> bit & 1 == 0));
        enough = (enough & plane) | (optional & (enough | plane));
    }
    enough
}

/// Swaps bit `j` of word `i` with bit `i` of word `j`.
fn transpose(square: &mut [u64; 64]) {
    let mut mask = u64::from(u32::MAX);
    for gap in [32, 16, 8, 4, 2, 1] {
        for pair in square.chunks_exact_mut(2 * gap) {
            let (upper, lower) = pair.split_at_mut(gap);
            for (a, b) in upper.iter_mut().zip(lower) {
                let moved = (*a >> gap ^ *b) & mask;
                (*a, *b) = (*a ^ moved << gap, *b ^ moved);
            }
        }
        mask ^= mask << (gap / 2);
    }
}
