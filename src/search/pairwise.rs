//! The search that measures every pair. It suits any data, and is the slowest.

use super::{Collector, Search, Task};
use crate::pool;

pub struct Pairwise;

impl Search for Pairwise {
    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let len = task.space.rows.len();
        let size = if task.range.len() > 1 { len.max(1) } else { pool::share(len, 1024, len) };
        let parts: Vec<_> = pool::ranges(0..len, size).collect();
        out.split(parts.len(), &|part, out| {
            for query in task.range.clone() {
                for row in parts[part].clone() {
                    pool::checkpoint();
                    task.measure(query, row as u32, out);
                }
            }
        });
    }

    fn block_size(&self) -> usize {
        64
    }
}
