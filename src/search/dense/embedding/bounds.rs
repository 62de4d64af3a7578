//! Two bounds lead from the reference's distance to a kernel's. [`Embedding::band`] goes to the
//! exact distance between exact points, and [`Embedding::widen`] from there to what float32 makes
//! of it.

use super::{Embedding, UNCLAMPED};
use crate::metric::Geometry;
use crate::metric::reference::EARTH_RADIUS_KM;
use crate::search::dense::norm::Norm;
use crate::search::dense::sphere;

/// A reach beyond this counts as infinite, so that its square is finite.
const LONGEST_REACH: f64 = 1e18;
/// A float32 square that underflows loses under 2^-126, and the root of 2^20 of those is 2^-53.
/// This is more, so that its own square is a normal float.
const UNDERFLOW: f64 = 1e-12;
/// The same for the reference, whose squares lose under 2^-1022: the root is 2^-501.
const REFERENCE_UNDERFLOW: f64 = 1e-150;

/// What the distance between two points proves about one radius of the metric.
#[derive(Clone, Copy)]
pub struct Band {
    /// At or under this, the row is inside.
    pub sure: f64,
    /// Over this, the row is outside.
    pub maybe: f64,
}

/// For one query, the reach that holds every row which the reference may find as near as a row
/// whose estimate is known.
#[derive(Clone, Copy)]
pub struct TieReach {
    factor: f32,
    offset: f32,
    /// From here up, an estimate is only a lower bound.
    limit: f32,
}

impl TieReach {
    #[inline(always)]
    pub fn at(self, estimate: f32) -> f32 {
        if estimate < self.limit { estimate * self.factor + self.offset } else { f32::INFINITY }
    }
}

impl Embedding {
    /// The band of `radius`, between points without rounding errors. The reference's relative error
    /// is left to `widen`, whose own is 2^29 times as large.
    pub fn band(&self, radius: f64) -> Band {
        let (sure, maybe) = match self.geometry {
            // A kernel's count can be too low, since unequal values can round to one float.
            Geometry::Count => return Band { sure: -1.0, maybe: radius * self.width as f64 },
            Geometry::Direction => {
                // In units of 2^-53: the reference's cosine errs by `w` for the dot product, `w`
                // for the two lengths and 4 for the rest. Each unit vector errs by `w / 2 + 3`,
                // which moves the chord. This is `4 (w + 8)`, and is allowed on both sides of the
                // root.
                let rounding = (self.width + 8) as f64 * 2.0 * f64::EPSILON;
                let chord = |distance: f64| (2.0 * distance.max(0.0)).sqrt();
                (chord(radius - rounding) - rounding, chord(radius + rounding) + rounding)
            }
            Geometry::Globe => {
                // One ERROR for each of the two vectors. The reference works out the same chord
                // from angles of up to 720 degrees, to within 1e-14, which the other two cover.
                let error = 4.0 * sphere::ERROR;
                let half_angle = (radius / EARTH_RADIUS_KM / 2.0).min(std::f64::consts::FRAC_PI_2);
                let chord = 2.0 * half_angle.sin();
                (chord - error, chord + error)
            }
            Geometry::L1 | Geometry::L2 | Geometry::Max => {
                let error = REFERENCE_UNDERFLOW + self.gaps.as_ref().map_or(0.0, |gaps| gaps.error);
                (radius - error, radius + error)
            }
        };
        Band { sure: sure * self.scale, maybe: maybe * self.scale }
    }

    /// Widens a band for the distances that a kernel computes from a query of this `length`.
    #[inline(always)]
    pub fn widen(&self, band: Band, length: f32) -> Band {
        let slack = self.rounding_error(length);
        let factor = 1.0 + self.kernel_error();
        let sure = (band.sure.min(self.faithful) - slack) / factor;
        let maybe = (band.maybe + slack) * factor;
        Band {
            sure: if length < UNCLAMPED && sure > UNDERFLOW { sure } else { -1.0 },
            maybe: if maybe < LONGEST_REACH { maybe } else { f64::INFINITY },
        }
    }

    /// Widening an estimate gives the most that the exact distance can be. A row that ties with it
    /// is at most a band farther, and widening that gives the most that its estimate can be.
    pub fn tie_reach(&self, length: f32) -> TieReach {
        let slack = self.rounding_error(length);
        let factor = 1.0 + self.kernel_error();
        let offset = (slack * factor + self.widest_band + slack) * factor;
        TieReach {
            factor: (factor * factor) as f32,
            offset: if length < UNCLAMPED { offset as f32 } else { f32::INFINITY },
            limit: (self.faithful / factor - slack) as f32,
        }
    }

    /// The absolute part of a distance's error. Rounding moves a point by `u` of its length, and a
    /// row at distance `d` is no longer than the query plus `d`. That makes `2 u length`, which is
    /// doubled here, and `u d`, which is relative.
    #[inline(always)]
    fn rounding_error(&self, length: f32) -> f64 {
        // Equal values stay equal.
        let moved = if self.norm == Norm::Count { 0.0 } else { length * 2.0 * f32::EPSILON };
        f64::from(moved) + UNDERFLOW
    }

    /// The relative part. A float kernel errs by `(w + 3) u`, rounding the row by `u`, and rounding
    /// a limit and taking its power by `2 u`. This is over twice their sum, with its second order.
    pub fn kernel_error(&self) -> f64 {
        let first_order = (self.width + 8) as f64 * f64::from(f32::EPSILON);
        first_order * (1.0 + first_order)
    }
}
