//! What a radius search asks for, and what it finds.

use crate::simd::{self, Level};

/// A row is inside a radius when its distance is `<=` it.
#[derive(Clone, Copy, Debug)]
pub struct Radii {
    pub outer: f64,
    pub inner: f64,
}

impl Radii {
    pub fn new(t1: f64, t2: f64, inclusive: bool) -> Self {
        // `d < t` is `d <= the float before t`, so nothing past this point needs two comparisons.
        let radius = |t: f64| if inclusive { t } else { t.next_down() };
        Self { outer: radius(t1), inner: radius(t2) }
    }

    pub fn single(radius: f64) -> Self {
        Self { outer: radius, inner: radius }
    }
}

/// A row inside the outer radius, above one bit that says whether it is inside the inner too.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Hit(u32);

impl Hit {
    #[inline]
    pub fn new(row: u32, inner: bool) -> Self {
        Self(row << 1 | u32::from(inner))
    }

    #[inline]
    pub fn row(self) -> u32 {
        self.0 >> 1
    }

    #[inline]
    pub fn is_inner(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn into_rows(hits: Vec<Self>) -> Vec<u32> {
        hits.into_iter().map(Self::row).collect()
    }

    pub fn inner_rows(hits: &[Self]) -> Vec<u32> {
        let mut rows = vec![0; hits.iter().filter(|hit| hit.is_inner()).count() + 1];
        let mut count = 0;
        for hit in hits {
            rows[count] = hit.row();
            count += usize::from(hit.is_inner());
        }
        rows.truncate(count);
        rows
    }

    pub fn sorted(level: Level, hits: Vec<Self>) -> Vec<Self> {
        let mut keys = bytemuck::cast_vec(hits);
        simd::sort(level, &mut keys);
        bytemuck::cast_vec(keys)
    }
}
