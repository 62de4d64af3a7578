//! Places as unit vectors, by loops that vectorise. The library's `sin` and `cos` would take
//! longer than the rest of a run.

use super::points::TILE;

/// No vector is farther than this from the exact one. At pi / 4 the first terms that the series
/// leave out are about 1e-15, and so is their rounding. Each of the three doublings doubles that,
/// and a vector has two angles, which makes under 1e-13.
pub const ERROR: f64 = 1e-12;

/// The x, y and z of places given in degrees.
#[inline(always)]
pub fn unit_vectors(latitudes: &[f64; TILE], longitudes: &[f64; TILE]) -> [[f64; TILE]; 3] {
    let mut longitudes = *longitudes;
    let mut wraps = false;
    longitudes.iter().for_each(|longitude| wraps |= longitude.abs() > 360.0);
    if wraps {
        longitudes.iter_mut().for_each(|longitude| *longitude %= 360.0);
    }
    let mut vectors = [[0.0; TILE]; 3];
    for at in 0..TILE {
        let (z, ring) = sin_cos(latitudes[at]);
        let (east, north) = sin_cos(longitudes[at]);
        (vectors[0][at], vectors[1][at], vectors[2][at]) = (ring * north, ring * east, z);
    }
    vectors
}

/// Taylor series at an eighth of the angle, which is at most pi / 4, and three doublings.
#[inline(always)]
fn sin_cos(degrees: f64) -> (f64, f64) {
    let x = degrees * (std::f64::consts::PI / 180.0 / 8.0);
    let (mut sin, mut cos) = (1.0, 1.0);
    for term in [14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        sin = 1.0 - sin * (x * x * (1.0 / (term * (term + 1.0))));
        cos = 1.0 - cos * (x * x * (1.0 / (term * (term - 1.0))));
    }
    sin *= x;
    for _ in 0..3 {
        (sin, cos) = (2.0 * sin * cos, cos * cos - sin * sin);
    }
    (sin, cos)
}
