//! NEON, with or without the dot product extension. A vector is four registers.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::marker::PhantomData;
use std::mem::transmute;

use super::{ByteDot, Dot, LANES, Mask, Plain, Simd, Variant, intrinsics};

#[derive(Clone, Copy)]
pub struct Neon<V>(PhantomData<V>);

type Floats = [float32x4_t; 4];
type Ints = [uint32x4_t; 4];

impl<V: Variant> Neon<V> {
    pub fn detect() -> Option<Self> {
        let present = is_aarch64_feature_detected!("neon")
            && (!V::FUSED || is_aarch64_feature_detected!("dotprod"));
        present.then_some(Self(PhantomData))
    }

    pub fn plain(self) -> Neon<Plain> {
        Neon(PhantomData)
    }
}

#[inline(never)]
#[target_feature(enable = "neon")]
fn without_dot<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[inline(never)]
#[target_feature(enable = "neon,dotprod")]
fn with_dot<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

/// `vdotq_s32`, which stable Rust lacks.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: the function requires the instruction, which touches only these registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {a:v}.16b, {b:v}.16b",
            sums = inout(vreg) sums,
            a = in(vreg) a,
            b = in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// The same, if no byte of `b` is -128: two products then fit in 16 bits.
#[inline]
#[target_feature(enable = "neon")]
fn widening_dot(sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    let pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
    vpadalq_s16(sums, pairs)
}

/// Each lane's bit in a mask.
const BITS: [u32; LANES] =
    [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];

/// The numbers of the lanes in `mask`, a byte each.
#[inline(always)]
fn lanes_in(mask: Mask) -> u128 {
    const IN_FOUR: [u32; 16] = [
        0, 0, 1, 0x100, 2, 0x200, 0x201, 0x20100, 3, 0x300, 0x301, 0x30100, 0x302, 0x30200,
        0x30201, 0x3020100,
    ];
    let mut lanes = 0;
    for first in [12, 8, 4, 0] {
        let four = mask >> first & 15;
        let bits = 8 * four.count_ones();
        let numbers = IN_FOUR[usize::from(four)] + 0x0101_0101 * first;
        lanes = lanes << bits | u128::from(numbers) & ((1 << bits) - 1);
    }
    lanes
}

macro_rules! each {
    ($intrinsic:expr, $($argument:expr),*) => {[
        $intrinsic($($argument[0]),*),
        $intrinsic($($argument[1]),*),
        $intrinsic($($argument[2]),*),
        $intrinsic($($argument[3]),*),
    ]};
}

impl<V: Variant> Simd for Neon<V> {
    type Floats = Floats;
    type Ints = Ints;
    const WIDE: bool = false;

