//! One bit for each of 512 rows. Logic on planes works on all those rows at once.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::{Pod, Zeroable};

use crate::row_set::ones;

pub const PLANE_ROWS: usize = 512;
const WORDS: usize = PLANE_ROWS / 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [u64; WORDS]);

impl Plane {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    #[inline(always)]
    pub fn filled(bit: bool) -> Self {
        Self([u64::from(bit).wrapping_neg(); WORDS])
    }

    pub fn of(lanes: std::ops::Range<usize>) -> Self {
        let mut plane = Self::NONE;
        lanes.for_each(|lane| plane.set(lane));
        plane
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> usize {
        (self.0[lane / 64] >> (lane % 64) & 1) as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |word| ones(self.0[word]).map(move |bit| 64 * word + bit))
    }

    /// Adds this to a counter whose planes go from the lowest bit up, and returns the carry out.
    #[inline(always)]
    pub fn add_to(mut self, counter: &mut [Self]) -> Self {
        for plane in counter {
            (*plane, self) = (*plane ^ self, *plane & self);
        }
        self
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident) => {
        impl $trait for Plane {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for word in 0..WORDS {
                    self.0[word] = self.0[word].$method(other.0[word]);
                }
                self
            }
        }
    };
}

operator!(BitAnd, bitand);
operator!(BitOr, bitor);
operator!(BitXor, bitxor);

impl Not for Plane {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}
