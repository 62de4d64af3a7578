//! The pairs of rows that share a canopy, each once.
//!
//! Rows are ordered so that those in the same canopies are neighbours. A canopy is then a few
//! words of a bit set, and a row's partners are the union of its canopies, found a word at a time.
//! Each row is paired with the partners that stand before it, which numbers all the pairs.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::row_order::RowOrder;
use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::retain;
use crate::memberships::Memberships;
use crate::simd::{LANES, Level, Simd, dispatch, window};

const WORD: usize = u32::BITS as usize;

/// The members of a canopy among the places from `index * WORD` on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Word {
    index: u32,
    places: u32,
}

pub struct Pairs {
    level: Level,
    n_rows: usize,
    /// Its rows are padded up to a whole word.
    order: RowOrder,
    /// The first place of each class, which is a run of rows in the same canopies; then the end.
    class_places: Vec<u32>,
    /// For each canopy, ascending.
    words: Lists<Word>,
    /// The number of pairs before each class; then the total.
    pair_starts: Vec<u64>,
}

impl Pairs {
    pub fn new(memberships: &Memberships, level: Level) -> Self {
        let mut order = RowOrder::new(memberships);
        let len = order.rows.len() as u32;
        let mut class_places: Vec<u32> = (0..=len).collect();
        retain(&mut class_places, |place| {
            place == 0
                || place == len
                || order.canopies_at(place).iter().ne(order.canopies_at(place - 1))
        });
        order.rows.resize(order.rows.len() / WORD * WORD + WORD, 0);
        let classes = class_places.windows(2).map(|at| (at[0]..at[1], order.canopies_at(at[0])));
        let words = pack(order.n_canopies, classes);
        let n_rows = memberships.core_labels().len();
        let mut pairs = Self { level, n_rows, order, class_places, words, pair_starts: Vec::new() };
        pairs.pair_starts = pairs.count_by_class();
        pairs
    }

    pub fn count(&self) -> u64 {
        self.pair_starts[self.classes()]
    }

    /// Those without a partner too.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The row at each place.
    pub fn rows(&self) -> &[u32] {
        &self.order.rows[..self.class_places[self.classes()] as usize]
    }

    /// The places and the pairs of each connected group of canopies.
    pub fn groups(&self) -> impl Iterator<Item = (Range<usize>, Range<u64>)> {
        let mut class = 0;
        self.order.group_starts.windows(2).map(move |ends| {
            let first = class;
            class +=
                self.class_places[first..].iter().take_while(|&&place| place < ends[1]).count();
            (ends[0] as usize..ends[1] as usize, self.pair_starts[first]..self.pair_starts[class])
        })
    }

    /// The lower and the higher row of each of the pairs numbered `wanted`.
    pub fn batch(&self, wanted: Range<u64>) -> [Vec<i64>; 2] {
        let len = (wanted.end - wanted.start) as usize;
        let (mut lower, mut higher) = (zeroed::<i64>(len), zeroed::<i64>(len));
        let size = pool::task_size(len, 1 << 14, 1 << 20);
        let tasks = lower.chunks_mut(size).zip(higher.chunks_mut(size));
        pool::map(tasks.zip(wanted.step_by(size)), |((lower, higher), start)| {
            let wanted = start..start + lower.len() as u64;
            let mut at = 0;
            self.visit(
                wanted,
                &self.order.rows,
                #[inline(always)]
                |row, partners| {
                    let slots = lower[at..].iter_mut().zip(&mut higher[at..]);
                    for ((lower, higher), &partner) in slots.zip(partners) {
                        (*lower, *higher) = (row.min(partner).into(), row.max(partner).into());
                    }
                    at += partners.len();
                },
            );
        });
        [lower, higher]
    }

    /// A name for each place that is the place itself, for [`Pairs::visit`].
    pub fn places(&self) -> Vec<u32> {
        (0..self.order.rows.len() as u32).collect()
    }

    /// Shows the pairs numbered `wanted`, in order, as a row and its partners. Each row appears
    /// as the entry of `names` at its place.
    #[inline(always)]
    pub fn visit(&self, wanted: Range<u64>, names: &[u32], mut show: impl FnMut(u32, &[u32])) {
        let mut union = Union::new(self);
        let mut partners = Vec::new();
        let mut class = self.pair_starts.partition_point(|&start| start <= wanted.start) - 1;
        let mut pair = self.pair_starts[class];
        dispatch!(self.level, |simd| while pair < wanted.end {
            pool::checkpoint();
            let own = &names[self.places_of(class)];
            let words = union.before(class);
            let most = words.len() * WORD + own.len();
            partners.resize(partners.len().max(most), 0);
            let outside = unpack(simd, words, names, &mut partners);
            for (len, &name) in (outside..).zip(own) {
                let clip = |number: u64| number.saturating_sub(pair).min(len as u64) as usize;
                show(name, &partners[clip(wanted.start)..clip(wanted.end)]);
                partners[len] = name;
                pair += len as u64;
                if pair >= wanted.end {
                    break;
                }
            }
            class += 1;
        })
    }

