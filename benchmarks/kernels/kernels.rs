//! `cargo bench -p polycone-kernel-benchmarks`. Each group counts one kind of operation, and its `limit` does nothing
//! else.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x16, i32x8};
use polycone_learn::rows::for_each_row;
use polycone_learn::{Matrix, kernel, kernels};
use polycone_nn::{Int8Matmul, QuantizedWeights, attend_in_int8};
use polycone_vision::Image;
use polycone_vision::features::{FeatureMap, Features, Handcrafted};
use polycone_vision::pyramid::{Grid, Level};
use polycone_vision::scan::{Care, Filter, Sheet};
use std::hint::black_box;
use std::time::Duration;

const ROUNDS: usize = 10_000;
/// The channels of a token in the default network, and between the two halves of its MLP.
const WIDTH: usize = 384;
const WIDE: usize = 4 * WIDTH;
/// The cells of a photo of large objects, at the default effort.
const TOKENS: usize = 300;

kernel! {
    /// 96 multiply-adds a round, in registers.
    fn float_limit(factor: f32) -> f32 = |simd| {
        let mut sums = [f32x16::splat(simd, 0.0); 6];
        (0..6).for_each(|k| sums[k] += k as f32);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = sum.mul_add(factor, 1.0);
            }
        }
        (sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5]).reduce_sum()
    }
}

kernel! {
    /// 160 multiply-adds of 16-bit integers a round, in registers.
    fn integer_limit(factor: i16) -> i32 = |simd| {
        let mut sums = [i32x8::splat(simd, 0); 10];
        let weights = i16x16::splat(simd, factor);
        for (k, sum) in (0..).zip(&mut sums) {
            *sum += k;
        }
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum += sum.bitcast::<i16x16<S>>().pairwise_dot_product(weights);
            }
        }
        sums.iter().fold(0, |all, sum| all ^ sum.reduce_sum())
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// 1,280 multiply-adds of bytes a round, in registers.
    fn wide_byte_limit(avx512: Avx512, factor: i8) -> i32 {
        let weights = fearless_simd::i8x64::splat(avx512, factor).into();
        let mut sums = std::array::from_fn::<_, 20, _>(|k| fearless_simd::i32x16::splat(avx512, k as i32).into());
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = std::arch::x86_64::_mm512_dpbusd_epi32(*sum, *sum, weights);
            }
        }
        sums.into_iter().fold(0, |all, sum| all ^ fearless_simd::i32x16::simd_from(avx512, sum).reduce_sum())
    }
);

/// 1,280 multiply-adds of bytes a round, or instructions that take as long.
fn byte_limit() {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = polycone_learn::simd::level().as_avx512() {
        black_box(wide_byte_limit(avx512, black_box(3)));
        return;
    }
    // An instruction takes 32 bytes where it takes 16 of the wider integers, so their loop measures this limit too.
    for _ in 0..4 {
        black_box(integer_limit(black_box(3)));
    }
}

fn noise(count: usize) -> Vec<f32> {
    (0..count).map(|at| (at * 7919 % 251) as f32 / 251.0).collect()
}

/// Times each piece of work, which does so many operations.
fn group(criterion: &mut Criterion, name: &str, works: &mut [(&str, usize, &mut dyn FnMut())]) {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(700));
    for (name, count, work) in works {
        group.throughput(Throughput::Elements(*count as u64)).bench_function(*name, |bencher| bencher.iter(&mut *work));
    }
}

fn floats(criterion: &mut Criterion) {
    let a = noise(30 * 256);
    let b = noise(256 * 16);
    let [x, c, tilt, slope] = [(); 4].map(|()| noise(624));
    let mut out = vec![0.0; 30 * 16];
    let mut sums = [noise(624), noise(624)];
    let [first, second] = &mut sums;
    group(
        criterion,
        "float multiply-adds",
        &mut [
            ("limit", 96 * ROUNDS, &mut || _ = black_box(float_limit(black_box(0.5)))),
            ("projection", 30 * 256 * 16, &mut || kernels::multiply(black_box(&a), &b, 256, &mut out)),
            ("cone score", 2 * 624, &mut || _ = black_box(kernels::cone_dot(black_box(&x), &c, &tilt, &slope))),
            ("cone update", 2 * 624, &mut || kernels::cone_add(black_box(&x), &c, 1e-9, first, second)),
        ],
    );
}

