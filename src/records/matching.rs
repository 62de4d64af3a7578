//! Pairs of records across two tables, each record at most once.
//!
//! Two sources may word one thing so differently that no cell agrees. Where they do so throughout,
//! a pair can also win by being closer than any rival of either record.

use super::candidates;
use super::comparison::{Pattern, strength};
use super::model::Model;
use super::rarity::Rarity;
use super::scorer::{Scored, Scorer, probability};
use super::shapes::Shape;
use super::similarity::Trigrams;
use super::table::Table;
use super::tolerance::DECISIVE_STRENGTH;
use super::wording::Wording;
use crate::base::lists::Lists;
use crate::base::pool;
use crate::base::progress::Progress;
use crate::base::row_set::ones;

/// Twice that of `dedupe`, since half of the records met are of the same table.
const REACH: usize = 24;
/// The similarity that a pair needs if all rows have a partner, and how much more if none has.
const LEAST_SIMILARITY: f32 = 0.1;
const SIMILARITY_IF_UNMATCHED: f32 = 0.6;
/// That rise is so many times as steep for two names with different numbers.
const RENUMBERED_DOUBT: f32 = 2.0;
/// If no row has a partner, a pair's distance must be under any rival's by this share.
const LEAD_IF_UNMATCHED: f32 = 0.25;
/// The share of unmatched rows has settled when it grows by less.
const SETTLED_SHARE: f32 = 0.01;
/// The pairs at least this similar show how the two tables are worded.
const CLOSE_SIMILARITY: f32 = 0.5;
/// The tables choose their words differently, unless pairs with one replaced word are at least so
/// many times as common as pairs with several.
const SINGLE_PER_MULTIPLE_REPLACEMENT: usize = 4;

#[derive(Clone, Copy)]
struct Link {
    records: [u32; 2],
    similarity: f32,
    /// That the two are duplicates, as `dedupe` would have them.
    log_odds: f32,
    /// Whether a name has a word in another's place, or a quantity differs.
    is_replaced: bool,
    /// Whether the names have different numbers.
    is_renumbered: bool,
    /// How many words of its own a name has in each record, at least.
    own_words: u8,
    /// Whether a name has several words left out.
    is_ragged: bool,
    /// Whether they differ only by extra words in a title, and other cells identify the record.
    is_corroborated: bool,
}

impl Link {
    fn new(model: &Model, scorer: &mut Scorer, records: [u32; 2], similarity: f32) -> Self {
        let Model { table, rarity, tolerance, .. } = model;
        let log_odds = scorer.compare_records(records).log_odds();
        let comparison = &scorer.comparison;
        let cells = || ones(table.roles.names).filter_map(|column| comparison[column]);
        let has = |test: fn(Wording) -> bool| cells().any(|cell| test(cell.wording));
        let pattern = Pattern::of(comparison).without_differences_in(tolerance.details);
        let titles = table.roles.names & table.roles.of_shape(Shape::Text);
        let numbers = table.roles.births | table.roles.of_shape(Shape::Quantity);
        Self {
            records,
            similarity,
            log_odds,
            is_replaced: has(|wording| wording.is_replaced)
                || (pattern.slip | pattern.conflict) & numbers != 0,
            is_renumbered: has(|wording| wording.is_renumbered),
            own_words: cells().map(|cell| cell.wording.own_words).max().unwrap_or(0),
            is_ragged: has(|wording| wording.is_ragged),
            is_corroborated: pattern.differ() & !titles == 0
                && pattern.conflict == 0
                && strength(table, rarity, comparison) >= DECISIVE_STRENGTH,
        }
    }

    fn is_sure(&self) -> bool {
        self.log_odds > 0.0
    }
}

/// How the two tables word the same thing.
struct Style {
    omits_words: bool,
    replaces_words: bool,
}

impl Style {
    fn of(chosen: &[Link]) -> Self {
        let close = chosen.iter().filter(|link| link.similarity >= CLOSE_SIMILARITY);
        let count = |test: fn(&Link) -> bool| close.clone().filter(|link| test(link)).count();
        let [one, several] = [count(|link| link.own_words == 1), count(|link| link.own_words > 1)];
        Self {
            omits_words: 2 * count(|link| link.is_ragged) > count(|_| true),
            // Two writers often choose several words differently. Relatives differ in just one.
            replaces_words: one < SINGLE_PER_MULTIPLE_REPLACEMENT * several,
        }
    }

