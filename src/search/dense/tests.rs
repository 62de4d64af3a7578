//! Each error bound, against float64, at every SIMD level.

use bytemuck::Zeroable;

use super::dense;
use super::embedding::Embedding;
use super::fine_sketch::{FineSketches, dot};
use super::measure::measure;
use super::norm::Norm;
use super::points::{Column, Points, TILE, floats};
use super::projection::Projection;
use super::queries::Queries;
use super::scan::cells::enclose;
use super::sketch::{self, SketchedQueries};
use super::sphere;
use super::tile::{Estimates, Reaches};
use super::upper_bounds::{UpperBounds, kth_in_tile};
use super::view::{Tiler, View, listed};
use crate::metric::{Geometry, METRICS, Metric, Space, reference};
use crate::rows::samples::awkward_rows;
use crate::rows::{Dense, Float, Rows, sample};
use crate::simd::{Level, dispatch};

const WIDTHS: [usize; 5] = [1, 3, 16, 47, 600];
/// A group of six, and two that go alone.
const QUERIES: usize = 8;
const ROWS: usize = 24;

/// A tile of rows, the first few of which are also the queries.
struct Case<'a> {
    name: String,
    view: View,
    rows: &'a Dense<'a>,
    /// For each query, the reference's distance to each row.
    distances: &'a [Vec<f64>],
}

impl Case<'_> {
    fn tile(&self) -> Vec<Column> {
        Tiler::new(&self.view).tile(self.rows, &listed(0..ROWS)).to_vec()
    }

    fn queries(&self) -> Queries {
        Queries::new(&self.view, self.rows, &listed(0..QUERIES), false)
    }

    /// For each query, the float kernel's power for each row.
    fn powers(&self) -> Vec<[f32; TILE]> {
        let mut estimates = Estimates::default();
        self.view.probes(self.queries().in_view()).estimate_all(&self.tile(), &mut estimates);
        estimates.powers().iter().map(|powers| *floats(powers)).collect()
    }
}

fn for_each_case(geometry: Geometry, widths: &[usize], check: impl Fn(Case)) {
    let metric = metric_with(geometry);
    for &width in widths {
        for (kind, mut values) in awkward_rows(ROWS, width).into_iter().enumerate() {
            if geometry == Geometry::Globe {
                values
                    .iter_mut()
                    .step_by(2)
                    .for_each(|north| *north = (*north * 99.0).clamp(-90.0, 90.0));
            }
            let to_rows = |query: &[f64]| {
                values
                    .chunks(width)
                    .map(|row| reference::dense(metric.formula, query, row))
                    .collect()
            };
            let distances = Vec::from_iter(values.chunks(width).take(QUERIES).map(to_rows));
            let rows = &Dense::of_floats(&values[..], ROWS, width);
            for &level in Level::available() {
                let view = View {
                    embedding: Embedding::new(geometry, rows, level, None),
                    projection: None,
                };
                let name =
                    format!("{}, {width} wide, kind {kind}, {}", metric.name(), level.name());
                check(Case { name, view, rows, distances: &distances });
            }
        }
    }
}

fn for_each_geometry(check: impl Fn(Case)) {
    for geometry in METRICS.iter().filter_map(|metric| metric.dense_filter) {
        for_each_case(geometry, if geometry == Geometry::Globe { &[2] } else { &WIDTHS }, &check);
    }
}

fn metric_with(geometry: Geometry) -> &'static Metric {
    METRICS.iter().find(|metric| metric.dense_filter == Some(geometry)).unwrap()
}

fn pairs() -> impl Iterator<Item = (usize, usize)> {
    (0..QUERIES).flat_map(|query| (0..ROWS).map(move |row| (query, row)))
}

