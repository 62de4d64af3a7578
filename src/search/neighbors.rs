//! Every query's neighbours with their distances, by count, by radius or by both.

use super::nearest::FEW_PLACES;
use super::within::hit_budget;
use super::{Hit, Index, Neighbor, RadiusQuery, TopK};
use crate::base::error::with_advice;
use crate::base::memory::{require, zeroed};
use crate::base::pool;
use crate::base::progress::Progress;
use crate::metric::Space;
use crate::rows::Rows;

/// In the lists that are found, and again in the result.
const BYTES_PER_NEIGHBOR: usize = size_of::<Neighbor>() + 16;

/// The `count` nearest of the rows within `radius`.
#[derive(Clone, Copy)]
pub struct Neighborhood {
    pub count: usize,
    pub radius: f64,
}

/// Compressed rows, as SciPy holds them. A query's neighbours are sorted by distance, then by row.
pub struct Neighbors {
    pub starts: Vec<i64>,
    pub rows: Vec<i64>,
    pub distances: Vec<f64>,
}

impl Index {
    /// With no `queries`, each row gets its nearest other rows.
    pub fn neighbors(
        &mut self,
        space: Space,
        queries: Option<&Rows>,
        wanted: Neighborhood,
        progress: &Progress,
    ) -> Neighbors {
        let skips_own = queries.is_none();
        let queries = queries.unwrap_or(space.rows);
        let count = wanted.count.saturating_add(skips_own.into()).min(space.rows.len());
        let top = TopK { radius: wanted.radius, progress: Some(progress), ..TopK::new(count) };
        let shape = Shape { queries: queries.len(), most: wanted.count, skips_own };
        let advice = "the neighbours do not fit in memory; use canopies.link, which gives them \
                      batch by batch, or a smaller k or radius";
        with_advice(advice, || {
            if !top.is_bounded() || count <= FEW_PLACES {
                let entries = queries.len().saturating_mul(count);
                require(entries.saturating_mul(BYTES_PER_NEIGHBOR));
                let places = self.nearest(space, queries, top);
                shape.assemble(|query| Neighbor::found(&places[query * count..][..count]))
            } else {
                let lists = self.lists_by_blocks(space, queries, top);
                shape.assemble(|query| &lists[query])
            }
        })
    }

    fn lists_by_blocks(&mut self, space: Space, queries: &Rows, top: TopK) -> Vec<Vec<Neighbor>> {
        let mut lists = Vec::new();
        let mut take = |block: Vec<Vec<Neighbor>>| {
            top.progress.inspect(|progress| progress.advance(block.len()));
            lists.extend(block);
        };
        if top.count == space.rows.len() {
            let query = RadiusQuery { keeps_distances: true, ..RadiusQuery::new(top.radius) };
            let finish = |query: usize, hits: Vec<Hit>| measure(space, queries, query, &hits);
            self.for_each_within(space, queries, query, finish, take);
        } else {
            for range in pool::ranges(0..queries.len(), hit_budget(space.rows) / FEW_PLACES) {
                let queries_to_come = queries.len() - range.end;
                let top = TopK { queries_to_come, progress: None, ..top };
                take(self.nearest_lists(space, &queries.take_range(range), top));
            }
        }
        lists
    }
}

fn measure(space: Space, queries: &Rows, query: usize, hits: &[Hit]) -> Vec<Neighbor> {
    let neighbor = |hit: &Hit| {
        pool::checkpoint();
        Neighbor { distance: space.distance(queries, query, hit.row() as usize), row: hit.row() }
    };
    let mut neighbors = Vec::from_iter(hits.iter().map(neighbor));
    Neighbor::sort(&mut neighbors);
    neighbors
}

/// Which of the rows that were found belong in the result.
struct Shape {
    queries: usize,
    most: usize,
    /// Query `i` is row `i`, which is not its own neighbour.
    skips_own: bool,
}

impl Shape {
    fn assemble<'a>(&self, found: impl Fn(usize) -> &'a [Neighbor] + Sync) -> Neighbors {
        let kept = |query: usize| {
            let own = if self.skips_own { query as u32 } else { u32::MAX };
            found(query).iter().filter(move |near| near.row != own).take(self.most)
        };
        let size = pool::task_size(self.queries, 1024, 1 << 16);
        let tasks = || pool::ranges(0..self.queries, size);

        let mut starts = zeroed::<i64>(self.queries + 1);
        pool::map(tasks().zip(starts[1..].chunks_mut(size)), |(queries, sizes)| {
            queries.zip(sizes).for_each(|(query, size)| *size = kept(query).count() as i64);
        });
        (0..self.queries).for_each(|query| starts[query + 1] += starts[query]);

        let mut rows = zeroed::<i64>(starts[self.queries] as usize);
        let mut distances = zeroed::<f64>(rows.len());
        let (mut free_rows, mut free_distances) = (&mut rows[..], &mut distances[..]);
        let with_slots = tasks().filter_map(|queries| {
            let len = (starts[queries.end] - starts[queries.start]) as usize;
            Some((queries, free_rows.split_off_mut(..len)?, free_distances.split_off_mut(..len)?))
        });
        pool::map(with_slots, |(queries, rows, distances)| {
            let mut at = 0;
            for query in queries {
                for near in kept(query) {
                    rows[at] = near.row.into();
                    distances[at] = near.distance;
                    at += 1;
                }
            }
        });
        Neighbors { starts, rows, distances }
    }
}
