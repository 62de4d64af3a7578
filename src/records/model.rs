//! What duplicates look like in this table, learned from the pairs that cannot be strangers.

use rustc_hash::FxHashMap;

use super::cells::{Agreement, Level};
use super::comparison::{Comparison, Pattern, bits, compare};
use super::rarity::Rarity;
use super::shapes::Shape;
use super::table::{Columns, Table, contains};
use super::tolerance::Tolerance;
use crate::base::pool;
use crate::base::row_set::ones;

const SAMPLE: usize = 100_000;
/// Pseudo-counts, which keep a small table from extreme rates: pairs at each level of agreement,
/// duplicates in the whole table, and pairs that agree in a column.
const PRIOR_LEVELS: ByLevel = [7.0, 1.0, 1.5, 1.0, 0.5, 0.5, 0.5];
const PRIOR_DUPLICATES: f32 = 30.0;
const PRIOR_AGREEMENTS: f32 = 5.0;
/// A false merge is worse than a miss, so a merge needs odds of 4 to 1 against strangers.
const CAUTION_BITS: f32 = 2.0;
/// How many times as often as the other columns a column may have errors.
const ERROR_SPREAD: f32 = 3.0;
/// The share of relatives whose values are near by chance, as `Mary` and `Mark` are.
const NEAR_RELATIVES: f32 = 0.05;

type ByLevel = [f32; Level::COUNT];
const TYPO: usize = Level::Typo as usize;
const PARTIAL: usize = Level::Partial as usize;
const SLIP: usize = Level::Slip as usize;
const CONFLICT: usize = Level::Conflict as usize;

pub struct Model<'a> {
    pub table: &'a Table<'a>,
    pub rarity: Rarity,
    pub tolerance: Tolerance,
    /// The names, with any date of birth.
    pub names: Columns,
    /// The evidence that rules out strangers.
    pub needed_bits: f32,
    /// For each column, the log of each level's probability between duplicates.
    pub weights: Vec<ByLevel>,
    /// For each column, each level's odds against agreement, and the most that errors would explain.
    pub odds: Vec<ByLevel>,
    pub most_error_odds: Vec<ByLevel>,
    /// How often each pattern occurs among the sampled pairs that are not strangers.
    patterns: Vec<(Pattern, u32)>,
}

impl<'a> Model<'a> {
    pub fn learn(table: &'a Table<'a>, rarity: Rarity, pairs: &[[u32; 2]]) -> Self {
        let width = table.width;
        let step = pairs.len().div_ceil(SAMPLE).max(1);
        let (sample, comparisons) = compare_related(table, &rarity, pairs, step);
        let tolerance =
            Tolerance::learn(table, &rarity, sample.iter().zip(comparisons.chunks(width)), step);
        let names = (table.roles.names | table.roles.births) & !tolerance.details;
        let related = Vec::from_iter(
            comparisons.chunks(width).filter(|comparison| is_related(table, &rarity, comparison)),
        );
        let copied = table.records().filter(|&record| table.copies[record as usize] > 1);
        let copies = Vec::from_iter(copied.step_by(step).map(|record| {
            let agree = table.filled(record).fold(0, |all, (column, _)| all | 1 << column);
            Pattern { agree, ..Pattern::default() }
        }));
        let mut patterns = FxHashMap::<Pattern, u32>::default();
        for pattern in related.iter().copied().map(Pattern::of).chain(copies.iter().copied()) {
            *patterns.entry(pattern).or_default() += 1;
        }

        // The fewer records have a duplicate, the more it takes to believe in one.
        let sure = patterns.iter().filter(|(pattern, _)| pattern.differ() == 0);
        let duplicates = sure.map(|(_, &count)| count as f32).sum::<f32>() * step as f32;
        let scarcity = table.len() as f32 / 2.0 / (duplicates + PRIOR_DUPLICATES);
        let needed_bits = rarity.identifying_bits + scarcity.log2().max(0.0) + CAUTION_BITS;

        let mut counts = count_levels(table, &related, needed_bits + CAUTION_BITS);
        // Copies say that a column is stable, but nothing of how the other duplicates differ.
        let weights = counts.iter().map(log_probabilities).collect();
        for column in copies.iter().flat_map(|copy| ones(copy.agree)) {
            counts[column][Level::Equal as usize] += 1.0;
        }
        let odds = Vec::from_iter(counts.iter().map(odds_against_agreement));
        let most =
            |column| most_error_odds(&table.roles.shapes, names, &odds, column, &counts[column]);
        let most_error_odds = (0..width).map(most).collect();
        let patterns = Vec::from_iter(patterns);
        Self {
            table,
            rarity,
            tolerance,
            names,
            needed_bits,
            weights,
            odds,
            most_error_odds,
            patterns,
        }
    }