    fn explains(&self, link: &Link) -> bool {
        self.omits_words && (self.replaces_words || link.own_words == 0)
    }
}

/// The table holds the `left_rows` and then the right ones, which count from 0 in the result.
pub fn matches(table: &Table, left_rows: u32, progress: &Progress) -> Vec<Scored> {
    let tenth = table.row_count() / 10;
    let is_left = |record: u32| table.first_rows[record as usize] < left_rows;
    let pairs = candidates::pairs(table, REACH, |[a, b]| is_left(a) != is_left(b));
    progress.advance(3 * tenth);
    let records = Vec::from_iter(table.records());
    let model = Model::learn(table, Rarity::count(table, records.chunks(1)), &pairs);
    let mut links = score_pairs(&model, &Trigrams::new(table), &pairs);
    progress.advance(6 * tenth);
    let smaller = (left_rows as usize).min(table.row_count() - left_rows as usize);
    let style = Style::of(&choose(table, &links, smaller));
    links.retain(|link| link.is_sure() || link.is_corroborated || style.explains(link));
    let rows = Lists::<u32>::group(table.len(), table.record_of.iter().copied().zip(0..));
    let mut found = Vec::new();
    for link in choose(table, &links, smaller) {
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

/// The sure links come first, and then the most similar.
fn score_pairs(model: &Model, trigrams: &Trigrams, pairs: &[[u32; 2]]) -> Vec<Link> {
    let parts = pool::map(pairs.chunks(1024), |pairs| {
        let mut scorer = Scorer::new(model);
        Vec::from_iter(pairs.iter().filter_map(|&records| {
            pool::checkpoint();
            let link = Link::new(model, &mut scorer, records, trigrams.cosine(records));
            (link.is_sure() || link.similarity >= LEAST_SIMILARITY).then_some(link)
        }))
    });
    let mut links = parts.concat();
    links.sort_by(|a, b| b.is_sure().cmp(&a.is_sure()).then(b.similarity.total_cmp(&a.similarity)));
    links
}

/// The fewer of the smaller table's `rows` find a partner, the likelier it is that the closest
/// record is a sibling. So the bar rises with the share of them that are left, until that settles.
fn choose(table: &Table, links: &[Link], rows: usize) -> Vec<Link> {
    let ends = links.iter().zip(0..).flat_map(|(link, at)| link.records.map(|record| (record, at)));
    let links_of = Lists::<u32>::group(table.len(), ends);
    let mut unmatched = 0.0;
    loop {
        let chosen = leading_links(links, &links_of, unmatched);
        let copies = |link: &Link| link.records.map(|record| table.copies[record as usize]);
        // Siblings that took each other would hide that their partners are missing.
        let clear = chosen.iter().filter(|link| link.is_sure() || !link.is_renumbered);
        let matched: u32 = clear.map(copies).map(|[left, right]| left.min(right)).sum();
        let share = 1.0 - matched as f32 / (rows + 1) as f32;
        if share < unmatched + SETTLED_SHARE {
            return chosen;
        }
        unmatched = share;
    }
}

/// Takes each link that leads all its rivals. A second pass takes those whose rivals have gone.
fn leading_links(links: &[Link], links_of: &Lists<u32>, unmatched: f32) -> Vec<Link> {
    let least_similarity = |link: &Link| {
        let doubt = if link.is_renumbered { RENUMBERED_DOUBT } else { 1.0 };
        LEAST_SIMILARITY + doubt * SIMILARITY_IF_UNMATCHED * unmatched
    };
    let clear_ratio = 1.0 - LEAD_IF_UNMATCHED * unmatched;
    let mut is_taken = vec![false; links_of.len()];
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
            rival.is_none_or(|rival| 1.0 - link.similarity < clear_ratio * (1.0 - rival.similarity))
        };
        let may_win =
            link.is_sure() || !link.is_replaced && link.similarity >= least_similarity(link);
        if may_win && is_free(link) && link.records.iter().all(leads) {
            link.records.iter().for_each(|&record| is_taken[record as usize] = true);
            chosen.push(*link);
        }
    }
    chosen
}
