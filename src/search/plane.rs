//! One bit for each of 512 rows. Logic on planes works on all those rows at once.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::{Pod, Zeroable};

use super::{Collector, Hit};
use crate::base::row_set::ones;
use crate::simd::Simd;

pub const PLANE_ROWS: usize = 512;
pub const WORDS: usize = PLANE_ROWS / 64;
/// A counter of six planes holds the sum of seven times eight others.
const IN_REGISTERS: usize = 6;
const EIGHTS_IN_REGISTERS: usize = 7;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [u64; WORDS]);

impl Plane {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    pub fn of(lanes: impl Iterator<Item = usize>) -> Self {
        let mut plane = Self::NONE;
        lanes.for_each(|lane| plane.set(lane));
        plane
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    pub fn include(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }

    pub fn invert(&mut self) {
        self.0 = self.0.map(|word| !word);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> usize {
        (self.0[lane / 64] >> (lane % 64) & 1) as usize
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Clears the lowest lane that is set, and returns it.
    #[inline(always)]
    pub fn take_first(&mut self) -> Option<usize> {
        let filled = self.0.iter().rev().fold(0u32, |mask, &word| 2 * mask + u32::from(word != 0));
        let at = filled.trailing_zeros() as usize;
        let word = self.0.get_mut(at)?;
        let bit = word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(64 * at + bit)
    }

    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |word| ones(self.0[word]).map(move |bit| 64 * word + bit))
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Flags<S> {
        Flags { simd, bits: simd.load_ints(bytemuck::cast_ref(&self.0)) }
    }
}

/// The rows of a block that are proven to be within one query's outer radius, and those of them
/// that are within the inner.
pub struct PlaneHits {
    pub query: usize,
    pub outer: Plane,
    pub inner: Plane,
}

impl PlaneHits {
    /// Hands the hits to `out` as a list for each query.
    pub fn list(all: &[Self], rows: &[u32], out: &mut (impl Collector + ?Sized)) {
        let mut hits = Vec::with_capacity(PLANE_ROWS);
        for Self { query, outer, inner } in all {
            hits.clear();
            outer.lanes().for_each(|lane| hits.push(Hit::new(rows[lane], inner.get(lane) == 1)));
            out.accept(*query, &hits);
        }
    }
}

/// A plane in registers.
#[derive(Clone, Copy)]
pub struct Flags<S: Simd> {
    simd: S,
    bits: S::Ints,
}

impl<S: Simd> Flags<S> {
    #[inline(always)]
    pub fn filled(simd: S, bit: bool) -> Self {
        Self { simd, bits: simd.splat_int(u32::from(bit).wrapping_neg()) }
    }

    #[inline(always)]
    pub fn store(self) -> Plane {
        Plane(bytemuck::cast(self.simd.store_ints(self.bits)))
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.simd.is_zero(self.bits)
    }

    /// The plane that starts at a word of `words`.
    #[inline(always)]
    pub fn load(simd: S, words: &[u64], start: usize) -> Self {
        let plane: &[u64; WORDS] = words[start..start + WORDS].try_into().expect("a plane long");
        Self { simd, bits: simd.load_ints(bytemuck::cast_ref(plane)) }
    }

    /// Adds two more to these, and returns the carry.
    #[inline(always)]
    fn add_two(&mut self, a: Self, b: Self) -> Self {
        let [carry, sum] = self.simd.full_add(a.bits, b.bits, self.bits);
        self.bits = sum;
        Self { bits: carry, ..*self }
    }

    /// Adds these to a counter whose planes go from the lowest bit up, and returns the carry out.
    #[inline(always)]
    pub fn add_to(mut self, counter: &mut [Plane]) -> Self {
        for plane in counter {
            let old = plane.load(self.simd);
            *plane = (old ^ self).store();
            self = old & self;
        }
        self
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $operation:ident) => {
        impl<S: Simd> $trait for Flags<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { bits: self.simd.$operation(self.bits, other.bits), ..self }
            }
        }
    };
}

