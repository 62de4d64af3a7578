//! Pairs of records across two tables, each record at most once.
//!
//! Two sources may word one thing so differently that no cell agrees. Where they do so throughout,
//! a pair can also win by being closer than any rival of either record.

use rustc_hash::FxHashSet;

use super::candidates;
use super::cells::Difference;
use super::judge::{Judge, probability};
use super::model::Model;
use super::rarity::Rarity;
use super::review::Scored;
use super::similarity::Trigrams;
use super::table::{Columns, MISSING, Table};
use crate::base::lists::Lists;
use crate::base::pool;
use crate::base::row_set::ones;
use crate::rows::Text;

/// Twice that of `dedupe`, since half of the records met are of the same table.
const REACH: usize = 24;
/// A pair's distance must be under this share of any rival's.
const CLEAR_RATIO: f32 = 0.97;
const LEAST_SIMILARITY: f32 = 0.25;
/// The pairs at least this similar show how the two tables are worded.
const CLOSE_SIMILARITY: f32 = 0.5;
/// It takes so many cells to tell that a column is written in two styles.
const LEAST_CELLS: usize = 100;

#[derive(Clone, Copy)]
struct Link {
    records: [u32; 2],
    similarity: f32,
    /// That the two are duplicates, as `dedupe` would have them.
    log_odds: f32,
    /// Whether a name or a quantity has a word in another's place.
    is_replaced: bool,
    /// Whether a name has several words left out.
    is_ragged: bool,
}

impl Link {
    fn is_sure(&self) -> bool {
        self.log_odds > 0.0
    }
}

/// The table holds the `left_rows` and then the right ones, which count from 0 in the result.
pub fn matches(table: &Table, texts: &Text, left_rows: u32, report: impl Fn(f64)) -> Vec<Scored> {
    let is_left = |record: u32| table.first_rows[record as usize] < left_rows;
    let pairs = candidates::pairs(table, REACH, |[a, b]| is_left(a) != is_left(b));
    report(0.3);
    let records = Vec::from_iter(table.records());
    let mut model = Model::learn(table, Rarity::count(table, records.chunks(1)), &pairs);
    model.profile.details |= columns_in_two_styles(table, is_left) & !table.schema.names;
    let mut links = judge_pairs(&model, &Trigrams::new(table, texts), &pairs);
    report(0.9);
    let mut chosen = choose(table, &links);
    let close = chosen.iter().filter(|link| link.similarity >= CLOSE_SIMILARITY);
    let is_loosely_worded = 2 * close.clone().filter(|link| link.is_ragged).count() > close.count();
    if !is_loosely_worded {
        links.retain(Link::is_sure);
        chosen = choose(table, &links);
    }
    let rows = Lists::<u32>::group(table.len(), table.record_of.iter().copied().zip(0..));
    let mut found = Vec::new();
    for link in chosen {
        let score = probability(link.log_odds).max(link.similarity.into());
        let [first, second] = link.records.map(|record| rows.of(record as usize));
        // Equal rows pair up in their order.
        found.extend(
            first.iter().zip(second).map(|(&a, &b)| ([a.min(b), a.max(b) - left_rows], score)),
        );
    }
    found.sort_by_key(|&(rows, _)| rows);
    found
}

/// The columns in which the two tables share few values, as if one abbreviated them all.
fn columns_in_two_styles(table: &Table, is_left: impl Fn(u32) -> bool) -> Columns {
    let is_in_two_styles = |&column: &usize| {
        let cells = table.records().map(|record| (is_left(record), table.cells(record)[column]));
        let (left, right): (Vec<_>, Vec<_>) =
            cells.filter(|cell| cell.1 != MISSING).partition(|cell| cell.0);
        let on_left = FxHashSet::from_iter(left.iter().map(|cell| cell.1));
        let shared = right.iter().filter(|cell| on_left.contains(&cell.1)).count();
        left.len().min(right.len()) >= LEAST_CELLS && 4 * shared < right.len()
    };
    (0..table.schema.width).filter(is_in_two_styles).fold(0, |all, column| all | 1 << column)
}

/// The sure links come first, and then the most similar.
fn judge_pairs(model: &Model, trigrams: &Trigrams, pairs: &[[u32; 2]]) -> Vec<Link> {
    let names = model.table.schema.names;
    let parts = pool::map(pairs.chunks(1024), |pairs| {
        let mut judge = Judge::new(model);
        Vec::from_iter(pairs.iter().filter_map(|&records| {
            pool::checkpoint();
            let log_odds = judge.compare_records(records).log_odds();
            let has = |columns: Columns, difference: Difference| {
                ones(columns)
                    .filter_map(|column| judge.comparison[column])
                    .any(|cell| cell.difference == difference)
            };
            let link = Link {
                records,
                similarity: trigrams.cosine(records),
                log_odds,
                is_replaced: has(names | model.profile.quantities, Difference::Replaced),
                is_ragged: has(names, Difference::Ragged),
            };
            // A link that is far below any winner cannot be its rival.
            (link.is_sure() || link.similarity >= LEAST_SIMILARITY * CLEAR_RATIO.powi(4))
                .then_some(link)
        }))
    });
    let mut links = parts.concat();
    links.sort_by(|a, b| b.is_sure().cmp(&a.is_sure()).then(b.similarity.total_cmp(&a.similarity)));
    links
}

/// Takes each link that leads all its rivals. A second pass takes those whose rivals have gone.
fn choose(table: &Table, links: &[Link]) -> Vec<Link> {
    let ends = links.iter().zip(0..).flat_map(|(link, at)| link.records.map(|record| (record, at)));
    let links_of = Lists::<u32>::group(table.len(), ends);
    let mut is_taken = vec![false; table.len()];
    let mut chosen = Vec::new();
    for link in links.iter().chain(links) {
        pool::checkpoint();
        let is_free = |link: &Link| link.records.iter().all(|&record| !is_taken[record as usize]);
        let is_rival = |other: &&Link| {
            other.records != link.records && is_free(other) && (other.is_sure() || !link.is_sure())
        };
        let leads = |&record: &u32| {
            let rival =
                links_of.of(record as usize).iter().map(|&at| &links[at as usize]).find(is_rival);
            rival.is_none_or(|rival| 1.0 - link.similarity < CLEAR_RATIO * (1.0 - rival.similarity))
        };
        let may_win = link.is_sure() || !link.is_replaced && link.similarity >= LEAST_SIMILARITY;
        if may_win && is_free(link) && link.records.iter().all(leads) {
            link.records.iter().for_each(|&record| is_taken[record as usize] = true);
            chosen.push(*link);
        }
    }
    chosen
}
