//! Which differences do not tell things apart, in this table.
//!
//! Two orders of a customer, or two colours of a shirt, are copied from one source, and so are
//! verbatim in all else. Duplicates are typed twice, and seldom are. So a kind of difference is
//! tolerated where the pairs that have it are mostly retyped.

use super::cells::{Agreement, Level};
use super::comparison::{Comparison, Pattern, strength};
use super::rarity::Rarity;
use super::shapes::Shape;
use super::table::{Columns, Table, columns_where, contains};
use crate::base::row_set::ones;

/// A name, with cells that identify a record this many times over in all, outweighs its details.
pub const DECISIVE_STRENGTH: f32 = 1.8;
/// So few pairs prove nothing.
const FEW: usize = 5;
/// A column tells variants apart if, for every so many records, a verbatim pair differs in it.
const RECORDS_PER_VARIANT: usize = 8;
/// Identifiers in a name are trusted if, for every so many records, a retyped pair shares one.
const RECORDS_PER_KEYED_PAIR: usize = 50;
/// A column is a catalogue if like titles conflict over so many times as often as they are reworded.
const VARIANTS_PER_REWORDING: usize = 8;

pub struct Tolerance {
    /// The columns that may change while the thing stays the same, such as a telephone number.
    pub details: Columns,
    /// The names in which a shared identifier outweighs the differences.
    keyed: Columns,
    /// The names in which like texts are more often variants than one text in other words.
    catalogued: Columns,
}

impl Tolerance {
    /// Each pair of the `sample` stands for `weight` pairs.
    pub fn learn<'a>(
        table: &Table,
        rarity: &Rarity,
        sample: impl Iterator<Item = (&'a [u32; 2], &'a Comparison)>,
        weight: usize,
    ) -> Self {
        let names = table.roles.names;
        let mut tallies = vec![Tally::default(); table.width];
        for (&pair, comparison) in sample {
            for column in ones(names) {
                if let Some(cell) = comparison[column] {
                    tallies[column].add_name(cell, weight);
                }
            }
            let pattern = Pattern::of(comparison);
            if pattern.is_alike_in(names)
                && strength(table, rarity, comparison) >= DECISIVE_STRENGTH
            {
                let is_retyped = is_retyped(table, pair, pattern);
                ones(pattern.agree & !names).for_each(|at| tallies[at].agreeing += weight);
                ones(pattern.differ() & !names).for_each(|at| tallies[at].add(is_retyped, weight));
            }
        }
        let is_detail = |column: usize| tallies[column].is_detail(table, column);
        let is_keyed = |column: usize| tallies[column].is_keyed(table);
        Self {
            details: !names & columns_where(table.width, is_detail),
            keyed: names & columns_where(table.width, is_keyed),
            catalogued: columns_where(table.width, |column| tallies[column].is_catalogued()),
        }
    }

    /// Lets a shared identifier outweigh a difference, and takes back the rewordings of a catalogue.
    pub fn regrade(&self, comparison: &mut Comparison) {
        for column in ones(self.keyed | self.catalogued) {
            let Some(cell) = &mut comparison[column] else { continue };
            if cell.wording.is_keyed && contains(self.keyed, column) {
                cell.level = Level::Shortened;
            } else if cell.wording.is_prose && contains(self.catalogued, column) {
                cell.level = cell.level.max(Level::Partial);
            }
        }
    }
}

/// Counts of pairs, for one column.
#[derive(Clone, Copy, Default)]
struct Tally {
    agreeing: usize,
    /// Those that differ in it. In a name, only those that share an identifier count.
    verbatim: usize,
    retyped: usize,
    /// Those with like prose in it, by whether it reads as one text.
    reworded: usize,
    variants: usize,
}

impl Tally {
    fn add(&mut self, is_retyped: bool, pairs: usize) {
        *(if is_retyped { &mut self.retyped } else { &mut self.verbatim }) += pairs;
    }

    fn add_name(&mut self, cell: Agreement, pairs: usize) {
        if cell.wording.is_keyed {
            self.add(cell.wording.is_retyped, pairs);
        }
        if cell.level == Level::Reworded {
            self.reworded += pairs;
        } else if cell.wording.is_prose && cell.level == Level::Conflict {
            self.variants += pairs;
        }
    }

    /// A table of events has identifiers too, but nearly all of its pairs are verbatim.
    fn is_keyed(self, table: &Table) -> bool {
        2 * self.retyped > self.verbatim && self.retyped * RECORDS_PER_KEYED_PAIR > table.len()
    }

    fn is_catalogued(self) -> bool {
        self.variants > VARIANTS_PER_REWORDING * self.reworded
    }

    fn is_detail(self, table: &Table, column: usize) -> bool {
        let Self { agreeing, verbatim, retyped, .. } = self;
        let roles = &table.roles;
        // In a log of events, such as orders, one name comes with more such pairs than there are records.
        let is_log = verbatim + retyped > table.len();
        let has_variants = verbatim > FEW.max(table.len() / RECORDS_PER_VARIANT);
        // Such as the source of a row, or the time at which it was made.
        let is_bookkeeping = !is_log && retyped > 2 * verbatim + agreeing + FEW;
        is_bookkeeping
            || match roles.shapes[column] {
                Shape::Address | Shape::Contact | Shape::Website => true,
                Shape::Quantity => false,
                Shape::Date if contains(roles.births, column) => false,
                Shape::Date | Shape::Amount => !is_log && retyped > verbatim + FEW,
                Shape::Code => roles.are_contacts || retyped > verbatim,
                Shape::Words | Shape::Text => {
                    !has_variants && (roles.are_contacts || retyped > verbatim)
                }
            }
    }
}

/// Whether the two have another address, or type in two ways something that they agree on.
fn is_retyped(table: &Table, [a, b]: [u32; 2], pattern: Pattern) -> bool {
    pattern.differ() & table.roles.of_shape(Shape::Address) != 0
        || ones(pattern.agree).any(|at| table.as_typed(a, at) != table.as_typed(b, at))
}