fn integers(criterion: &mut Criterion) {
    let weights = noise(3200);
    let bytes: Vec<u8> = noise(89 * 69 * 32).iter().map(|value| (200.0 * value) as u8).collect();
    let level = Level { grid: Grid::plain([89, 69]), cells: bytes.clone(), outside: vec![0; 32] };
    let sheet = Sheet::new(&level, [0, 0], [89, 69], None);
    let scan = |filter: &Filter, care| sheet.score(filter, [0, 0], 80, care, black_box(&mut [0.0; 4800]));
    let linear = Filter::new([10, 10], &weights, &[], &[], 0.0);
    let cone = Filter::new([10, 10], &weights, &weights, &bytes[..3200], 0.0);
    let tokens = noise(TOKENS * WIDTH);
    let mut attended = tokens.clone();
    group(
        criterion,
        "16-bit multiply-adds",
        &mut [
            ("limit", 160 * ROUNDS, &mut || _ = black_box(integer_limit(black_box(3)))),
            ("linear scan", 4800 * 3200, &mut || scan(&linear, Care::Exact)),
            ("cone scan", 2 * 4800 * 3200, &mut || scan(&cone, Care::Exact)),
        ],
    );
    let mlp_weights = Vec::from_iter(noise(WIDTH * WIDE).iter().map(|value| value - 0.5));
    let fc1 = Int8Matmul::new(QuantizedWeights::new(&mlp_weights, WIDTH), vec![0.0; WIDE]);
    let mut hidden = vec![0.0; TOKENS * WIDE];
    group(
        criterion,
        "byte multiply-adds",
        &mut [
            ("limit", 1280 * ROUNDS, &mut byte_limit),
            ("the network's attention", 2 * TOKENS * TOKENS * WIDTH, &mut || {
                attend_in_int8([&tokens; 3], WIDTH, &mut attended)
            }),
            ("the network's linear layer", TOKENS * WIDTH * WIDE, &mut || fc1.apply(&tokens, &mut hidden)),
            ("linear first stage", 4800 * 3200, &mut || scan(&linear, Care::Above(f32::MAX))),
            ("cone first stage", 2 * 4800 * 3200, &mut || scan(&cone, Care::Above(f32::MAX))),
        ],
    );
}

fn memory(criterion: &mut Criterion) {
    let rows = noise(100_000 * 624);
    let w = noise(624);
    let table = Matrix::dense(&rows[..], 624).unwrap();
    let pass = || for_each_row(&table, |_, x| _ = black_box(kernels::cone_dot(x.values(), &w, &w, &w)));
    group(
        criterion,
        "bytes from memory",
        &mut [
            ("limit", 4 * rows.len(), &mut || _ = black_box(kernels::dot(&rows, &rows))),
            ("pass of cone scores", 4 * rows.len(), &mut || pass()),
        ],
    );
}

fn features(criterion: &mut Criterion) {
    let bytes: Vec<u8> = noise(640 * 480 * 3).iter().map(|value| (255.0 * value) as u8).collect();
    let image = Image::new(640, 480, 3, &bytes).unwrap();
    let mut cells = vec![0; 80 * 60 * 32];
    group(
        criterion,
        "pixels",
        &mut [("HOG", 640 * 480, &mut || {
            Handcrafted::new(Features::Hog, 8).compute(image.view(), &mut cells).unwrap()
        })],
    );
}

criterion_group!(benches, floats, integers, memory, features);
criterion_main!(benches);
