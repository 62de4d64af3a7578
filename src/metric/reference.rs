//! The one definition of each distance: float64, summed from the first column to the last, with no
//! fused multiply-add. Fast searches only decide which pairs need not come here.

use super::Resemblance;
use super::short_edits::short_edits;
use crate::base::pool::checkpoint;
use crate::rows::{Float, Str};
use crate::with_chars;

pub const EARTH_RADIUS_KM: f64 = 6371.0088;

#[derive(Clone, Copy)]
pub enum Formula {
    /// For dense rows, sparse rows and bits.
    Columns(ColumnSum),
    Haversine,
    Strings(fn(Str, Str) -> f64),
    /// The rows themselves hold the caller's function.
    Callable,
}

/// The formulas that take two rows column by column.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnSum {
    Euclidean,
    Manhattan,
    Chebyshev,
    Cosine,
    Jaccard,
    Hamming,
}

#[inline(always)]
pub fn dense<A: Float, B: Float>(formula: Formula, a: &[A], b: &[B]) -> f64 {
    match formula {
        Formula::Columns(sum) => {
            numeric(sum, a.len(), a.iter().zip(b).map(|(&a, &b)| (a.into(), b.into())))
        }
        Formula::Haversine => haversine_km([a[0].into(), a[1].into()], [b[0].into(), b[1].into()]),
        Formula::Strings(_) | Formula::Callable => unreachable!("it takes no dense rows"),
    }
}

/// Columns that are zero in both rows add nothing to any sum, so this equals [`dense`].
#[inline]
pub fn sparse<A: Float, B: Float>(
    sum: ColumnSum,
    width: usize,
    (a_columns, a): (&[u32], &[A]),
    (b_columns, b): (&[u32], &[B]),
) -> f64 {
    let (a, b) = (&a[..a_columns.len()], &b[..b_columns.len()]);
    if sum == ColumnSum::Cosine {
        return sparse_cosine((a_columns, a), (b_columns, b));
    }
    let (mut i, mut j) = (0, 0);
    // With no branch, as the next column is in either row at random.
    let or_zero =
        |value: f64, is_in: bool| f64::from_bits(value.to_bits() & u64::from(is_in).wrapping_neg());
    let merged = std::iter::from_fn(|| match (a_columns.get(i), b_columns.get(j)) {
        (Some(next_a), Some(next_b)) => {
            let (in_a, in_b) = (next_a <= next_b, next_b <= next_a);
            let pair = (or_zero(a[i].into(), in_a), or_zero(b[j].into(), in_b));
            i += usize::from(in_a);
            j += usize::from(in_b);
            Some(pair)
        }
        (Some(_), None) => {
            i += 1;
            Some((a[i - 1].into(), 0.0))
        }
        (None, Some(_)) => {
            j += 1;
            Some((0.0, b[j - 1].into()))
        }
        (None, None) => None,
    });
    numeric(sum, width, merged)
}

/// Only shared columns add to `a*b`, and the low byte of a column shows that most are not shared.
#[inline]
fn sparse_cosine<A: Float, B: Float>(
    (a_columns, a): (&[u32], &[A]),
    (b_columns, b): (&[u32], &[B]),
) -> f64 {
    let [mut ab, mut aa, mut bb] = [0.0; 3];
    let mut may_be_in_a = [false; 256];
    for (&column, value) in a_columns.iter().zip(a) {
        may_be_in_a[column as usize % 256] = true;
        aa += value.widen() * value.widen();
    }
    let mut at = 0;
    for (&column, value) in b_columns.iter().zip(b) {
        bb += value.widen() * value.widen();
        if may_be_in_a[column as usize % 256] {
            at += count_under(&a_columns[at..], column);
            if a_columns.get(at) == Some(&column) {
                ab += a[at].widen() * value.widen();
            }
        }
    }
    cosine(ab, aa, bb)
}

/// How many of the ascending `columns` are under `limit`. It is quickest for up to eight.
#[inline(always)]
fn count_under(columns: &[u32], limit: u32) -> usize {
    let (eights, _) = columns.as_chunks::<8>();
    let whole = eights.iter().take_while(|eight| eight[7] < limit).count();
    let count = |some: &[u32]| some.iter().filter(|&&column| column < limit).count();
    8 * whole + eights.get(whole).map_or_else(|| count(&columns[8 * whole..]), |eight| count(eight))
}

#[inline(always)]
fn numeric(sum: ColumnSum, width: usize, pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    // One loop for each formula, so that none has a branch.
    macro_rules! by_formula {
        ($($variant:ident)*) => {
            match sum {$(
                ColumnSum::$variant => {
                    let add = |totals, (a, b)| ColumnSum::$variant.add(totals, a, b);
                    ColumnSum::$variant.finish(pairs.fold([0.0; 3], add), width)
                }
            )*}
        };
    }
    by_formula!(Euclidean Manhattan Chebyshev Cosine Jaccard Hamming)
}

