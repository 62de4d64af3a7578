//! Evens out the sizes of the buckets. A *penalty* multiplies the squared distances to a centroid.

use super::Choice;
use crate::base::median::median;

/// The share of the way to even sizes that one adjustment goes. Twice this overshoots, and
/// makes other buckets too large.
const STEP: f64 = 0.28;
/// Added to each bucket's size and to the mean, since small counts are mostly chance.
const PRIOR_SIZE: f64 = 10.0;
/// A clump of rows cannot be thinned, however hard its bucket is penalized.
const LIMITS: [f64; 2] = [0.75, 1.5];

/// From the `choices` that some points made under these `penalties`.
pub fn adjust(choices: &[Vec<Choice>], penalties: &mut [f32]) {
    let mut sizes = vec![0.0; penalties.len()];
    choices.iter().flatten().for_each(|choice| sizes[usize::from(choice.bucket)] += 1.0);
    let used = sizes.iter().filter(|&&size| size > 0.0);
    let mean = used.clone().sum::<f64>() / used.count() as f64;

    // A penalty that takes a bucket from rank 2 to rank 4 about halves its size.
    let gap = |own: &Vec<Choice>| Some(1.0 - own.get(1)?.square / own.get(3)?.square);
    let gaps = choices.iter().filter_map(gap).filter(|gap| gap.is_finite());
    let halving = median(gaps.map(f64::from)).unwrap_or(0.0);
    for (penalty, size) in penalties.iter_mut().zip(sizes) {
        let factor = 1.0 + STEP * halving * rough_log2((size + PRIOR_SIZE) / (mean + PRIOR_SIZE));
        *penalty = (f64::from(*penalty) * factor).clamp(LIMITS[0], LIMITS[1]) as f32;
    }
}

/// About `log2(value)`, from `ln x ≈ 8 sinh(ln x / 8)`. Unlike the platform's
/// logarithm, square roots are the same everywhere.
fn rough_log2(value: f64) -> f64 {
    let root = value.sqrt().sqrt().sqrt();
    4.0 * (root - root.recip()) / std::f64::consts::LN_2
}
