//! A run that keeps only which core each row is in, and may leave some rows out.

use super::{Order, Rules, Run};
use crate::base::memory::zeroed;
use crate::base::progress::Progress;
use crate::metric::Space;
use crate::search::settings::Settings;

pub struct Cores {
    /// In the order found.
    pub centers: Vec<i64>,
    /// For each row, the center of its core, or the row itself if it was left out.
    pub center_of: Vec<i64>,
}

/// The rows `left_out` are never drawn and join no core, but they count in the density order.
pub fn cores(
    space: Space,
    radius: f64,
    order: Order,
    left_out: &[u32],
    settings: Settings,
    progress: &Progress,
) -> Cores {
    let len = space.rows.len();
    let mut found = Cores { centers: Vec::new(), center_of: zeroed(len) };
    let mut run = Run::new(len, order, Rules::cores_only(radius), settings);
    run.fix_order(space, progress);
    run.engine.take(left_out.iter().copied());
    left_out.iter().for_each(|&row| found.center_of[row as usize] = row.into());
    progress.advance(left_out.len());
    while run.next_side().is_some() {
        let candidates = run.candidates_left();
        run.step(space);
        progress.advance(candidates - run.candidates_left());
        for canopy in run.ready.drain(..) {
            let center = i64::from(canopy.center);
            found.centers.push(center);
            canopy.rows.core.iter().for_each(|&row| found.center_of[row as usize] = center);
        }
    }
    found
}
