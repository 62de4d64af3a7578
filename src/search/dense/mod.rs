//! Searches over dense rows.
//!
//! A [`lens`] maps rows to float32 points whose plain distance follows the metric, with a known
//! error. A [`tree`] or a [`sweep`] over tiles estimates distances between points, and the
//! [`judge`] turns estimates into verdicts, leaving the doubtful pairs to the reference.

mod bytes;
mod cells;
mod judge;
mod lens;
mod norm;
mod plan;
mod points;
mod projection;
mod sphere;
mod sweep;
mod tile;
mod tree;
mod tree_build;
mod view;

pub use plan::planner;

use crate::rows::{Dense, Rows};

fn dense<'a>(rows: &'a Rows<'a>) -> &'a Dense<'a> {
    let Rows::Dense(dense) = rows else { unreachable!("planned for dense rows") };
    dense
}
