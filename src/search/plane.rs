//! One bit for each of 512 rows. Logic on planes works on all those rows at once.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::{Pod, Zeroable};

use crate::base::row_set::ones;
use crate::simd::Simd;

pub const PLANE_ROWS: usize = 512;
const WORDS: usize = PLANE_ROWS / 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [u64; WORDS]);

impl Plane {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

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
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |word| ones(self.0[word]).map(move |bit| 64 * word + bit))
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Flags<S> {
        Flags { simd, bits: simd.load_ints(bytemuck::cast_ref(&self.0)) }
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