/// The distance between two float32 points, in float64.
fn exact(norm: Norm, a: &[f32], b: &[f32]) -> f64 {
    let gaps = a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).abs());
    match norm {
        Norm::L1 => gaps.sum(),
        Norm::L2 => gaps.map(|gap| gap * gap).sum::<f64>().sqrt(),
        Norm::Max => gaps.fold(0.0, f64::max),
        Norm::Count | Norm::Dot => unreachable!("no distance"),
    }
}

#[test]
fn a_row_is_not_outside_its_own_distance_or_surely_inside_a_shorter_one() {
    for_each_geometry(|case| {
        let embedding = &case.view.embedding;
        let powers = case.powers();
        let lengths = case.queries().lengths;
        for (query, row) in pairs() {
            let band = |radius| embedding.widen(embedding.band(radius), lengths[query]);
            let is_within = |limit: f64| powers[query][row] <= embedding.norm.power(limit as f32);
            let distance = case.distances[query][row];
            assert!(is_within(band(distance).maybe), "{}", case.name);
            assert!(!is_within(band(distance.next_down()).sure), "{}", case.name);
        }
    });
}

#[test]
fn the_reach_of_a_row_holds_every_row_that_is_as_near() {
    for_each_geometry(|case| {
        let embedding = &case.view.embedding;
        let powers = case.powers();
        let lengths = case.queries().lengths;
        if embedding.norm == Norm::Count {
            return;
        }
        for (query, row) in pairs() {
            let (powers, distances) = (&powers[query], &case.distances[query]);
            let reach = embedding.tie_reach(lengths[query]).at(embedding.norm.root(powers[row]));
            for other in (0..ROWS).filter(|&other| distances[other] <= distances[row]) {
                assert!(powers[other] <= embedding.norm.power(reach), "{}", case.name);
            }
        }
    });
}

#[test]
fn float_sums_are_within_half_the_kernel_error() {
    for geometry in [Geometry::L1, Geometry::L2, Geometry::Max] {
        for_each_case(geometry, &[3, 47, 600], |case| {
            let Embedding { norm, level, .. } = case.view.embedding;
            let powers = case.powers();
            let points = Points::from_tile(&case.tile(), ROWS);
            for (query, row) in pairs() {
                let exact = exact(norm, points.point(query), points.point(row));
                let (a, b) = (points.vectors(query), points.vectors(row));
                for power in [powers[query][row], dispatch!(level, |simd| norm.between(simd, a, b))]
                {
                    let error = (f64::from(norm.root(power)) - exact).abs();
                    let allowed = exact * case.view.embedding.kernel_error() / 2.0 + 1e-15;
                    assert!(error <= allowed, "{}", case.name);
                }
            }
        });
    }
}

fn assert_sketches_are_within_their_errors(name: &str, level: Level, tile: &[Column]) {
    let points = Points::from_tile(tile, ROWS);
    let mut coded = vec![Column::zeroed(); sketch::columns_for(tile.len())];
    sketch::encode(level, tile, &mut coded);
    let queries = SketchedQueries::new(level, tile, QUERIES);
    let estimate = |chosen: &[u32], reaches: Reaches| {
        let mut estimates = Estimates::default();
        queries.estimate(&coded, chosen, reaches, &mut estimates);
        estimates
    };
    let all = estimate(&listed(0..QUERIES), Reaches::of_queries(&[f32::INFINITY; QUERIES]));
    for (query, row) in pairs() {
        let exact = exact(Norm::L2, points.point(query), points.point(row));
        let found = f64::from(floats(&all.powers()[query])[row].sqrt());
        let error = queries.error(query) + floats(sketch::errors(&coded))[row];
        assert!((found - exact).abs() <= error.into(), "{name}");
    }
    // The test in the registers lets a pair through, whichever of the two reaches the other.
    for (query, row) in (0..QUERIES).zip(QUERIES..ROWS) {
        let reach = (exact(Norm::L2, points.point(query), points.point(row)) * 1.000001) as f32;
        let mut of_rows = [0.0; TILE];
        of_rows[row] = reach;
        let both = [
            Reaches { queries: &[reach; QUERIES], rows: None },
            Reaches { queries: &[0.0; QUERIES], rows: Some(&of_rows) },
        ];
        let mut alone = coded.clone();
        let lanes: &mut [[u32; TILE]] = bytemuck::cast_slice_mut(&mut alone);
        lanes.iter_mut().for_each(|column| *column = [column[row]; TILE]);
        for reaches in both {
            let mut estimates = Estimates::default();
            queries.estimate(&alone, &[query as u32], reaches, &mut estimates);
            assert_eq!(estimates.powers().len(), 1, "{name}");
        }
    }
}

