//! The lazy run.

use std::time::{Duration, Instant};

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::Place;
use super::canopy::PyCanopy;
use super::iterator_lock::IteratorLock;
use super::memberships::PyMemberships;
use super::space::PySpace;
use crate::base::pool;
use crate::memberships::Builder;
use crate::rows::Shuffle;
use crate::run::{Members, Order, Rules, Run};
use crate::search::Radii;
use crate::search::settings::Settings;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// The checked arguments of a run.
#[derive(FromPyObject)]
pub struct Options<'py> {
    t1: f64,
    t2: f64,
    inclusive: bool,
    remaining: bool,
    distances: bool,
    /// `None` unless the order is random.
    seed: Option<u64>,
    permutation: Option<PyReadonlyArray1<'py, i64>>,
}

impl Options<'_> {
    pub fn rules(&self, two_metrics: bool) -> Rules {
        let radii = Radii::new(self.t1, self.t2, self.inclusive);
        let members = if self.remaining { Members::Remaining } else { Members::All };
        Rules { radii, members, distances: self.distances, two_metrics }
    }

    pub fn order(&self, py: Python, len: usize, threads: usize) -> PyResult<Order> {
        Ok(match (&self.permutation, self.seed) {
            (Some(rows), _) => {
                let rows = rows.as_slice()?;
                Place::for_bytes(len, threads).run(py, || Order::given(rows, len))??
            }
            (None, Some(seed)) => {
                Order::Random(Shuffle::new(len, seed, Settings::from_env()?.simd))
            }
            (None, None) => Order::Input,
        })
    }
}

struct Live {
    run: Run,
    space: Py<PySpace>,
    tight: Option<Py<PySpace>>,
}

impl Live {
    /// Adds some canopies to `ready`.
    fn advance(&mut self, py: Python, is_lazy: bool) -> PyResult<()> {
        let (run, loose) = (&mut self.run, self.space.get());
        let Some(tight) = self.tight.as_ref().map(Py::get) else {
            return loose.compute(py, |space| run.step(space, None));
        };
        if !run.has_drafts() {
            loose.compute(py, |space| run.draft_block(space))?;
        }
        tight.compute(py, |space| {
            while run.has_drafts() {
                run.apply_draft(Some(space));
                // A Python function is not called ahead of the canopies that have been asked for.
                if is_lazy && tight.place == Place::Interpreter {
                    break;
                }
            }
        })
    }

    /// Goes on until about `deadline`, and stores what it finds.
    fn advance_into(
        &mut self,
        py: Python,
        builder: &mut Builder,
        deadline: Instant,
    ) -> PyResult<()> {
        if self.tight.is_some() {
            self.advance(py, false)?;
        }
        let (run, has_one_metric) = (&mut self.run, self.tight.is_none());
        self.space.get().compute(py, |space| {
            while has_one_metric && run.candidates_left() > 0 && Instant::now() < deadline {
                // Storing the last block fills the gaps where the next has work for one thread.
                let found = std::mem::take(&mut run.ready);
                pool::join(|| run.step(space, None), || builder.extend(found.into()));
            }
            builder.extend(std::mem::take(&mut run.ready).into());
        })
    }
}

/// An iterator of `Canopy` that finds each when it is asked for, or a block ahead.
///
/// Attributes
/// ----------
/// t1, t2 : float
///     The thresholds in use.
/// seed : int or None
///     The seed in use, if the order is random.
#[pyclass(frozen, module = "canopies")]
pub struct Stream {
    #[pyo3(get)]
    t1: f64,
    #[pyo3(get)]
    t2: f64,
    #[pyo3(get)]
    seed: Option<u64>,
    rows: usize,
    distances: bool,
    /// `None` once the run is over, which frees the data and the index.
    live: IteratorLock<Option<Live>>,
}

#[pymethods]
impl Stream {
    #[new]
    fn new(
        py: Python,
        space: Py<PySpace>,
        tight: Option<Py<PySpace>>,
        options: Options,
    ) -> PyResult<Self> {
        let (rows, rules) = (space.get().len, options.rules(tight.is_some()));
        let run = Run::new(
            rows,
            options.order(py, rows, space.get().threads)?,
            rules,
            Settings::from_env()?,
        );
        let Options { t1, t2, seed, distances, .. } = options;
        Ok(Self {
            t1,
            t2,
            seed,
            rows,
            distances,
            live: IteratorLock::new(Some(Live { run, space, tight })),
        })
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<PyCanopy>> {
        self.live.take(py, |slot| {
            while let Some(live) = slot {
                if let Some(canopy) = live.run.ready.pop_front() {
                    return Ok(Some(canopy.into()));
                }
                if live.run.candidates_left() == 0 {
                    break;
                }
                py.check_signals()?;
                live.advance(py, true)?;
            }
            *slot = None;
            Ok(None)
        })
    }

    /// Stores the whole of a fresh stream. `report` is told, now and then, how many rows are in cores.
    fn _store(&self, py: Python, report: &Bound<PyAny>) -> PyResult<PyMemberships> {
        let mut builder = Place::Interpreter.run(py, || Builder::new(self.rows, self.distances))?;
        let mut live = self.live.take(py, |slot| Ok(slot.take()))?;
        let mut deadline = Instant::now() + PROGRESS_INTERVAL;
        while let Some(live) = live.as_mut().filter(|live| live.run.candidates_left() > 0) {
            live.advance_into(py, &mut builder, deadline)?;
            py.check_signals()?;
            if Instant::now() >= deadline {
                report.call1((self.rows - live.run.candidates_left(),))?;
                deadline = Instant::now() + PROGRESS_INTERVAL;
            }
        }
        Ok(builder.finish().into())
    }

    fn __repr__(&self) -> String {
        let seed = self.seed.map_or("None".to_owned(), |seed| seed.to_string());
        format!("Stream({} rows, t1={:?}, t2={:?}, seed={seed})", self.rows, self.t1, self.t2)
    }
}
