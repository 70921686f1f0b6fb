//! A damaged module is refused, or run and judged, and never causes a panic. `FLOATFOLD_DAMAGES` sets how many are tried.

use floatfold::run::{Buffer, Function, Kernel, Options};

use crate::shader::{assemble, compute, optimized};

const DECLARATIONS: &str = "layout(buffer_reference) buffer Far { float x; };
    layout(push_constant) uniform P { Far far; uint list[2]; } p; shared u16vec2 near[4]; const uint table[3] = { 4, 5, 6 };
    layout(binding = 1) buffer Other { layout(row_major) mat2 m; double d[]; } other[2];
    float scale(vec2 v) { mediump float t[2] = { v.x / 3, dot(v, v) }; return t[int(t[0] < 0.0)] * float(float16_t(v.y)); }
    struct S { bool b; vec3 v[2]; };
    float helper(inout S s, uint k) { for (uint j = 0; j < k; j++) { if (s.b) return s.v[j % 2].y; s.b = j == 1; } return 1.0; }";

const BODY: &str = "S s = S(false, vec3[2](vec3(i), vec3(2))); near[i] = u16vec2(table[i % 3]); barrier();
    int e; float x = frexp(helper(s, i), e) + scale(vec2(i)) + p.far.x + other[i % 2].m[1][i / 2];
    switch (p.list[i / 2] + i) { case 0: x = subgroupAdd(x); case 1: x += subgroupShuffle(x, 0); break; default: e++; }
    atomicAdd(data[i], near[3 - i].x + uint(x) + e + other[0].d.length() + subgroupBallotBitCount(subgroupBallot(s.b)));";

#[test]
fn no_damage_causes_a_panic() {
    let count = std::env::var("FLOATFOLD_DAMAGES").map_or(2000, |text| text.parse().unwrap());
    let module = compute(4, DECLARATIONS, BODY);
    let (modules, mut ran) = ([optimized(&module), module], 0);
    for seed in 0..count {
        let (mut rng, mut module) = (fastrand::Rng::with_seed(seed), modules[seed as usize % 2].clone());
        // Most words that small are ids, indices or offsets.
        let small = Vec::from_iter((5..module.len()).filter(|&at| module[at] < module[3]));
        for _ in 0..rng.usize(1..3) {
            let at = small[rng.usize(..small.len())];
            module[at] = [rng.u32(..module[3]), module[at].wrapping_add(1), module[at].wrapping_sub(1)]
                [rng.usize(..3)];
        }
        let options = Options { max_steps: 2000, trace: rng.bool().then_some([0; 3]), ..Options::default() };
        let outcome = std::panic::catch_unwind(|| {
            if let Ok(function) = Function::new(&module, "helper", &options) {
                _ = function.map(&[Some(&[0; 25]), Some(&[3, 0, 0, 0])], &[0], &());
            }
            let mapping = Function::new(&module, "scale", &options)
                .and_then(|function| function.ranges(Default::default()));
            _ = mapping.and_then(|mapping| mapping.judge(&[&[0x3f; 16]], &[Some(&[0; 8])], 1, &()));
            let (mut data, mut other, push) = ([0; 16], [0; 32], [Buffer::address(1), 0]);
            let kernel = Kernel::new(&module, &options)?;
            let other =
                Buffer { bindings: vec![1.into(), kernel.binding("1[1]")?], ty: None, bytes: &mut other };
            let (push, buffers) = (bytemuck::cast_slice(&push), &mut [Buffer::new(0, &mut data), other]);
            match seed % 4 {
                0 | 1 => kernel.dispatch([1; 3], push, buffers, &()),
                _ => kernel
                    .expect(([1; 3], push), buffers, Default::default(), &())?
                    .judge(0, &[1; 16], None, 3)
                    .map(drop),
            }
        });
        ran += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}")).is_ok());
    }
    assert!(ran > count / 20, "only {ran} of {count} ran to their end");
}

#[test]
fn a_function_that_returns_another_type_is_refused() {
    let module = assemble(
        "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 OpName %pair \"pair\"
        %float = OpTypeFloat 32 %vec2 = OpTypeVector %float 2 %type = OpTypeFunction %vec2 %float
        %pair = OpFunction %vec2 None %type %x = OpFunctionParameter %float %start = OpLabel
        OpReturnValue %x OpFunctionEnd",
    );
    let function = Function::new(&module, "pair", &Options::default()).unwrap();
    assert!(function.ranges(Default::default()).unwrap_err().to_string().contains("not of its type"));
}
