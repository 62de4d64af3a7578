//! One partition's part in a distributed run: the engine's first and last step, on its own rows.
//!
//! Each step is a function of its arguments alone, so it may run twice, or on another machine.
//! The engine and the index are only caches, and are rebuilt when they are missing or stale.

mod spans;

pub use spans::Spans;

use std::sync::{Mutex, PoisonError};

use crate::base::memory::reserve;
use crate::base::pool;
use crate::base::row_set::ones;
use crate::metric::Space;
use crate::rows::{Rows, Shuffle};
use crate::run::engine::Engine;
use crate::run::{Canopy, CanopyRows};
use crate::run::{Order, Rules};
use crate::search::settings::Settings;
use crate::search::{Hit, Index, RadiusQuery};
use crate::simd::Level;

/// A bit for each row of a partition, set once the row is no longer a candidate.
pub type Taken = Vec<u8>;

pub struct Offer {
    /// Numbered within the partition.
    pub rows: Vec<u32>,
    /// The same rows, numbered within the whole run.
    pub indices: Vec<u32>,
    pub ranks: Vec<u32>,
    pub candidates_left: usize,
}

/// The members that one partition has in one round's canopies.
#[derive(Default)]
pub struct Found {
    /// The canopies that have any, numbered within the round.
    pub canopies: Vec<u32>,
    pub sizes: Vec<u32>,
    /// Canopy by canopy, with the whole run's row numbers. The inner ones are the core.
    pub members: Vec<Hit>,
}

pub struct Partition {
    spans: Spans,
    /// `None` for input order.
    shuffle: Option<Shuffle>,
    rules: Rules,
    settings: Settings,
    engine: Cache<(Taken, Engine)>,
    index: Cache<Index>,
}

impl Partition {
    pub fn new(spans: Spans, shuffle: Option<Shuffle>, rules: Rules, settings: Settings) -> Self {
        Self { spans, shuffle, rules, settings, engine: Cache::new(), index: Cache::new() }
    }

    /// The earliest `limit` candidates.
    pub fn offer(&self, taken: &[u8], limit: usize) -> Offer {
        let (taken, mut engine) = self.engine_at(taken);
        let rows = engine.offer(limit).to_vec();
        let indices: Vec<_> = rows.iter().map(|&row| self.spans.global(row)).collect();
        let rank = |&row: &u32| {
            let row = row as usize;
            self.shuffle.as_ref().map_or(row as u32, |shuffle| shuffle.ranks(row..row + 1)[0])
        };
        let ranks = indices.iter().map(rank).collect();
        let candidates_left = engine.candidates_left();
        self.engine.put((taken, engine));
        Offer { rows, indices, ranks, candidates_left }
    }

    /// Searches for `queries`, which are the rows `centers` of the whole run, and applies the hits.
    pub fn apply(
        &self,
        space: Space,
        taken: &[u8],
        (centers, queries): (&[u32], &Rows),
        centers_to_come: usize,
    ) -> (Taken, Found) {
        let (mut taken, mut engine) = self.engine_at(taken);
        let mut index = self.index.take().unwrap_or_else(|| Index::new(self.settings));
        let mut found = Found::default();
        let query = RadiusQuery {
            radii: self.rules.radii,
            queries_to_come: centers_to_come,
            keeps_distances: false,
        };
        let mut next = 0;
        let apply_block = |block: Vec<Vec<Hit>>| {
            let drafts = pool::map(centers[next..].iter().zip(block), |(&center, hits)| {
                engine.draft(self.spans.local(center), hits)
            });
            for mut rows in drafts {
                engine.apply(&mut rows);
                rows.core.iter().for_each(|&row| taken[row as usize / 8] |= 1 << (row % 8));
                found.push(next as u32, &self.spans, &rows);
                next += 1;
            }
        };
        index.for_each_within(space, queries, query, |_, hits| hits, apply_block);
        self.index.put(index);
        self.engine.put((taken.clone(), engine));
        (taken, found)
    }

    fn engine_at(&self, taken: &[u8]) -> (Taken, Engine) {
        self.engine.take().filter(|(cached, _)| cached == taken).unwrap_or_else(|| {
            let mut engine =
                Engine::new(self.spans.len(), self.order(), self.rules.members, self.settings.simd);
            let rows_in =
                |(at, &byte): (usize, &u8)| ones(byte.into()).map(move |bit| 8 * at + bit);
            engine.take(taken.iter().enumerate().flat_map(rows_in).map(|row| row as u32));
            (taken.to_vec(), engine)
        })
    }

    /// The order in which the whole run draws these rows.
    fn order(&self) -> Order {
        let Some(shuffle) = &self.shuffle else { return Order::Input };
        let ranks = self.spans.iter().flat_map(|span| shuffle.ranks(span));
        let mut keys: Vec<u64> = ranks.zip(0..).map(|(r, row)| u64::from(r) << 32 | row).collect();
        keys.sort_unstable();
        Order::Given(keys.iter().map(|&key| key as u32).collect())
    }
}

impl Found {
    fn push(&mut self, canopy: u32, spans: &Spans, own: &CanopyRows) {
        if own.members.is_empty() {
            return;
        }
        self.canopies.push(canopy);
        self.sizes.push(own.members.len() as u32);
        reserve(&mut self.members, own.members.len());
        let start = self.members.len();
        for (rows, shift) in spans.split(&own.members) {
            self.members.extend(rows.iter().map(|row| Hit::new(row + shift, false)));
        }
        for row in &own.core {
            let hit = &mut self.members[start + own.members.partition_point(|other| other < row)];
            *hit = Hit::new(hit.row(), true);
        }
    }
}

/// One round's canopies, from what each partition found.
pub fn join(centers: &[u32], parts: &[Found], level: Level) -> Vec<Canopy> {
    let mut members = vec![Vec::new(); centers.len()];
    for part in parts {
        let mut start = 0;
        for (&canopy, &size) in part.canopies.iter().zip(&part.sizes) {
            let all = &mut members[canopy as usize];
            reserve(all, size as usize);
            all.extend_from_slice(&part.members[start..][..size as usize]);
            start += size as usize;
        }
    }
    pool::map(centers.iter().zip(members), |(&center, mut hits)| {
        // The partitions' rows interleave. This sort merges ascending runs.
        hits.sort_by_key(|hit| hit.row());
        let core = Hit::inner_rows(level, &hits);
        Canopy { center, rows: CanopyRows { members: Hit::into_rows(hits), core, distances: None } }
    })
}

/// A value is out of the cache while it is in use, so that a step that raises leaves nothing
/// half changed, and two steps at once share nothing.
struct Cache<T>(Mutex<Option<T>>);

impl<T> Cache<T> {
    fn new() -> Self {
        Self(Mutex::new(None))
    }

    fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn put(&self, value: T) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
    }
}