    /// Among the related pairs that do not differ where `pattern` agrees, how many differ as it
    /// does, and how many agree there instead.
    pub fn count_like(&self, pattern: Pattern) -> [u32; 2] {
        let mut counts = [0, 0];
        for &(other, count) in &self.patterns {
            if other.differ() & pattern.agree == 0 {
                counts[0] += count * u32::from(other.differs_like(pattern));
                counts[1] += count * u32::from(pattern.differ() & !other.agree == 0);
            }
        }
        counts
    }
}

/// Whether the cells that agree do so past chance.
fn is_related(table: &Table, rarity: &Rarity, comparison: &Comparison) -> bool {
    let bits: f32 = bits(table, comparison, Pattern::of(comparison).agree).sum();
    bits >= rarity.identifying_bits + CAUTION_BITS
}

/// Those of every `step`th pair that are related, or have like texts, and their comparisons.
fn compare_related(
    table: &Table,
    rarity: &Rarity,
    pairs: &[[u32; 2]],
    step: usize,
) -> (Vec<[u32; 2]>, Vec<Option<Agreement>>) {
    let parts = pool::map(pairs.chunks(256 * step), |pairs| {
        let mut kept = Vec::new();
        let mut comparisons = Vec::new();
        let mut comparison = Vec::new();
        for &pair in pairs.iter().step_by(step) {
            compare(table, rarity, pair, &mut comparison);
            let is_telling = |cell: &Agreement| cell.wording.is_keyed || cell.wording.is_prose;
            if comparison.iter().flatten().any(is_telling) || is_related(table, rarity, &comparison)
            {
                kept.push(pair);
                comparisons.extend_from_slice(&comparison);
            }
        }
        (kept, comparisons)
    });
    let (kept, comparisons): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    (kept.concat(), comparisons.concat())
}

/// How often each level occurs in each column. A pair counts for a column only if the others show
/// it to be a duplicate, with `least_bits` and no conflict.
fn count_levels(table: &Table, related: &[&Comparison], least_bits: f32) -> Vec<ByLevel> {
    let mut counts = vec![[0.0; Level::COUNT]; table.width];
    for comparison in related {
        let pattern = Pattern::of(comparison);
        for (column, cell) in comparison.iter().enumerate() {
            let others = !(1 << column);
            if let Some(cell) = cell
                && pattern.conflict & others == 0
                && bits(table, comparison, pattern.agree & others).sum::<f32>() >= least_bits
            {
                counts[column][cell.level as usize] += 1.0;
            }
        }
    }
    counts
}

fn log_probabilities(counts: &ByLevel) -> ByLevel {
    let total: f32 = counts.iter().chain(&PRIOR_LEVELS).sum();
    std::array::from_fn(|level| ((counts[level] + PRIOR_LEVELS[level]) / total).log2())
}

fn odds_against_agreement(counts: &ByLevel) -> ByLevel {
    let agreeing = counts[..PARTIAL].iter().sum::<f32>() + PRIOR_AGREEMENTS;
    counts.map(|count| count / agreeing)
}

/// Errors strike all columns much alike, but relatives differ in a few. So a column's differences
/// are put down to errors only as far as the other columns have them too.
fn most_error_odds(
    shapes: &[Shape],
    names: Columns,
    odds: &[ByLevel],
    column: usize,
    counts: &ByLevel,
) -> ByLevel {
    let mut typical = [0.0; Level::COUNT];
    let others = Vec::from_iter((0..odds.len()).filter(|&other| other != column));
    let usually_conflicts = counts[CONFLICT] > counts[..CONFLICT].iter().sum();
    if others.is_empty() || usually_conflicts {
        return typical;
    }
    let of_others = |level: usize| others.iter().map(move |&other| odds[other][level]);
    let mean = |level: usize| of_others(level).sum::<f32>() / others.len() as f32;
    typical[PARTIAL] = mean(PARTIAL);
    typical[SLIP] = mean(TYPO) + mean(SLIP);
    let mut conflicts = Vec::from_iter(of_others(CONFLICT));
    conflicts.sort_by(f32::total_cmp);
    typical[CONFLICT] = conflicts[(conflicts.len() - 1) / 2];
    let has_other_numbers = others.iter().any(|&other| !shapes[other].is_text());
    if shapes[column] == Shape::Quantity && !has_other_numbers {
        // Misspelt words do not show that a size or a year is mistyped.
        typical[SLIP..].fill(0.0);
    }
    if contains(names, column) {
        // People move and change their numbers, which says nothing of errors in their names.
        let in_names = ones(names & !(1 << column)).map(|other| odds[other][CONFLICT]);
        typical[CONFLICT] = typical[CONFLICT].min(in_names.fold(0.0, f32::max));
    }
    let mut most = typical.map(|odds| odds * ERROR_SPREAD);
    let relatives = (odds[column][CONFLICT] - most[CONFLICT]).max(0.0);
    most[SLIP] = most[SLIP].min(odds[column][SLIP] - NEAR_RELATIVES * relatives).max(0.0);
    most
}
