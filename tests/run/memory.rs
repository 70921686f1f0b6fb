//! Layouts, descriptors, addresses, push constants and Workgroup memory.

use bytemuck::cast_slice_mut;
use floatfold::run::{Binding, Buffer, Kernel, Options};

use crate::shader::{assemble, compute, run, words};

fn kernel(module: &[u32]) -> Kernel {
    Kernel::new(module, &Options::default()).unwrap()
}

#[test]
fn blocks_are_read_and_written_in_their_layouts() {
    // std140 puts `a` at 0 with stride 16, `columns` at 32, `rows` at 64 and `v` at 112.
    let declarations = "layout(binding = 1, std140) uniform U { float a[2]; mat2x3 columns; layout(row_major) mat2x3 rows; vec3 v; } u;
        layout(binding = 2, scalar) buffer S { float skipped; layout(row_major) mat2x3 m; vec3 vs[]; } s;";
    let body = "mat2x3 whole = u.rows; uint one = gl_NumWorkGroups.x;
        float all[] = { u.a[one], u.columns[1][2], u.rows[1][2], u.rows[one].y, whole[0][one], u.v.z, s.m[one][1], s.vs[one].x, s.vs.length() };
        for (int k = 0; k < 9; k++) data[k] = uint(all[k]);
        s.m = u.columns; data[9] = uint(s.m[1].x);";
    let counting = |count| words(count, |i| (i as f32).to_bits());
    let found = run(&compute(1, declarations, body), 1, &[&[0; 10], &counting(32), &counting(18)]);
    assert_eq!(found, [4, 14, 25, 21, 20, 30, 4, 10, 3, 12]);
}

#[test]
fn indices_that_are_nearly_consecutive_are_not_taken_for_it() {
    let (declarations, source) =
        ("layout(binding = 1) buffer Source { uint source[]; };", words(300, |i| 1000 + i));
    type Expected = fn(u32) -> u32;
    let cases: [(_, Expected); 4] = [
        ("data[i] = source[i + 5];", |i| 1005 + i),
        ("data[i] = source[i == 70 ? 71 : i == 71 ? 70 : i];", |i| {
            1000 + if i / 2 == 35 { i ^ 1 } else { i }
        }),
        ("if (i != 100) data[i] = source[i];", |i| if i == 100 { 0 } else { 1000 + i }),
        ("if (i > 2 && i < 133) data[i] = 7;", |i| if (3..133).contains(&i) { 7 } else { 0 }),
    ];
    for (body, expected) in cases {
        assert_eq!(
            run(&compute(50, declarations, body), 4, &[&[0; 200], &source]),
            words(200, expected),
            "{body}"
        );
    }
}

#[test]
fn narrow_stores_leave_their_neighbours() {
    let declarations = "layout(binding = 0) buffer B { uint8_t bytes[]; }; layout(binding = 0) buffer H { float16_t halves[]; };";
    let module = compute(40, declarations, "bytes[4 * i] = uint8_t(i); halves[2 * i + 1] = float16_t(-2);");
    assert_eq!(run(&module, 2, &[&[0x1111_1111; 80]]), words(80, |i| 0xc000_1100 | i));
}

#[test]
fn a_buffer_may_be_at_several_bindings_and_in_an_array() {
    let declarations = "layout(binding = 1) buffer Parts { uint values[]; } parts[];";
    let kernel = kernel(&compute(
        4,
        declarations,
        "data[i] = 7; data[i] = parts[nonuniformEXT(i % 2)].values[i] * 10 + parts[1].values.length();",
    ));
    let (mut data, mut other) = ([0u32; 4], [1u32, 2, 3, 4, 5]);
    let aliased = Buffer { bindings: vec![0.into(), 1.into()], ty: None, bytes: cast_slice_mut(&mut data) };
    let second = kernel.binding("parts[1]").unwrap();
    assert_eq!(second, Binding { set: 0, binding: 1, element: 1 });
    kernel
        .dispatch([1; 3], &[], &mut [aliased, Buffer::new(second, cast_slice_mut(&mut other))], &())
        .unwrap();
    assert_eq!(data, [75, 25, 75, 45]);
}

#[test]
fn addresses_lead_from_buffer_to_buffer() {
    let declarations = "layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 16) buffer Node { Node next; uint value; };
        layout(push_constant) uniform Start { Node first; };";
    let body = "for (Node node = first + i; uint64_t(node) != 0; node = node.next) data[i] = data[i] * 10 + node.value;";
    let kernel = kernel(&compute(2, declarations, body));
    let (mut data, mut heads, mut tails) =
        ([0u32; 2], [Buffer::address(2) + 16, 1, 0, 2], [0, 3, Buffer::address(1) + 16, 4]);
    let unbound = |words| Buffer { bindings: Vec::new(), ty: None, bytes: cast_slice_mut::<u64, _>(words) };
    let mut buffers = [Buffer::new(0, cast_slice_mut(&mut data)), unbound(&mut heads), unbound(&mut tails)];
    kernel.dispatch([1; 3], &Buffer::address(1).to_le_bytes(), &mut buffers, &()).unwrap();
    let stray = kernel.dispatch([1; 3], &0x1000u64.to_le_bytes(), &mut buffers, &()).unwrap_err();
    assert!(stray.to_string().starts_with("no buffer has the address 0x1000"), "{stray}");
    assert_eq!(data, [142, 2]);
}

