//! Maps rows to float32 points whose distance in a plain norm follows the metric.
//!
//! Cosine and haversine rows become unit vectors, whose chord grows with the distance. Then every
//! point is centred and scaled with one rounding, so that neither an offset nor a unit costs precision.
//! Any [`Gaps`] are closed before that. `frame` finds the center and the scale, and `bounds` has the
//! errors.

mod bounds;
mod frame;

use std::borrow::Cow;
use std::sync::Arc;

pub use bounds::{Band, TieReach};
use bytemuck::Zeroable;
pub use frame::center_and_scale;

use super::gaps::Gaps;
use super::norm::Norm;
use super::points::{Column, Points, TILE};
use super::reading::{Fetcher, has_zero_row, inverse_lengths, is_zero};
use super::sphere;
use crate::base::pool;
use crate::metric::Geometry;
use crate::rows::{Dense, Float, Floats};
use crate::simd::{LANES, Lanes, Level, Simd, dispatch};
use crate::with_floats;

/// Coordinates are clamped to this, so that no sum of squares overflows: `2^20 (2e15)^2 < 2^128`.
/// Clamping only shortens distances, so it can never put a row surely outside.
const CLAMP: f32 = 1e15;
/// A query that is shorter than this has no clamped point within this distance.
const UNCLAMPED: f32 = CLAMP / 10.0;
/// Up to this many columns, gathering them one by one beats transposing.
const NARROW: usize = 8;

#[derive(Clone)]
pub struct Embedding {
    pub geometry: Geometry,
    pub level: Level,
    pub norm: Norm,
    /// The coordinates of a point.
    pub width: usize,
    scale: f64,
    /// The origin and `scale` for each vector of a point, with zeros as padding.
    frame: Vec<[[f64; LANES]; 2]>,
    /// The same, if float32 holds it exactly. A difference of two float32s is then rounded once,
    /// just as in float64, and `scale` is a power of two.
    single_frame: Option<Vec<[Lanes; 2]>>,
    /// Under cosine, zero rows and zero queries each get an axis of their own, which puts them at
    /// a right angle to everything.
    has_zero_axes: bool,
    /// No band is wider, apart from a relative error. A chord changes fastest at 0, where the band
    /// runs from 0 to `sqrt(2 r) + r` for a rounding `r`; the widest spans `2 sqrt(r) + 2 r`.
    widest_band: f64,
    gaps: Option<Arc<Gaps>>,
    /// Neither clamping nor a gap has shortened a distance between points that is under this.
    faithful: f64,
}

impl Embedding {
    pub fn new(geometry: Geometry, rows: &Dense, level: Level, gaps: Option<Gaps>) -> Self {
        let norm = match geometry {
            Geometry::L1 => Norm::L1,
            Geometry::Max => Norm::Max,
            Geometry::Count => Norm::Count,
            Geometry::L2 | Geometry::Direction | Geometry::Globe => Norm::L2,
        };
        let has_zero_axes = geometry == Geometry::Direction && has_zero_row(rows);
        let columns = if geometry == Geometry::Globe { 3 } else { rows.width };
        let width = columns + if has_zero_axes { 2 } else { 0 };
        let (mut origin, scale) = center_and_scale(geometry, rows, gaps.as_ref());
        // Within this range, a difference that overflows float32 is clamped in either case.
        let is_single = rows.float_size() == 4
            && gaps.is_none()
            && !matches!(geometry, Geometry::Direction | Geometry::Globe)
            && (1e-12..1e12).contains(&scale);
        if is_single {
            origin.iter_mut().for_each(|middle| *middle = f64::from(*middle as f32));
        }
        let mut frame = vec![[[0.0; LANES]; 2]; width.div_ceil(LANES)];
        for (at, middle) in origin.into_iter().enumerate() {
            frame[at / LANES][0][at % LANES] = middle;
            frame[at / LANES][1][at % LANES] = scale;
        }
        let singles = |vector: [f64; LANES]| Lanes::from_floats(vector.map(|value| value as f32));
        let single_frame = is_single.then(|| frame.iter().map(|both| both.map(singles)).collect());
        let margin = gaps.as_ref().map_or(f64::INFINITY, |gaps| gaps.margin - gaps.error);
        let embedding = Self {
            geometry,
            level,
            norm,
            width,
            scale,
            frame,
            single_frame,
            has_zero_axes,
            widest_band: 0.0,
            gaps: gaps.map(Arc::new),
            faithful: (margin * scale).min(UNCLAMPED.into()),
        };
        Self { widest_band: 2.0 * embedding.band(0.0).maybe, ..embedding }
    }

    /// Replaces `out` with the points of the rows `chosen`.
    pub fn embed(&self, rows: &Dense, chosen: &[u32], are_queries: bool, out: &mut Points) {
        out.resize(chosen.len());
        if self.geometry != Geometry::Globe {
            let (floats, chosen) = cells(rows, chosen, self.gaps.as_deref());
            return match (&floats, &self.single_frame) {
                (Floats::F32(values), Some(frame)) => {
                    self.embed_singles(values, frame, &chosen, out);
                }
                _ => with_floats!(&floats, |values| {
                    self.embed_rows(values, rows.width, &chosen, are_queries, out);
                }),
            };
        }
        let mut tile = [Column::zeroed(); 3];
        for (start, chosen) in (0..).step_by(TILE).zip(chosen.chunks(TILE)) {
            self.embed_narrow(rows, chosen, &mut tile);
            out.set_from_tile(start..start + chosen.len(), &tile);
        }
    }

