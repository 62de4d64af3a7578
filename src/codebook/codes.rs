//! Points as `step * code`, with a signed byte for each coordinate, and the kernel that finds their
//! nearest centroids.
//!
//! The plain algorithm: `d^2 = |p|^2 + |c|^2 - 2 p.c` for each centroid, and a sort.
//!
//! The tricks:
//! - Codes are so short that every dot product fits in 16 bits. So every instruction set can use
//!   its quickest sums, and all get the same.
//! - A distance and a tag make one key, and each lane keeps its four least keys without a branch.
//!   That loses a near centroid only if four nearer ones fall in its lane.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::Frame;
use crate::rows::Rows;
use crate::simd::{
    ByteDot, LANES, Lanes, Level, Simd, as_ints, dispatch, dispatch_dot, sort, sums_that_cancel,
    window,
};

pub const TILE: usize = 64;
const STRIPS: usize = TILE / LANES;
/// The points that go through a tile together.
const GROUP: usize = 6;
/// The most that a code's squares add up to. By Cauchy-Schwarz, no part of a dot product is more.
const LARGEST_SQUARE: i32 = i16::MAX as i32;
/// A code's length before rounding: far enough under `sqrt(LARGEST_SQUARE)`, which is 181, that
/// rounding seldom takes it past.
const LENGTH: f32 = 175.0;
/// No instruction set's `QUERY_LIMIT` is lower.
const LARGEST_CODE: f32 = 64.0;
/// Adding this to a small float rounds it, and leaves the result in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;
/// The low bits of a key, which hold the tag of a centroid. The others hold its distance.
const TAGS: u32 = (Leaders::MOST_TILES * TILE) as u32 - 1;

pub fn length(point: &[f32]) -> f32 {
    let mut squares = [0f32; LANES];
    for vector in point.chunks(LANES) {
        squares.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value * value);
    }
    squares.iter().sum::<f32>().sqrt()
}

/// Scales a point to a new length, unless it is at the origin.
pub fn stretch(point: &mut [f32], new_length: f32) {
    let factor = new_length / length(point);
    if factor.is_finite() {
        point.iter_mut().for_each(|value| *value *= factor);
    }
}

/// Writes the code of a `point`, and returns its step and its squared length. Both slices are
/// padded to whole vectors.
#[inline(always)]
fn quantize(point: &[f32], code: &mut [i8]) -> (f32, f32) {
    let mut squares = [0f32; LANES];
    let mut largest = [1e-12f32; LANES];
    for vector in point.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            let size = vector[lane].abs();
            squares[lane] += size * size;
            largest[lane] = if size > largest[lane] { size } else { largest[lane] };
        }
    }
    let length = squares.iter().sum::<f32>().sqrt();
    let mut step = (largest.into_iter().fold(0.0, f32::max) / LARGEST_CODE).max(length / LENGTH);
    loop {
        let inverse = step.recip();
        let mut square = 0i32;
        for (to, value) in code.iter_mut().zip(point) {
            *to = (value * inverse + ROUNDER).to_bits() as i8;
            square += i32::from(*to) * i32::from(*to);
        }
        if square <= LARGEST_SQUARE {
            return (step, square as f32 * step * step);
        }
        step *= 1.05;
    }
}

/// What [`ByteDot::dot_bytes`] needs added to the codes of points, and whether its sums are short.
fn format(level: Level) -> (i32, bool) {
    fn of<S: ByteDot>(_: S) -> (i32, bool) {
        (S::ROW_BIAS, S::SHORT_SUMS)
    }
    dispatch_dot!(level, |simd| of(simd))
}

pub struct Codes {
    level: Level,
    /// The words of a point.
    stride: usize,
    /// Adding the bias to a byte flips these bits.
    flipped: i8,
    words: Vec<u32>,
    /// Each point's step and squared length.
    sizes: Vec<(f32, f32)>,
}

impl Codes {
    pub fn of_rows(level: Level, frame: &Frame, rows: &Rows, range: Range<usize>) -> Self {
        let padded = frame.width().next_multiple_of(LANES);
        let flipped = format(level).0 as i8;
        let mut words = vec![0; range.len() * padded / 4];
        let mut sizes = Vec::with_capacity(range.len());
        let mut cells = vec![0.0; frame.width()];
        let mut point = vec![0.0; padded];
        let codes = cast_slice_mut::<u32, i8>(&mut words).chunks_mut(padded);
        dispatch!(level, |_simd| for (row, code) in range.zip(codes) {
            frame.write_point(rows, row, &mut cells, &mut point);
            sizes.push(quantize(&point, code));
            code.iter_mut().for_each(|byte| *byte ^= flipped);
        });
        Self { level, stride: padded / 4, flipped, words, sizes }
    }