#[test]
fn sketches_are_within_their_errors() {
    for geometry in [Geometry::L2, Geometry::Direction] {
        for_each_case(geometry, &WIDTHS, |case| {
            assert_sketches_are_within_their_errors(
                &case.name,
                case.view.embedding.level,
                &case.tile(),
            );
        });
    }
}

fn assert_fine_sketches_are_within_their_errors(name: &str, level: Level, points: &Points) {
    let mut sketches = FineSketches::empty(points.width);
    sketches.encode(level, points);
    for (query, row) in pairs() {
        let exact = exact(Norm::L2, points.point(query), points.point(row));
        let dot = dispatch!(level, |simd| dot(simd, sketches.codes(query), sketches.codes(row)));
        let [found, error] = sketches.distance(query, &sketches, row, dot).map(f64::from);
        assert!((found - exact).abs() <= error, "{name}");
    }
}

#[test]
fn fine_sketches_are_within_their_errors() {
    for_each_case(Geometry::L2, &WIDTHS, |case| {
        let points = Points::from_tile(&case.tile(), ROWS);
        assert_fine_sketches_are_within_their_errors(
            &case.name,
            case.view.embedding.level,
            &points,
        );
    });
    // Equal coordinates all round the same way, which comes nearest to the bound.
    for width in (1..200).chain([sketch::WIDEST]) {
        let signs: [f32; TILE] = std::array::from_fn(|lane| [1.0, -1.0, 0.3][lane % 3]);
        let points = Points::from_tile(&vec![bytemuck::cast(signs); width], ROWS);
        let level = Level::available()[Level::available().len() - 1];
        assert_fine_sketches_are_within_their_errors("equal coordinates", level, &points);
    }
}

#[test]
fn sums_of_the_largest_codes_do_not_overflow() {
    let signs: [f32; TILE] = std::array::from_fn(|lane| if lane % 3 == 0 { -1.0 } else { 1.0 });
    for width in [2, 5, 96, 97, sketch::WIDEST] {
        let tile = vec![bytemuck::cast(signs); width];
        let level = Level::available().iter().skip(usize::from(width > 97));
        level
            .for_each(|&level| assert_sketches_are_within_their_errors(level.name(), level, &tile));
    }
}

#[test]
fn a_projection_keeps_a_row_within_the_reach_of_its_distance() {
    for_each_case(Geometry::L2, &WIDTHS[1..], |mut case| {
        let embedding = case.view.embedding.clone();
        let points = Points::from_tile(&case.tile(), ROWS);
        case.view.projection =
            Some(Projection::fit(embedding.level, points, embedding.width.min(5)).evened_out());
        let powers = case.powers();
        let lengths = case.queries().lengths;
        for (query, row) in pairs() {
            let band = embedding.widen(embedding.band(case.distances[query][row]), lengths[query]);
            let reach = case.view.reach(band, lengths[query]);
            assert!(powers[query][row] <= reach * reach, "{}", case.name);
        }
    });
}

