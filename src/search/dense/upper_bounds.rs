//! For each query, the k least upper bounds that it has met. The greatest of them bounds the
//! distance of its k-th nearest row.

use std::array::from_fn;

use super::points::Column;
use crate::simd::{LANES, Lanes, Mask, Simd, as_floats, as_ints, reduce};

pub struct UpperBounds {
    count: usize,
    lists: Lists,
}

enum Lists {
    /// For k up to 16: a sorted vector, which takes a new value in four instructions.
    Sorted(Vec<Lanes>),
    /// For more: the bits of the values in no order. The k least are selected now and then.
    Unsorted(Vec<Vec<u32>>),
}

impl UpperBounds {
    pub fn new(queries: usize, count: usize) -> Self {
        let lists = if count <= LANES {
            Lists::Sorted(vec![Lanes::from_floats([f32::INFINITY; LANES]); queries])
        } else {
            Lists::Unsorted(vec![Vec::new(); queries])
        };
        Self { count, lists }
    }

    /// Takes the bounds of rows that the query has not met. Returns at least its k-th least.
    #[inline(always)]
    pub fn extend<S: Simd>(
        &mut self,
        simd: S,
        query: usize,
        uppers: impl Iterator<Item = f32>,
    ) -> f32 {
        match &mut self.lists {
            Lists::Sorted(lists) => {
                let lane_below = simd.load_ints(&from_fn(|lane| lane.saturating_sub(1) as u32));
                let mut sorted = simd.load_ints(&lists[query].0);
                for upper in uppers {
                    // Each lane keeps its value, takes the new one, or takes the one below it.
                    // Floats that are not negative are ordered as their bits.
                    let new = simd.splat_int(upper.to_bits());
                    let below = simd.select(1, new, simd.permute(sorted, lane_below));
                    let [_, moved] = simd.min_max_ints(below, new);
                    [sorted, _] = simd.min_max_ints(sorted, moved);
                }
                lists[query].0 = simd.store_ints(sorted);
                lists[query].floats()[(self.count - 1) % LANES]
            }
            Lists::Unsorted(lists) => {
                let list = &mut lists[query];
                let was_short = list.len() < self.count;
                if list.is_empty() {
                    list.reserve(2 * self.count);
                }
                for upper in uppers {
                    list.push(upper.to_bits());
                }
                let is_due = was_short || 2 * list.len() >= 3 * self.count;
                if is_due { self.kth(query) } else { f32::INFINITY }
            }
        }
    }

    /// The query's k-th least bound, which is infinite until it has met k rows.
    pub fn kth(&mut self, query: usize) -> f32 {
        match &mut self.lists {
            Lists::Sorted(lists) => lists[query].floats()[self.count - 1],
            Lists::Unsorted(lists) if lists[query].len() < self.count => f32::INFINITY,
            Lists::Unsorted(lists) => {
                let kth = *lists[query].select_nth_unstable(self.count - 1).1;
                lists[query].truncate(self.count);
                f32::from_bits(kth)
            }
        }
    }

    /// Frees the list of a query that is finished.
    pub fn release(&mut self, query: usize) {
        if let Lists::Unsorted(lists) = &mut self.lists {
            lists[query] = Vec::new();
        }
    }
}

/// At least the `count`-th least of the `powers` in `lanes`, and seldom much more. `count` is at
/// most 16. It is the `count`-th least of the 16 minima over the strips.
#[inline(always)]
pub fn kth_in_tile<S: Simd>(simd: S, powers: &Column, lanes: u64, count: usize) -> f32 {
    debug_assert!((1..=LANES).contains(&count));
    let far = simd.splat_int(f32::INFINITY.to_bits());
    let mut minima = as_floats(simd, far);
    for (strip, values) in powers.iter().enumerate() {
        let own = simd.select((lanes >> (LANES * strip)) as Mask, simd.load_ints(&values.0), far);
        minima = simd.min(minima, as_floats(simd, own));
    }
    if count > 1 {
        let mut high_enough = 0;
        for (lane, value) in simd.store(minima).into_iter().enumerate() {
            let rank = simd.at_most(minima, simd.splat(value)).count_ones();
            high_enough |= Mask::from(rank as usize >= count) << lane;
        }
        minima = as_floats(simd, simd.select(high_enough, as_ints(simd, minima), far));
    }
    reduce!(simd.min(minima))
}
