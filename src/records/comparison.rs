//! Comparing two records, cell by cell.

use super::cells::{self, Agreement, Level};
use super::rarity::Rarity;
use super::spelling::Word;
use super::table::{Columns, Table};
use crate::base::row_set::ones;

/// An agreement for each column in which both records have a value.
pub type Comparison = Vec<Option<Agreement>>;

pub fn compare(table: &Table, rarity: &Rarity, records: [u32; 2], out: &mut Comparison) {
    let [first, second] = records.map(|record| table.cells(record));
    let across = |a: usize, b: usize| cells::compare(table, rarity, a, [first[a], second[b]]);
    out.clear();
    for column in 0..first.len() {
        let mut cell = across(column, column);
        if let Some(Agreement { level: Level::Conflict, bits, .. }) = &mut cell
            && *bits > 0.0
            && repeats_a_name(table, [first, second], column)
        {
            *bits = 0.0;
        }
        out.push(cell);
    }
    // Text may have been typed into the next column.
    let has_moved = |&(a, b): &(usize, usize)| {
        first[a] == second[b] && table.spelled(first[a]).any(|word| !word.is_number())
    };
    for right in 1..first.len() {
        let left = right - 1;
        if let Some((a, b)) = [(left, right), (right, left)].into_iter().find(has_moved)
            && out[left..=right].iter().flatten().all(|cell| cell.level == Level::Conflict)
        {
            out[left] = across(a, b).map(|cell| Agreement { level: Level::Slip, ..cell });
            out[right] = across(b, a);
        }
    }
}

/// Two email addresses tell nothing by both spelling the name that another column holds.
fn repeats_a_name(table: &Table, cells: [&[u32]; 2], column: usize) -> bool {
    let names = ones(table.schema.names & !(1 << column));
    let short = names.map(|name| cells[0][name]).filter(|&name| table.words_of(name).len() <= 4);
    let words = short.flat_map(|name| table.spelled(name));
    let is_in =
        |name: &Word, value: u32| table.spelled(value).any(|word| word.text.contains(&*name.text));
    words
        .filter(|name| name.is_spelled() && name.letters >= 3)
        .any(|name| cells.iter().all(|cells| is_in(name, cells[column])))
}

/// The columns of a comparison, by how they agree.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub agree: Columns,
    pub partial: Columns,
    pub slip: Columns,
    pub conflict: Columns,
}

impl Pattern {
    pub fn of(comparison: &[Option<Agreement>]) -> Self {
        let mut pattern = Self::default();
        for (column, cell) in comparison.iter().enumerate() {
            let columns = match cell.map(|cell| cell.level) {
                None => continue,
                Some(Level::Partial) => &mut pattern.partial,
                Some(Level::Slip) => &mut pattern.slip,
                Some(Level::Conflict) => &mut pattern.conflict,
                Some(_) => &mut pattern.agree,
            };
            *columns |= 1 << column;
        }
        pattern
    }

    pub fn differ(self) -> Columns {
        self.partial | self.slip | self.conflict
    }

    pub fn alike(self) -> Columns {
        self.agree | self.partial | self.slip
    }

    pub fn without_differences_in(self, columns: Columns) -> Self {
        let keep = |all: Columns| all & !columns;
        Self {
            partial: keep(self.partial),
            slip: keep(self.slip),
            conflict: keep(self.conflict),
            ..self
        }
    }

    /// Whether it has all the differences of `other`.
    pub fn differs_like(self, other: Self) -> bool {
        other.partial & !self.partial | other.slip & !self.slip | other.conflict & !self.conflict
            == 0
    }
}
