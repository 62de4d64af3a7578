//! Finding the records that stand for one thing. `docs/records.md` has the method on a page, and
//! its steps are these:
//!
//! ```text
//! 1 table       the rows as distinct records, values and words, with `dates` in numbers
//!               and without `placeholders`
//! 2 roles       what each column is for, by the `shapes` of its cells
//! 3 candidates  the pairs that are worth comparing
//! 4 comparison  two records, by their `cells`: an `alignment` of each `spelling`, or as
//!               `long_text`; and the `wording` and `model_numbers` of their names
//! 5 model       what the pairs teach: `rarity`, the rates of errors, and the `tolerance`
//! 6 scorer      could two records be strangers, or relatives?
//! 7 dedupe      merges `clusters` along the pairs that pass, and `review` checks them
//!   matching    pairs two tables by the scorer, and by trigram `similarity`
//! ```
//!
//! These words have one meaning throughout:
//!
//! - A *value* is the words of a cell, and a *record* is all the rows that have the same values.
//! - *Strangers* are two things that agree by chance. *Relatives* are two things that share much on
//!   purpose, such as a couple or two sizes of a product.
//! - A *name* is a column that says who or what a record is. A *detail* is one that may change while
//!   the thing stays the same, such as a telephone number.
//! - The *holders* of a word or a value are the clusters that have it. The fewer they are, the more
//!   an agreement on it *tells*: `-log2` of the chance that a stranger has it, in *bits*.
//! - The *strength* of a pair is how many times over its cells would pick one record from the table.
//! - Two rows are *verbatim* if what they agree on is typed alike, and otherwise *retyped*.

mod alignment;
mod candidates;
mod cells;
mod clusters;
mod comparison;
mod dates;
pub mod dedupe;
mod long_text;
pub mod matching;
mod model;
mod model_numbers;
mod placeholders;
mod rarity;
mod review;
mod roles;
mod scorer;
mod shapes;
mod similarity;
mod sorted;
mod spelling;
pub mod table;
mod tolerance;
mod wording;