#[test]
fn a_ball_holds_the_points_of_its_tile() {
    for geometry in [Geometry::L1, Geometry::L2, Geometry::Max] {
        for_each_case(geometry, &[3, 600], |case| {
            let tile = case.tile();
            let mut center = Points::new(tile.len(), 1);
            let radius = enclose(&case.view, &tile, ROWS, &mut center);
            let points = Points::from_tile(&tile, ROWS);
            for row in 0..ROWS {
                let distance = exact(case.view.embedding.norm, center.point(0), points.point(row));
                assert!(distance <= f64::from(radius) + 1e-15, "{}", case.name);
            }
        });
    }
}

#[test]
fn unit_vectors_are_well_inside_the_stated_error() {
    let latitudes: [f64; TILE] = std::array::from_fn(|lane| lane as f64 * 180.0 / 63.0 - 90.0);
    for &level in Level::available() {
        for longitude in (-720..=720).map(|halves| f64::from(halves) / 2.0).chain([1e9, -725.0]) {
            let found =
                dispatch!(level, |_simd| sphere::unit_vectors(&latitudes, &[longitude; TILE]));
            let (east, north) = (longitude % 360.0).to_radians().sin_cos();
            for (lane, latitude) in latitudes.iter().enumerate() {
                let (z, ring) = latitude.to_radians().sin_cos();
                let [x, y, z] = [
                    found[0][lane] - ring * north,
                    found[1][lane] - ring * east,
                    found[2][lane] - z,
                ];
                assert!(x.hypot(y).hypot(z) < sphere::ERROR / 10.0, "{latitude}, {longitude}");
            }
        }
    }
}

#[test]
fn measuring_in_lanes_gives_the_bits_of_the_reference() {
    fn check<T: Float>(metric: &'static Metric, values: &[T], width: usize) {
        let rows = Rows::Dense(Dense::of_floats::<T>(values, ROWS, width));
        let space = Space { metric, rows: &rows };
        let chosen = sample(ROWS, 23);
        let distance = |&row: &u32| space.distance(&rows, 1, row as usize).to_bits();
        let expected = Vec::from_iter(chosen.iter().map(distance));
        for &level in Level::available() {
            let mut found = Vec::new();
            measure(level, space, dense(&rows), 1, &chosen, &mut found);
            let found = Vec::from_iter(found.iter().map(|near| { near.distance }.to_bits()));
            assert_eq!(found, expected, "{}, {width} wide, {}", metric.name(), level.name());
        }
    }
    for geometry in
        [Geometry::L1, Geometry::L2, Geometry::Max, Geometry::Count, Geometry::Direction]
    {
        for width in [16, 17, 47] {
            for values in awkward_rows(ROWS, width) {
                check(metric_with(geometry), &values, width);
                check(
                    metric_with(geometry),
                    &Vec::from_iter(values.iter().map(|&x| x as f32)),
                    width,
                );
            }
        }
    }
}

#[test]
fn upper_bounds_are_never_under_the_kth_least() {
    let values = Vec::from_iter(sample(1 << 20, 20 * TILE).iter().map(|draw| (draw % 500) as f32));
    let kth = |values: &[f32], count: usize| {
        let mut sorted = values.to_vec();
        sorted.sort_by(f32::total_cmp);
        sorted.get(count - 1).copied().unwrap_or(f32::INFINITY)
    };
    for &level in Level::available() {
        for count in [1, 2, 11, 16, 17, 100] {
            let mut bounds = UpperBounds::new(1, count);
            for (at, tile) in values.as_chunks::<TILE>().0.iter().enumerate() {
                let found = dispatch!(level, |simd| bounds.extend(simd, 0, tile.iter().copied()));
                assert!(found >= kth(&values[..(at + 1) * TILE], count));
                let powers: Column = bytemuck::cast(*tile);
                let count = count.min(16);
                let found =
                    dispatch!(level, |simd| kth_in_tile(simd, &powers, u64::MAX << at, count));
                assert!(found >= kth(&tile[at..], count) && found.is_finite());
            }
            assert_eq!(bounds.kth(0), kth(&values, count));
        }
    }
}
