//! Searches over dense rows.
//!
//! A [`embedding`] maps rows to float32 points whose plain distance follows the metric, with a known
//! error. A [`tree`] or a [`scan`] over tiles estimates distances between points, and the
//! [`verifier`] turns estimates into verdicts, leaving the doubtful pairs to the reference.

mod cells;
mod embedding;
mod norm;
mod plan;
mod points;
mod projection;
mod scan;
mod sketch;
mod sphere;
mod tile;
mod tree;
mod tree_build;
mod verify;
mod view;

pub use plan::planner;

use crate::rows::{Dense, Rows};

fn dense<'a>(rows: &'a Rows<'a>) -> &'a Dense<'a> {
    let Rows::Dense(dense) = rows else { unreachable!("planned for dense rows") };
    dense
}