    /// Whether rows fill so little of a vector that `embed_narrow` is the quicker way to a tile.
    pub fn is_narrow(&self) -> bool {
        self.width <= NARROW && self.geometry != Geometry::Direction
    }

    /// Writes the points of up to 64 rows column by column. If there are fewer, the last is
    /// repeated.
    pub fn embed_narrow(&self, rows: &Dense, chosen: &[u32], tile: &mut [Column]) {
        let mut columns = [[0.0; TILE]; NARROW];
        let (floats, chosen) = cells(rows, chosen, self.gaps.as_deref());
        with_floats!(&floats, |values| for (axis, column) in
            columns[..rows.width].iter_mut().enumerate()
        {
            for (cell, &row) in column.iter_mut().zip(&*chosen) {
                *cell = Float::widen(values[row as usize * rows.width + axis]);
            }
            let last = column[chosen.len() - 1];
            column[chosen.len()..].fill(last);
        });
        dispatch!(self.level, |simd| {
            if self.geometry == Geometry::Globe {
                let vectors = sphere::unit_vectors(&columns[0], &columns[1]);
                columns[..3].copy_from_slice(&vectors);
            }
            for ((out, column), origin) in tile.iter_mut().zip(&columns).zip(self.frame[0][0]) {
                for (lanes, cells) in out.iter_mut().zip(column.as_chunks().0) {
                    *lanes = place(simd, cells, 1.0, &[[origin; LANES], [self.scale; LANES]]);
                }
            }
        });
    }

    fn embed_rows<T: Float>(
        &self,
        values: &[T],
        width: usize,
        chosen: &[u32],
        are_queries: bool,
        out: &mut Points,
    ) {
        let fetcher = Fetcher::new(values, width, chosen);
        dispatch!(self.level, |simd| for some in pool::ranges(0..chosen.len(), LANES) {
            let is_direction = self.geometry == Geometry::Direction;
            let mut factors = [1.0; LANES];
            if is_direction {
                let rows = some.clone().inspect(|&at| fetcher.fetch_ahead(at));
                factors = inverse_lengths(rows.map(|at| fetcher.row(at)));
            }
            for (at, factor) in some.zip(factors) {
                if !is_direction {
                    fetcher.fetch_ahead(at);
                }
                let cells = fetcher.vectors(at, self.frame.len());
                let vectors = out.vectors_mut(at).iter_mut().zip(&self.frame);
                for ((lanes, frame), cells) in vectors.zip(&*cells) {
                    *lanes = place(simd, cells, factor, frame);
                }
                if factor == 0.0 && self.has_zero_axes {
                    out.point_mut(at)[width + usize::from(are_queries)] = self.scale as f32;
                }
            }
        });
    }

    fn embed_singles(
        &self,
        values: &[f32],
        frame: &[[Lanes; 2]],
        chosen: &[u32],
        out: &mut Points,
    ) {
        let fetcher = Fetcher::new(values, self.width, chosen);
        dispatch!(self.level, |simd| for at in 0..chosen.len() {
            fetcher.fetch_ahead(at);
            let cells = fetcher.vectors(at, frame.len());
            let vectors = out.vectors_mut(at).iter_mut().zip(frame);
            for ((lanes, [origin, scale]), cells) in vectors.zip(&*cells) {
                let centred = simd.sub(simd.load(cells), simd.load(origin.floats()));
                *lanes = clamped(simd, simd.mul(centred, simd.load(scale.floats())));
            }
        });
    }

    /// Whether the point of a query can be trusted. A zero row has no direction.
    pub fn can_place(&self, queries: &Dense, query: usize) -> bool {
        self.geometry != Geometry::Direction
            || self.has_zero_axes
            || !with_floats!(&queries.row(query), |cells| is_zero(cells))
    }
}

/// As [`Dense::floats_of`], with any gaps closed.
#[inline]
fn cells<'a, 'b>(
    rows: &'a Dense,
    chosen: &'b [u32],
    gaps: Option<&Gaps>,
) -> (Floats<'a>, Cow<'b, [u32]>) {
    match gaps {
        Some(gaps) => {
            (Floats::F64(gaps.close(rows, chosen).into()), (0..chosen.len() as u32).collect())
        }
        None => rows.floats_of(chosen),
    }
}

/// Scales `cells` by `factor`, and moves them into the frame.
#[inline(always)]
fn place<S: Simd, T: Float>(
    simd: S,
    cells: &[T; LANES],
    factor: f64,
    [origin, scale]: &[[f64; LANES]; 2],
) -> Lanes {
    let mut point = [0.0; LANES];
    for lane in 0..LANES {
        point[lane] = ((cells[lane].into() * factor - origin[lane]) * scale[lane]) as f32;
    }
    clamped(simd, simd.load(&point))
}

#[inline(always)]
fn clamped<S: Simd>(simd: S, values: S::Floats) -> Lanes {
    let inside = simd.max(simd.min(values, simd.splat(CLAMP)), simd.splat(-CLAMP));
    Lanes::from_floats(simd.store(inside))
}