    pub fn joined(mut self, mut more: Self) -> Self {
        self.words.append(&mut more.words);
        self.sizes.append(&mut more.sizes);
        self
    }

    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    #[inline(always)]
    fn words(&self, point: u32) -> &[u32] {
        &self.words[point as usize * self.stride..][..self.stride]
    }

    /// Moves a centroid to the stretched mean of some weighted points, unless there are none.
    pub fn average(&self, points: impl Iterator<Item = (u32, f32)> + Clone, centroid: &mut [f32]) {
        let total: f32 = points.clone().map(|(_, weight)| weight).sum();
        if total == 0.0 {
            return;
        }
        centroid.fill(0.0);
        let flipped = self.flipped;
        let mut mean_length = 0.0;
        dispatch!(self.level, |_simd| for (point, weight) in points {
            let (step, square) = self.sizes[point as usize];
            let share = weight / total;
            mean_length += square.sqrt() * share;
            for (sum, &byte) in centroid.iter_mut().zip(cast_slice::<_, i8>(self.words(point))) {
                *sum += f32::from(byte ^ flipped) * (step * share);
            }
        });
        stretch(centroid, mean_length);
    }

    /// The nearest centroids to each of some `points`, tagged by their positions in `tiles`.
    pub fn leaders(&self, points: &[u32], tiles: &[Tile]) -> Vec<Leaders> {
        let mut leaders = vec![Leaders::NONE; points.len()];
        for (slot, tile) in (0..).zip(tiles) {
            let visitors = (0..).zip(points).map(|(at, &point)| [point, at, slot]);
            self.meet(tile, &Vec::from_iter(visitors), &mut leaders);
        }
        leaders
    }

    /// Runs `visitors` over a tile. Each is a point, the position of its `leaders`, and the slot
    /// that the tile has in its tags.
    pub fn meet(&self, tile: &Tile, visitors: &[[u32; 3]], leaders: &mut [Leaders]) {
        let (groups, rest) = visitors.as_chunks::<GROUP>();
        dispatch_dot!(self.level, |simd| {
            for group in groups {
                self.meet_group(simd, tile, group, leaders);
            }
            for &visitor in rest {
                self.meet_strips::<_, 1, STRIPS>(simd, tile, 0, &[visitor], leaders);
            }
        });
    }

    #[inline(always)]
    fn meet_group<S: ByteDot>(
        &self,
        simd: S,
        tile: &Tile,
        group: &[[u32; 3]; GROUP],
        leaders: &mut [Leaders],
    ) {
        if S::WIDE {
            return self.meet_strips::<S, GROUP, STRIPS>(simd, tile, 0, group, leaders);
        }
        for strip in 0..STRIPS {
            self.meet_strips::<S, GROUP, 1>(simd, tile, strip, group, leaders);
        }
    }

    /// `P` points and `N` strips, whose sums fit in the registers.
    #[inline(always)]
    fn meet_strips<S: ByteDot, const P: usize, const N: usize>(
        &self,
        simd: S,
        tile: &Tile,
        first: usize,
        visitors: &[[u32; 3]; P],
        leaders: &mut [Leaders],
    ) {
        let mut words: [&[u32]; P] = [&[]; P];
        let mut sums = [[simd.splat_int(0); N]; P];
        for at in 0..P {
            words[at] = &self.words(visitors[at][0])[..tile.columns.len()];
            for (strip, sum) in (first..).zip(&mut sums[at]) {
                *sum = simd.load_ints(window(&tile.first_sums, strip * LANES));
            }
        }
        for (word, column) in tile.columns.iter().enumerate() {
            for at in 0..P {
                for strip in 0..N {
                    let centroids = simd.load_ints(&column[first + strip].0);
                    let point = simd.splat_int(words[at][word]);
                    sums[at][strip] = simd.dot_bytes(sums[at][strip], point, centroids);
                }
            }
        }
        let mut dots = [[Lanes::zeroed(); N]; P];
        for at in 0..P {
            for strip in 0..N {
                dots[at][strip].0 = simd.store_ints(simd.widen_sums(sums[at][strip]));
            }
        }
        for (&[point, position, slot], dots) in visitors.iter().zip(&dots) {
            let (step, square) = self.sizes[point as usize];
            let own = &mut leaders[position as usize];
            for (strip, dots) in (first..).zip(dots) {
                let start = strip * LANES;
                let steps = simd.mul(simd.load(window(&tile.steps, start)), simd.splat(2.0 * step));
                let products = simd.mul(simd.to_floats(simd.load_ints(&dots.0)), steps);
                let squares = simd.add(simd.load(window(&tile.squares, start)), simd.splat(square));
                // Rounding can take a square just under 0.
                let plain = simd.abs(simd.sub(squares, products));
                let penalties = simd.load(window(&tile.penalties, start));
                let distances = as_ints(simd, simd.mul(plain, penalties));
                let lanes = simd.load_ints(&std::array::from_fn(|lane| lane as u32));
                let tags = simd.add_ints(lanes, simd.splat_int(slot * TILE as u32 + start as u32));
                own.insert(simd, simd.or(simd.and(distances, simd.splat_int(!TAGS)), tags));
            }
        }
    }
}

