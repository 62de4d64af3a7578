//! AVX-512, with or without VNNI.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::transmute;

use super::{ByteDot, Dot, LANES, Mask, Plain, Simd, Variant, intrinsics, lanes_under};

#[derive(Clone, Copy)]
pub struct Avx512<V>(PhantomData<V>);

impl<V: Variant> Avx512<V> {
    pub fn detect() -> Option<Self> {
        let present = super::avx2::Avx2::<Plain>::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && (!V::FUSED || is_x86_feature_detected!("avx512vnni"));
        present.then_some(Self(PhantomData))
    }

    pub fn plain(self) -> Avx512<Plain> {
        Avx512(PhantomData)
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
fn without_vnni<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt,avx512vnni")]
fn with_vnni<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

impl<V: Variant> Simd for Avx512<V> {
    type Floats = __m512;
    type Ints = __m512i;
    const WIDE: bool = true;

    #[inline(always)]
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        // SAFETY: `detect` has seen every feature that the function enables.
        unsafe { if V::FUSED { with_vnni(kernel) } else { without_vnni(kernel) } }
    }

    #[inline(always)]
    fn load_some(self, values: &[u32]) -> __m512i {
        // SAFETY: the CPU has the instruction, and it reads only the lanes inside `values`.
        unsafe { _mm512_maskz_loadu_epi32(lanes_under(values.len()), values.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store_some(self, vector: __m512i, out: &mut [u32]) {
        // SAFETY: the CPU has the instruction, and it writes only the lanes inside `out`.
        unsafe { _mm512_mask_storeu_epi32(out.as_mut_ptr().cast(), lanes_under(out.len()), vector) }
    }

    intrinsics! {
        fn splat(value: f32) -> __m512 { _mm512_set1_ps(value) }
        fn load(values: &[f32; LANES]) -> __m512 { transmute::<[f32; LANES], __m512>(*values) }
        fn store(vector: __m512) -> [f32; LANES] { transmute::<__m512, [f32; LANES]>(vector) }
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn sub(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn mul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
        fn abs(a: __m512) -> __m512 { _mm512_abs_ps(a) }
        fn min(a: __m512, b: __m512) -> __m512 { _mm512_min_ps(a, b) }
        fn max(a: __m512, b: __m512) -> __m512 { _mm512_max_ps(a, b) }
        fn at_most(a: __m512, b: __m512) -> Mask { _mm512_cmp_ps_mask::<_CMP_LE_OQ>(a, b) }

        fn splat_int(value: u32) -> __m512i { _mm512_set1_epi32(value as i32) }
        fn load_ints(values: &[u32; LANES]) -> __m512i {
            transmute::<[u32; LANES], __m512i>(*values)
        }
        fn store_ints(vector: __m512i) -> [u32; LANES] {
            transmute::<__m512i, [u32; LANES]>(vector)
        }
        fn add_ints(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi32(a, b) }
        fn dot_shorts(a: __m512i, b: __m512i) -> __m512i { _mm512_madd_epi16(a, b) }
        fn and(a: __m512i, b: __m512i) -> __m512i { _mm512_and_si512(a, b) }
        fn or(a: __m512i, b: __m512i) -> __m512i { _mm512_or_si512(a, b) }
        fn xor(a: __m512i, b: __m512i) -> __m512i { _mm512_xor_si512(a, b) }
        fn is_zero(a: __m512i) -> bool { _mm512_test_epi32_mask(a, a) == 0 }
        fn min_max_ints(a: __m512i, b: __m512i) -> [__m512i; 2] {
            [_mm512_min_epu32(a, b), _mm512_max_epu32(a, b)]
        }
        fn to_floats(a: __m512i) -> __m512 { _mm512_cvtepi32_ps(a) }
        fn select(mask: Mask, chosen: __m512i, other: __m512i) -> __m512i {
            _mm512_mask_blend_epi32(mask, other, chosen)
        }
        // Merging into `a` avoids the false dependency that the zeroing form has on Zen 4 and 5.
        fn compress(mask: Mask, a: __m512i) -> __m512i { _mm512_mask_compress_epi32(a, mask, a) }
        fn zip(a: __m512i, b: __m512i) -> [__m512i; 2] {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [_mm512_permutex2var_epi32(a, low, b), _mm512_permutex2var_epi32(a, high, b)]
        }
        fn permute(a: __m512i, lanes: __m512i) -> __m512i { _mm512_permutexvar_epi32(lanes, a) }
        // The constants are the truth tables of "two or more" and of "an odd number".
        fn full_add(a: __m512i, b: __m512i, c: __m512i) -> [__m512i; 2] {
            [_mm512_ternarylogic_epi32::<0xe8>(a, b, c), _mm512_ternarylogic_epi32::<0x96>(a, b, c)]
        }
    }
}

impl<const VNNI: bool> ByteDot for Avx512<Dot<VNNI>> {
    const ROW_BIAS: i32 = 128;
    /// `maddubs` saturates past 2 * 255 * 64.
    const QUERY_LIMIT: i32 = if VNNI { 127 } else { 64 };
    const SHORT_SUMS: bool = !VNNI;

    intrinsics! {
        fn dot_bytes(sums: __m512i, rows: __m512i, query: __m512i) -> __m512i {
            if VNNI {
                return _mm512_dpbusd_epi32(sums, rows, query);
            }
            _mm512_add_epi16(sums, _mm512_maddubs_epi16(rows, query))
        }
        fn widen_sums(sums: __m512i) -> __m512i {
            if VNNI { sums } else { _mm512_madd_epi16(sums, _mm512_set1_epi16(1)) }
        }
    }
}
