//! Edit distance from one query to 512 strings at once.
//!
//! The plain algorithm fills a table of the edits between all prefixes of two strings. Here,
//! strings are sorted by length and stored position by position, so that one cell of the edit table
//! is a few logic operations on planes (Myers' recurrences, 1999). Only the diagonals that a near
//! string can use are filled (Ukkonen, 1985), and a block is left as soon as all its strings are
//! too far. The table gives the distance between strings of common characters, and a lower bound
//! for the others, which the reference then measures.

use super::block::{Block, Encoding, Pattern, Survivors};
use super::edit_table::{Band, EditTable};
use super::text;
use crate::base::pool;
use crate::base::row_set::RowSet;
use crate::metric::Space;
use crate::metric::reference::levenshtein_up_to;
use crate::rows::Text;
use crate::search::plane::PLANE_ROWS;
use crate::search::{Collector, Radii, Search, Task};
use crate::simd::{Level, Simd, dispatch};
use crate::with_chars;

pub struct Banded {
    level: Level,
    encoding: Encoding,
    blocks: Vec<Block>,
}

/// One query's part in a pass: it wants the rows at `fewest` to `most` edits.
struct Wanted {
    query: usize,
    pattern: Pattern,
    fewest: usize,
    most: usize,
}

impl Banded {
    pub fn new(text: &Text, radii: Option<Radii>, level: Level) -> Self {
        // Strings that start alike drop out of a block together.
        let key = |row: usize| {
            let string = text.row(row);
            let start = with_chars!(string, |chars| chars
                .iter()
                .take(5)
                .fold(0, |key, &c| key << 6 | (u64::from(c) % 64)));
            ((string.count() as u64) << 30 | start, row as u32)
        };
        let mut keys: Vec<_> = (0..text.count()).map(key).collect();
        pool::sort(&mut keys);
        let encoding = Encoding::new(text, radii.map(|radii| radii.outer as usize));
        let mut banded = Self { level, encoding, blocks: Vec::new() };
        banded.hold(text, &Vec::from_iter(keys.into_iter().map(|key| key.1)));
        banded
    }

    fn hold(&mut self, text: &Text, sorted: &[u32]) {
        self.blocks.clear();
        let block = |rows| Block::new(text, rows, &self.encoding);
        self.blocks = pool::map(sorted.chunks(PLANE_ROWS), block);
    }

    /// `wanted` is sorted by length.
    fn pass(&self, task: &Task, wanted: &mut [Wanted], out: &mut dyn Collector) {
        let mut table = EditTable::default();
        let widest = wanted.iter().map(|each| each.most).max().unwrap_or(0);
        for block in &self.blocks {
            let shortest = block.groups[0].len;
            let longest = block.groups[block.groups.len() - 1].len;
            let first = wanted.partition_point(|each| each.len() + widest < shortest);
            let end = wanted.partition_point(|each| each.len() <= longest + widest);
            let wanted = &mut wanted[first..end];
            dispatch!(self.level, |simd| visit(simd, task, block, wanted, &mut table, out));
        }
    }
}

#[inline(always)]
fn visit<S: Simd>(
    simd: S,
    task: &Task,
    block: &Block,
    wanted: &mut [Wanted],
    table: &mut EditTable,
    out: &mut dyn Collector,
) {
    let mut last_shape = None;
    let mut band = None;
    for each in wanted {
        pool::checkpoint();
        if each.most < each.fewest {
            continue;
        }
        let shape = Some((each.len(), each.most));
        if shape != last_shape {
            band = Band::new(simd, &block.groups, each.len(), each.most);
            last_shape = shape;
        }
        if let Some(band) = &band
            && let Some(survivors) = block.filter(simd, band, &each.pattern, table)
        {
            each.report(task, &block.rows, &survivors, table, out);
        }
    }
}

impl Wanted {
    #[inline(always)]
    fn len(&self) -> usize {
        self.pattern.classes.len()
    }

    #[inline(never)]
    fn report(
        &mut self,
        task: &Task,
        rows: &[u32],
        survivors: &Survivors,
        table: &EditTable,
        out: &mut dyn Collector,
    ) {
        let table_most = self.most;
        for lane in survivors.strings.lanes() {
            let edits = match survivors.counted.get(lane) {
                1 => Some(table_most - table.edits_to_spare(lane)),
                _ => self.measure(task, rows[lane], out),
            };
            if let Some(edits) = edits.filter(|edits| (self.fewest..=self.most).contains(edits)) {
                out.offer(self.query, rows[lane], edits as f64);
                self.most = self.most.min(out.reach(self.query) as usize);
            }
        }
    }

    /// The edits, if the row may be wanted.
    fn measure(&self, task: &Task, row: u32, out: &dyn Collector) -> Option<usize> {
        // Edits are whole numbers and tie often, and a tie goes to the lower row.
        let loses_a_tie = !out.wants(self.query, row, self.most as f64);
        if self.most < self.fewest + usize::from(loses_a_tie) {
            return None;
        }
        pool::checkpoint();
        let query = text(task.queries).row(self.query);
        levenshtein_up_to(query, text(task.space.rows).row(row as usize), self.most)
    }
}

impl Search for Banded {
    fn name(&self) -> &'static str {
        "banded"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let longest =
            self.blocks.last().and_then(|block| block.groups.last()).map_or(0, |group| group.len);
        let limit = |each: &Wanted, out: &dyn Collector| {
            (out.reach(each.query) as usize).min(longest.max(each.len()))
        };
        let start = |query| {
            let pattern = Pattern::new(text(task.queries).row(query), &self.encoding);
            Wanted { query, pattern, fewest: 0, most: 0 }
        };
        let mut wanted: Vec<_> = task.range.clone().map(start).collect();
        // Queries that start alike leave a block at about the same line, which helps prediction.
        wanted.sort_by(|a, b| (a.len(), &a.pattern.classes).cmp(&(b.len(), &b.pattern.classes)));
        // Where the reach may shrink, the rings widen by steps, since a narrow one is much cheaper.
        while !wanted.is_empty() {
            for each in &mut wanted {
                let ring = (each.fewest * 7 / 6).max(1).max(out.radii().outer as usize);
                each.most = ring.min(limit(each, out));
            }
            self.pass(task, &mut wanted, out);
            wanted.retain_mut(|each| {
                each.fewest = each.most + 1;
                each.fewest <= limit(each, out)
            });
        }
    }

    fn can_forget(&self) -> bool {
        true
    }

    fn forget(&mut self, space: Space, gone: &RowSet) {
        let rows = self.blocks.iter().flat_map(|block| &block.rows).copied();
        let kept: Vec<_> = rows.filter(|&row| !gone.contains(row)).collect();
        self.hold(text(space.rows), &kept);
    }

    fn queries_per_task(&self, queries: usize) -> usize {
        queries.div_ceil(4 * pool::threads()).clamp(1, 512)
    }

    fn block_size(&self) -> usize {
        (1024 * pool::threads()).min(self.blocks.len() * PLANE_ROWS / 16).max(256)
    }
}
