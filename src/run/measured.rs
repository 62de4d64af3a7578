//! The next canopy under the caller's own function. That function is the whole cost of the run, so
//! no call is made twice or in vain.

use super::engine::Engine;
use super::{Canopy, Rules};
use crate::base::pool;
use crate::base::row_set::retain;
use crate::rows::Objects;
use crate::search::{Hit, Neighbor};

pub fn draft(objects: &dyn Objects, engine: &mut Engine, rules: Rules) -> Canopy {
    let center = engine.offer(1)[0];
    let radii = rules.search_radii();
    let mut near = Vec::new();
    for part in pool::ranges(0..objects.count(), 4096) {
        let mut rows = Vec::from_iter(part.start as u32..part.end as u32);
        retain(&mut rows, |row| row != center && engine.can_join(row));
        let measured = rows.iter().zip(objects.distances(center, &rows));
        let neighbors = measured.map(|(&row, distance)| Neighbor { distance, row });
        near.extend(neighbors.filter(|neighbor| neighbor.distance <= radii.outer));
    }
    if let Some(caps) = rules.caps {
        Neighbor::sort(&mut near);
        let core = caps.core_of(center, &near, radii.inner, engine);
        return caps.canopy(&core, &near, rules.distances);
    }
    near.insert(near.partition_point(|other| other.row < center), Neighbor::itself(center));
    let hits = near.iter().map(|near| Hit::new(near.row, near.distance <= radii.inner));
    let mut rows = engine.draft(Some(center), hits.collect());
    rows.distances = rules.distances.then(|| near.iter().map(|near| near.distance).collect());
    Canopy { center, rows }
}
