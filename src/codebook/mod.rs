//! Puts rows in buckets, for an approximate search. A bucket is a k-means centroid, and a row is in
//! its few nearest, so near rows mostly share one.
//!
//! ```text
//! frame       makes rows into points
//! codes       quantizes points, and finds their nearest centroids in a tile
//! training    finds the centroids
//! penalty     evens out their sizes
//! sampling    finds true pairs, by which the caller judges the buckets
//! ```
//!
//! Centroids are in *groups* of up to one tile, each with a centroid of its own, and a row is
//! compared only with those of its nearest groups.
//!
//! Which pairs are found rests on this module, so it gives the same bits on every machine: its dot
//! products are integers, and no sum of floats is fused, or ordered by the threads or the lanes.

mod codes;
mod frame;
mod penalty;
pub mod sampling;
mod training;

use std::ops::Range;

use codes::{Codes, Leaders, Near, TILE, Tile};
pub use frame::Frame;
pub use training::train;

use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::progress::Progress;
use crate::rows::{Buckets, Rows};
use crate::simd::Level;

/// The most buckets that a row can be in.
pub const MOST_PER_ROW: usize = 32;
/// A bucket's number has 16 bits.
const MOST_GROUPS: usize = Buckets::EMPTY as usize / TILE;
/// Enough rows that dozens of them meet each group, and few enough to stay in the cache.
const ROWS_PER_TASK: usize = 2048;
/// How much a bucket's distance counts beside its rank. See [`Choice::depth`].
const DISTANCE_WEIGHT: f32 = 2.0;

/// Points in the frame, one after another.
pub struct Centroids {
    pub of_groups: Vec<f32>,
    /// For each group.
    pub of_buckets: Vec<Vec<f32>>,
    /// By bucket number, which starts at a multiple of 64 in each group.
    pub penalties: Vec<f32>,
}

/// One of the buckets that are nearest to a row.
#[derive(Clone, Copy)]
pub struct Choice {
    pub bucket: u16,
    /// The squared distance, times the bucket's penalty.
    square: f32,
    /// A row is in the buckets up to some depth. That is the rank, counted from 1, times a factor
    /// that grows with the distance. The factor lets the recall be tuned in small steps.
    ///
    /// It is 1 for the first few that are within the radius, so the row is always in those. A row
    /// that is within the radius of much of a clump is also within it of the clump's centroid, and
    /// would miss all those pairs at once if it were not in that bucket.
    pub depth: f32,
}

pub struct Codebook {
    level: Level,
    frame: Frame,
    groups: Vec<Tile>,
    /// One for each group.
    buckets: Vec<Tile>,
}

impl Codebook {
    pub fn new(frame: Frame, centroids: &Centroids, level: Level) -> Self {
        let width = frame.width();
        let groups = Tile::all(level, &centroids.of_groups, width);
        let penalties = centroids.penalties.as_chunks().0;
        let buckets = pool::map(centroids.of_buckets.iter().zip(penalties), |(own, penalties)| {
            let mut tile = Tile::new(level, own, width);
            tile.penalties = *penalties;
            tile
        });
        Self { level, frame, groups, buckets }
    }

    pub fn bucket_count(&self) -> usize {
        self.buckets.len() * TILE
    }

    /// Puts each row in its buckets up to `depth`, which is at least 1.
    pub fn place(&self, rows: &Rows, depth: f32, progress: &Progress) -> Buckets {
        let width = most_choices(depth);
        let mut places = zeroed(rows.len() * width);
        let tasks = pool::ranges(0..rows.len(), ROWS_PER_TASK);
        pool::map(tasks.zip(places.chunks_mut(ROWS_PER_TASK * width)), |(range, places)| {
            places.fill(Buckets::EMPTY);
            let choices = self.choose_for_rows(rows, range.clone(), depth);
            for (places, own) in places.chunks_mut(width).zip(choices) {
                places.iter_mut().zip(own).for_each(|(place, choice)| *place = choice.bucket);
            }
            progress.advance(range.len());
        });
        Buckets::new(places, width, self.bucket_count())
    }

    /// Each row's choices at any depth, the nearest first.
    pub fn rank(&self, rows: &Rows) -> Vec<Vec<Choice>> {
        let choose = |range| self.choose_for_rows(rows, range, f32::INFINITY);
        let size = pool::task_size(rows.len(), ROWS_PER_TASK / 4, ROWS_PER_TASK);
        pool::map(pool::ranges(0..rows.len(), size), choose).into_iter().flatten().collect()
    }

    fn choose_for_rows(&self, rows: &Rows, range: Range<usize>, depth: f32) -> Vec<Vec<Choice>> {
        let codes = Codes::of_rows(self.level, &self.frame, rows, range);
        self.choose(&codes, &Vec::from_iter(0..codes.len() as u32), depth)
    }

    /// Finds the *beam* of each point, its nearest groups, and then its nearest buckets in those.
    fn choose(&self, codes: &Codes, points: &[u32], depth: f32) -> Vec<Vec<Choice>> {
        let beam = (8 + self.buckets.len().isqrt()).min(Leaders::MOST_TILES);
        let mut keys = Vec::new();
        let nearest_groups = |leaders: &Leaders| {
            Vec::from_iter(leaders.ranked(self.level, &mut keys).take(beam).map(|near| near.tag))
        };
        let beams = Vec::from_iter(codes.leaders(points, &self.groups).iter().map(nearest_groups));

        // A tile's tags start at its slot in the point's beam.
        let entries = (0..).zip(&beams).flat_map(|(at, groups)| {
            (0..).zip(groups).map(move |(slot, &group)| (group, [points[at as usize], at, slot]))
        });
        let visitors = Lists::<[u32; 3], u32>::group(self.buckets.len(), entries);
        let mut leaders = vec![Leaders::NONE; points.len()];
        for (tile, visitors) in self.buckets.iter().zip(visitors.iter()) {
            codes.meet(tile, visitors, &mut leaders);
        }

        let reach = (self.frame.radius * self.frame.radius) as f32;
        let most = most_choices(depth);
        let choices = |(leaders, groups): (&Leaders, &Vec<u32>)| {
            let mut ranked = leaders.ranked(self.level, &mut keys).take(most).peekable();
            let least = ranked.peek().expect("a group has a centroid").square;
            let choice = |(rank, Near { tag, square }): (u8, Near)| {
                let (group, lane) = (groups[tag as usize / TILE] as usize, tag as usize % TILE);
                let bucket = (group * TILE + lane) as u16;
                let is_early = usize::from(rank) <= Buckets::LANES;
                if is_early && square <= reach * self.buckets[group].penalties[lane] {
                    return Choice { bucket, square, depth: 1.0 };
                }
                let excess = if square > least { 1.0 - least / square } else { 0.0 };
                Choice { bucket, square, depth: f32::from(rank) * (1.0 + DISTANCE_WEIGHT * excess) }
            };
            let mut own = Vec::with_capacity(most);
            own.extend((1..).zip(ranked).map(choice).filter(|choice| choice.depth <= depth));
            own
        };
        leaders.iter().zip(&beams).map(choices).collect()
    }
}

/// The most buckets that a row can be in at `depth`, rounded up to whole vectors of places. Past the
/// first vector, no choice has a depth under its rank.
fn most_choices(depth: f32) -> usize {
    (depth as usize).min(MOST_PER_ROW).next_multiple_of(Buckets::LANES)
}
