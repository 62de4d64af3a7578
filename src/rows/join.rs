//! Several sets of rows of one kind and width, one after the other.
//!
//! A growing index joins its segments so. Python's `stack` joins the caller's own containers instead,
//! which must be given back or sent to another process.

use super::{Bits, Cells, Dense, Float, Floats, Rows, Sparse, Text};
use crate::base::memory::reserve;
use crate::base::pool;
use crate::with_floats;

impl Rows<'_> {
    /// A copy of all the rows of `parts`, which are not objects. There is at least one part.
    pub fn join(parts: &[&Rows]) -> Rows<'static> {
        macro_rules! all {
            ($kind:path) => {
                parts.iter().map(|part| match part {
                    $kind(rows) => rows,
                    _ => unreachable!("the parts are of one kind"),
                })
            };
        }
        let len = parts.iter().map(|part| part.len()).sum();
        match parts[0] {
            &Rows::Dense(Dense { width, .. }) => {
                let floats = Vec::from_iter(all!(Rows::Dense).map(|rows| rows.floats(0..rows.len)));
                Rows::Dense(Dense::new(Cells::Floats(join_floats(floats.iter())), len, width))
            }
            &Rows::Sparse(Sparse { width, .. }) => {
                Rows::Sparse(join_sparse(all!(Rows::Sparse), width))
            }
            &Rows::Bits(Bits { width, .. }) => {
                let words = concat(all!(Rows::Bits).map(|rows| &rows.words[..]));
                Rows::Bits(Bits { words, len, width, buckets: None })
            }
            Rows::Text(_) => Rows::Text(join_text(all!(Rows::Text))),
            Rows::Objects(_) => unreachable!("objects have no index, and so are never joined"),
        }
    }
}

fn join_sparse<'a>(parts: impl Iterator<Item = &'a Sparse> + Clone, width: usize) -> Sparse {
    let mut starts = vec![0];
    for part in parts.clone() {
        let offset = starts[starts.len() - 1];
        reserve(&mut starts, part.count());
        starts.extend(part.starts[1..].iter().map(|start| offset + start));
    }
    let columns = concat(parts.clone().map(|part| &part.columns[..]));
    Sparse { starts, columns, values: join_floats(parts.map(|part| &part.values)), width }
}

fn join_text<'a>(parts: impl Iterator<Item = &'a Text> + Clone) -> Text {
    let mut starts = vec![[0, 0]];
    for part in parts.clone() {
        let [narrow, wide] = starts[starts.len() - 1];
        reserve(&mut starts, part.count());
        starts.extend(part.starts[1..].iter().map(|start| [narrow + start[0], wide + start[1]]));
    }
    let narrow = concat(parts.clone().map(|part| &part.narrow[..]));
    Text { starts, narrow, wide: concat(parts.map(|part| &part.wide[..])) }
}

/// Float32 if all the parts are. Widening changes no distance.
fn join_floats<'a>(parts: impl Iterator<Item = &'a Floats<'a>> + Clone) -> Floats<'static> {
    let single = |part: &'a Floats| match part {
        Floats::F32(values) => Some(&values[..]),
        Floats::F64(_) => None,
    };
    if let Some(singles) = parts.clone().map(single).collect::<Option<Vec<_>>>() {
        return Floats::F32(concat(singles.into_iter()).into());
    }
    let mut joined = Vec::new();
    reserve(&mut joined, parts.clone().map(|part| with_floats!(part, |all| all.len())).sum());
    for part in parts {
        with_floats!(part, |values| append(&mut joined, values, Float::widen));
    }
    Floats::F64(joined.into())
}

fn concat<'a, T: Copy + 'a>(parts: impl Iterator<Item = &'a [T]> + Clone) -> Vec<T> {
    let mut joined = Vec::new();
    reserve(&mut joined, parts.clone().map(<[T]>::len).sum());
    parts.for_each(|part| append(&mut joined, part, |item| item));
    joined
}

fn append<T: Copy, U>(joined: &mut Vec<U>, items: &[T], convert: impl Fn(T) -> U) {
    for some in items.chunks(1 << 20) {
        pool::checkpoint();
        joined.extend(some.iter().map(|&item| convert(item)));
    }
}
