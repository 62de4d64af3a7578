//! A task's queries, in each form that its search needs.

use std::sync::OnceLock;

use super::fine_sketch::FineSketches;
use super::points::{Column, Points, TILE};
use super::sketch::SketchedQueries;
use super::tile::{Estimates, Reaches};
use super::view::{Tiler, View};
use crate::base::pool;
use crate::rows::Dense;
use crate::simd::{Lanes, Level, dispatch};

/// The queries are numbered from 0.
pub struct Queries {
    /// Their numbers among the caller's queries.
    pub rows: Vec<u32>,
    /// At least the length of each point. Infinite for a point that cannot be trusted.
    pub lengths: Vec<f32>,
    kernel: Kernel,
    /// For each 64 queries, unless the kernel works on those same points.
    full: Vec<FullPoints>,
}

/// The queries as the kernel takes them, in the view's coordinates.
enum Kernel {
    Floats(Points),
    Bytes(SketchedQueries),
}

struct FullPoints {
    points: Points,
    fine: OnceLock<FineSketches>,
}

impl Queries {
    pub fn new(view: &View, queries: &Dense, chosen: &[u32], with_bytes: bool) -> Self {
        Self::from_tiles(view, chosen, |some| Self::of_one_tile(view, queries, some, with_bytes))
    }

    /// The same without the full points.
    pub fn for_kernel(view: &View, queries: &Dense, chosen: &[u32], with_bytes: bool) -> Self {
        Self::from_tiles(view, chosen, |some| Self {
            full: Vec::new(),
            ..Self::of_one_tile(view, queries, some, with_bytes)
        })
    }

    fn from_tiles(view: &View, chosen: &[u32], make: impl Fn(&[u32]) -> Self + Sync) -> Self {
        let parts = chosen.chunks(TILE);
        let is_wide = view.embedding.width > TILE;
        let parts = if is_wide { pool::map(parts, make) } else { parts.map(make).collect() };
        let mut parts = parts.into_iter();
        let mut first = parts.next().expect("a task has a query");
        match &mut first.kernel {
            Kernel::Floats(points) => points.reserve(TILE * parts.len()),
            Kernel::Bytes(sketches) => sketches.reserve(TILE * parts.len()),
        }
        parts.fold(first, Self::joined)
    }

    fn of_one_tile(view: &View, queries: &Dense, chosen: &[u32], with_bytes: bool) -> Self {
        let embedding = &view.embedding;
        let count = chosen.len();
        let mut points = Points::new(embedding.width, 0);
        embedding.embed(queries, chosen, true, &mut points);
        let origin = Points::new(embedding.width, 1);
        let mut lengths = vec![f32::INFINITY; count];
        dispatch!(embedding.level, |simd| for (at, length) in lengths.iter_mut().enumerate() {
            if embedding.can_place(queries, chosen[at] as usize) {
                let power = embedding.norm.between(simd, points.vectors(at), origin.vectors(0));
                *length = embedding.norm.root(power) * (1.0 + embedding.kernel_error() as f32);
            }
        });
        let rows = chosen.to_vec();
        if !with_bytes && view.projection.is_none() {
            return Self { rows, lengths, kernel: Kernel::Floats(points), full: Vec::new() };
        }
        let mut tiler = Tiler::new(view);
        let tile = tiler.tile_of_points(&points);
        let kernel = if with_bytes {
            Kernel::Bytes(SketchedQueries::new(embedding.level, tile, count))
        } else {
            Kernel::Floats(Points::from_tile(tile, count))
        };
        Self { rows, lengths, kernel, full: vec![FullPoints { points, fine: OnceLock::new() }] }
    }

    fn joined(mut self, mut more: Self) -> Self {
        self.rows.append(&mut more.rows);
        self.lengths.append(&mut more.lengths);
        self.full.append(&mut more.full);
        self.kernel = match (self.kernel, more.kernel) {
            (Kernel::Floats(all), Kernel::Floats(more)) => Kernel::Floats(all.joined(more)),
            (Kernel::Bytes(all), Kernel::Bytes(more)) => Kernel::Bytes(all.joined(more)),
            _ => unreachable!("the parts are made alike"),
        };
        self
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn has_sketches(&self) -> bool {
        matches!(self.kernel, Kernel::Bytes(_))
    }

    /// How far a query's sketch is from its point.
    #[inline(always)]
    pub fn error(&self, query: usize) -> f32 {
        match &self.kernel {
            Kernel::Floats(_) => 0.0,
            Kernel::Bytes(sketches) => sketches.error(query),
        }
    }

    /// The points in the view's coordinates, for a search over floats.
    pub fn in_view(&self) -> &Points {
        let Kernel::Floats(points) = &self.kernel else { unreachable!("made for floats") };
        points
    }

    pub fn has_full_points(&self) -> bool {
        !self.full.is_empty()
    }

    #[inline(always)]
    pub fn full_point(&self, query: usize) -> &[Lanes] {
        self.full[query / TILE].points.vectors(query % TILE)
    }

    /// Some sketches of full points, and the query's place among them.
    #[inline(always)]
    pub fn fine_sketch(&self, level: Level, query: usize) -> (&FineSketches, usize) {
        let FullPoints { points, fine } = &self.full[query / TILE];
        let encode = || {
            let mut sketches = FineSketches::empty(points.width);
            sketches.encode(level, points);
            sketches
        };
        (fine.get_or_init(encode), query % TILE)
    }

    /// Replaces `out` with the estimates of those `chosen` queries that may reach a point of
    /// `tile`, which holds bytes if the queries do.
    pub fn estimate(
        &self,
        view: &View,
        tile: &[Column],
        chosen: &[u32],
        reaches: Reaches,
        out: &mut Estimates,
    ) {
        match &self.kernel {
            Kernel::Floats(points) => {
                view.probes(points).within(reaches).estimate(tile, chosen, out)
            }
            Kernel::Bytes(sketches) => sketches.estimate(tile, chosen, reaches, out),
        }
    }
}
