//! Ward's method on a table of all the costs, for rows that are few beside their columns.
//!
//! A search would measure each pair several times, and more often still among ties. Here each is
//! measured once, and a union's costs follow by the formula of Lance and Williams.

use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::progress::Progress;
use crate::refine::distances::{BLOCK, Blocks};
use crate::refine::linkage::{Clusters, Merge, chain};
use crate::refine::matrix::Matrix;
use crate::rows::Float;
use crate::simd::{LANES, Level, dispatch};

/// Whether a table is the quicker. It then takes 32 MB at most, or no more than a search would.
pub fn suits(len: usize, width: usize) -> bool {
    len <= (256 + 16 * width).min(2048).max(2 * width)
}

pub fn merges<T: Float>(
    matrix: Matrix<T>,
    weights: Vec<f64>,
    level: Level,
    progress: &Progress,
) -> Vec<Merge> {
    let len = matrix.len();
    let stride = len.next_multiple_of(LANES);
    let mut inverses = Vec::from_iter(weights.iter().map(|weight| weight.recip()));
    inverses.resize(stride, 1.0);
    let mut costs = zeroed::<f64>(len * stride);
    let blocks = Blocks::new(matrix, level);
    let size = blocks.rows_at_once().min(4 * BLOCK);
    // Measuring takes most of the time, and the later rows have more before them.
    let done = |rows: usize| rows * rows / len;
    pool::map(pool::ranges(0..len, size).zip(costs.chunks_mut(size * stride)), |(rows, lines)| {
        blocks.measure_leading(
            rows.end.div_ceil(BLOCK),
            matrix,
            rows.clone(),
            #[inline(always)]
            |row, block, mut squares| {
                let own = inverses[row];
                for (square, other) in
                    squares.iter_mut().zip(&inverses.as_chunks::<BLOCK>().0[block])
                {
                    *square /= own + other;
                }
                lines[(row - rows.start) * stride..].as_chunks_mut().0[block] = squares;
            },
        );
        progress.advance(done(rows.end) - done(rows.start));
    });
    mirror(&mut costs, len, stride);
    let mut penalties = vec![0.0; len];
    penalties.resize(stride, f64::INFINITY);
    let remaining = Vec::from_iter(0..len as u32);
    let mut merges = chain(len, &mut Table { costs, stride, weights, penalties, remaining, level });
    merges.iter_mut().for_each(|merge| merge.height = (2.0 * merge.height).sqrt());
    merges
}

/// Copies the costs under the diagonal to their places above it, and makes the diagonal infinite.
fn mirror(costs: &mut [f64], len: usize, stride: usize) {
    // So many rows at a time fill whole cache lines above.
    for rows in pool::ranges(0..len, BLOCK) {
        pool::checkpoint();
        for column in 0..rows.end {
            for row in rows.start.max(column + 1)..rows.end {
                costs[column * stride + row] = costs[row * stride + column];
            }
        }
        rows.for_each(|row| costs[row * stride + row] = f64::INFINITY);
    }
}

struct Table {
    /// A line of `stride` for each cluster.
    costs: Vec<f64>,
    stride: usize,
    weights: Vec<f64>,
    /// To be added to a line: infinite where there is no cluster, and otherwise 0.
    penalties: Vec<f64>,
    remaining: Vec<u32>,
    level: Level,
}

impl Clusters for Table {
    const TAKE_TURNS: bool = true;

    fn exists(&self, cluster: u32) -> bool {
        self.penalties[cluster as usize] == 0.0
    }

    /// Among ties it is the next after `cluster`, going round, so that equal rows pair off.
    fn nearest(&mut self, cluster: u32) -> Option<(u32, f64)> {
        let line = &self.costs[cluster as usize * self.stride..][..self.stride];
        let costs = |part: usize| -> [f64; LANES] {
            let [line, penalties] =
                [line, &self.penalties].map(|all| &all[part * LANES..][..LANES]);
            std::array::from_fn(|lane| line[lane] + penalties[lane])
        };
        let parts = self.stride / LANES;
        dispatch!(self.level, |_simd| {
            let lesser = |a: f64, b: f64| if a < b { a } else { b };
            let mut minima = [f64::INFINITY; LANES];
            for part in 0..parts {
                for (least, cost) in minima.iter_mut().zip(costs(part)) {
                    *least = lesser(cost, *least);
                }
            }
            let least = minima.into_iter().fold(f64::INFINITY, lesser);
            if least == f64::INFINITY {
                return None;
            }
            let mut first: Option<usize> = None;
            let steps_to = |other: usize| other.wrapping_sub(cluster as usize);
            for lane in (0..LANES).filter(|&lane| minima[lane] == least) {
                let start = (cluster as usize + LANES - lane) / LANES;
                let mut others = (start..parts).chain(0..start).map(|part| part * LANES + lane);
                let found = others.find(|&other| line[other] + self.penalties[other] == least);
                first = first.into_iter().chain(found).min_by_key(|&other| steps_to(other));
            }
            first.map(|other| (other as u32, least))
        })
    }

    fn merge(&mut self, gone: u32, kept: u32) -> u32 {
        self.remaining.retain(|&cluster| cluster != gone);
        let Self { costs, stride, weights, .. } = self;
        let pair = [kept, gone].map(|cluster| cluster as usize);
        let [own_weight, other_weight] = pair.map(|at| weights[at]);
        let spans = pair.map(|at| at * *stride..(at + 1) * *stride);
        let [own, other] = costs.get_disjoint_mut(spans).expect("two clusters");
        let between = own[pair[1]];
        // Nothing cancels, since `between` is no more than either of the other two costs.
        dispatch!(self.level, |_simd| {
            for ((own, other), weight) in own.iter_mut().zip(&*other).zip(&*weights) {
                let both = (own_weight + weight) * *own + (other_weight + weight) * other;
                *own = (both - weight * between) / (own_weight + other_weight + weight);
            }
        });
        for third in self.remaining.iter().map(|&cluster| cluster as usize) {
            costs[third * *stride + pair[0]] = costs[pair[0] * *stride + third];
        }
        weights[pair[0]] += other_weight;
        self.penalties[pair[1]] = f64::INFINITY;
        kept
    }
}
