//! What the values say of the columns.

use super::cells::Agreement;
use super::rarity::Rarity;
use super::spelling::Word;
use super::table::{Columns, MISSING, Table};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::text::shingles::hash;

const SAMPLE: usize = 20_000;
/// Most values of a category are held by more than this share of the records.
const CATEGORY_SHARE: f32 = 1.0 / 128.0;
/// One column implies another if it does so in this share of so many pairs.
const IMPLIED_SHARE: f32 = 0.85;
const LEAST_PAIRS: f32 = 20.0;

pub struct Profile {
    /// The columns that may change while the thing stays the same, such as a telephone number.
    /// They are all but the names, and the categories that tell variants of a product apart.
    pub details: Columns,
    /// The categories that hold a small number, with or without a unit: a size, a dose or a flat.
    pub quantities: Columns,
    /// For each column, those whose value gives its value away, as a postcode does the town's.
    implied_by: Vec<Columns>,
}

impl Profile {
    pub fn new(table: &Table, rarity: &Rarity) -> Self {
        let mut sample =
            Vec::from_iter(table.records().step_by(table.len().div_ceil(SAMPLE).max(1)));
        sample.sort_by_key(|&record| hash(record));
        let columns = 0..table.schema.width;
        let where_most = |test: &dyn Fn(usize, u32) -> bool| {
            let holds = |&column: &usize| {
                let values = sample.iter().map(|&record| table.cells(record)[column]);
                let filled = values.filter(|&value| value != MISSING);
                2 * filled.clone().filter(|&value| test(column, value)).count() > filled.count()
            };
            columns.clone().filter(holds).fold(0, |all, column| all | 1 << column)
        };
        let is_label = |column: usize, value: u32| {
            let digits: u32 =
                table.spelled(value).filter(|word| word.is_number()).map(|word| word.letters).sum();
            rarity.value_share(column, value) > CATEGORY_SHARE
                && table.words_of(value).len() <= 3
                && digits < 5
        };
        let categories = where_most(&is_label);
        let quantities = where_most(&|column, value| {
            is_label(column, value)
                && table.words_of(value).len() <= 2
                && table.spelled(value).any(Word::is_number)
        });
        let implies = pool::map(columns.clone(), |column| {
            implied_by_column(table, &sample, column) | repeated_in_column(table, &sample, column)
        });
        let implied_by = columns.clone().map(|column| {
            // Of two columns that imply each other, the first counts.
            let counts = |&other: &usize| {
                implies[other] >> column & 1 == 1
                    && (other < column || implies[column] >> other & 1 == 0)
            };
            columns.clone().filter(counts).fold(0, |all, other| all | 1 << other)
        });
        let variants = if table.schema.are_contacts { quantities } else { categories };
        let details = !(table.schema.names | variants);
        Self { details, quantities, implied_by: implied_by.collect() }
    }

    /// Those of `columns` that no other of them implies.
    pub fn independent(&self, columns: Columns) -> impl Iterator<Item = usize> {
        ones(columns).filter(move |&column| self.implied_by[column] & columns == 0)
    }

    /// What each of the independent `columns` tells.
    pub fn bits(
        &self,
        comparison: &[Option<Agreement>],
        columns: Columns,
    ) -> impl Iterator<Item = f32> {
        self.independent(columns).filter_map(|column| comparison[column]).map(|cell| cell.bits)
    }
}

/// The columns whose words `column` repeats, as a full name does the surname.
fn repeated_in_column(table: &Table, sample: &[u32], column: usize) -> Columns {
    let is_repeated = |&other: &usize| {
        let cells = sample
            .iter()
            .take(256)
            .map(|&record| [column, other].map(|at| table.words_of(table.cells(record)[at])));
        let filled = cells.filter(|both| both.iter().all(|words| (1..=16).contains(&words.len())));
        let repeats =
            filled.clone().filter(|[whole, part]| part.iter().all(|word| whole.contains(word)));
        other != column && repeats.count() as f32 > IMPLIED_SHARE * filled.count() as f32
    };
    (0..table.schema.width).filter(is_repeated).fold(0, |all, other| all | 1 << other)
}

/// The columns in which records with different names agree whenever they agree in `column`.
fn implied_by_column(table: &Table, sample: &[u32], column: usize) -> Columns {
    let mut sorted = Vec::from_iter(sample.iter().map(|&record| table.cells(record)));
    sorted.retain(|cells| cells[column] != MISSING);
    sorted.sort_by_key(|cells| cells[column]);
    let mut tallies = vec![[0.0; 2]; table.schema.width];
    for (first, second) in sorted.iter().zip(sorted.iter().skip(1)) {
        let is_filled = |at: usize| first[at] != MISSING && second[at] != MISSING;
        let are_strangers =
            ones(table.schema.names).all(|at| is_filled(at) && first[at] != second[at]);
        if first[column] == second[column] && are_strangers {
            for other in (0..first.len()).filter(|&other| other != column && is_filled(other)) {
                tallies[other][usize::from(first[other] == second[other])] += 1.0;
            }
        }
    }
    let is_implied =
        |&[differ, agree]: &[f32; 2]| agree >= LEAST_PAIRS.max(IMPLIED_SHARE * (agree + differ));
    (0..)
        .zip(&tallies)
        .fold(0, |all, (other, tally)| all | Columns::from(is_implied(tally)) << other)
}
