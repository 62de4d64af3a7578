//! The two questions that duplicates must pass: could they be strangers, who agree by chance, and
//! could they be relatives, such as a couple or two sizes of a product, who differ on purpose?
//!
//! Each answer is the logarithm, to base 2, of the odds of duplicates against the others.

use rustc_hash::FxHashMap;

use super::cells::{Agreement, Level};
use super::comparison::{Pattern, compare, strength};
use super::model::Model;
use super::tolerance::DECISIVE_STRENGTH;
use crate::base::row_set::ones;

/// Of a larger cluster, this many records are compared.
pub const MOST_VOTERS: usize = 6;
/// The log odds where there is no doubt.
const CERTAIN: f32 = 30.0;
/// The odds left to a difference that nothing explains, so that a person may still look at it.
const BENEFIT_OF_DOUBT: f32 = 0.125;
/// Extra words in a name may be meant, like `Pro` or `Junior`, so to forgive them takes more.
const STRENGTH_AGAINST_EXTRA_WORDS: f32 = DECISIVE_STRENGTH + 1.0;
/// A conflict is never an error unless so many cells are alike.
const LEAST_AGAINST_CONFLICT: u32 = 3;
/// Relatives seldom share two of name, surname and date of birth, so more errors are believed then.
const SPREAD_WITH_BIRTH: f32 = 2.5;
/// A count is within chance up to so many standard deviations.
const DEVIATIONS: f32 = 3.0;

/// Two records or rows, and the probability that they are one thing.
pub type Scored = ([u32; 2], f64);

/// Holds the last comparison that it made, and answers for that.
pub struct Scorer<'a> {
    model: &'a Model<'a>,
    pub comparison: Vec<Option<Agreement>>,
    votes: Vec<Vec<Agreement>>,
    counted: FxHashMap<Pattern, [u32; 2]>,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a Model) -> Self {
        let votes = vec![Vec::new(); model.table.width];
        Self { model, comparison: Vec::new(), votes, counted: FxHashMap::default() }
    }

    pub fn compare_records(&mut self, records: [u32; 2]) -> &mut Self {
        compare(self.model.table, &self.model.rarity, records, &mut self.comparison);
        self.model.tolerance.regrade(&mut self.comparison);
        self
    }

    /// Each column is decided by a vote of the pairs of records that have it. So what one record
    /// lacks another can supply, and a record that says little has no say in a conflict.
    pub fn compare_clusters(&mut self, first: &[u32], second: &[u32]) -> &mut Self {
        if let (&[first], &[second]) = (first, second) {
            return self.compare_records([first, second]);
        }
        let stride = |members: &[u32]| members.len().div_ceil(MOST_VOTERS);
        for &a in first.iter().step_by(stride(first)) {
            for &b in second.iter().step_by(stride(second)) {
                self.compare_records([a, b]);
                self.votes
                    .iter_mut()
                    .zip(&self.comparison)
                    .for_each(|(votes, cell)| votes.extend(cell));
            }
        }
        self.comparison.clear();
        self.comparison.extend(self.votes.iter_mut().map(elect));
        self
    }

    pub fn log_odds(&mut self) -> f32 {
        self.against_strangers().min(self.against_relatives())
    }

    /// The weights of Fellegi and Sunter (1969), with rare values counting for more.
    pub fn against_strangers(&self) -> f32 {
        let Model { table, weights, needed_bits, .. } = self.model;
        let pattern = Pattern::of(&self.comparison);
        let columns = table
            .roles
            .independent(pattern.alike())
            .chain(table.roles.independent(pattern.conflict));
        let weight = |column: usize| {
            self.comparison[column]
                .map_or(0.0, |cell| cell.bits + weights[column][cell.level as usize])
        };
        let log_odds = columns.map(weight).sum::<f32>() - needed_bits;
        let is_equal =
            |cell: &Option<Agreement>| cell.is_some_and(|cell| cell.level == Level::Equal);
        if self.comparison.iter().all(is_equal) { log_odds.max(CERTAIN) } else { log_odds }
    }

    /// The pairs that errors would make differ in this way, against those that are seen besides.
    fn against_relatives(&mut self) -> f32 {
        let Model { table, rarity, names, tolerance, .. } = self.model;
        let mut pattern = Pattern::of(&self.comparison);
        let alike = pattern.alike();
        // One shared cell may be a shared home or a common name. It is enough only if it is the
        // leading name of a table that has hardly anything else.
        let is_main_cell = table.width <= 2 && ones(alike).eq(ones(*names).take(1));
        if alike.count_ones() < 2 && !is_main_cell {
            return if pattern.conflict == 0 { BENEFIT_OF_DOUBT.log2() } else { -CERTAIN };
        }
        let strength = strength(table, rarity, &self.comparison);
        if pattern.is_alike_in(*names) && strength >= DECISIVE_STRENGTH {
            pattern = pattern.without_differences_in(tolerance.details);
        }
        if pattern.differ() == 0 {
            return CERTAIN;
        }
        let counts = self.counted.entry(pattern).or_insert_with(|| self.model.count_like(pattern));
        let [differing, agreeing] = counts.map(|count| count as f32);
        let errors = agreeing * self.error_odds(pattern, strength);
        // The pair itself is among those that differ.
        let surplus = (differing - 1.0 - errors - DEVIATIONS * errors.sqrt()).max(0.0);
        // Some relatives are expected though none are seen, but fewer the more they would share.
        let unseen = (2.0 - strength).exp2();
        let doubt = BENEFIT_OF_DOUBT.powi(pattern.differ().count_ones() as i32);
        (errors / (surplus + unseen)).max(doubt / (surplus + 1.0)).log2()
    }

    /// The odds that duplicates have the differences of `pattern`, against having none of them.
    fn error_odds(&self, pattern: Pattern, strength: f32) -> f32 {
        let Model { table, names, odds, most_error_odds, .. } = self.model;
        let alike = Pattern::of(&self.comparison).alike();
        if pattern.agree == 0
            || pattern.conflict != 0 && alike.count_ones() < LEAST_AGAINST_CONFLICT
        {
            return 0.0;
        }
        if pattern.partial & names != 0 && strength < STRENGTH_AGAINST_EXTRA_WORDS {
            return 0.0;
        }
        let has_birth = (alike | pattern.conflict) & table.roles.births != 0
            && (alike & names).count_ones() >= 2;
        let spread = if has_birth { SPREAD_WITH_BIRTH } else { 1.0 };
        let of_column = |column: usize| {
            let level = self.comparison[column]?.level as usize;
            Some(odds[column][level].min(spread * most_error_odds[column][level]))
        };
        ones(pattern.differ()).filter_map(of_column).product()
    }
}

/// Empties `votes`, and gives their median; or agreement, if a sixth of them show equal text.
fn elect(votes: &mut Vec<Agreement>) -> Option<Agreement> {
    if votes.iter().any(|vote| vote.level == Level::Conflict) {
        // `A. Smith` would vote for `Anna Smith` and for `Alan Smith`.
        votes.retain(|vote| !matches!(vote.level, Level::Shortened | Level::Partial));
    }
    votes.sort_by(|a, b| a.level.cmp(&b.level).then(b.bits.total_cmp(&a.bits)));
    let sixth = votes.get(votes.len().saturating_sub(1) / 6);
    let winner =
        sixth.filter(|vote| vote.level <= Level::Reworded).or(votes.get(votes.len() / 2)).copied();
    votes.clear();
    winner
}

pub fn probability(log_odds: f32) -> f64 {
    1.0 / (1.0 + f64::from(-log_odds).exp2())
}
