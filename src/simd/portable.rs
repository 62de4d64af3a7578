//! Plain loops, for any CPU. The other back ends are tested against these.

use std::array::from_fn;

use super::{ByteDot, LANES, Mask, Simd};

#[derive(Clone, Copy)]
pub struct Portable;

type Floats = [f32; LANES];
type Ints = [u32; LANES];

macro_rules! lanewise {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty = |$lane:pat_param| $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $output {
            from_fn(|$lane| $body)
        }
    )*};
}

impl Simd for Portable {
    type Floats = Floats;
    type Ints = Ints;
    // Only AVX-512 is wide. In a build for tests, this runs its loops on machines that lack it.
    const WIDE: bool = cfg!(debug_assertions);

    #[inline(never)]
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        kernel()
    }

    lanewise! {
        fn splat(value: f32) -> Floats = |_| value;
        fn load(values: &Floats) -> Floats = |i| values[i];
        fn store(vector: Floats) -> Floats = |i| vector[i];
        fn add(a: Floats, b: Floats) -> Floats = |i| a[i] + b[i];
        fn sub(a: Floats, b: Floats) -> Floats = |i| a[i] - b[i];
        fn mul(a: Floats, b: Floats) -> Floats = |i| a[i] * b[i];
        fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats = |i| a[i] * b[i] + c[i];
        fn fused_mul_add(a: Floats, b: Floats, c: Floats) -> Floats = |i| a[i].mul_add(b[i], c[i]);
        fn abs(a: Floats) -> Floats = |i| a[i].abs();
        fn min(a: Floats, b: Floats) -> Floats = |i| if a[i] < b[i] { a[i] } else { b[i] };
        fn max(a: Floats, b: Floats) -> Floats = |i| if a[i] > b[i] { a[i] } else { b[i] };
        fn splat_int(value: u32) -> Ints = |_| value;
        fn load_ints(values: &Ints) -> Ints = |i| values[i];
        fn store_ints(vector: Ints) -> Ints = |i| vector[i];
        fn add_ints(a: Ints, b: Ints) -> Ints = |i| a[i].wrapping_add(b[i]);
        fn dot_shorts(a: Ints, b: Ints) -> Ints = |i| {
            let half = |word: u32, at: u32| i32::from((word >> (16 * at)) as i16);
            (half(a[i], 0) * half(b[i], 0)).wrapping_add(half(a[i], 1) * half(b[i], 1)) as u32
        };
        fn and(a: Ints, b: Ints) -> Ints = |i| a[i] & b[i];
        fn or(a: Ints, b: Ints) -> Ints = |i| a[i] | b[i];
        fn xor(a: Ints, b: Ints) -> Ints = |i| a[i] ^ b[i];
        fn to_floats(a: Ints) -> Floats = |i| a[i] as i32 as f32;
        fn select(mask: Mask, chosen: Ints, other: Ints) -> Ints =
            |i| if mask >> i & 1 == 1 { chosen[i] } else { other[i] };
        fn permute(a: Ints, lanes: Ints) -> Ints = |i| a[lanes[i] as usize % LANES];
    }

    #[inline(always)]
    fn at_most(self, a: Floats, b: Floats) -> Mask {
        (0..LANES).fold(0, |mask, i| mask | Mask::from(a[i] <= b[i]) << i)
    }

    #[inline(always)]
    fn is_zero(self, a: Ints) -> bool {
        a.iter().fold(0, |any, lane| any | lane) == 0
    }

    #[inline(always)]
    fn min_max_ints(self, a: Ints, b: Ints) -> [Ints; 2] {
        [from_fn(|i| a[i].min(b[i])), from_fn(|i| a[i].max(b[i]))]
    }

    #[inline(always)]
    fn compress(self, mask: Mask, a: Ints) -> Ints {
        let mut packed = a;
        let mut count = 0;
        for (i, lane) in a.into_iter().enumerate() {
            packed[count % LANES] = lane;
            count += usize::from(mask >> i & 1);
        }
        packed
    }

    #[inline(always)]
    fn zip(self, a: Ints, b: Ints) -> [Ints; 2] {
        let half = |start: usize| from_fn(|i| if i % 2 == 0 { a } else { b }[start + i / 2]);
        [half(0), half(LANES / 2)]
    }
}

impl ByteDot for Portable {
    const ROW_BIAS: i32 = 0;
    const QUERY_LIMIT: i32 = 127;

    lanewise! {
        fn dot_bytes(sums: Ints, rows: Ints, query: Ints) -> Ints = |i| {
            let byte = |word: u32, at: u32| i32::from((word >> (8 * at)) as i8);
            let dot: i32 = (0..4).map(|at| byte(rows[i], at) * byte(query[i], at)).sum();
            sums[i].wrapping_add_signed(dot)
        };
    }
}
