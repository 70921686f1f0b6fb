//! Divergent control flow, calls and float controls.

use floatfold::passes::Declaration;
use floatfold::run::Options;
use floatfold::{Denorm, Level, Rounding};

use crate::shader::{compute, glsl, optimized, run, try_run, words};

/// Compares each invocation's word with `expected`, for both forms of the shader, for workgroups that do and do not
/// fill their batches, and on every instruction set.
#[track_caller]
fn check(declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    for (size, groups) in [(7, 200), (128, 3)] {
        let (module, count) = (compute(size, declarations, body), size as u32 * groups);
        for module in [optimized(&module), module] {
            for level in Level::available() {
                let options = Options { level, ..Options::default() };
                let found = try_run(&module, &options, groups, &[&words(count, |i| i)]);
                assert_eq!(found, Ok(words(count, &expected)), "{size} invocations on {level}");
            }
        }
    }
}

#[test]
fn each_invocation_keeps_what_it_had_when_it_left_a_loop() {
    let body = "uint n = i % 50 + 1, steps = 0, last;
        do { last = n * 3; if (n == 1) break; n = n % 2 == 0 ? n / 2 : 3 * n + 1; if (n % 5 == 0) continue; steps++; }
        while (steps < 20);
        data[i] = steps * 100000 + last;";
    check("", body, |i| {
        let (mut n, mut steps) = (i % 50 + 1, 0);
        loop {
            let last = n * 3;
            if n == 1 {
                break steps * 100_000 + last;
            }
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += u32::from(n % 5 != 0);
            if steps == 20 {
                break steps * 100_000 + last;
            }
        }
    });
}

#[test]
fn a_loop_may_swap_its_variables() {
    let body =
        "uint a = 1, b = i, c = 7; for (uint k = 0; k < i % 5; k++) { uint t = a; a = b; b = c; c = t; }
        data[i] = a * 3 + b * 5 + c;";
    check("", body, |i| {
        let mut values = [1, i, 7];
        values.rotate_left(i as usize % 5 % 3);
        values[0] * 3 + values[1] * 5 + values[2]
    });
}

#[test]
fn a_function_returns_from_inside_nested_loops() {
    let declarations = "uint calls = 0;
        uint factor(uint n, inout uint tries) {
            calls++;
            for (uint a = 2; a < 9; a++) for (uint b = a; b < 9; b++) { tries++; if (a * b == n) return a; }
            return 0;
        }";
    let body = "uint tries = 0, sum = 0; for (uint k = 0; k <= i % 3; k++) sum += factor(i % 70 + k, tries);
        data[i] = sum + 100 * calls + 1000 * tries;";
    check(declarations, body, |i| {
        let pairs = Vec::from_iter((2..9).flat_map(|a| (a..9).map(move |b| (a, b))));
        let call = |k| match pairs.iter().position(|(a, b)| a * b == i % 70 + k) {
            Some(at) => pairs[at].0 + 100 + 1000 * (at as u32 + 1),
            None => 100 + 1000 * pairs.len() as u32,
        };
        (0..=i % 3).map(call).sum()
    });
}

#[test]
fn cases_fall_through_and_an_invocation_may_end_early() {
    let body = "uint x = 1;
        switch (int(i % 8) - 1) { case -1: x += 10; case 0: case 4: x *= 3; break; default: x = 50; case 2: x++; break;
                                  case 5: return; }
        data[i] = x;";
    check("", body, |i| [33, 3, 51, 2, 51, 3, i, 51][i as usize % 8]);
}

