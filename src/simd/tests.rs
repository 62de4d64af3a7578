//! Every back end that the CPU has, against the portable one.

use super::portable::Portable;
use super::*;
use crate::rows::sample;

fn random_words(count: usize) -> Vec<u32> {
    sample(i32::MAX as usize, count).iter().map(|word| word.wrapping_mul(0x9e37_79b1)).collect()
}

/// The results of every operation on two vectors. The floats are small integers, so that fused
/// and unfused arithmetic agree.
fn results<S: ByteDot>(simd: S, a: &[u32; LANES], b: &[u32; LANES]) -> Vec<Vec<u32>> {
    let small = |words: &[u32; LANES]| simd.load(&words.map(|word| (word % 21) as f32 - 10.5));
    let (x, y) = (small(a), small(b));
    let (i, j) = (simd.load_ints(a), simd.load_ints(b));
    let mask = a[0] as Mask;
    let floats = [
        simd.splat(1.5),
        simd.add(x, y),
        simd.sub(x, y),
        simd.mul(x, y),
        simd.mul_add(x, y, x),
        simd.abs(x),
        simd.min(x, y),
        simd.max(x, y),
        simd.to_floats(i),
    ];
    let bytes = |words: &[u32; LANES], change: fn(i32) -> i32| {
        let bytes: [i8; 64] = bytemuck::cast(*words);
        simd.load_ints(&bytemuck::cast(bytes.map(|byte| change(byte.into()) as i8)))
    };
    let (rows, query) = (bytes(a, |byte| byte + S::ROW_BIAS), bytes(b, |byte| byte.clamp(-64, 64)));
    let bias = simd.dot_bytes(
        simd.splat_int(0),
        bytes(a, |_| S::ROW_BIAS),
        bytes(b, |byte| -byte.clamp(-64, 64)),
    );
    let ints = [
        simd.add_ints(i, j),
        simd.dot_shorts(i, j),
        simd.and(i, j),
        simd.or(i, j),
        simd.xor(i, j),
        simd.select(mask, i, j),
        simd.permute(i, simd.load_ints(&b.map(|word| word >> 28))),
        simd.widen_sums(simd.dot_bytes(bias, rows, query)),
    ];
    let vectors = floats.map(|floats| as_ints(simd, floats)).into_iter().chain(ints);
    let vectors = vectors.chain(simd.zip(i, j)).chain(simd.min_max_ints(i, j));
    let vectors = vectors.chain(simd.full_add(i, j, simd.add_ints(i, j)));
    let mut all: Vec<_> = vectors.map(|vector| simd.store_ints(vector).to_vec()).collect();
    all.push(simd.store_ints(simd.compress(mask, j))[..mask.count_ones() as usize].to_vec());
    let mut compressed = [0; LANES + 1];
    let fitting = (mask.count_ones() as usize + a[3] as usize % 12).min(LANES + 1);
    simd.store_compressed(mask, j, &mut compressed[..fitting]);
    all.push(compressed[..mask.count_ones() as usize].to_vec());
    let square = std::array::from_fn(|row| simd.add_ints(i, simd.splat_int(b[row])));
    all.extend(simd.transpose(square).map(|row| simd.store_ints(row).to_vec()));
    let one_lane = simd.select(1 << (a[2] % 16), i, simd.splat_int(0));
    all.push(vec![simd.is_zero(one_lane).into(), simd.is_zero(simd.xor(i, i)).into()]);
    let some = a[1] as usize % (LANES + 1);
    let mut stored = a.to_vec();
    simd.store_some(j, &mut stored[..some]);
    all.extend([stored, simd.store_ints(simd.load_some(&b[..some])).to_vec()]);
    all.push(vec![simd.at_most(x, y).into(), simd.at_most(x, simd.splat(f32::NAN)).into()]);
    all
}

#[test]
fn operations_match_the_portable_ones() {
    let names = Vec::from_iter(Level::available().iter().map(|level| level.name()));
    println!("levels: {names:?}");
    for &level in Level::available() {
        let name = level.name();
        for pair in random_words(2 * LANES * 500).chunks(2 * LANES) {
            let (a, b) = (window(pair, 0), window(pair, LANES));
            let found = dispatch_dot!(level, |simd| results(simd, a, b));
            assert_eq!(found, results(Portable, a, b), "{name}");
        }
    }
}

#[test]
fn sorting_matches_the_standard_library() {
    for &level in Level::available() {
        let name = level.name();
        for len in (0..600).chain([1023, 1024, 1025, 5000, 70_000]) {
            for modulus in [3, 100_000, u32::MAX] {
                let mut keys: Vec<_> = random_words(len).iter().map(|key| key % modulus).collect();
                let mut expected = keys.clone();
                expected.sort_unstable();
                sort(level, &mut keys);
                assert_eq!(keys, expected, "{name}, {len} keys");
            }
        }
    }
}