impl ColumnSum {
    /// Adds one column of two rows to the totals, which start at 0.
    #[inline(always)]
    pub fn add(self, [first, second, third]: [f64; 3], a: f64, b: f64) -> [f64; 3] {
        match self {
            Self::Euclidean => [first + (a - b) * (a - b), second, third],
            Self::Manhattan => [first + (a - b).abs(), second, third],
            Self::Chebyshev => [(a - b).abs().max(first), second, third],
            Self::Cosine => [first + a * b, second + a * a, third + b * b],
            Self::Jaccard => {
                let (in_a, in_b) = (a != 0.0, b != 0.0);
                [first + f64::from(in_a != in_b), second + f64::from(in_a | in_b), third]
            }
            Self::Hamming => [first + f64::from(a != b), second, third],
        }
    }

    /// The distance between two rows of this `width`, from their totals.
    #[inline(always)]
    pub fn finish(self, [first, second, third]: [f64; 3], width: usize) -> f64 {
        match self {
            Self::Euclidean => first.sqrt(),
            Self::Manhattan | Self::Chebyshev => first,
            Self::Cosine => cosine(first, second, third),
            Self::Jaccard | Self::Hamming => counted(self, first as usize, second as usize, width),
        }
    }
}

/// From the sums of `a*b`, `a*a` and `b*b`.
#[inline]
pub fn cosine(ab: f64, aa: f64, bb: f64) -> f64 {
    if aa == 0.0 || bb == 0.0 { 1.0 } else { (1.0 - ab / (aa * bb).sqrt()).clamp(0.0, 2.0) }
}

#[inline]
pub fn bits(sum: ColumnSum, width: usize, a: &[u64], b: &[u64]) -> f64 {
    let (mut differ, mut union) = (0, 0);
    for (a, b) in a.iter().zip(b) {
        differ += (a ^ b).count_ones() as usize;
        union += (a | b).count_ones() as usize;
    }
    counted(sum, differ, union, width)
}

/// From the numbers of positions that differ, that either row has, and in all.
#[inline]
pub fn counted(sum: ColumnSum, differ: usize, union: usize, width: usize) -> f64 {
    if differ == 0 {
        return 0.0;
    }
    match sum {
        ColumnSum::Jaccard => differ as f64 / union as f64,
        ColumnSum::Hamming => differ as f64 / width as f64,
        ColumnSum::Manhattan => differ as f64,
        ColumnSum::Euclidean | ColumnSum::Chebyshev | ColumnSum::Cosine => {
            unreachable!("it takes no bits")
        }
    }
}

fn haversine_km([lat_a, lon_a]: [f64; 2], [lat_b, lon_b]: [f64; 2]) -> f64 {
    let haversine = |degrees: f64| {
        let sine = (degrees.abs().to_radians() / 2.0).sin();
        sine * sine
    };
    let cosines = lat_a.to_radians().cos() * lat_b.to_radians().cos();
    let sum = haversine(lat_a - lat_b) + cosines * haversine(lon_a % 360.0 - lon_b % 360.0);
    2.0 * EARTH_RADIUS_KM * sum.sqrt().min(1.0).asin()
}

pub fn levenshtein(a: Str, b: Str) -> f64 {
    let edits = short_edits(a, b).or_else(|| levenshtein_up_to(a, b, a.count().max(b.count())));
    edits.expect("no more edits than characters") as f64
}

/// `None` if it takes more than `most` edits, which is quicker to find out.
pub fn levenshtein_up_to(a: Str, b: Str, most: usize) -> Option<usize> {
    use rapidfuzz::distance::levenshtein::{Args, distance_with_args};
    if a.count().abs_diff(b.count()) > most {
        return None;
    }
    if let Some(edits) = short_edits(a, b) {
        return (edits <= most).then_some(edits);
    }
    let limit = Args::default().score_cutoff(most);
    with_chars!(a, |a| with_chars!(b, |b| distance_with_args(points(a), points(b), &limit)))
}

/// 1 minus the similarity, with RapidFuzz's default weight of 0.1 for a common prefix.
pub fn jaro_winkler(a: Str, b: Str) -> f64 {
    use rapidfuzz::distance::jaro_winkler::similarity;
    1.0 - with_chars!(a, |a| with_chars!(b, |b| similarity(points(a), points(b))))
}

/// The distance if every common character matched, and none were transposed.
pub fn least_jaro_winkler(Resemblance { lengths: [a, b], common, prefix }: Resemblance) -> f64 {
    if a == 0 || b == 0 {
        return 0.0;
    }
    let jaro = ((common * (a + b)) as f64 / (a * b) as f64 + 1.0) / 3.0;
    // The 1e-12 is far above the rounding of the ten or so steps here and in the distance.
    (1.0 - jaro) * (1.0 - 0.1 * prefix.min(4) as f64) - 1e-12
}

/// RapidFuzz works through a whole line of its table for each of these, which can take a while.
fn points<C: Copy + Into<u32>>(chars: &[C]) -> impl DoubleEndedIterator<Item = u32> + Clone {
    let is_long = chars.len() > 4096;
    chars.iter().map(move |&c| {
        if is_long {
            checkpoint();
        }
        c.into()
    })
}
