//! Vector operations, and the choice among instruction sets at run time.
//!
//! A kernel is written once, generic over [`Simd`] and `#[inline(always)]`, and is entered through
//! [`dispatch!`]. A vector has 16 lanes on every back end, in however many registers that takes.
//!
//! Some levels differ only in how they multiply bytes. A kernel that does so is generic over
//! [`ByteDot`], and is entered through [`dispatch_dot!`]. The others are compiled once for them all.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod code_format;
mod memory;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod quantize;
mod sort;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use code_format::{CodeFormat, SEGMENT};
pub use memory::{Lanes, prefetch};
pub use quantize::{ROUNDER, quantization_steps, quantize, sums_that_cancel};
pub use sort::sort;

pub const LANES: usize = 16;

/// One bit for each lane, the first lane lowest.
pub type Mask = u16;

/// A value of a type with this trait proves that the CPU has its instructions.
pub trait Simd: Copy {
    type Floats: Copy;
    type Ints: Copy;
    /// Whether 24 vectors fit in registers. If not, 6 do.
    const WIDE: bool;

    /// Calls `kernel`, which must be inlined, with the instructions enabled.
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T;

    fn splat(self, value: f32) -> Self::Floats;
    fn load(self, values: &[f32; LANES]) -> Self::Floats;
    fn store(self, vector: Self::Floats) -> [f32; LANES];
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`, rounded once or twice.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn abs(self, a: Self::Floats) -> Self::Floats;
    /// Unspecified for NaN, as is `max`.
    fn min(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// False for NaN.
    fn at_most(self, a: Self::Floats, b: Self::Floats) -> Mask;

    fn splat_int(self, value: u32) -> Self::Ints;
    fn load_ints(self, values: &[u32; LANES]) -> Self::Ints;
    fn store_ints(self, vector: Self::Ints) -> [u32; LANES];
    /// Wraps on overflow.
    fn add_ints(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    /// For each lane, the dot product of its two signed 16-bit halves in `a` and in `b`. It wraps.
    fn dot_shorts(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn and(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn or(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn xor(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn is_zero(self, a: Self::Ints) -> bool;
    /// The lesser and the greater of each pair of lanes, as unsigned numbers.
    fn min_max_ints(self, a: Self::Ints, b: Self::Ints) -> [Self::Ints; 2];
    /// Converts signed integers.
    fn to_floats(self, a: Self::Ints) -> Self::Floats;
    /// Lanes of `chosen` where `mask` is set, and of `other` elsewhere.
    fn select(self, mask: Mask, chosen: Self::Ints, other: Self::Ints) -> Self::Ints;
    /// Moves the lanes in `mask` to the front. The other lanes are unspecified.
    fn compress(self, mask: Mask, a: Self::Ints) -> Self::Ints;
    /// Interleaves: `a0 b0 a1 b1 ...`.
    fn zip(self, a: Self::Ints, b: Self::Ints) -> [Self::Ints; 2];
    /// Lane `i` of the result is lane `lanes[i]` of `a`; each must be under 16.
    fn permute(self, a: Self::Ints, lanes: Self::Ints) -> Self::Ints;

    /// `a * b + c`, rounded once. A back end whose `mul_add` rounds twice must replace this.
    #[inline(always)]
    fn fused_mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        self.mul_add(a, b, c)
    }

    /// For each bit, the carry and the sum of adding the three.
    #[inline(always)]
    fn full_add(self, a: Self::Ints, b: Self::Ints, c: Self::Ints) -> [Self::Ints; 2] {
        let odd = self.xor(a, b);
        [self.or(self.and(a, b), self.and(odd, c)), self.xor(odd, c)]
    }

    /// Sorts a bitonic sequence of 32 keys.
    #[inline(always)]
    fn merge_bitonic(self, mut pair: [Self::Ints; 2]) -> [Self::Ints; 2] {
        for _ in 0..5 {
            let [low, high] = self.min_max_ints(pair[0], pair[1]);
            pair = self.zip(low, high);
        }
        pair
    }

    #[inline(always)]
    fn transpose(self, square: [Self::Ints; LANES]) -> [Self::Ints; LANES] {
        shuffle(self, shuffle(self, shuffle(self, shuffle(self, square))))
    }

    /// Stores the lanes in `mask` at the front of `out`, and anything in the rest of its first 16.
    #[inline(always)]
    fn store_compressed(self, mask: Mask, vector: Self::Ints, out: &mut [u32]) {
        self.store_some(self.compress(mask, vector), out);
    }

    /// Loads up to 16 values. The other lanes are 0.
    #[inline(always)]
    fn load_some(self, values: &[u32]) -> Self::Ints {
        if let Some(whole) = values.first_chunk() {
            return self.load_ints(whole);
        }
        self.load_ints(&std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0)))
    }

    /// Stores as many lanes as fit.
    #[inline(always)]
    fn store_some(self, vector: Self::Ints, out: &mut [u32]) {
        match out.first_chunk_mut() {
            Some(whole) => *whole = self.store_ints(vector),
            None => {
                out.iter_mut().zip(self.store_ints(vector)).for_each(|(slot, lane)| *slot = lane)
            }
        }
    }
}

/// Dot products of bytes.
pub trait ByteDot: Simd {
    /// What [`ByteDot::dot_bytes`] needs added to each signed byte of `rows`.
    const ROW_BIAS: i32;
    /// The largest magnitude that [`ByteDot::dot_bytes`] allows in `query`.
    const QUERY_LIMIT: i32;
    /// Whether [`ByteDot::dot_bytes`] keeps two 16-bit sums in a lane: one for the two low bytes,
    /// and one for the two high bytes. Without an instruction for the whole, that is twice as quick.
    const SHORT_SUMS: bool = false;

    /// Adds to each lane of `sums` the dot product of its four bytes in `rows` (biased) and its
    /// four signed bytes in `query`. Sums wrap, so only the last has to fit.
    fn dot_bytes(self, sums: Self::Ints, rows: Self::Ints, query: Self::Ints) -> Self::Ints;

    /// The sums of [`ByteDot::dot_bytes`] as one 32-bit number in each lane.
    #[inline(always)]
    fn widen_sums(self, sums: Self::Ints) -> Self::Ints {
        sums
    }
}

/// Marks a back end as [`Plain`] or as a [`Dot`].
pub trait Variant: Copy {
    /// Whether it has one instruction for a dot product of bytes.
    const FUSED: bool;
}

/// It does not multiply bytes.
#[derive(Clone, Copy)]
pub struct Plain;

#[derive(Clone, Copy)]
pub struct Dot<const FUSED: bool>;

impl Variant for Plain {
    const FUSED: bool = false;
}

impl<const FUSED: bool> Variant for Dot<FUSED> {
    const FUSED: bool = FUSED;
}

/// The mask of the first `count` lanes.
#[inline(always)]
pub fn lanes_under(count: usize) -> Mask {
    ((1u32 << count.min(LANES)) - 1) as Mask
}

#[derive(Clone, Copy)]
pub enum Level {
    Portable(portable::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2<Dot<false>>),
    #[cfg(target_arch = "x86_64")]
    Avx2Vnni(avx2::Avx2<Dot<true>>),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512<Dot<false>>),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(avx512::Avx512<Dot<true>>),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon<Dot<false>>),
    #[cfg(target_arch = "aarch64")]
    NeonDot(neon::Neon<Dot<true>>),
}

/// A [`Level`] without its way to multiply bytes.
pub enum PlainLevel {
    Portable(portable::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2<Plain>),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512<Plain>),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon<Plain>),
}

impl Level {
    pub const PORTABLE: Self = Self::Portable(portable::Portable);

    /// The levels that this CPU has, slowest first.
    pub fn available() -> &'static [Self] {
        static LEVELS: LazyLock<Vec<Level>> = LazyLock::new(|| {
            let levels = [
                Some(Level::PORTABLE),
                #[cfg(target_arch = "x86_64")]
                avx2::Avx2::detect().map(Level::Avx2),
                #[cfg(target_arch = "x86_64")]
                avx2::Avx2::detect().map(Level::Avx2Vnni),
                #[cfg(target_arch = "x86_64")]
                avx512::Avx512::detect().map(Level::Avx512),
                #[cfg(target_arch = "x86_64")]
                avx512::Avx512::detect().map(Level::Avx512Vnni),
                #[cfg(target_arch = "aarch64")]
                neon::Neon::detect().map(Level::Neon),
                #[cfg(target_arch = "aarch64")]
                neon::Neon::detect().map(Level::NeonDot),
            ];
            levels.into_iter().flatten().collect()
        });
        &LEVELS
    }

    #[inline(always)]
    pub fn plain(self) -> PlainLevel {
        match self {
            Self::Portable(simd) => PlainLevel::Portable(simd),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => PlainLevel::Avx2(simd.plain()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2Vnni(simd) => PlainLevel::Avx2(simd.plain()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => PlainLevel::Avx512(simd.plain()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni(simd) => PlainLevel::Avx512(simd.plain()),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(simd) => PlainLevel::Neon(simd.plain()),
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot(simd) => PlainLevel::Neon(simd.plain()),
        }
    }

    /// As `CANOPIES_SIMD` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2Vnni(_) => "avx2vnni",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni(_) => "avx512vnni",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot(_) => "neondot",
        }
    }
}

/// Evaluates `$body`, compiled for the instructions of `$level`, with `$simd` as its [`Simd`].
/// Plain loops in it are vectorised for those instructions too.
macro_rules! dispatch {
    ($level:expr, |$simd:ident| $body:expr) => {{
        let level: $crate::simd::Level = $level;
        $crate::base::trace::record(|| level.name());
        match level.plain() {
            $crate::simd::PlainLevel::Portable($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::PlainLevel::Avx2($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::PlainLevel::Avx512($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::PlainLevel::Neon($simd) => $crate::simd::enter!($simd, $body),
        }
    }};
}

/// The same, with `$simd` as a [`ByteDot`].
macro_rules! dispatch_dot {
    ($level:expr, |$simd:ident| $body:expr) => {{
        let level: $crate::simd::Level = $level;
        $crate::base::trace::record(|| level.name());
        match level {
            $crate::simd::Level::Portable($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2Vnni($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512Vnni($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::Neon($simd) => $crate::simd::enter!($simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::NeonDot($simd) => $crate::simd::enter!($simd, $body),
        }
    }};
}

/// Evaluates `$body` in a function of its own, compiled for the instructions of `$simd`.
macro_rules! enter {
    ($simd:expr, $body:expr) => {
        $crate::simd::Simd::enter(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// Defines methods of [`Simd`] whose bodies are intrinsics on whole values.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: `self` exists only if the CPU has the instructions, and they touch no memory.
            unsafe { $body }
        }
    )*};
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use intrinsics;
pub(crate) use {dispatch, dispatch_dot, enter};

/// The same bits as floats.
#[inline(always)]
pub fn as_floats<S: Simd>(simd: S, ints: S::Ints) -> S::Floats {
    simd.load(&bytemuck::cast(simd.store_ints(ints)))
}

/// The same bits as integers.
#[inline(always)]
pub fn as_ints<S: Simd>(simd: S, floats: S::Floats) -> S::Ints {
    simd.load_ints(&bytemuck::cast(simd.store(floats)))
}

/// The 16 items from `start` on.
#[inline(always)]
pub fn window<T>(items: &[T], start: usize) -> &[T; LANES] {
    items[start..start + LANES].try_into().expect("16 long")
}

/// Swaps each lane `i` with lane `i ^ bits`.
#[inline(always)]
pub fn exchange<S: Simd>(simd: S, a: S::Ints, bits: u32) -> S::Ints {
    simd.permute(a, simd.load_ints(&std::array::from_fn(|lane| lane as u32 ^ bits)))
}

/// Combines the lanes of some floats with a method of [`Simd`], such as `add`.
macro_rules! reduce {
    ($simd:ident.$combine:ident($floats:expr)) => {{
        use $crate::simd::{as_floats, as_ints, exchange};
        let mut all = $floats;
        for bits in [8, 4, 2, 1] {
            let other = as_floats($simd, exchange($simd, as_ints($simd, all), bits));
            all = $simd.$combine(all, other);
        }
        $simd.store(all)[0]
    }};
}
pub(crate) use reduce;

/// Interleaves the first half of all the lanes with the second half.
#[inline(always)]
fn shuffle<S: Simd, const N: usize>(simd: S, vectors: [S::Ints; N]) -> [S::Ints; N] {
    let mut shuffled = vectors;
    for at in 0..N / 2 {
        [shuffled[2 * at], shuffled[2 * at + 1]] = simd.zip(vectors[at], vectors[at + N / 2]);
    }
    shuffled
}
