//! The coordinates that an index holds: the embedding's own, or their leading principal components.

use bytemuck::Zeroable;

use super::embedding::{Band, Embedding};
use super::norm::Norm;
use super::points::{Column, Points, TILE, floats};
use super::projection::Projection;
use super::tile::{Estimates, FloatQueries};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::rows::Dense;
use crate::simd::prefetch;

#[derive(Clone)]
pub struct View {
    pub embedding: Embedding,
    pub projection: Option<Projection>,
}

impl View {
    pub fn width(&self) -> usize {
        self.projection.as_ref().map_or(self.embedding.width, Projection::width)
    }

    /// Whether estimates bound distances from above, as well as from below.
    pub fn gives_upper_bounds(&self) -> bool {
        self.projection.is_none() && self.embedding.norm != Norm::Count
    }

    /// Some points in this view's coordinates, as queries that want every distance.
    pub fn probes<'a>(&self, points: &'a Points) -> FloatQueries<'a> {
        FloatQueries::new(self.embedding.level, self.embedding.norm, points)
    }

    /// The reach of a query of this `length`, for a band that has been widened for it.
    #[inline(always)]
    pub fn reach(&self, widened: Band, length: f32) -> f32 {
        let reach = widened.maybe;
        self.projection.as_ref().map_or(reach, |projection| projection.widen(reach, length)) as f32
    }
}

/// The projections of all the rows, one after another.
pub struct Images {
    width: usize,
    values: Vec<f32>,
}

impl Images {
    /// If the view is a projection, and they take no more than a quarter of the input.
    pub fn if_small(view: &View, rows: &Dense) -> Option<Self> {
        let width = view.projection.as_ref()?.width();
        if 4 * size_of::<f32>() * width * rows.len > rows.nbytes() {
            return None;
        }
        let mut values = zeroed(rows.len * width);
        let size = TILE * pool::task_size(rows.len.div_ceil(TILE), 1, 256);
        pool::map(values.chunks_mut(size * width).enumerate(), |(task, values)| {
            let mut tiler = Tiler::new(view);
            for (start, images) in
                (task * size..).step_by(TILE).zip(values.chunks_mut(TILE * width))
            {
                let tile = tiler.tile(rows, &consecutive(start)[..images.len() / width]);
                for (lane, image) in images.chunks_mut(width).enumerate() {
                    image.iter_mut().zip(tile).for_each(|(to, column)| *to = floats(column)[lane]);
                }
            }
        });
        Some(Self { width, values })
    }

    fn gather(&self, chosen: &[u32], out: &mut Points) {
        let image = |row: u32| &self.values[row as usize * self.width..][..self.width];
        chosen.iter().for_each(|&row| prefetch(image(row)));
        out.resize(chosen.len());
        for (at, &row) in chosen.iter().enumerate() {
            out.point_mut(at).copy_from_slice(image(row));
        }
    }
}

/// Makes float tiles, and keeps its buffers between them.
pub struct Tiler<'a> {
    view: &'a View,
    images: Option<&'a Images>,
    points: Points,
    tile: Vec<Column>,
    projected: Estimates,
}

impl<'a> Tiler<'a> {
    pub fn new(view: &'a View) -> Self {
        Self::with_images(view, None)
    }

    /// With `images`, it only makes tiles of the rows that those are of.
    pub fn with_images(view: &'a View, images: Option<&'a Images>) -> Self {
        let width = images.map_or(view.embedding.width, |images| images.width);
        let tile = vec![Column::zeroed(); width];
        Self { view, images, points: Points::new(width, 0), tile, projected: Estimates::default() }
    }

    /// The tile of up to 64 rows. If there are fewer, the last is repeated.
    pub fn tile(&mut self, rows: &Dense, chosen: &[u32]) -> &[Column] {
        pool::checkpoint();
        let embedding = &self.view.embedding;
        if let Some(images) = self.images {
            images.gather(chosen, &mut self.points);
            self.points.to_tile(embedding.level, 0, &mut self.tile);
            return &self.tile;
        }
        if embedding.is_narrow() {
            embedding.embed_narrow(rows, chosen, &mut self.tile);
        } else {
            embedding.embed(rows, chosen, false, &mut self.points);
            self.points.to_tile(embedding.level, 0, &mut self.tile);
        }
        self.project()
    }

    /// The points of up to 64 rows, not yet turned into a tile.
    pub fn points(&mut self, rows: &Dense, chosen: &[u32]) -> &Points {
        self.view.embedding.embed(rows, chosen, false, &mut self.points);
        &self.points
    }

    /// The tile of rows that have been embedded.
    pub fn tile_of_points(&mut self, points: &Points) -> &[Column] {
        points.to_tile(self.view.embedding.level, 0, &mut self.tile);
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

/// The numbers in `range`, as a list of rows.
pub fn listed(range: std::ops::Range<usize>) -> Vec<u32> {
    Vec::from_iter(range.start as u32..range.end as u32)
}
