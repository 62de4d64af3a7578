//! The coordinates that an index holds: the embedding's own, or their leading principal components.

use std::ops::Range;

use bytemuck::Zeroable;

use super::embedding::Embedding;
use super::points::{Column, Points, TILE};
use super::projection::Projection;
use super::sketch::SketchedQueries;
use super::tile::{Estimates, FloatQueries};
use crate::base::pool;
use crate::rows::Dense;
use crate::simd::dispatch;

#[derive(Clone)]
pub struct View {
    pub embedding: Embedding,
    pub projection: Option<Projection>,
}

impl View {
    pub fn width(&self) -> usize {
        self.projection.as_ref().map_or(self.embedding.width, Projection::width)
    }

    /// Some points in this view's coordinates, as queries that want every distance.
    pub fn probes<'a>(&self, points: &'a Points) -> FloatQueries<'a> {
        FloatQueries {
            level: self.embedding.level,
            norm: self.embedding.norm,
            points,
            reaches: None,
        }
    }
}

/// Makes float tiles, and keeps its buffers between them.
pub struct Tiler<'a> {
    view: &'a View,
    points: Points,
    tile: Vec<Column>,
    projected: Estimates,
}

impl<'a> Tiler<'a> {
    pub fn new(view: &'a View) -> Self {
        let (points, tile) =
            (Points::new(view.embedding.width, 0), vec![Column::zeroed(); view.embedding.width]);
        Self { view, points, tile, projected: Estimates::default() }
    }

    /// The tile of up to 64 rows. If there are fewer, the last is repeated.
    pub fn tile(&mut self, rows: &Dense, chosen: &[u32]) -> &[Column] {
        pool::checkpoint();
        if self.view.embedding.is_narrow() {
            self.view.embedding.embed_narrow(rows, chosen, &mut self.tile);
            return self.project();
        }
        self.view.embedding.embed(rows, chosen, false, &mut self.points);
        self.tile_of_points()
    }

    fn tile_of_points(&mut self) -> &[Column] {
        self.points.to_tile(self.view.embedding.level, 0, &mut self.tile);
        self.project()
    }

    fn project(&mut self) -> &[Column] {
        match &self.view.projection {
            Some(projection) => projection.apply(&self.tile, &mut self.projected),
            None => &self.tile,
        }
    }
}

/// The row numbers of the tile that starts at `start`, when rows are in their own order.
pub fn consecutive(start: usize) -> [u32; TILE] {
    std::array::from_fn(|lane| (start + lane) as u32)
}

/// A task's queries, in each form that its search needs. They are numbered from 0.
pub struct Queries {
    pub points: Points,
    /// Infinite for a query whose point cannot be trusted.
    pub lengths: Vec<f32>,
    projected: Option<Points>,
    pub bytes: Option<SketchedQueries>,
}

impl Queries {
    pub fn new(view: &View, queries: &Dense, range: Range<usize>, with_bytes: bool) -> Self {
        let make = |part: Range<usize>| Self::of_one_tile(view, queries, part, with_bytes);
        let parts = pool::ranges(range, TILE);
        let parts = if view.embedding.width > TILE {
            pool::map(parts, make)
        } else {
            parts.map(make).collect()
        };
        parts.into_iter().reduce(Self::joined).expect("a task has a query")
    }

    fn of_one_tile(view: &View, queries: &Dense, range: Range<usize>, with_bytes: bool) -> Self {
        let (embedding, count, mut tiler) = (&view.embedding, range.len(), Tiler::new(view));
        embedding.embed(queries, &consecutive(range.start)[..count], true, &mut tiler.points);
        let (origin, mut lengths) = (Points::new(embedding.width, 1), vec![f32::INFINITY; count]);
        dispatch!(embedding.level, |simd| for (at, length) in lengths.iter_mut().enumerate() {
            if embedding.can_place(queries, range.start + at) {
                let power =
                    embedding.norm.between(simd, tiler.points.vectors(at), origin.vectors(0));
                *length = embedding.norm.root(power) * (1.0 + embedding.kernel_error() as f32);
            }
        });
        let (mut projected, mut bytes) = (None, None);
        if with_bytes || view.projection.is_some() {
            let tile = tiler.tile_of_points();
            projected = view.projection.as_ref().map(|_| Points::from_tile(tile, count));
            bytes = with_bytes.then(|| SketchedQueries::new(embedding.level, tile, count));
        }
        Self { points: tiler.points, lengths, projected, bytes }
    }

    fn joined(mut self, mut more: Self) -> Self {
        self.points = self.points.joined(more.points);
        self.lengths.append(&mut more.lengths);
        self.projected = self.projected.zip(more.projected).map(|(all, more)| all.joined(more));
        self.bytes = self.bytes.zip(more.bytes).map(|(all, more)| all.joined(more));
        self
    }

    /// How far a query's sketch is from its point.
    #[inline(always)]
    pub fn error(&self, query: usize) -> f32 {
        self.bytes.as_ref().map_or(0.0, |bytes| bytes.error(query))
    }

    /// The points in the view's coordinates.
    pub fn in_view(&self) -> &Points {
        self.projected.as_ref().unwrap_or(&self.points)
    }
}
