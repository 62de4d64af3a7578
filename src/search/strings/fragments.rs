//! A lower bound on the edits between a query and each string of a block, at about the cost of one
//! diagonal of the edit table.
//!
//! Edits cut the query into fragments that the other string holds unchanged, inside the band. So
//! read the query from the left. A character is *free* if the string has it nearby and, when the one
//! before was free, has the two together nearby. Any other character costs an edit. Taking each
//! chance to be free is never worse, as in the maximal matches of Ehrenfeucht and Haussler (1988).
//!
//! "Nearby" is coarse. Strings are cut into segments, and a *window* is a segment with as much after
//! it as a band is wide. It has a plane for each character and each bucket of bigrams, which tells
//! the strings that lack it there.

use super::alphabet::CLASSES;
use super::edit_table::Band;
use crate::base::memory::zeroed;
use crate::search::plane::{Flags, Plane, add_eight};
use crate::simd::Simd;

/// Under this many edits, the edit table is about as quick.
const FEWEST_EDITS: usize = 5;
/// Over this many, each window holds nearly every bucket.
const MOST_EDITS: usize = 1024;
/// Enough that a stranger seldom stands in for a bigram.
const BUCKETS_PER_DIAGONAL: usize = 16;
const MOST_BUCKETS: usize = 1024;
/// The characters of a query that are counted together. They share a window.
const STRIDE: usize = 8;
const LONGEST_SEGMENT: usize = 32;
/// The planes of a window are one that no string lacks, the classes, and then the buckets.
const NOTHING: u16 = 0;
const FIRST_CLASS: usize = 1;
const FIRST_BUCKET: usize = FIRST_CLASS + CLASSES;

/// How strings are cut and hashed, for searches within `most` edits.
#[derive(Clone, Copy)]
pub struct Segments {
    most: usize,
    /// The logarithm of their length.
    shift: u32,
    buckets: usize,
}

/// For one character of a query, the planes of its class and of the bigram that it ends.
pub type Lookup = [u16; 2];

impl Segments {
    pub fn within(most: usize) -> Option<Self> {
        (FEWEST_EDITS..=MOST_EDITS).contains(&most).then(|| Self {
            most,
            shift: most.clamp(STRIDE, LONGEST_SEGMENT).ilog2(),
            buckets: (BUCKETS_PER_DIAGONAL * (most + 1)).next_power_of_two().min(MOST_BUCKETS),
        })
    }

    /// Between unrelated texts about every second character is free, so a query that is shorter
    /// than this rules few out.
    pub fn suit(self, len: usize) -> bool {
        len * 2 / 5 >= self.most
    }

    /// With a stride of free characters at each end, so that any alignment has whole strides.
    pub fn lookups(self, classes: &[u8]) -> Vec<Lookup> {
        let mut lookups = vec![[NOTHING; 2]; classes.len() + 2 * STRIDE];
        for (position, lookup) in lookups[STRIDE..][..classes.len()].iter_mut().enumerate() {
            lookup[0] = (FIRST_CLASS + usize::from(classes[position])) as u16;
            if position > 0 {
                lookup[1] = self.bucket(classes[position - 1], classes[position]) as u16;
            }
        }
        lookups
    }

    #[inline]
    fn bucket(self, first: u8, second: u8) -> usize {
        let bigram = u32::from(first) * CLASSES as u32 + u32::from(second);
        FIRST_BUCKET + (bigram.wrapping_mul(0x9e37_79b1) >> (32 - self.buckets.ilog2())) as usize
    }

    #[inline(always)]
    fn planes(self) -> usize {
        FIRST_BUCKET + self.buckets
    }
}

/// The windows of a block's strings.
pub struct Fragments {
    segments: Segments,
    /// This segment also takes all later positions.
    last: usize,
    /// The most diagonals that a band may have.
    width: usize,
    planes: Vec<Plane>,
}

impl Fragments {
    /// `strings` are classes, sorted by length. They get windows for so many `positions`.
    pub fn new(segments: Segments, strings: &[&[u8]], positions: usize) -> Self {
        let last = positions.saturating_sub(1) >> segments.shift;
        let spread = strings[strings.len() - 1].len() - strings[0].len();
        let width = segments.most + 1 + (spread / 2).min(segments.most);
        let count = segments.planes();
        let mut fragments = Self { segments, last, width, planes: zeroed((last + 1) * count) };
        // A window is its own segment, some whole ones after it, and the start of one more.
        let length = 1 << segments.shift;
        let (whole, part) = ((width - 1) / length, (width - 1) % length);
        fragments.note(strings, 0, length);
        let mut later = &mut fragments.planes[..];
        while let Some(window) = later.split_off_mut(..count) {
            for next in later.chunks(count).take(whole) {
                window.iter_mut().zip(next).for_each(|(plane, more)| plane.include(more));
            }
        }
        fragments.note(strings, whole + 1, part);
        for window in fragments.planes.chunks_mut(count) {
            window[FIRST_CLASS..].iter_mut().for_each(Plane::invert);
        }
        fragments
    }

    /// Notes the `first` characters of each segment, in the window that is `lag` before it.
    fn note(&mut self, strings: &[&[u8]], lag: usize, first: usize) {
        let Self { segments, last, .. } = *self;
        for (lane, classes) in strings.iter().enumerate() {
            let starts = (lag << segments.shift..classes.len()).step_by(1 << segments.shift);
            for (number, start) in starts.enumerate() {
                let window = &mut self.planes[number.min(last) * segments.planes()..];
                let mut before = classes[start.saturating_sub(1)];
                for &class in classes[start..].iter().take(first) {
                    window[FIRST_CLASS + usize::from(class)].set(lane);
                    window[segments.bucket(before, class)].set(lane);
                    before = class;
                }
            }
        }
    }

    /// Those of `strings` that may be within the edits of `band`. `counter` is a buffer.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &self,
        simd: S,
        band: &Band,
        mut strings: Flags<S>,
        query: &[Lookup],
        counter: &mut Vec<Plane>,
    ) -> Flags<S> {
        debug_assert!(band.most <= self.segments.most && band.width <= self.width);
        // The counter overflows at one edit too many. Its lowest bits stay in registers.
        let mut low_bits = [Flags::filled(simd, false); 3];
        for (bit, flags) in low_bits.iter_mut().enumerate() {
            *flags = Flags::filled(simd, band.most >> bit & 1 == 0);
        }
        counter.clear();
        for bit in 3..=(band.most | 1).ilog2() {
            counter.push(if band.most >> bit & 1 == 0 { Plane::ALL } else { Plane::NONE });
        }
        // The band of each stride starts at a position that is a multiple of the stride.
        let padding = band.first_diagonal.rem_euclid(STRIDE as isize) as usize;
        let mut position = band.first_diagonal - padding as isize;
        let mut edit = Flags::filled(simd, false);
        let count = self.segments.planes();
        for stride in query[STRIDE - padding..query.len() - 1].as_chunks::<STRIDE>().0 {
            let number = (position.max(0) as usize >> self.segments.shift).min(self.last);
            let window = &self.planes[number * count..][..count];
            let carry = add_eight(
                &mut low_bits,
                #[inline(always)]
                |at| {
                    let [class, bigram] = stride[at];
                    let lacks_bigram = window[usize::from(bigram)].load(simd);
                    edit = window[usize::from(class)].load(simd) | (lacks_bigram & !edit);
                    edit
                },
            );
            strings = strings & !carry.add_to(counter);
            if strings.is_empty() {
                break;
            }
            position += STRIDE as isize;
        }
        strings
    }
}
