//! Finding the records that stand for one thing. `docs/records.md` has the method on a page.
//!
//! ```text
//! dedupe     merges `clusters` along the pairs that the judge accepts; `review` then checks them
//! matching   pairs two tables by the judge, and by trigram `similarity`
//! candidates the pairs that are worth comparing
//! judge      could two records be strangers, or relatives?
//! model      what the judge knows, learned from the pairs, from `rarity` and from `columns`
//! comparison two records, by their `cells`: an `alignment` of each `spelling`, or as `long_text`
//! table      the rows as distinct records, values and words, without `placeholders`
//! ```

mod alignment;
mod candidates;
mod cells;
mod clusters;
mod columns;
mod comparison;
pub mod dedupe;
mod judge;
mod long_text;
pub mod matching;
mod model;
mod placeholders;
mod rarity;
mod review;
mod similarity;
mod spelling;
pub mod table;
