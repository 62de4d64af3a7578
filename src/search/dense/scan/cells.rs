//! An order of the rows that makes tiles compact, so that the triangle inequality can skip them.
//!
//! The plain algorithm: choose pivots, and group the rows by their nearest pivot. Any grouping is
//! sound, since the balls are measured afterwards.
//!
//! The tricks:
//! - A cell's rows are sorted by their distance from its pivot, so strays spoil only its last tile.
//! - A *home* is the power of a distance with the pivot's number in place of its last bits. One
//!   integer minimum then finds both, as floats that are not negative are ordered as their bits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};

use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::rows::{Dense, sample};
use crate::search::dense::points::{Column, Points, TILE, floats};
use crate::search::dense::sketch::{self, SketchedQueries};
use crate::search::dense::tile::{Estimates, GROUP, Reaches, tile_powers, write_column};
use crate::search::dense::view::{Images, Tiler, View, consecutive, listed};
use crate::simd::{Simd, as_ints, dispatch};

const MOST_PIVOTS: usize = 1 << 12;
/// Farther than any pivot. It names the first, for a point that is not a number.
const NO_HOME: u32 = !(MOST_PIVOTS as u32 - 1);
/// Fills the last tile of a cell.
pub const NO_ROW: u32 = u32::MAX;

pub fn pivot_count(rows: usize) -> usize {
    (rows / 200).min(rows.isqrt() * 3 / 2).clamp(2, MOST_PIVOTS)
}

pub fn sample_size(rows: usize) -> usize {
    (8 * pivot_count(rows)).next_multiple_of(TILE)
}

fn home(power: f32, pivot: usize) -> u32 {
    power.to_bits() & NO_HOME | pivot as u32
}

fn pivot_of(home: u32) -> usize {
    home as usize % MOST_PIVOTS
}

pub struct Pivots {
    points: Points,
    /// For each pivot, its distances from the first tile of the sample, which stands for queries.
    to_probes: Vec<[f32; TILE]>,
    /// For each sampled row, the distance to its pivot, and that pivot.
    sampled: Vec<(f32, usize)>,
}

impl Pivots {
    /// Takes two in three as the sampled row farthest from all pivots (Gonzalez, 1985), which gives
    /// every cluster a pivot, and the third at random, which divides the large clusters.
    pub fn choose(view: &View, rows: &Dense) -> Self {
        let norm = view.embedding.norm;
        let drawn = sample(rows.len, sample_size(rows.len));
        let tiles =
            pool::map(drawn.chunks(TILE), |chosen| Tiler::new(view).tile(rows, chosen).to_vec());
        let mut homes = vec![[NO_HOME; TILE]; tiles.len()];
        let mut points = Points::new(view.width(), 0);
        let mut to_probes = Vec::new();
        let mut farthest = 0;
        for pivot in 0..pivot_count(rows.len) {
            pool::checkpoint();
            let at = if pivot % 3 == 0 { drawn.len() - 1 - pivot % drawn.len() } else { farthest };
            points.resize(pivot + 1);
            for (value, column) in points.point_mut(pivot).iter_mut().zip(&tiles[at / TILE]) {
                *value = floats(column)[at % TILE];
            }
            let first_powers;
            (first_powers, farthest) =
                add_pivot(view, points.point(pivot), pivot, &tiles, &mut homes);
            to_probes.push(floats(&first_powers).map(|power| norm.root(power)));
        }
        let unpack = |&home: &u32| (norm.root(f32::from_bits(home)), pivot_of(home));
        Self { points, to_probes, sampled: homes.as_flattened().iter().map(unpack).collect() }
    }

    pub fn len(&self) -> usize {
        self.points.count()
    }

    /// An estimate of the fraction of the tiles that a query with this reach cannot skip.
    pub fn fraction_visited(&self, reach: f32) -> f64 {
        let visits = |&(distance, pivot): &(f32, usize)| {
            self.to_probes[pivot].iter().filter(|&&gap| gap <= reach + distance).count()
        };
        self.sampled.iter().map(visits).sum::<usize>() as f64 / (self.sampled.len() * TILE) as f64
    }

    /// The rows of each cell, nearest to its pivot first.
    pub fn group(&self, view: &View, rows: &Dense, with_bytes: bool) -> Lists<u32> {
        self.group_by(&self.assign(view, rows, None, with_bytes).as_flattened()[..rows.len])
    }

    fn group_by(&self, homes: &[u32]) -> Lists<u32> {
        let entries = homes.iter().enumerate();
        let keyed =
            entries.map(|(row, &home)| (pivot_of(home) as u32, u64::from(home) << 32 | row as u64));
        let mut keys = Lists::<u64>::group(self.len(), keyed);
        let mut cells = Lists::with_sizes(keys.iter().map(<[u64]>::len));
        let all = keys.chunks_mut(1).zip(cells.chunks_mut(1));
        pool::map(all.filter(|(keys, _)| !keys.is_empty()), |(keys, rows)| {
            keys.sort_unstable();
            rows.iter_mut().zip(keys).for_each(|(row, key)| *row = *key as u32);
        });
        cells
    }

    /// The cells, and the rows of each of their tiles.
    pub fn arrange(
        self,
        view: &View,
        rows: &Dense,
        images: Option<&Images>,
        with_bytes: bool,
    ) -> (Cells, Vec<[u32; TILE]>) {
        let cells =
            self.group_by(&self.assign(view, rows, images, with_bytes).as_flattened()[..rows.len]);
        let mut tiles = zeroed(cells.iter().map(|rows| rows.len().div_ceil(TILE)).sum());
        let mut starts = vec![0];
        for (cell, rows) in cells.iter().enumerate() {
            starts.push(starts[cell] + rows.len().div_ceil(TILE));
            let lanes = tiles[starts[cell]..starts[cell + 1]].as_flattened_mut();
            lanes[..rows.len()].copy_from_slice(rows);
            lanes[rows.len()..].fill(NO_ROW);
        }
        (Cells { pivots: self, starts }, tiles)
    }

