//! What each column is for, told from its values.

use rustc_hash::FxHashMap;

use super::dates::year;
use super::shapes::Shape;
use super::table::{Columns, MISSING, Table, columns_where, contains};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::text::shingles::hash;

const SAMPLE: usize = 20_000;
/// So many cells are enough to see a column's shape.
const GLANCE: usize = 256;
/// Most values of a category are held by over this share of the records, and by at least so many.
const CATEGORY_SHARE: f32 = 1.0 / 128.0;
const LEAST_IN_CATEGORY: u32 = 8;
/// In a smaller table, towns repeat too seldom to be told from surnames.
const LEAST_TO_TELL_TOWNS: usize = 1000;
/// Dates that span so many years may be dates of birth, which tell a son from his father.
const GENERATION: u32 = 15;
/// One column implies another if it does so in this share of so many pairs.
const IMPLIED_SHARE: f32 = 0.85;
const LEAST_PAIRS: f32 = 20.0;

#[derive(Default)]
pub struct Roles {
    /// For each column, the commonest shape of its cells.
    pub shapes: Vec<Shape>,
    /// The texts that say who or what a record is, and so tell relatives apart.
    pub names: Columns,
    pub births: Columns,
    /// Whether the records are people or businesses, which come in no sizes or colours.
    pub are_contacts: bool,
    /// For each column, those whose value gives its value away, as a postcode does the town's.
    implied_by: Vec<Columns>,
}

impl Roles {
    /// The `headed` columns have a heading like that of a name.
    pub fn new(table: &Table, headed: Columns) -> Self {
        let mut sample =
            Vec::from_iter(table.records().step_by(table.len().div_ceil(SAMPLE).max(1)));
        sample.sort_by_key(|&record| hash(record));
        let columns = pool::map(0..table.width, |column| Profile::new(table, &sample, column));
        let births = columns_where(table.width, |at| columns[at].spans_a_generation);
        let texts = columns_where(table.width, |at| columns[at].shape.is_text());
        let is_contact = |column: &Profile| matches!(column.shape, Shape::Contact | Shape::Address);
        let are_contacts = births != 0 || columns.iter().any(is_contact);
        let leading = leading_names(&columns, are_contacts) | headed & texts;
        let implies = pool::map(0..table.width, |column| {
            implied_by_column(table, &sample, leading | births, column)
        });
        // A postcode implies a town, which is then no name. A telephone number implies anything.
        let codes = (0..table.width).filter(|&at| !is_contact(&columns[at]));
        let implied = codes.fold(0, |all, at| all | implies[at]);
        let names = leading | later_names(&columns, table.len()) & !implied;
        let repeats = pool::map(0..table.width, |at| repeated_in_column(table, &sample, at));
        let gives_away = |a: usize, b: usize| match columns[b].shape {
            // All the branches of a company have its website.
            Shape::Website => contains(leading, a),
            _ => columns[a].shape != Shape::Website && contains(implies[a] | repeats[a], b),
        };
        // Of two columns that imply each other, the first counts.
        let implied_by = (0..table.width).map(|column| {
            columns_where(table.width, |other| {
                gives_away(other, column) && (other < column || !gives_away(column, other))
            })
        });
        let shapes = Vec::from_iter(columns.iter().map(|column| column.shape));
        Self { shapes, names, births, are_contacts, implied_by: implied_by.collect() }
    }

    pub fn of_shape(&self, shape: Shape) -> Columns {
        columns_where(self.shapes.len(), |column| self.shapes[column] == shape)
    }

    /// Those of `columns` that no other of them implies.
    pub fn independent(&self, columns: Columns) -> impl Iterator<Item = usize> {
        ones(columns).filter(move |&column| self.implied_by[column] & columns == 0)
    }
}

/// What most cells of a column are like.
struct Profile {
    shape: Shape,
    is_category: bool,
    is_one_word: bool,
    spans_a_generation: bool,
}

