//! AVX2 with FMA, with or without AVX-VNNI. A vector is two registers.

use std::arch::asm;
use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::transmute;

use super::{ByteDot, Dot, LANES, Mask, Plain, Simd, Variant, intrinsics};

#[derive(Clone, Copy)]
pub struct Avx2<V>(PhantomData<V>);

type Floats = [__m256; 2];
type Ints = [__m256i; 2];

impl<V: Variant> Avx2<V> {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
            && (!V::FUSED || is_x86_feature_detected!("avxvnni"));
        present.then_some(Self(PhantomData))
    }

    pub fn plain(self) -> Avx2<Plain> {
        Avx2(PhantomData)
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[inline(never)]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avxvnni")]
fn with_avx_vnni<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

/// The compiler would otherwise join masks by a chain of slow shuffles.
#[inline(always)]
fn opaque(mut mask: i32) -> i32 {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {0:e} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

/// For each mask of eight lanes, the numbers of its lanes, a byte each.
static COMPRESSED: [u64; 256] = {
    let mut table = [0; 256];
    let mut mask = 1usize;
    while mask < 256 {
        table[mask] = table[mask & (mask - 1)] << 8 | mask.trailing_zeros() as u64;
        mask += 1;
    }
    table
};

macro_rules! both {
    ($intrinsic:expr, $($argument:expr),*) => {
        [$intrinsic($($argument[0]),*), $intrinsic($($argument[1]),*)]
    };
}

/// Compresses each register by itself.
macro_rules! compress_halves {
    ($mask:expr, $vector:expr) => {{
        let [low, high] = $mask.to_le_bytes();
        let bytes = [COMPRESSED[usize::from(low)] as i64, COMPRESSED[usize::from(high)] as i64];
        let packed = both!(_mm_cvtsi64_si128, bytes);
        let lanes = both!(_mm256_cvtepu8_epi32, packed);
        both!(_mm256_permutevar8x32_epi32, $vector, lanes)
    }};
}

/// The low 128 bits of two registers, and their high 128 bits.
macro_rules! regroup {
    ($a:expr, $b:expr) => {
        [_mm256_permute2x128_si256::<0x20>($a, $b), _mm256_permute2x128_si256::<0x31>($a, $b)]
    };
}

/// Interleaves two registers, within each 128 bits.
macro_rules! unpack {
    ($a:expr, $b:expr) => {
        [_mm256_unpacklo_epi32($a, $b), _mm256_unpackhi_epi32($a, $b)]
    };
}

impl<V: Variant> Simd for Avx2<V> {
    type Floats = Floats;
    type Ints = Ints;
    const WIDE: bool = false;

    #[inline(always)]
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        // SAFETY: `detect` has seen every feature that the function enables.
        unsafe { if V::FUSED { with_avx_vnni(kernel) } else { with_avx2(kernel) } }
    }

    #[inline(always)]
    fn load_some(self, values: &[u32]) -> Ints {
        if let Some(whole) = values.first_chunk() {
            return self.load_ints(whole);
        }
        let first = values.as_ptr().cast::<i32>();
        let numbers = self.load_ints(&std::array::from_fn(|lane| lane as u32));
        // SAFETY: the CPU has the instructions, and they read only the lanes inside `values`.
        unsafe {
            let inside = both!(_mm256_cmpgt_epi32, self.splat_int(values.len() as u32), numbers);
            both!(_mm256_maskload_epi32, [first, first.wrapping_add(8)], inside)
        }
    }

    #[inline(always)]
    fn store_compressed(self, mask: Mask, vector: Ints, out: &mut [u32]) {
        let Some(out) = out.first_chunk_mut::<LANES>() else {
            return self.store_some(self.compress(mask, vector), out);
        };
        // SAFETY: the CPU has the instructions, and they touch no memory.
        let halves = unsafe { compress_halves!(mask, vector) };
        let halves: [[u32; 8]; 2] = bytemuck::cast(self.store_ints(halves));
        out[..8].copy_from_slice(&halves[0]);
        out[(mask as u8).count_ones() as usize..][..8].copy_from_slice(&halves[1]);
    }

    intrinsics! {
        fn splat(value: f32) -> Floats { [_mm256_set1_ps(value); 2] }
        fn load(values: &[f32; LANES]) -> Floats { transmute::<[f32; LANES], Floats>(*values) }
        fn store(vector: Floats) -> [f32; LANES] { transmute::<Floats, [f32; LANES]>(vector) }
        fn add(a: Floats, b: Floats) -> Floats { both!(_mm256_add_ps, a, b) }
        fn sub(a: Floats, b: Floats) -> Floats { both!(_mm256_sub_ps, a, b) }
        fn mul(a: Floats, b: Floats) -> Floats { both!(_mm256_mul_ps, a, b) }
        fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats { both!(_mm256_fmadd_ps, a, b, c) }
        fn abs(a: Floats) -> Floats { both!(_mm256_andnot_ps, [_mm256_set1_ps(-0.0); 2], a) }
        fn min(a: Floats, b: Floats) -> Floats { both!(_mm256_min_ps, a, b) }
        fn max(a: Floats, b: Floats) -> Floats { both!(_mm256_max_ps, a, b) }
        fn at_most(a: Floats, b: Floats) -> Mask {
            let compared = both!(_mm256_cmp_ps::<_CMP_LE_OQ>, a, b);
            let [low, high] = both!(_mm256_movemask_ps, compared);
            (opaque(low) | opaque(high) << 8) as Mask
        }

        fn splat_int(value: u32) -> Ints { [_mm256_set1_epi32(value as i32); 2] }
        fn load_ints(values: &[u32; LANES]) -> Ints { transmute::<[u32; LANES], Ints>(*values) }
        fn store_ints(vector: Ints) -> [u32; LANES] { transmute::<Ints, [u32; LANES]>(vector) }
        fn add_ints(a: Ints, b: Ints) -> Ints { both!(_mm256_add_epi32, a, b) }
        fn dot_shorts(a: Ints, b: Ints) -> Ints { both!(_mm256_madd_epi16, a, b) }
        fn and(a: Ints, b: Ints) -> Ints { both!(_mm256_and_si256, a, b) }
        fn or(a: Ints, b: Ints) -> Ints { both!(_mm256_or_si256, a, b) }
        fn xor(a: Ints, b: Ints) -> Ints { both!(_mm256_xor_si256, a, b) }
        fn is_zero(a: Ints) -> bool {
            let either = _mm256_or_si256(a[0], a[1]);
            _mm256_testz_si256(either, either) == 1
        }
        fn min_max_ints(a: Ints, b: Ints) -> [Ints; 2] {
            [both!(_mm256_min_epu32, a, b), both!(_mm256_max_epu32, a, b)]
        }
        fn to_floats(a: Ints) -> Floats { both!(_mm256_cvtepi32_ps, a) }
        fn select(mask: Mask, chosen: Ints, other: Ints) -> Ints {
            let low_bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
            let bits = [low_bits, _mm256_slli_epi32::<8>(low_bits)];
            let own = both!(_mm256_and_si256, [_mm256_set1_epi32(mask.into()); 2], bits);
            let set = both!(_mm256_cmpeq_epi32, own, bits);
            both!(_mm256_blendv_epi8, other, chosen, set)
        }
        fn compress(mask: Mask, a: Ints) -> Ints {
            let [first, second] = compress_halves!(mask, a);
            // Rotate the second half up past the first half's lanes.
            let count = _mm256_set1_epi32((mask as u8).count_ones() as i32);
            let shift = _mm256_sub_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), count);
            let rotated = _mm256_permutevar8x32_epi32(second, shift);
            [_mm256_blendv_epi8(rotated, first, _mm256_srai_epi32::<31>(shift)), rotated]
        }
        fn zip(a: Ints, b: Ints) -> [Ints; 2] {
            let [first, second] = [unpack!(a[0], b[0]), unpack!(a[1], b[1])];
            [regroup!(first[0], first[1]), regroup!(second[0], second[1])]
        }
        // These two cross between the halves of a register less often than `zip` would.
        fn merge_bitonic(pair: [Ints; 2]) -> [Ints; 2] {
            macro_rules! compare {
                ($two:expr) => {{
                    let [a, b] = $two;
                    [_mm256_min_epu32(a, b), _mm256_max_epu32(a, b)]
                }};
            }
            let [a, b] = pair;
            let mut halves = [both!(_mm256_min_epu32, a, b), both!(_mm256_max_epu32, a, b)];
            for half in &mut halves {
                let [low, high] = compare!(*half);
                let [low, high] = compare!(regroup!(low, high));
                let [low, high] = compare!(unpack!(low, high));
                let [low, high] = compare!(unpack!(low, high));
                let [front, back] = unpack!(low, high);
                *half = regroup!(front, back);
            }
            halves
        }
        fn transpose(square: [Ints; LANES]) -> [Ints; LANES] {
            let mut turned = square;
            for from in 0..2 {
                for to in 0..2 {
                    let mut fours = [[square[0][0]; 4]; 2];
                    for (half, four) in fours.iter_mut().enumerate() {
                        let rows = &square[8 * to + 4 * half..];
                        let even = unpack!(rows[0][from], rows[2][from]);
                        let odd = unpack!(rows[1][from], rows[3][from]);
                        [four[0], four[1]] = unpack!(even[0], odd[0]);
                        [four[2], four[3]] = unpack!(even[1], odd[1]);
                    }
                    for at in 0..4 {
                        let [low, high] = regroup!(fours[0][at], fours[1][at]);
                        turned[8 * from + at][to] = low;
                        turned[8 * from + at + 4][to] = high;
                    }
                }
            }
            turned
        }
        fn permute(a: Ints, lanes: Ints) -> Ints {
            let from_low = both!(_mm256_permutevar8x32_epi32, [a[0]; 2], lanes);
            let from_high = both!(_mm256_permutevar8x32_epi32, [a[1]; 2], lanes);
            let is_high = both!(_mm256_cmpgt_epi32, lanes, [_mm256_set1_epi32(7); 2]);
            both!(_mm256_blendv_epi8, from_low, from_high, is_high)
        }
    }
}

impl<const VNNI: bool> ByteDot for Avx2<Dot<VNNI>> {
    const ROW_BIAS: i32 = 128;
    /// `maddubs` saturates past 2 * 255 * 64.
    const QUERY_LIMIT: i32 = if VNNI { 127 } else { 64 };
    const SHORT_SUMS: bool = !VNNI;

    intrinsics! {
        fn dot_bytes(sums: Ints, rows: Ints, query: Ints) -> Ints {
            if VNNI {
                return both!(_mm256_dpbusd_avx_epi32, sums, rows, query);
            }
            let pairs = both!(_mm256_maddubs_epi16, rows, query);
            both!(_mm256_add_epi16, sums, pairs)
        }
        fn widen_sums(sums: Ints) -> Ints {
            if VNNI { sums } else { both!(_mm256_madd_epi16, sums, [_mm256_set1_epi16(1); 2]) }
        }
    }
}
