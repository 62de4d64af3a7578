//! An order of the rows that makes tiles compact, so that the triangle inequality can skip them.
//!
//! Rows are grouped by their nearest pivot, and sorted by their distance from it, so that strays
//! spoil only the last tile of a cell.

use bytemuck::Zeroable;

use super::points::{Column, Points, TILE, floats};
use super::sketch;
use super::sketch::SketchedQueries;
use super::tile::Estimates;
use super::view::{Tiler, View, consecutive};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::rows::{Dense, sample};
use crate::simd::dispatch;

/// A pivot's number replaces the low bits of the distance to it.
const MOST_PIVOTS: usize = 1 << 12;
/// Fills the last tile of a cell.
pub const NO_ROW: u32 = u32::MAX;

pub fn pivot_count(rows: usize) -> usize {
    (rows / 200).min(rows.isqrt() * 3 / 2).clamp(2, MOST_PIVOTS)
}

pub fn sample_size(rows: usize) -> usize {
    (8 * pivot_count(rows)).next_multiple_of(TILE)
}

pub struct Pivots {
    points: Points,
    /// For each pivot, its distances from the first tile of the sample.
    to_probes: Vec<[f32; TILE]>,
    /// For each sampled row, the distance to its pivot, and that pivot.
    homes: Vec<(f32, usize)>,
}

impl Pivots {
    /// Takes by turns the sampled row farthest from all pivots, which gives every cluster a pivot,
    /// and one at random, which divides the large clusters.
    pub fn choose(view: &View, rows: &Dense) -> Self {
        let (width, norm, drawn) =
            (view.width(), view.embedding.norm, sample(rows.len, sample_size(rows.len)));
        let tiles =
            pool::map(drawn.chunks(TILE), |chosen| Tiler::new(view).tile(rows, chosen).to_vec());
        let mut homes = vec![[u32::MAX; TILE]; tiles.len()];
        let (mut points, mut to_probes, mut estimates) =
            (Points::new(width, 0), Vec::new(), Estimates::default());
        for pivot in 0..pivot_count(rows.len) {
            pool::checkpoint();
            let at = if pivot % 3 == 0 {
                drawn.len() - 1 - pivot % drawn.len()
            } else {
                farthest(view, &homes)
            };
            points.resize(pivot + 1);
            for (value, column) in points.point_mut(pivot).iter_mut().zip(&tiles[at / TILE]) {
                *value = floats(column)[at % TILE];
            }
            for (tile, homes) in tiles.iter().zip(&mut homes) {
                view.probes(&points).estimate(tile, &[pivot as u32], &mut estimates);
                move_home(view, homes, &estimates);
                if to_probes.len() == pivot {
                    to_probes.push(floats(&estimates.powers()[0]).map(|power| norm.root(power)));
                }
            }
        }
        let home =
            |&packed: &u32| (norm.root(f32::from_bits(packed)), packed as usize % MOST_PIVOTS);
        Self { points, to_probes, homes: homes.as_flattened().iter().map(home).collect() }
    }

    /// An estimate of the share of tiles that a query with this reach cannot skip.
    pub fn fraction_visited(&self, reach: f32) -> f64 {
        let visits = |&(distance, pivot): &(f32, usize)| {
            self.to_probes[pivot].iter().filter(|&&gap| gap <= reach + distance).count()
        };
        self.homes.iter().map(visits).sum::<usize>() as f64 / (self.homes.len() * TILE) as f64
    }

    /// The rows of each tile.
    pub fn arrange(&self, view: &View, rows: &Dense, with_bytes: bool) -> Vec<[u32; TILE]> {
        let homes = self.assign(view, rows, with_bytes);
        let homes = &homes.as_flattened()[..rows.len];
        let mut sizes = vec![0usize; self.points.count()];
        homes.iter().for_each(|&home| sizes[home as usize % MOST_PIVOTS] += 1);
        let mut ends: Vec<usize> = sizes
            .iter()
            .scan(0, |start, size| Some(std::mem::replace(start, *start + size)))
            .collect();
        let mut keys = zeroed::<u64>(rows.len);
        for (row, &home) in homes.iter().enumerate() {
            let end = &mut ends[home as usize % MOST_PIVOTS];
            keys[*end] = u64::from(home) << 32 | row as u64;
            *end += 1;
        }
        let mut tiles = vec![[NO_ROW; TILE]; sizes.iter().map(|size| size.div_ceil(TILE)).sum()];
        let (mut free_keys, mut free_tiles) = (&mut keys[..], &mut tiles[..]);
        let cells = sizes.iter().filter_map(|&size| {
            free_keys.split_off_mut(..size).zip(free_tiles.split_off_mut(..size.div_ceil(TILE)))
        });
        pool::map(cells, |(keys, tiles)| {
            keys.sort_unstable();
            tiles.as_flattened_mut().iter_mut().zip(keys).for_each(|(row, key)| *row = *key as u32);
        });
        tiles
    }

