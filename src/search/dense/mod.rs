//! Searches over dense rows, by filter and verify: a kernel estimates distances with a proven
//! error, and the reference distance decides the pairs that the estimates leave unsure.
//!
//! ```text
//! plan                  chooses a search, from measurements on a sample
//! scan, tree            the searches: each brings queries and tiles together
//! bucketed              does so for the rows of one bucket at a time
//!   view, queries       make tiles and queries from rows,
//!                       by embedding (with reading, gaps and sphere) and projection
//!   tile, sketch        the kernels: estimate a tile's distances, from floats or from bytes
//!   collector           what a search reports its estimates to, and asks for each query's reach:
//!     radius            for fixed radii: surely in, surely out, or for the reference,
//!                       after verify has tried the full points and their fine_sketch
//!     shortlist         for top-k: keeps the rows that may be among the k nearest,
//!                       by upper_bounds, and has measure give their distances at the end
//! far                   a float64 search, for the top-k queries that no kernel can serve
//!   contenders          leaves it fewer rows
//! few                   measures every pair, for the nearest of a few rows
//! ```
//!
//! | word | meaning |
//! |---|---|
//! | point | a row after the embedding, in float32 |
//! | view | the coordinates that an index holds: those of the points, or a projection of them |
//! | image | the projection of a point |
//! | tile | up to 64 points, column by column; a *strip* is 16 of them, and a *lane* one |
//! | sketch | a point quantized to a byte for each coordinate |
//! | power | a distance as kernels compute it: its square for `L2`, and otherwise itself |
//! | band | the distances between points that leave a pair unsure about one radius |
//! | reach | the estimated distance past which a query wants no row |
//! | packet | the queries in one leaf of a tree, which are searched for together |
//! | cell | the rows that are nearest to one *pivot*; each of its tiles has an enclosing *ball* |
//!
//! In the derivations of error bounds, `u = 2^-24` is the unit roundoff of float32, which is half
//! of `f32::EPSILON`, and `w` is the number of coordinates. `tests` checks each bound.

mod bucketed;
mod collector;
mod contenders;
mod embedding;
mod far;
mod few;
mod fine_sketch;
mod gaps;
mod measure;
mod norm;
mod plan;
mod points;
mod projection;
mod queries;
mod radius;
mod reading;
mod scan;
mod shortlist;
mod sketch;
mod sphere;
#[cfg(test)]
mod tests;
mod tile;
mod tree;
mod upper_bounds;
mod verify;
mod view;

pub use bucketed::meeting;
pub use far::FarSearch;
pub use few::FewRows;
pub use measure::measure;
pub use plan::planner;

use crate::rows::{Dense, Rows};

fn dense<'a>(rows: &'a Rows<'a>) -> &'a Dense<'a> {
    let Rows::Dense(dense) = rows else { unreachable!("planned for dense rows") };
    dense
}