    #[inline(always)]
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        // SAFETY: `detect` has seen every feature that the function enables.
        unsafe { if V::FUSED { with_dot(kernel) } else { without_dot(kernel) } }
    }

    intrinsics! {
        fn splat(value: f32) -> Floats { [vdupq_n_f32(value); 4] }
        fn load(values: &[f32; LANES]) -> Floats { transmute::<[f32; LANES], Floats>(*values) }
        fn store(vector: Floats) -> [f32; LANES] { transmute::<Floats, [f32; LANES]>(vector) }
        fn add(a: Floats, b: Floats) -> Floats { each!(vaddq_f32, a, b) }
        fn sub(a: Floats, b: Floats) -> Floats { each!(vsubq_f32, a, b) }
        fn mul(a: Floats, b: Floats) -> Floats { each!(vmulq_f32, a, b) }
        fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats { each!(vfmaq_f32, c, a, b) }
        fn abs(a: Floats) -> Floats { each!(vabsq_f32, a) }
        fn min(a: Floats, b: Floats) -> Floats { each!(vminnmq_f32, a, b) }
        fn max(a: Floats, b: Floats) -> Floats { each!(vmaxnmq_f32, a, b) }
        fn at_most(a: Floats, b: Floats) -> Mask {
            let compared = each!(vcleq_f32, a, b);
            let halves = each!(vreinterpretq_u16_u32, compared);
            let [low, high] = transmute::<[u16; LANES], [uint16x8_t; 2]>(BITS.map(|bit| bit as u16));
            let low = vandq_u16(vuzp1q_u16(halves[0], halves[1]), low);
            let high = vandq_u16(vuzp1q_u16(halves[2], halves[3]), high);
            vaddvq_u16(vorrq_u16(low, high))
        }

        fn splat_int(value: u32) -> Ints { [vdupq_n_u32(value); 4] }
        fn load_ints(values: &[u32; LANES]) -> Ints { transmute::<[u32; LANES], Ints>(*values) }
        fn store_ints(vector: Ints) -> [u32; LANES] { transmute::<Ints, [u32; LANES]>(vector) }
        fn add_ints(a: Ints, b: Ints) -> Ints { each!(vaddq_u32, a, b) }
        fn dot_shorts(a: Ints, b: Ints) -> Ints {
            let [a, b] = [each!(vreinterpretq_s16_u32, a), each!(vreinterpretq_s16_u32, b)];
            let [a_low, b_low] = [each!(vget_low_s16, a), each!(vget_low_s16, b)];
            let [low, high] = [each!(vmull_s16, a_low, b_low), each!(vmull_high_s16, a, b)];
            let sums = each!(vpaddq_s32, low, high);
            each!(vreinterpretq_u32_s32, sums)
        }
        fn and(a: Ints, b: Ints) -> Ints { each!(vandq_u32, a, b) }
        fn or(a: Ints, b: Ints) -> Ints { each!(vorrq_u32, a, b) }
        fn xor(a: Ints, b: Ints) -> Ints { each!(veorq_u32, a, b) }
        fn is_zero(a: Ints) -> bool {
            vmaxvq_u32(vorrq_u32(vorrq_u32(a[0], a[1]), vorrq_u32(a[2], a[3]))) == 0
        }
        fn min_max_ints(a: Ints, b: Ints) -> [Ints; 2] {
            [each!(vminq_u32, a, b), each!(vmaxq_u32, a, b)]
        }
        fn to_floats(a: Ints) -> Floats {
            let signed = each!(vreinterpretq_s32_u32, a);
            each!(vcvtq_f32_s32, signed)
        }
        fn select(mask: Mask, chosen: Ints, other: Ints) -> Ints {
            let bits = transmute::<[u32; LANES], Ints>(BITS);
            let set = each!(vtstq_u32, [vdupq_n_u32(mask.into()); 4], bits);
            each!(vbslq_u32, set, chosen, other)
        }
        fn zip(a: Ints, b: Ints) -> [Ints; 2] {
            let (low, high) = (each!(vzip1q_u32, a, b), each!(vzip2q_u32, a, b));
            [[low[0], high[0], low[1], high[1]], [low[2], high[2], low[3], high[3]]]
        }
        fn permute(a: Ints, lanes: Ints) -> Ints {
            let places = each!(vmlaq_n_u32, [vdupq_n_u32(0x0302_0100); 4], lanes, [0x0404_0404; 4]);
            let places = each!(vreinterpretq_u8_u32, places);
            let bytes = each!(vqtbl4q_u8, [transmute::<Ints, uint8x16x4_t>(a); 4], places);
            each!(vreinterpretq_u32_u8, bytes)
        }
    }

    #[inline(always)]
    fn compress(self, mask: Mask, a: Ints) -> Ints {
        self.permute(a, self.load_ints(&lanes_in(mask).to_le_bytes().map(u32::from)))
    }
}

impl<const DOT: bool> ByteDot for Neon<Dot<DOT>> {
    const ROW_BIAS: i32 = 0;
    const QUERY_LIMIT: i32 = 127;

    intrinsics! {
        fn dot_bytes(sums: Ints, rows: Ints, query: Ints) -> Ints {
            let sums = each!(vreinterpretq_s32_u32, sums);
            let (a, b) = (each!(vreinterpretq_s8_u32, rows), each!(vreinterpretq_s8_u32, query));
            let sums = if DOT { each!(sdot, sums, a, b) } else { each!(widening_dot, sums, a, b) };
            each!(vreinterpretq_u32_s32, sums)
        }
    }
}
