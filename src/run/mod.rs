//! A canopy run.
//!
//! [`Run`] is the loop of docs/algorithm.md, taken a block of centers at a time. The `engine` knows
//! which rows are candidates, in which `order`. `blocks` finds the rows near the next centers, with
//! the help of `block_size` and `retired`; `measured` does so under a callable, and `capped` for
//! canopies of bounded size. A `partition` takes the same steps on its part of a distributed run.

mod block_size;
mod blocks;
mod capped;
mod cores;
mod engine;
mod measured;
mod order;
pub mod partition;
mod retired;

use std::collections::VecDeque;

use blocks::Blocks;
use capped::Capped;
pub use capped::Caps;
pub use cores::cores;
use engine::Engine;
pub use engine::{CanopyRows, Members};
pub use order::Order;

use crate::base::progress::Progress;
use crate::base::row_set::retain;
use crate::metric::Space;
use crate::rows::Rows;
use crate::search::settings::Settings;
use crate::search::{Index, Radii, distances_from};

#[derive(Clone)]
pub struct Canopy {
    pub center: u32,
    pub rows: CanopyRows,
}

#[derive(Clone, Copy)]
pub struct Rules {
    /// With two metrics, `outer` is in the cheap one and `inner` in the precise one.
    pub radii: Radii,
    pub members: Members,
    pub distances: bool,
    pub two_metrics: bool,
    pub caps: Option<Caps>,
}

impl Rules {
    /// For a run whose canopies are just their cores.
    pub fn cores_only(radius: f64) -> Self {
        let radii = Radii::single(radius);
        Self {
            radii,
            members: Members::Remaining,
            distances: false,
            two_metrics: false,
            caps: None,
        }
    }

    /// With two metrics, any row that joins a canopy may turn out to be in its core.
    fn search_radii(&self) -> Radii {
        if self.two_metrics { Radii::single(self.radii.outer) } else { self.radii }
    }
}

/// Which rows a step works on. A run with one metric has only the loose ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Loose,
    Tight,
}

/// Holds no borrow of the data: every step is given the rows again. A step that raises loses
/// nothing, and can be tried again.
pub struct Run {
    rules: Rules,
    settings: Settings,
    engine: Engine,
    blocks: Blocks,
    capped: Option<Capped>,
    /// Canopies that have been searched for, and not yet applied.
    drafts: VecDeque<Canopy>,
    /// Finished canopies, for the caller to take.
    pub ready: VecDeque<Canopy>,
}

impl Run {
    pub fn new(len: usize, order: Order, rules: Rules, settings: Settings) -> Self {
        Self {
            rules,
            settings,
            engine: Engine::new(len, order, rules.members, settings.simd),
            blocks: Blocks::new(rules, settings),
            capped: rules.caps.map(|caps| Capped::new(caps, rules, settings)),
            drafts: VecDeque::new(),
            ready: VecDeque::new(),
        }
    }

    pub fn candidates_left(&self) -> usize {
        self.engine.candidates_left()
    }

    /// A guess at how many canopies will follow those that are ready.
    pub fn centers_to_come(&self) -> usize {
        self.blocks.centers_to_come(self.candidates_left())
    }

    /// The rows that the next step needs, or `None` if the run is over.
    pub fn next_side(&self) -> Option<Side> {
        let has_drafts = !self.drafts.is_empty();
        if has_drafts && self.rules.two_metrics {
            return Some(Side::Tight);
        }
        let is_unfinished = has_drafts || self.capped.as_ref().is_some_and(Capped::has_cores);
        (is_unfinished || self.candidates_left() > 0).then_some(Side::Loose)
    }

    /// Takes the run on by a block. `space` has the rows of [`Run::next_side`].
    pub fn step(&mut self, space: Space) {
        if self.next_side() == Some(Side::Tight) {
            return self.apply_by_tight_metric(space);
        }
        self.fix_order(space, &Progress::hidden());
        // Draw the next centers, and find the rows within t1 and t2 of each.
        if self.drafts.is_empty() {
            self.drafts = match (space.rows, &mut self.capped) {
                (Rows::Objects(rows), _) => {
                    [measured::draft(&**rows, &mut self.engine, self.rules)].into()
                }
                (_, Some(capped)) => return capped.step(space, &mut self.engine, &mut self.ready),
                (_, None) => self.blocks.draft(space, &mut self.engine).into(),
            };
        }
        // Take each core out of the candidates.
        while !self.rules.two_metrics && !self.drafts.is_empty() {
            self.apply_next();
        }
    }

    /// Counts the neighbours that the density order rests on, unless that is done or not needed.
    pub fn fix_order(&mut self, space: Space, progress: &Progress) {
        if let Order::Density = self.engine.order {
            let radius = self.rules.radii.inner;
            self.engine.order = Order::by_density(space, radius, self.settings, progress);
        }
    }

    /// Finishes the next draft, or drops it if an earlier canopy of its block has taken its center.
    fn apply_next(&mut self) {
        // No allocation may fail while the canopy is in neither queue.
        self.ready.reserve(1);
        let mut draft = self.drafts.pop_front().expect("the caller has seen it");
        if self.engine.is_candidate(draft.center) {
            self.engine.apply(&mut draft.rows);
            self.ready.push_back(draft);
            self.blocks.note(&self.ready[self.ready.len() - 1], &self.engine);
        }
    }

    /// Narrows each draft's core to the candidates within t2 by the precise metric, and applies it.
    fn apply_by_tight_metric(&mut self, tight: Space) {
        while let Some(&mut Canopy { center, ref mut rows }) = self.drafts.front_mut() {
            if self.engine.is_candidate(center) {
                retain(&mut rows.core, |row| self.engine.is_candidate(row));
                let distances = distances_from(self.settings.simd, tight, center, &rows.core);
                let mut near = distances.iter().map(|&distance| distance <= self.rules.radii.inner);
                retain(&mut rows.core, |row| near.next() == Some(true) || row == center);
            }
            self.apply_next();
            // The caller's function is not called ahead of the canopies that have been asked for.
            if let Rows::Objects(_) = tight.rows {
                break;
            }
        }
    }
}

/// The first `most` centers of a run over `block` alone, in input order, as row numbers in it.
///
/// When `block` holds the earliest candidates of a larger run, these are that run's next centers.
pub fn settle(block: Space, inner: f64, most: usize, settings: Settings) -> Vec<u32> {
    settle_with(Index::new(settings), block, inner, most, settings)
}

fn settle_with(
    index: Index,
    block: Space,
    inner: f64,
    most: usize,
    settings: Settings,
) -> Vec<u32> {
    let mut run = Run::new(block.rows.len(), Order::Input, Rules::cores_only(inner), settings);
    run.blocks.serve_settling(index, most, block.rows);
    while run.ready.len() < most && run.next_side().is_some() {
        run.step(block);
    }
    run.ready.iter().map(|canopy| canopy.center).collect()
}