/// The codes of up to 64 centroids. A lane without one is infinitely far from every point.
pub struct Tile {
    columns: Vec<[Lanes; STRIPS]>,
    first_sums: [u32; TILE],
    steps: [f32; TILE],
    squares: [f32; TILE],
    pub penalties: [f32; TILE],
}

impl Tile {
    pub fn new(level: Level, centroids: &[f32], width: usize) -> Self {
        let padded = width.next_multiple_of(LANES);
        let mut columns = vec![[Lanes::zeroed(); STRIPS]; width.div_ceil(4)];
        let words: &mut [[u32; TILE]] = cast_slice_mut(&mut columns);
        let mut steps = [0.0; TILE];
        let mut squares = [f32::INFINITY; TILE];
        let mut point = vec![0.0; padded];
        let mut code = vec![0u32; padded / 4];
        let (bias, has_short_sums) = format(level);
        let first_sums = dispatch!(level, |_simd| {
            for (lane, centroid) in centroids.chunks(width).enumerate() {
                point[..width].copy_from_slice(centroid);
                (steps[lane], squares[lane]) = quantize(&point, cast_slice_mut(&mut code));
                words.iter_mut().zip(&code).for_each(|(column, &word)| column[lane] = word);
            }
            sums_that_cancel(words, bias, has_short_sums)
        });
        Self { columns, first_sums, steps, squares, penalties: [1.0; TILE] }
    }

    pub fn all(level: Level, centroids: &[f32], width: usize) -> Vec<Self> {
        centroids.chunks(TILE * width).map(|some| Self::new(level, some, width)).collect()
    }
}

/// A centroid that is near some point.
pub struct Near {
    /// Its tile's slot times 64, plus its lane.
    pub tag: u32,
    /// The squared distance, times its penalty.
    pub square: f32,
}

/// The least keys that one point has met in each lane, ascending.
#[derive(Clone, Copy)]
pub struct Leaders([Lanes; 4]);

impl Leaders {
    /// That a point can meet, as slots 0 and up.
    pub const MOST_TILES: usize = 32;
    pub const NONE: Self = Self([Lanes([u32::MAX; LANES]); 4]);

    #[inline(always)]
    fn insert<S: Simd>(&mut self, simd: S, mut keys: S::Ints) {
        for kept in &mut self.0 {
            let lesser;
            [lesser, keys] = simd.min_max_ints(simd.load_ints(&kept.0), keys);
            kept.0 = simd.store_ints(lesser);
        }
    }

    /// The tag of the nearest.
    pub fn first(&self) -> u32 {
        self.0[0].0.into_iter().fold(u32::MAX, u32::min) & TAGS
    }

    /// The nearest first. `keys` is working space.
    pub fn ranked<'a>(
        &self,
        level: Level,
        keys: &'a mut Vec<u32>,
    ) -> impl Iterator<Item = Near> + use<'a> {
        keys.clear();
        keys.extend_from_slice(cast_slice(&self.0));
        sort(level, keys);
        let near = |&key: &u32| Near { tag: key & TAGS, square: f32::from_bits(key & !TAGS) };
        keys.iter().map(near).take_while(|near| near.square.is_finite())
    }
}
