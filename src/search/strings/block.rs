//! Up to 512 strings of about one length, stored position by position, and the filters that one
//! query passes them through.

use super::alphabet::Alphabet;
use super::bigrams::{self, Profile};
use super::edit_table::{Band, EditTable, Group, Position};
use super::fragments::{Fragments, Lookup, Segments};
use crate::base::memory::zeroed;
use crate::base::trace;
use crate::rows::{Str, Text};
use crate::search::plane::{PLANE_ROWS, Plane};
use crate::simd::Simd;

/// What the blocks and the queries of one index must agree on.
pub struct Encoding {
    alphabet: Alphabet,
    profile_buckets: usize,
    segments: Option<Segments>,
}

impl Encoding {
    /// `most` is the radius of all the searches, if they have one.
    pub fn new(text: &Text, most: Option<usize>) -> Self {
        Self {
            alphabet: Alphabet::new(text),
            profile_buckets: bigrams::bucket_count(text),
            segments: most.and_then(Segments::within),
        }
    }
}

/// A query, in the form that each filter takes.
pub struct Pattern {
    pub classes: Vec<u8>,
    /// Whether its classes tell all its characters apart.
    is_exact: bool,
    /// Empty unless the query suits [`Fragments`].
    lookups: Vec<Lookup>,
    /// If the query is long.
    profile: Option<Profile>,
}

impl Pattern {
    pub fn new(string: Str, encoding: &Encoding) -> Self {
        let mut classes = Vec::new();
        let is_exact = encoding.alphabet.classify(string, &mut classes);
        let lookups = match encoding.segments {
            Some(segments) if segments.suit(classes.len()) => segments.lookups(&classes),
            _ => Vec::new(),
        };
        let is_long = classes.len() >= bigrams::SHORTEST;
        let profile = is_long.then(|| Profile::new(string, encoding.profile_buckets));
        Self { classes, is_exact, lookups, profile }
    }
}

/// The strings that no filter has ruled out.
pub struct Survivors {
    pub strings: Plane,
    /// Those of them whose edits the table holds.
    pub counted: Plane,
}

pub struct Block {
    pub rows: Vec<u32>,
    pub groups: Vec<Group>,
    /// Only the first positions of strings that are much longer than most in the block.
    positions: Vec<Position>,
    /// The strings that `positions` holds whole, and with all their characters told apart.
    exact: Plane,
    fragments: Option<Fragments>,
    /// Those of the last rows, which are long.
    profiles: Vec<Profile>,
}

impl Block {
    /// `rows` are sorted by length.
    pub fn new(text: &Text, rows: &[u32], encoding: &Encoding) -> Self {
        let lengths: Vec<_> = rows.iter().map(|&row| text.row(row as usize).count()).collect();
        let longest = lengths[lengths.len() - 1];
        let total: usize = lengths.iter().sum();
        let stored = longest.min(total / PLANE_ROWS + 64);
        let mut classes = Vec::with_capacity(total);
        let mut exact = Plane::NONE;
        for (lane, &row) in rows.iter().enumerate() {
            let is_common = encoding.alphabet.classify(text.row(row as usize), &mut classes);
            if is_common && lengths[lane] <= stored {
                exact.set(lane);
            }
        }
        let mut rest = &classes[..];
        let next = |&len: &usize| rest.split_off(..len).expect("classified above");
        let strings: Vec<_> = lengths.iter().map(next).collect();
        let mut positions = zeroed::<Position>(stored);
        for (lane, &string) in strings.iter().enumerate() {
            for (position, &class) in positions.iter_mut().zip(string) {
                position[usize::from(class) % 8].set(lane);
                position[8 + usize::from(class) / 8 % 8].set(lane);
            }
        }
        let segments = encoding.segments.filter(|segments| segments.suit(longest));
        let fragments = segments.map(|segments| Fragments::new(segments, &strings, stored));
        let long = &rows[lengths.partition_point(|&len| len < bigrams::SHORTEST)..];
        let profile = |&row: &u32| Profile::new(text.row(row as usize), encoding.profile_buckets);
        Self {
            rows: rows.to_vec(),
            groups: Group::of_lengths(&lengths),
            positions,
            exact,
            fragments,
            profiles: long.iter().map(profile).collect(),
        }
    }

    /// The strings in `band` that may be near the query, if there are any. The cheap filters come
    /// first, and each runs only while enough strings are left to pay for it.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &self,
        simd: S,
        band: &Band,
        query: &Pattern,
        table: &mut EditTable,
    ) -> Option<Survivors> {
        let mut strings = band.strings;
        let mut count = band.count;
        if let Some(fragments) = &self.fragments
            && !query.lookups.is_empty()
            && band.pays_for(4 * count)
        {
            let all = strings.load(simd);
            let left = fragments.filter(simd, band, all, &query.lookups, &mut table.counter);
            if left.is_empty() {
                return None;
            }
            trace::record(|| "fragments");
            strings = left.store();
            count = strings.count() as usize;
        }
        if let Some(profile) = &query.profile {
            strings = self.near_by_bigrams(strings, profile, band.most);
            count = strings.count() as usize;
        }
        if !band.pays_for(count) {
            return (count > 0).then_some(Survivors { strings, counted: Plane::NONE });
        }
        let left = table.filter(simd, band, strings.load(simd), &self.positions, &query.classes);
        if left.is_empty() {
            return None;
        }
        let counted = if query.is_exact { self.exact } else { Plane::NONE };
        Some(Survivors { strings: left.store(), counted })
    }

    /// Those of `strings` that have no profile, or one that allows `most` edits.
    #[inline(always)]
    fn near_by_bigrams(&self, strings: Plane, query: &Profile, most: usize) -> Plane {
        trace::record(|| "bigrams");
        let first_long = self.rows.len() - self.profiles.len();
        let mut near = Plane::NONE;
        for lane in strings.lanes() {
            let is_near = match lane.checked_sub(first_long) {
                Some(at) => query.fewest_edits(&self.profiles[at]) <= most,
                None => true,
            };
            near.0[lane / 64] |= u64::from(is_near) << (lane % 64);
        }
        near
    }
}