#[test]
fn private_arrays_take_any_index() {
    let declarations =
        "const uint primes[5] = { 2, 3, 5, 7, 11 }; struct S { u8vec2 small; uint64_t large; }; S all[3];";
    let body = "uint own[6]; for (uint k = 0; k < 6; k++) own[k] = k;
        if (i % 2 == 0) own[gl_NumWorkGroups.y] = 40;
        own[i % 6] += primes[i % 5];
        all[i % 3] = S(u8vec2(1, i), 1ul << 40); uvec3 v = uvec3(5, 6, 7); v[i % 3] = 0;
        data[i] = own[1] + 64 * own[i % 6] + 4096 * all[i % 3].small.y + uint(all[i % 3].large >> 16) + v.y;";
    check(declarations, body, |i| {
        let mut own = [0, if i % 2 == 0 { 40 } else { 1 }, 2, 3, 4, 5];
        own[i as usize % 6] += [2, 3, 5, 7, 11][i as usize % 5];
        own[1] + 64 * own[i as usize % 6] + 4096 * (i % 256) + (1 << 24) + if i % 3 == 1 { 0 } else { 6 }
    });
}

#[test]
fn a_transcendental_reaches_the_active_invocations_between_idle_ones() {
    let body = "if (i % 300 < 20) data[i] = uint(exp2(float(i % 300)));";
    check("", body, |i| if i % 300 < 20 { 1 << (i % 300) } else { i });
}

#[test]
fn built_ins_count_along_three_axes() {
    let source = "layout(local_size_x = 3, local_size_y = 2, local_size_z_id = 0) in;
        layout(binding = 0) buffer Data { uvec4 data[]; };
        void main() {
            uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
            data[(id.z * size.y + id.y) * size.x + id.x] = uvec4(gl_WorkGroupID * 10 + gl_LocalInvocationID, gl_LocalInvocationIndex);
        }";
    let options = Options { spec: vec!["0=5".parse().unwrap()], ..Options::default() };
    let (kernel, mut data) =
        (floatfold::run::Kernel::new(&glsl("test.comp", source), &options), [[0u32; 4]; 6 * 8 * 15]);
    let buffer = floatfold::run::Buffer::new(0, bytemuck::cast_slice_mut(&mut data));
    kernel.unwrap().dispatch([2, 4, 3], &[], &mut [buffer], &()).unwrap();
    for (at, found) in (0..).zip(data) {
        let [x, y, z] = [at % 6, at / 6 % 8, at / 48];
        assert_eq!(
            found,
            [x / 3 * 10 + x % 3, y / 2 * 10 + y % 2, z / 5 * 10 + z % 5, (z % 5 * 2 + y % 2) * 3 + x % 3]
        );
    }
}

#[test]
fn the_entry_point_or_the_options_choose_the_float_controls() {
    let fade = floatfold::spirv::words_from_bytes(include_bytes!("../../examples/fade.spv")).unwrap();
    assert_eq!(run(&fade, 1, &[&[9; 3]]), [11, 0x3dba_2e8b, 0]);
    let declare =
        vec![Declaration { ty: None, rounding: Some(Rounding::Rte), denorm: Some(Denorm::Preserve) }];
    let found = try_run(&fade, &Options { declare, ..Options::default() }, 1, &[&[9; 3]]);
    assert_eq!(found, Ok(vec![10, 0.1f32.to_bits(), 1e-40f32.to_bits()]));
}

#[test]
fn only_relaxed_instructions_are_computed_in_f16() {
    let body = "mediump float x = uintBitsToFloat(data[0]), square = x * x, third = x / 900.0;
        highp float wide = x; data[0] = floatBitsToUint(square); data[1] = floatBitsToUint(third);
        data[2] = floatBitsToUint(wide * wide);";
    let (module, data) = (compute(1, "", body), [300f32.to_bits(), 0, 0]);
    assert_eq!(run(&module, 1, &[&data]), [9e4, 1.0 / 3.0, 9e4].map(f32::to_bits));
    let found = try_run(&module, &Options { relaxed_f16: true, ..Options::default() }, 1, &[&data]);
    assert_eq!(found.unwrap(), [f32::INFINITY, 1365.0 / 4096.0, 9e4].map(f32::to_bits));
}