    fn classes(&self) -> usize {
        self.class_places.len() - 1
    }

    #[inline]
    fn places_of(&self, class: usize) -> Range<usize> {
        self.class_places[class] as usize..self.class_places[class + 1] as usize
    }

    fn count_by_class(&self) -> Vec<u64> {
        let mut starts = zeroed::<u64>(self.classes() + 1);
        let size = pool::task_size(self.classes(), 256, usize::MAX);
        pool::map(starts[1..].chunks_mut(size).enumerate(), |(task, counts)| {
            let mut union = Union::new(self);
            dispatch!(self.level, |_simd| for (class, count) in (task * size..).zip(counts) {
                pool::checkpoint();
                let outside: u32 = union.before(class).iter().map(|w| w.places.count_ones()).sum();
                let own = self.places_of(class).len() as u64;
                *count = own * u64::from(outside) + own * (own - 1) / 2;
            })
        });
        (1..starts.len()).for_each(|class| starts[class] += starts[class - 1]);
        starts
    }
}

/// Each canopy's words, from the places and the canopies of each class.
fn pack<'a>(
    n_canopies: usize,
    classes: impl Iterator<Item = (Range<u32>, &'a [u32])>,
) -> Lists<Word> {
    let width = WORD as u32;
    let mut entries = Vec::<(u32, Word)>::new();
    let mut latest = vec![0; n_canopies];
    // The first entry for the word at hand.
    let mut start = 0;
    for (places, canopies) in classes {
        pool::checkpoint();
        for index in places.start / width..places.end.div_ceil(width) {
            if places.start <= index * width {
                start = entries.len();
            }
            let below = |place: u32| (1u64 << place.saturating_sub(index * width).min(width)) - 1;
            let places = (below(places.end) - below(places.start)) as u32;
            for &canopy in canopies {
                // One past the canopy's entry, which is for this word if it lies past `start`.
                let latest = &mut latest[canopy as usize];
                if *latest > start {
                    entries[*latest - 1].1.places |= places;
                } else {
                    entries.push((canopy, Word { index, places }));
                    *latest = entries.len();
                }
            }
        }
    }
    Lists::group(n_canopies, entries.iter().copied())
}

/// Writes the names of the places in `words`, and returns their number.
#[inline(always)]
fn unpack<S: Simd>(simd: S, words: &[Word], names: &[u32], out: &mut [u32]) -> usize {
    let mut len = 0;
    for word in words {
        for half in [0, LANES] {
            let mask = (word.places >> half) as u16;
            let all = simd.load_ints(window(names, word.index as usize * WORD + half));
            simd.store_compressed(mask, all, &mut out[len..len + LANES]);
            len += mask.count_ones() as usize;
        }
    }
    len
}

/// Buffers for the union of some canopies.
struct Union<'a> {
    pairs: &'a Pairs,
    /// A bit for each place. All are clear between uses.
    seen: Vec<u32>,
    found: Vec<Word>,
}

impl<'a> Union<'a> {
    fn new(pairs: &'a Pairs) -> Self {
        Self { pairs, seen: vec![0; pairs.order.rows.len() / WORD], found: Vec::new() }
    }

    /// The places before a class that share a canopy with it.
    #[inline(always)]
    fn before(&mut self, class: usize) -> &[Word] {
        let Self { pairs, seen, found } = self;
        let place = pairs.class_places[class] as usize;
        let mut last = Word { index: (place / WORD) as u32, places: 0 };
        let mut len = 0;
        for &canopy in pairs.order.canopies_at(place as u32) {
            let words = pairs.words.of(canopy as usize);
            if found.len() < len + words.len() {
                found.resize(len + words.len(), last);
            }
            for word in words {
                if word.index == last.index {
                    last.places |= word.places;
                    break;
                }
                let seen = &mut seen[word.index as usize];
                found[len].index = word.index;
                len += usize::from(*seen == 0);
                *seen |= word.places;
            }
        }
        for word in &mut found[..len] {
            word.places = std::mem::take(&mut seen[word.index as usize]);
        }
        last.places &= (1 << (place % WORD)) - 1;
        found[len] = last;
        &found[..=len]
    }
}