    /// Each row's home.
    fn assign(
        &self,
        view: &View,
        rows: &Dense,
        images: Option<&Images>,
        with_bytes: bool,
    ) -> Vec<[u32; TILE]> {
        let level = view.embedding.level;
        let pivots = listed(0..self.len());
        let everything = vec![f32::INFINITY; self.len()];
        let tiles = if with_bytes { self.points.to_tiles(level) } else { Vec::new() };
        let sketch =
            |(at, tile)| SketchedQueries::new(level, tile, TILE.min(self.len() - at * TILE));
        let sketches =
            tiles.chunks(view.width()).enumerate().map(sketch).reduce(SketchedQueries::joined);
        let mut homes = zeroed::<[u32; TILE]>(rows.len.div_ceil(TILE));
        let size = pool::task_size(homes.len(), 1, 256);
        pool::map(homes.chunks_mut(size).enumerate(), |(task, homes)| {
            let mut tiler = Tiler::with_images(view, images);
            let mut estimates = Estimates::default();
            let mut coded = vec![Column::zeroed(); sketch::columns_for(view.width())];
            for (start, homes) in (task * size * TILE..).step_by(TILE).zip(homes) {
                let tile = tiler.tile(rows, &consecutive(start)[..TILE.min(rows.len - start)]);
                if with_bytes {
                    sketch::encode(level, tile, &mut coded);
                }
                *homes = [NO_HOME; TILE];
                for chosen in pivots.chunks(8 * GROUP) {
                    if let Some(sketches) = &sketches {
                        let reaches = Reaches::of_queries(&everything);
                        sketches.estimate(&coded, chosen, reaches, &mut estimates);
                    } else {
                        view.probes(&self.points).estimate(tile, chosen, &mut estimates);
                    }
                    move_home(view, homes, &estimates);
                }
            }
        });
        homes
    }
}

pub struct Cells {
    pub pivots: Pivots,
    /// The first tile of each cell, and then the number of tiles.
    starts: Vec<usize>,
}

impl Cells {
    pub fn tiles_of(&self, cell: usize) -> Range<usize> {
        self.starts[cell]..self.starts[cell + 1]
    }

    /// The tiles of `cell`, and of the cells nearest to it, until there are `wanted` tiles or all.
    pub fn tiles_around(&self, view: &View, cell: usize, wanted: usize) -> Vec<Range<usize>> {
        let mut tiles = vec![self.tiles_of(cell)];
        let mut count = tiles[0].len();
        if count >= wanted {
            return tiles;
        }
        let points = &self.pivots.points;
        let mut others = Vec::with_capacity(points.count());
        dispatch!(view.embedding.level, |simd| for other in 0..points.count() {
            if other != cell {
                let norm = view.embedding.norm;
                let power = norm.between(simd, points.vectors(cell), points.vectors(other));
                others.push(Reverse(home(power, other)));
            }
        });
        let mut others = BinaryHeap::from(others);
        while count < wanted
            && let Some(Reverse(nearest)) = others.pop()
        {
            let more = self.tiles_of(pivot_of(nearest));
            count += more.len();
            tiles.push(more);
        }
        tiles
    }
}

/// Moves each of a tile's points to the nearest pivot in `estimates`, if that is nearer.
fn move_home(view: &View, homes: &mut [u32; TILE], estimates: &Estimates) {
    dispatch!(view.embedding.level, |_simd| {
        let mut best = *homes;
        for (pivot, powers) in estimates.iter() {
            for (best, &power) in best.iter_mut().zip(floats(powers)) {
                *best = (*best).min(home(power, pivot));
            }
        }
        *homes = best;
    });
}

/// Moves to a new pivot the points of `tiles` that are nearest to it. Returns the powers of its
/// distances from the first tile, and the point that is now farthest from its home.
fn add_pivot(
    view: &View,
    point: &[f32],
    pivot: usize,
    tiles: &[Vec<Column>],
    homes: &mut [[u32; TILE]],
) -> (Column, usize) {
    let mut first_powers = Column::zeroed();
    let farthest = dispatch!(view.embedding.level, |simd| {
        let (power_bits, number) = (simd.splat_int(NO_HOME), simd.splat_int(pivot as u32));
        let mut most = simd.splat_int(0);
        for (at, (tile, homes)) in tiles.iter().zip(&mut *homes).enumerate() {
            let powers = tile_powers(simd, view.embedding.norm, point, cast_slice(tile), TILE);
            if at == 0 {
                write_column(simd, &powers, &mut first_powers);
            }
            for (homes, powers) in homes.as_chunks_mut().0.iter_mut().zip(powers) {
                let here = simd.or(simd.and(as_ints(simd, powers), power_bits), number);
                let [nearer, _] = simd.min_max_ints(simd.load_ints(homes), here);
                *homes = simd.store_ints(nearer);
                [_, most] = simd.min_max_ints(most, nearer);
            }
        }
        let most = simd.store_ints(most).into_iter().fold(0, u32::max);
        let tile = homes.iter().position(|homes| homes.contains(&most)).unwrap_or(0);
        tile * TILE + homes[tile].iter().position(|&own| own == most).unwrap_or(0)
    });
    (first_powers, farthest)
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
    // The kernel errs once here, and once more between a query and the center.
    view.embedding.norm.root(farthest) * (1.0 + 2.0 * view.embedding.kernel_error() as f32)
}
