//! Sorting row numbers, which a tree or a permuted index finds in no order.

use super::Level;

pub fn sort(_: Level, keys: &mut [u32]) {
    keys.sort_unstable();
}
