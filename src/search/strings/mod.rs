//! Searches over strings: `banded` for edit distance, and `bag` for distances that the number of
//! common characters bounds.
//!
//! `banded` takes each query to each `block` of strings. There it passes the filters `fragments`
//! and `bigrams`, and then the `edit_table`, which compares characters by their `alphabet`.

mod alphabet;
mod bag;
mod banded;
mod bigrams;
mod block;
mod edit_table;
mod fragments;

use bag::Bags;
use banded::Banded;

use super::Search;
use super::index::{Once, Outlook, Planner};
use crate::metric::StringFilter;
use crate::rows::{Rows, Text};

/// Building costs about as much as measuring this many queries against every row.
const WORTH_AN_INDEX: usize = 2;
/// In characters, on average.
const LONG: usize = 200;

pub fn planner(rows: &Text) -> Box<dyn Planner> {
    // Measuring takes the square of the length, so with long strings even one query pays.
    let total: usize = (0..rows.count()).map(|row| rows.row(row).count()).sum();
    let are_long = total >= LONG * rows.count();
    Once::boxed(if are_long { 0 } else { WORTH_AN_INDEX }, build)
}

fn build(outlook: &Outlook) -> Option<Box<dyn Search>> {
    let rows = text(outlook.space.rows);
    let level = outlook.settings.simd;
    Some(match outlook.space.metric.string_filter? {
        StringFilter::Edits => Box::new(Banded::new(rows, outlook.radii, level)),
        StringFilter::CommonCharacters(bound) => Box::new(Bags::new(rows, bound, level)),
    })
}

fn text<'a>(rows: &'a Rows) -> &'a Text {
    let Rows::Text(text) = rows else { unreachable!("planned for strings") };
    text
}
