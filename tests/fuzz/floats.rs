//! On raw float bit patterns, every search at every SIMD level equals measuring every pair.
#![no_main]

use canopies::engine::Members;
use canopies::metric::{Metric, domain};
use canopies::order::Order;
use canopies::rows::{Dense, Float, Rows, Sparse};
use canopies::run::{Rules, Run};
use canopies::search::{Radii, Searcher};
use canopies::settings::{Forced, SEARCHES, Settings};
use canopies::simd::Level;
use canopies::space::Space;

const METRICS: [Metric; 6] = {
    use Metric::*;
    [Euclidean, Manhattan, Chebyshev, Cosine, Hamming, HaversineKm]
};

fn rows<T: Float>(bytes: &[u8], width: usize, is_sparse: bool) -> Rows<'static> {
    let len = bytes.len() / size_of::<T>() / width;
    let values: Vec<T> = bytemuck::pod_collect_to_vec(&bytes[..len * width * size_of::<T>()]);
    if !is_sparse {
        return Rows::Dense(Dense { values: T::wrap(values.into()), len, width });
    }
    let starts: Vec<i64> = (0..=len).map(|row| (row * width) as i64).collect();
    let columns: Vec<i64> = (0..len * width).map(|at| (at % width) as i64).collect();
    Rows::Sparse(Sparse::from_csr(("data", 0), (&starts, &columns, &values), width).unwrap())
}

libfuzzer_sys::fuzz_target!(|input: ([u8; 7], &[u8])| {
    let (choices, bytes) = input;
    let [metric, width, search, level, first, second, flags] = choices.map(usize::from);
    let (metric, flag) = (METRICS[metric % METRICS.len()], |bit: usize| flags >> bit & 1 == 1);
    let on_globe = metric == Metric::HaversineKm;
    let (width, is_sparse) =
        (if on_globe { 2 } else { [1, 2, 3, 5, 17, 35][width % 6] }, !on_globe && flags >> 6 == 3);
    let rows = if flag(0) {
        rows::<f32>(bytes, width, is_sparse)
    } else {
        rows::<f64>(bytes, width, is_sparse)
    };
    if rows.len() < 2 || domain::check("data", 0, metric, &rows).is_err() {
        return;
    }
    let space = Space { metric, rows: &rows };
    let threshold = |row: usize| {
        let distance = space.distance(&rows, 0, row % rows.len());
        if distance < domain::SMALLEST { 0.0 } else { distance }
    };
    let (a, b) = (threshold(first), threshold(second));
    let members = if flag(2) { Members::All } else { Members::Remaining };
    let rules = Rules {
        radii: Radii::new(a.max(b), a.min(b), flag(1)),
        members,
        distances: false,
        two_metrics: false,
    };
    let answers = |search: Forced| {
        let simd = Level::available()[level % Level::available().len()].1;
        let settings = Settings { simd, search: Some(search), block: None };
        let mut run = Run::new(rows.len(), Order::Input, rules, settings);
        while run.candidates_left() > 0 {
            run.step(space, None);
        }
        let centers = rows.take(&Vec::from_iter(0..rows.len() as u32 / 2));
        let nearest = Searcher::new(settings).nearest(Space { metric, rows: &centers }, &rows, 1);
        (
            Vec::from_iter(run.ready.into_iter().map(|c| (c.center, c.rows.members, c.rows.core))),
            nearest,
        )
    };
    assert!(answers(SEARCHES[1 + search % (SEARCHES.len() - 1)].1) == answers(Forced::Pairwise));
});
