//! The distance between two clusters, from the distances that are known between their rows.

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Single,
    Complete,
    Average,
}

/// The known distances between two clusters: how many, and their least, greatest or sum.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub struct Known {
    count: u32,
    value: f64,
}

impl Known {
    pub fn one(distance: f64) -> Self {
        Self { count: 1, value: distance }
    }
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub linkage: Linkage,
    /// Stands for every distance that is not known. The known ones are smaller.
    pub missing: f64,
}

impl Rule {
    #[inline]
    pub fn combine(self, a: Known, b: Known) -> Known {
        let value = match self.linkage {
            Linkage::Single => a.value.min(b.value),
            Linkage::Complete => a.value.max(b.value),
            Linkage::Average => a.value + b.value,
        };
        Known { count: a.count + b.count, value }
    }

    /// The distance between clusters of `sizes`, unless it is `missing` whatever joins them later.
    #[inline]
    pub fn distance(self, known: Known, sizes: [u32; 2]) -> Option<f64> {
        let pairs = f64::from(sizes[0]) * f64::from(sizes[1]);
        let unknown = pairs - f64::from(known.count);
        match self.linkage {
            Linkage::Single => Some(known.value),
            Linkage::Complete => (unknown == 0.0).then_some(known.value),
            Linkage::Average if self.missing.is_infinite() => {
                (unknown == 0.0).then_some(known.value / pairs)
            }
            Linkage::Average => {
                Some((known.value / pairs + unknown / pairs * self.missing).min(self.missing))
            }
        }
    }

    /// Orders a cluster's neighbours as `distance` does, whatever its own size. The second part
    /// decides where a huge `missing` has swamped the first.
    pub fn rank(self, known: Known, neighbor_size: u32) -> [f64; 2] {
        let [sum, count] = [known.value, known.count.into()].map(|x| x / f64::from(neighbor_size));
        match self.linkage {
            Linkage::Average => [sum / self.missing - count, sum],
            _ => [known.value, 0.0],
        }
    }
}
