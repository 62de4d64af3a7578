//! Seeds for k-means: many small canopies, the mean of the rows nearest each, and Ward's merges.

use super::centroids::Centroids;
use super::ward;
use crate::base::memory::zeroed;
use crate::metric::Space;
use crate::metric::domain::SMALLEST;
use crate::rows::{Float, Rows, Shuffle};
use crate::run::settle;
use crate::search::settings::Settings;
use crate::search::{Index, TopK};
use crate::with_floats;

const CANOPIES_PER_SEED: usize = 10;
const ROWS_PER_SEED: usize = 100;
const LEAST_SAMPLE: usize = 4096;
/// The search for a radius ends when it has the radius within this factor.
const RADIUS_PRECISION: f64 = 1.002;

/// Exactly `count` points, for dense or sparse rows. They repeat if the distinct rows are fewer.
pub fn seeds(space: Space, count: usize, seed: u64, settings: Settings) -> Vec<f64> {
    let (len, width) = (space.rows.len(), space.rows.width().expect("numeric rows"));
    // Canopies of a row or two would cost time and gain nothing.
    let wanted = (CANOPIES_PER_SEED * count).min((len / 4).max(2 * count).max(256));
    let mut size = (ROWS_PER_SEED * count).max(LEAST_SAMPLE).max(len / 64);
    let (means, weights) = loop {
        let rows = space.rows.take(&Shuffle::new(len, seed, settings.simd).rows(0..size.min(len)));
        let sample = Space { rows: &rows, ..space };
        let found = means(sample, &centers(sample, wanted, settings), width, settings);
        if found.1.len() >= count || size >= len {
            break found;
        }
        size = size.saturating_mul(8);
    };
    let means = Centroids::new(means, width, settings.simd);
    let merged = ward::reduce(means, weights, count);
    merged.into_iter().cycle().take(count * width).collect()
}

/// The centers of about `wanted` canopies, or all the distinct rows if they are fewer.
fn centers(sample: Space, wanted: usize, settings: Settings) -> Vec<u32> {
    let (least, most) = (wanted * 3 / 4, wanted * 3 / 2);
    let (mut small, mut large) = (None, None);
    let mut radius = typical_gap(sample, wanted, settings);
    let mut stride = 1.25f64;
    loop {
        let centers = settle(sample, radius, most + 1, settings);
        if centers.len() > most {
            small = Some((radius, centers));
        } else if centers.len() >= least || radius == 0.0 {
            return centers;
        } else {
            large = Some(radius);
        }
        radius = match (&mut small, large) {
            // Equal distances can make the count jump over the range. Too many is then the safer.
            (Some((small, centers)), Some(large))
                if *small == 0.0 || large < *small * RADIUS_PRECISION =>
            {
                return std::mem::take(centers);
            }
            (Some((small, _)), Some(large)) => (*small * large).sqrt(),
            (Some(_), None) => (radius * stride).max(SMALLEST),
            (None, _) if radius / stride >= SMALLEST => radius / stride,
            (None, _) => 0.0,
        };
        stride = (stride * stride).min(1e30);
    }
}

/// The median distance from a row to the nearest of `count` others, among those that are not 0.
fn typical_gap(sample: Space, count: usize, settings: Settings) -> f64 {
    let len = sample.rows.len() as u32;
    let split = (count as u32).min(len.div_ceil(2));
    let [others, probes] =
        [0..split, split..len.min(split + 128)].map(|rows| sample.rows.take(&Vec::from_iter(rows)));
    let nearest =
        Index::new(settings).nearest(Space { rows: &others, ..sample }, &probes, TopK::new(1));
    let mut gaps: Vec<f64> =
        nearest.iter().map(|near| near.distance).filter(|&gap| gap > 0.0).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    1.25 * gaps.get(gaps.len() / 2).unwrap_or(&0.0)
}

/// The mean and the number of the rows nearest each center. A center is its own nearest.
fn means(sample: Space, centers: &[u32], width: usize, settings: Settings) -> (Vec<f64>, Vec<f64>) {
    let targets = Space { rows: &sample.rows.take(centers), ..sample };
    let nearest = Index::new(settings).nearest(targets, sample.rows, TopK::new(1));
    let (mut sums, mut counts) = (zeroed::<f64>(centers.len() * width), vec![0.0; centers.len()]);
    for (row, near) in nearest.iter().enumerate() {
        let sum = &mut sums[near.row as usize * width..][..width];
        counts[near.row as usize] += 1.0;
        match sample.rows {
            Rows::Dense(rows) => {
                with_floats!(&rows.values, |all| { add(sum, (0..width).zip(&all[rows.span(row)])) })
            }
            Rows::Sparse(rows) => with_floats!(&rows.values, |all| {
                let columns = rows.columns[rows.span(row)].iter().map(|&column| column as usize);
                add(sum, columns.zip(&all[rows.span(row)]))
            }),
            _ => unreachable!("euclidean takes no other kind"),
        }
    }
    for (sum, count) in sums.chunks_mut(width).zip(&counts) {
        sum.iter_mut().for_each(|sum| *sum /= count);
    }
    (sums, counts)
}

fn add<'a, T: Float>(sum: &mut [f64], cells: impl Iterator<Item = (usize, &'a T)>) {
    cells.for_each(|(column, &value)| sum[column] += value.into());
}
