//! The engine's three steps, one by one, for `canopies.distributed`.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::array;
use super::memberships::PyMemberships;
use super::options::Options;
use super::place::guarded;
use super::space::PySpace;
use super::{Int64s, Place, int64s, row_numbers};
use crate::memberships::Builder;
use crate::rows::MAX_ROWS;
use crate::run;
use crate::run::Order;
use crate::run::partition::{self, Found, Partition, Spans};
use crate::search::settings::Settings;

/// The fields of a [`Found`].
type FoundArrays<Array> = (Array, Array, Array);
type Uint32s<'py> = Bound<'py, PyArray1<u32>>;

/// The rows of `space`, which are the ranges `spans` in a run over `n_rows`.
#[pyclass(frozen, name = "Partition", module = "canopies._core")]
struct PyPartition {
    space: Py<PySpace>,
    partition: Partition,
}

#[pymethods]
impl PyPartition {
    #[new]
    fn new(
        py: Python,
        space: Py<PySpace>,
        spans: Vec<(u32, u32)>,
        n_rows: usize,
        options: Options,
    ) -> PyResult<Self> {
        let shuffle = match options.order(py, n_rows, 1)? {
            Order::Random(shuffle) => Some(shuffle),
            _ => None,
        };
        let partition = Partition::new(
            Spans::new(&spans),
            shuffle,
            options.rules(false),
            Settings::from_env()?,
        );
        Ok(Self { space, partition })
    }

    /// The earliest `limit` candidates: their numbers here and in the run, their ranks, and how
    /// many candidates there are in all.
    fn offer<'py>(
        &self,
        py: Python<'py>,
        taken: &[u8],
        limit: usize,
    ) -> PyResult<(Int64s<'py>, Int64s<'py>, Int64s<'py>, usize)> {
        let offer = self.space.get().compute(py, |_| self.partition.offer(taken, limit))?;
        let (rows, indices) = (int64s(py, &offer.rows)?, int64s(py, &offer.indices)?);
        Ok((rows, indices, int64s(py, &offer.ranks)?, offer.candidates_left))
    }

    /// The rows that are taken after the canopies of `centers`, and those canopies' members.
    fn apply<'py>(
        &self,
        taken: &[u8],
        centers: PyReadonlyArray1<'py, i64>,
        queries: &PySpace,
        centers_to_come: usize,
    ) -> PyResult<(Bound<'py, PyBytes>, FoundArrays<Uint32s<'py>>)> {
        let (py, centers) = (centers.py(), row_numbers(&centers, MAX_ROWS)?);
        let (taken, found) = self.space.get().compute_with(py, queries, |space, queries| {
            self.partition.apply(space, taken, (&centers, queries), centers_to_come)
        })?;
        let trimmed = |mut values: Vec<u32>| {
            values.shrink_to_fit();
            array(py, values)
        };
        let members = trimmed(bytemuck::cast_vec(found.members))?;
        Ok((PyBytes::new(py, &taken), (trimmed(found.canopies)?, trimmed(found.sizes)?, members)))
    }
}

/// The rows of `block`, the earliest candidates in the order drawn, that become centers.
#[pyfunction]
fn settle<'py>(py: Python<'py>, block: &PySpace, options: Options) -> PyResult<Int64s<'py>> {
    let (inner, settings) = (options.rules(false).radii.inner, Settings::from_env()?);
    int64s(py, &block.compute(py, |block| run::settle(block, inner, usize::MAX, settings))?)
}

/// Stores a whole run. `rounds` gives each round's centers, and what each partition found in it.
#[pyfunction]
fn join_rounds(rounds: &Bound<PyAny>, n_rows: usize, threads: usize) -> PyResult<PyMemberships> {
    let (py, place) = (rounds.py(), Place::for_bytes(8 * n_rows, threads));
    let level = Settings::from_env()?.simd;
    let mut builder = place.run(py, || Builder::new(n_rows, false))?;
    for round in rounds.try_iter()? {
        let (centers, parts): (_, Vec<FoundArrays<PyReadonlyArray1<u32>>>) = round?.extract()?;
        let centers = row_numbers(&centers, n_rows)?;
        let copy = |(canopies, sizes, members): FoundArrays<PyReadonlyArray1<u32>>| {
            let members = bytemuck::cast_vec(members.as_slice()?.to_vec());
            let (canopies, sizes) = (canopies.as_slice()?.to_vec(), sizes.as_slice()?.to_vec());
            Ok(Found { canopies, sizes, members })
        };
        let parts = guarded(|| parts.into_iter().map(copy).collect::<PyResult<Vec<_>>>())??;
        place.run(py, || builder.extend(partition::join(&centers, &parts, level)))?;
    }
    Ok(guarded(|| builder.finish())?.into())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<PyPartition>()?;
    module.add_function(wrap_pyfunction!(settle, module)?)?;
    module.add_function(wrap_pyfunction!(join_rounds, module)?)
}