#[test]
fn push_constants_are_given_by_name_or_offset() {
    let declarations =
        "layout(push_constant) uniform P { int n; uint unused; uint list[2]; layout(row_major) mat2 m; } p;";
    let kernel = kernel(&compute(1, declarations, "data[0] = p.n + p.list[i] + uint(p.m[0][1]);"));
    let encode = |values: &[_]| kernel.push_constants(&[], values).map_err(|error| error.to_string());
    let bytes = encode(&[("p.n", "-1"), ("list", "5, 6"), ("push+12", "0x7"), ("m", "1,2;3,4")]).unwrap();
    let expected = [u32::MAX, 0, 5, 7, 1f32.to_bits(), 3f32.to_bits(), 2f32.to_bits(), 4f32.to_bits()];
    assert_eq!(bytes, bytemuck::cast_slice::<_, u8>(&expected));
    let missing = "the shader reads push constants that have no value: p.list[0] (u32), p.m (f32)";
    assert_eq!(encode(&[("n", "1"), ("list[1]", "2")]), Err(missing.into()));
    assert_eq!(encode(&[("m", "1")]), Err("the push constant `m` takes 4 value(s), not 1".into()));
    assert!(encode(&[("nn", "1")]).unwrap_err().contains("the shader has p.n (i32), p.unused (u32)"));
}

#[test]
fn each_workgroup_has_its_own_shared_memory() {
    // 125 and 0x7d7d7d7d are the bits that stand for an uninitialized scalar inside the machine.
    let declarations =
        "shared uint sums[32]; shared uint8_t bytes[32]; shared uint zero = {}; shared uint odd;";
    let body =
        "uint l = gl_LocalInvocationIndex; sums[l] = i; bytes[l] = uint8_t(i); odd = 0x7d7d7d7d; barrier();
        for (uint s = 16; s > 0; s /= 2) { if (l < s) sums[l] += sums[l + s]; barrier(); }
        data[i] = sums[0] * 256 + bytes[31 - l] + zero + odd; barrier(); zero = 1;";
    let expected = words(32 * 70, |i| (i / 32 * 32 * 32 + 496) * 256 + (i ^ 31) % 256 + 0x7d7d_7d7d);
    assert_eq!(run(&compute(32, declarations, body), 70, &[&[0; 32 * 70]]), expected);
}

#[test]
fn pointers_may_be_selected_and_stepped() {
    let module = assemble(
        r#"OpCapability Shader OpCapability VariablePointers OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %buffer %index %local OpExecutionMode %main LocalSize 2 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4 OpDecorate %pointer ArrayStride 4
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 OpDecorate %buffer Binding 0 OpDecorate %buffer DescriptorSet 0
        %void = OpTypeVoid %type = OpTypeFunction %void %u32 = OpTypeInt 32 0 %bool = OpTypeBool
        %0 = OpConstant %u32 0 %1 = OpConstant %u32 1 %3 = OpConstant %u32 3
        %words = OpTypeRuntimeArray %u32 %block = OpTypeStruct %words %whole = OpTypePointer StorageBuffer %block
        %pointer = OpTypePointer StorageBuffer %u32 %input = OpTypePointer Input %u32 %shared = OpTypePointer Workgroup %u32
        %buffer = OpVariable %whole StorageBuffer %index = OpVariable %input Input %local = OpVariable %shared Workgroup
        %main = OpFunction %void None %type %start = OpLabel
        %i = OpLoad %u32 %index %first = OpIEqual %bool %i %0
        %a = OpAccessChain %pointer %buffer %0 %0 %b = OpAccessChain %pointer %buffer %0 %3
        %chosen = OpSelect %pointer %first %a %b %next = OpPtrAccessChain %pointer %chosen %1
        %same = OpSelect %shared %first %local %local OpStore %same %3
        %distance = OpPtrDiff %u32 %next %a %three = OpLoad %u32 %local %value = OpIMul %u32 %distance %three
        OpStore %next %value OpReturn OpFunctionEnd"#,
    );
    assert_eq!(run(&module, 1, &[&[9; 5]]), [9, 3, 9, 9, 12]);
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    let cases = [
        (
            "layout(binding = 1, r32ui) uniform uimage2D image;",
            "data[i] = imageLoad(image, ivec2(0)).x;",
            "images are",
        ),
        (
            "",
            "coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA> m; data[i] = uint(m[0]);",
            "cooperative matrices are",
        ),
        ("uint large[1000000];", "large[i] = 1; data[i] = large[1];", "past the limit of 131072 scalars"),
    ];
    for (declarations, body, cause) in cases {
        let error =
            Kernel::new(&compute(32, declarations, body), &Options::default()).unwrap_err().to_string();
        assert!(error.starts_with("test.comp:1: ") && error.contains(cause), "{error}");
    }
    let mut unknown = compute(1, "", "data[i] = 1;");
    unknown.insert(unknown.len() - 2, 1 << 16 | 60_000);
    let error = Kernel::new(&unknown, &Options::default()).unwrap_err().to_string();
    assert!(error.ends_with("opcode 60000: floatfold does not know this instruction"), "{error}");
}

#[test]
fn calls_that_multiply_meet_a_limit() {
    let chain = (1..40).map(|n| format!("uint f{n}(uint x) {{ return f{0}(x) + f{0}(x + 1); }}", n - 1));
    let declarations = format!("uint f0(uint x) {{ uint wide[256]; return x; }}{}", String::from_iter(chain));
    let error =
        Kernel::new(&compute(1, &declarations, "data[i] = f39(i);"), &Options::default()).unwrap_err();
    assert!(error.to_string().contains("with its calls inlined, the shader is past the limit"), "{error}");
}