    fn assign(&self, view: &View, rows: &Dense, with_bytes: bool) -> Vec<[u32; TILE]> {
        let (level, count) = (view.embedding.level, self.points.count());
        let (pivots, everything) = (Vec::from_iter(0..count as u32), vec![f32::INFINITY; count]);
        let tiles = if with_bytes { self.points.to_tiles(level) } else { Vec::new() };
        let sketch = |(at, tile)| SketchedQueries::new(level, tile, TILE.min(count - at * TILE));
        let sketches =
            tiles.chunks(view.width()).enumerate().map(sketch).reduce(SketchedQueries::joined);
        let mut homes = zeroed::<[u32; TILE]>(rows.len.div_ceil(TILE));
        let size = pool::task_size(homes.len(), 1, 256);
        pool::map(homes.chunks_mut(size).enumerate(), |(task, homes)| {
            let (mut tiler, mut estimates) = (Tiler::new(view), Estimates::default());
            let mut coded = vec![Column::zeroed(); sketch::columns_for(view.width())];
            for (start, homes) in (task * size * TILE..).step_by(TILE).zip(homes) {
                let tile = tiler.tile(rows, &consecutive(start)[..TILE.min(rows.len - start)]);
                if with_bytes {
                    sketch::encode(level, tile, &mut coded);
                }
                *homes = [u32::MAX; TILE];
                for chosen in pivots.chunks(48) {
                    match &sketches {
                        Some(sketches) => {
                            sketches.estimate(&coded, chosen, &everything, &mut estimates)
                        }
                        None => view.probes(&self.points).estimate(tile, chosen, &mut estimates),
                    }
                    move_home(view, homes, &estimates);
                }
            }
        });
        homes
    }
}

/// Powers are not negative, so their bits sort as they do.
fn move_home(view: &View, homes: &mut [u32; TILE], estimates: &Estimates) {
    dispatch!(view.embedding.level, |_simd| {
        let mut best = *homes;
        for (pivot, powers) in estimates.iter() {
            for (home, power) in best.iter_mut().zip(floats(powers)) {
                *home = (*home).min(power.to_bits() & !(MOST_PIVOTS as u32 - 1) | pivot as u32);
            }
        }
        *homes = best;
    });
}

fn farthest(view: &View, homes: &[[u32; TILE]]) -> usize {
    dispatch!(view.embedding.level, |_simd| {
        let mut best = (0, 0);
        for (at, tile) in homes.iter().enumerate() {
            best = best.max((tile.iter().fold(0, |most, &home| most.max(home)), at));
        }
        best.1 * TILE + homes[best.1].iter().position(|&home| home == best.0).unwrap_or(0)
    })
}

/// Writes the center of a tile's points, and returns a radius around it that holds them all.
pub fn enclose(view: &View, tile: &[Column], count: usize, center: &mut Points) -> f32 {
    for (middle, column) in center.point_mut(0).iter_mut().zip(tile) {
        let mut sums = [0.0; 8];
        let (eights, rest) = floats(column)[..count].as_chunks::<8>();
        eights.iter().for_each(|eight| (0..8).for_each(|at| sums[at] += eight[at]));
        *middle = sums.iter().chain(rest).sum::<f32>() / count as f32;
    }
    let mut estimates = Estimates::default();
    view.probes(center).estimate(tile, &[0], &mut estimates);
    let farthest = floats(&estimates.powers()[0]).iter().fold(0.0, |most, &power| power.max(most));
    view.embedding.norm.root(farthest) * (1.0 + 2.0 * view.embedding.kernel_error() as f32)
}