impl Profile {
    fn new(table: &Table, sample: &[u32], column: usize) -> Self {
        let value = |record: u32| table.cells(record)[column];
        let filled = Vec::from_iter(sample.iter().copied().filter(|&r| value(r) != MISSING));
        let glance = &filled[..filled.len().min(GLANCE)];
        let most = |test: &dyn Fn(u32) -> bool| {
            2 * glance.iter().filter(|&&record| test(value(record))).count() > glance.len()
        };
        let mut holders = FxHashMap::<u32, u32>::default();
        filled.iter().for_each(|&record| *holders.entry(value(record)).or_default() += 1);
        let common = (filled.len() as f32 * CATEGORY_SHARE) as u32;
        let is_category = most(&|value| holders[&value] >= common.max(LEAST_IN_CATEGORY));

        let mut shapes = Vec::from_iter(glance.iter().map(|&r| Shape::of(table, r, column)));
        shapes.sort_unstable();
        let commonest = shapes.chunk_by(PartialEq::eq).rev().max_by_key(|equal| equal.len());
        let shape = match commonest.map_or(Shape::Code, |equal| equal[0]) {
            // Such as `12 month plan`.
            Shape::Address if is_category => Shape::Quantity,
            // Such as a postcode of four digits.
            Shape::Quantity if !most(&|value| holders[&value] >= common) => Shape::Code,
            shape => shape,
        };
        let years = glance.iter().filter_map(|&record| year(table.spelled(value(record))));
        let span = years.clone().max().zip(years.min()).map_or(0, |(last, first)| last - first);
        Self {
            shape,
            is_category,
            is_one_word: shape == Shape::Words && most(&|value| table.words_of(value).len() == 1),
            spans_a_generation: shape == Shape::Date && span >= GENERATION,
        }
    }
}

/// The first text that is no category, and any address before it. If it is one word, it may be
/// half of a name, so the words on each side of it count too. So does the title of a thing.
fn leading_names(columns: &[Profile], are_contacts: bool) -> Columns {
    let texts = (0..columns.len()).filter(|&at| columns[at].shape.is_text());
    // In a table with no text, the first column is the name.
    let Some(first) = texts.min_by_key(|&at| columns[at].is_category) else { return 1 };
    let title = columns.iter().position(|column| column.shape == Shape::Text);
    columns_where(columns.len(), |at| match columns[at].shape {
        Shape::Text if !are_contacts && title == Some(at) => true,
        Shape::Address => at < first,
        Shape::Words if columns[first].is_one_word => at.abs_diff(first) <= 1,
        _ => at == first,
    })
}

/// Any other short words may be a name, unless they are a category or the town of an address.
fn later_names(columns: &[Profile], records: usize) -> Columns {
    let is_words = |at: usize| columns.get(at).is_some_and(|column| column.shape == Shape::Words);
    let starts_address = |&at: &usize| match columns[at].shape {
        Shape::Address => true,
        // A house number, and a street in the next column.
        Shape::Quantity | Shape::Code => is_words(at + 1) && !columns[at + 1].is_one_word,
        _ => false,
    };
    let mut after_text = (0..columns.len()).skip_while(|&at| !columns[at].shape.is_text());
    let address = after_text.find(starts_address);
    let is_town = |at: usize| {
        let Some(start) = address.filter(|&start| at > start) else { return false };
        if records < LEAST_TO_TELL_TOWNS {
            // Two words may as well be a person, and to take a town for a name only loses a move.
            columns[at].is_one_word
        } else {
            (start + 1..at).all(is_words)
        }
    };
    columns_where(columns.len(), |at| is_words(at) && !columns[at].is_category && !is_town(at))
}

/// The columns whose words `column` repeats, as a full name does the surname.
fn repeated_in_column(table: &Table, sample: &[u32], column: usize) -> Columns {
    columns_where(table.width, |other| {
        let cells = sample
            .iter()
            .take(GLANCE)
            .map(|&record| [column, other].map(|at| table.words_of(table.cells(record)[at])));
        let filled = cells.filter(|both| both.iter().all(|words| (1..=16).contains(&words.len())));
        let repeats =
            filled.clone().filter(|[whole, part]| part.iter().all(|word| whole.contains(word)));
        other != column && repeats.count() as f32 > IMPLIED_SHARE * filled.count() as f32
    })
}

/// The columns in which records with different `names` agree whenever they agree in `column`.
fn implied_by_column(table: &Table, sample: &[u32], names: Columns, column: usize) -> Columns {
    let mut sorted = Vec::from_iter(sample.iter().map(|&record| table.cells(record)));
    sorted.retain(|cells| cells[column] != MISSING);
    sorted.sort_by_key(|cells| cells[column]);
    // For each column, the pairs that differ in it and those that agree.
    let mut tallies = vec![[0.0; 2]; table.width];
    for (first, second) in sorted.iter().zip(sorted.iter().skip(1)) {
        let is_filled = |at: usize| first[at] != MISSING && second[at] != MISSING;
        let are_strangers = ones(names).all(|at| is_filled(at) && first[at] != second[at]);
        if first[column] == second[column] && are_strangers {
            for other in (0..first.len()).filter(|&other| other != column && is_filled(other)) {
                tallies[other][usize::from(first[other] == second[other])] += 1.0;
            }
        }
    }
    columns_where(table.width, |other| {
        let [differ, agree] = tallies[other];
        agree >= LEAST_PAIRS.max(IMPLIED_SHARE * (agree + differ))
    })
}
