//! The pairs of records that are worth comparing, in time and memory linear in the table.
//!
//! The records that share a key are a canopy. In each of its canopies a record meets those that
//! sort next to it, and of all that it meets it keeps the ones that share the most and rarest keys.

use std::mem::take;

use bytemuck::{Pod, Zeroable};

use super::table::{MOST_WORDS, Table};
use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::text::shingles::hash;

/// A long text has so many keys.
const SHINGLE_KEYS: usize = 24;

/// A record's neighbours in one canopy, as a span of all the canopies' members.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Window {
    start: u32,
    len: u16,
    /// The bits that its key tells, in sixteenths, so greater in a smaller canopy.
    weight: u16,
}

/// Pairs that are `wanted`, each once and with the lower record first, in ascending order.
/// A record meets `reach` others on each side in a canopy, and keeps as many in all.
pub fn pairs(
    table: &Table,
    reach: usize,
    wanted: impl Fn([u32; 2]) -> bool + Sync,
) -> Vec<[u32; 2]> {
    let (members, windows) = canopies(table, reach);
    let parts = pool::map(tasks(table), |records| {
        let mut weights = zeroed::<u32>(table.len());
        let mut met = Vec::new();
        let mut ranked = Vec::new();
        let mut pairs = Vec::new();
        for record in records {
            pool::checkpoint();
            for window in windows.of(record as usize) {
                for &other in &members[window.start as usize..][..window.len.into()] {
                    if weights[other as usize] == 0 {
                        met.push(other);
                    }
                    weights[other as usize] += u32::from(window.weight);
                }
            }
            for other in met.drain(..) {
                let weight = take(&mut weights[other as usize]);
                if other != record && wanted([record, other]) {
                    // The heaviest sort first.
                    ranked.push(u64::from(!weight) << 32 | u64::from(other));
                }
            }
            if ranked.len() > reach {
                ranked.select_nth_unstable(reach);
            }
            let best = ranked.drain(..).take(reach).map(|rank| rank as u32);
            pairs.extend(best.map(|other| [record.min(other), record.max(other)]));
        }
        pairs
    });
    let mut pairs = parts.concat();
    pool::sort(&mut pairs);
    pairs.dedup();
    pairs
}

fn tasks(table: &Table) -> impl Iterator<Item = std::ops::Range<u32>> {
    let ranges = pool::ranges(0..table.len(), pool::task_size(table.len(), 64, usize::MAX));
    ranges.map(|range| range.start as u32..range.end as u32)
}

/// The members of one canopy after another, and each record's windows on them.
fn canopies(table: &Table, reach: usize) -> (Vec<u32>, Lists<Window>) {
    let parts = pool::map(tasks(table), |records| {
        let mut entries = Vec::new();
        let mut keys = Vec::new();
        for record in records {
            pool::checkpoint();
            write_keys(table, record, &mut keys);
            entries.extend(keys.drain(..).map(|key| u64::from(key) << 32 | u64::from(record)));
        }
        entries
    });
    let mut entries = parts.concat();
    drop(parts);
    pool::sort(&mut entries);
    let mut members = Vec::new();
    let mut windows = Vec::new();
    for canopy in entries.chunk_by(|a, b| a >> 32 == b >> 32).filter(|canopy| canopy.len() > 1) {
        pool::checkpoint();
        let weight = (16.0 * (table.len() as f32 / canopy.len() as f32).log2()) as u16 + 1;
        let span = members.len()..members.len() + canopy.len();
        members.extend(canopy.iter().map(|&entry| entry as u32));
        windows.extend(span.clone().map(|at| {
            let start = at.saturating_sub(reach).max(span.start);
            let end = (at + reach + 1).min(span.end);
            Window { start: start as u32, len: (end - start) as u16, weight }
        }));
    }
    drop(entries);
    let windows = Lists::group(table.len(), members.iter().copied().zip(windows.iter().copied()));
    (members, windows)
}

/// Keys take no account of the column, so that a value in the wrong one is still found.
fn write_keys(table: &Table, record: u32, keys: &mut Vec<u32>) {
    let either_way = |a: u32, b: u32| [a.min(b), a.max(b)];
    let mut cells = table.filled(record).map(|(_, value)| value);
    let mut letters = Vec::new();
    while let Some(value) = cells.next() {
        keys.extend(cells.clone().take(2).map(|later| hash(("cells", either_way(value, later)))));
        // The lowest hashes are a sample that like texts have in common.
        keys.extend(table.shingles_of(value).iter().take(SHINGLE_KEYS));
        let words = table.words_of(value);
        if words.len() > MOST_WORDS {
            continue;
        }
        keys.extend(words.iter().map(|word| hash(("word", word))));
        keys.extend(words.windows(2).map(|two| hash(("words", either_way(two[0], two[1])))));
        // Spacing changes none of these, and a typo only one of the ends.
        letters.clear();
        letters.extend(table.spelled(value).flat_map(|word| word.text.chars()));
        keys.push(hash(&letters));
        if table.spelled(value).any(|word| !word.is_number()) {
            let end = (letters.len() / 4 * 2).max(3).min(letters.len());
            keys.push(hash(("start", &letters[..end])));
            keys.push(hash(("end", &letters[letters.len() - end..])));
        }
    }
    keys.sort_unstable();
    keys.dedup();
}