operator!(BitAnd, bitand, and);
operator!(BitOr, bitor, or);
operator!(BitXor, bitxor, xor);

impl<S: Simd> Not for Flags<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::filled(self.simd, true)
    }
}

/// How many planes a counter needs to count up to `most`.
#[inline(always)]
pub fn counter_planes(most: u32) -> usize {
    ((most | 1).ilog2() as usize + 1).max(IN_REGISTERS)
}

/// The number that a counter holds for one row.
#[inline(always)]
pub fn counted_in(counter: &[Plane], lane: usize) -> usize {
    counter.iter().rev().fold(0, |sum, plane| 2 * sum + plane.get(lane))
}

/// Sets `counter` to the sum of some planes, which `load` makes from `items`.
#[inline(always)]
pub fn add_up<S: Simd, T>(
    simd: S,
    items: &[[T; 8]],
    load: impl Fn(&T) -> Flags<S>,
    counter: &mut [Plane],
) {
    let (first, rest) = items.split_at(items.len().min(EIGHTS_IN_REGISTERS));
    let (low, high) = counter.split_first_chunk_mut::<IN_REGISTERS>().expect("`counter_planes`");
    for (plane, sum) in low.iter_mut().zip(add_up_in_registers(simd, first, &load)) {
        *plane = sum.store();
    }
    high.fill(Plane::NONE);
    for some in rest.chunks(EIGHTS_IN_REGISTERS) {
        let mut carry = Flags::filled(simd, false);
        for (plane, mut sum) in low.iter_mut().zip(add_up_in_registers(simd, some, &load)) {
            carry = sum.add_two(plane.load(simd), carry);
            *plane = sum.store();
        }
        carry.add_to(high);
    }
}

#[inline(always)]
fn add_up_in_registers<S: Simd, T>(
    simd: S,
    items: &[[T; 8]],
    load: &impl Fn(&T) -> Flags<S>,
) -> [Flags<S>; IN_REGISTERS] {
    let mut sums = [Flags::filled(simd, false); IN_REGISTERS];
    let (low, high) = sums.split_first_chunk_mut().expect("three planes or more");
    for eight in items {
        let mut carry = add_eight(
            low,
            #[inline(always)]
            |at| load(&eight[at]),
        );
        for sum in &mut *high {
            (carry, *sum) = (*sum & carry, *sum ^ carry);
        }
    }
    sums
}

/// Adds eight planes, which `make` gives in order, to the lowest bits of a counter. Returns the
/// carry out. It is a tree of carry-save adders (Harley and Seal).
#[inline(always)]
pub fn add_eight<S: Simd>(
    [ones, twos, fours]: &mut [Flags<S>; 3],
    mut make: impl FnMut(usize) -> Flags<S>,
) -> Flags<S> {
    let mut carries = [*ones; 2];
    for (half, carry) in carries.iter_mut().enumerate() {
        let first = ones.add_two(make(4 * half), make(4 * half + 1));
        let second = ones.add_two(make(4 * half + 2), make(4 * half + 3));
        *carry = twos.add_two(first, second);
    }
    fours.add_two(carries[0], carries[1])
}

/// The rows for which `counter` holds `threshold` or more.
#[inline(always)]
pub fn at_least<S: Simd>(simd: S, counter: &[Plane], threshold: u32) -> Flags<S> {
    if u64::from(threshold) >> counter.len() != 0 {
        return Flags::filled(simd, false);
    }
    // Subtracting adds the complement and 1, and carries out if the result is not negative.
    let (low, high) = counter.split_first_chunk::<IN_REGISTERS>().expect("`counter_planes`");
    let mut carry = Flags::filled(simd, true);
    for (bit, plane) in low.iter().enumerate() {
        carry = carry.add_two(plane.load(simd), Flags::filled(simd, threshold >> bit & 1 == 0));
    }
    for (bit, plane) in (IN_REGISTERS..).zip(high) {
        carry = carry.add_two(plane.load(simd), Flags::filled(simd, threshold >> bit & 1 == 0));
    }
    carry
}
