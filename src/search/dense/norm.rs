//! The ways to add up the differences between two points.

use crate::simd::{Lanes, Simd, reduce};

/// Kernels give a distance's *power*: its square for `L2`, and otherwise the distance itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Norm {
    L1,
    L2,
    Max,
    /// At most the number of coordinates that differ. Each adds 1, or less for a gap under 1e-18.
    Count,
    /// No norm, but the same loop: the dot product.
    Dot,
}

/// Evaluates `$body` with `$constant` as a constant copy of `$norm`, so that its loops have no
/// branch.
macro_rules! with_norm {
    ($norm:expr, |$constant:ident| $body:expr) => {
        with_norm!($norm, $constant, $body, L1 L2 Max Count Dot)
    };
    ($norm:expr, $constant:ident, $body:expr, $($variant:ident)*) => {
        match $norm {$(
            Norm::$variant => {
                const $constant: Norm = Norm::$variant;
                $body
            }
        )*}
    };
}
pub(super) use with_norm;

impl Norm {
    /// Adds one coordinate to `sum`.
    #[inline(always)]
    pub fn step<S: Simd>(self, simd: S, sum: S::Floats, a: S::Floats, b: S::Floats) -> S::Floats {
        let gap = simd.sub(a, b);
        match self {
            Self::L1 => simd.add(sum, simd.abs(gap)),
            Self::L2 => simd.mul_add(gap, gap, sum),
            Self::Max => simd.max(sum, simd.abs(gap)),
            Self::Count => {
                simd.add(sum, simd.min(simd.abs(simd.mul(gap, simd.splat(1e18))), simd.splat(1.0)))
            }
            Self::Dot => simd.mul_add(a, b, sum),
        }
    }

    /// Keeps the sign, so that a negative limit stays below every distance.
    #[inline(always)]
    pub fn power(self, distance: f32) -> f32 {
        if self == Self::L2 { distance * distance.abs() } else { distance }
    }

    #[inline(always)]
    pub fn powers<S: Simd>(self, simd: S, distances: S::Floats) -> S::Floats {
        if self == Self::L2 { simd.mul(distances, simd.abs(distances)) } else { distances }
    }

    #[inline(always)]
    pub fn root(self, power: f32) -> f32 {
        if self == Self::L2 { power.sqrt() } else { power }
    }

    /// The power of the distance between two points.
    #[inline(always)]
    pub fn between<S: Simd>(self, simd: S, a: &[Lanes], b: &[Lanes]) -> f32 {
        with_norm!(self, |NORM| {
            let mut sums = [simd.splat(0.0); 4];
            let (a_fours, a_rest) = a.as_chunks::<4>();
            let (b_fours, b_rest) = b.as_chunks::<4>();
            for (a, b) in a_fours.iter().zip(b_fours) {
                for at in 0..4 {
                    let (a, b) = (simd.load(a[at].floats()), simd.load(b[at].floats()));
                    sums[at] = NORM.step(simd, sums[at], a, b);
                }
            }
            for (a, b) in a_rest.iter().zip(b_rest) {
                sums[0] = NORM.step(simd, sums[0], simd.load(a.floats()), simd.load(b.floats()));
            }
            let [a, b, c, d] = sums;
            if NORM == Self::Max {
                reduce!(simd.max(simd.max(simd.max(a, b), simd.max(c, d))))
            } else {
                reduce!(simd.add(simd.add(simd.add(a, b), simd.add(c, d))))
            }
        })
    }
}
