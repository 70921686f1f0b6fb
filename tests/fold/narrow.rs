//! bfloat16, float8, the microscaling types and long vectors.

use std::fmt::Write;

use crate::cases::{check_all, options};
use crate::tools::{checked_fold, compile, disassemble};

#[test]
fn cases() {
    check_all(include_str!("cases/narrow.txt"));
}

/// The constants that a GLSL shader stores once it is folded. It must store nothing else.
fn stored(declarations: &str, body: &str, chosen: &str) -> Vec<u32> {
    let extensions =
        ["bfloat16", "float_e4m3", "float_e5m2", "long_vector", "shader_explicit_arithmetic_types"];
    let extensions = extensions.map(|name| format!("#extension GL_EXT_{name} : require\n")).concat();
    let source = format!(
        "#version 460\n{extensions}layout(binding = 0) buffer Out {{ uint o[]; }};\n{declarations}\nvoid main() {{ {body} }}"
    );
    let folded = checked_fold(&compile(&source, &["--target-env", "vulkan1.3"]), &options(chosen)).unwrap();
    let text = disassemble(&folded.words);
    let value = |store: &str| {
        let definition = format!("{} = OpConstant ", store.split(' ').nth(2)?);
        text.lines().find(|line| line.starts_with(&definition))?.rsplit(' ').next()?.parse().ok()
    };
    let stores = text.lines().filter(|line| line.starts_with("OpStore"));
    stores.map(|store| value(store).unwrap_or_else(|| panic!("{store} in\n{text}"))).collect()
}

#[test]
fn float8_from_glsl() {
    let body = "float x = 1.4, large = 1e4;
        o[0] = uint(floate4m3BitsToUintEXT(floate4m3_t(x)));
        floate5m2_t two = floate5m2_t(2.0);
        o[1] = floatBitsToUint(float(two));
        floate4m3_t greatest;
        saturatedConvertEXT(greatest, large);
        o[2] = uint(float(greatest));";
    assert_eq!(stored("", body, "freeze"), [0x3b, 0x4000_0000, 448]);
}

#[test]
fn a_bfloat16_specialization_constant_from_glsl() {
    let constant = "layout(constant_id = 0) const bfloat16_t K = bfloat16_t(1.0);";
    for (chosen, bits) in
        [("spec:0=0x3fc0", 0x3fc0_0000), ("spec:K=1.5", 0x3fc0_0000), ("freeze", 0x3f80_0000)]
    {
        assert_eq!(stored(constant, "o[0] = floatBitsToUint(float(K));", chosen), [bits], "{chosen}");
    }
}

#[test]
fn long_vectors_from_glsl() {
    let body = "vector<float, N> counted = vector<float, N>(0.0);
        for (int i = 0; i < N; i++) counted[i] = float(i);
        vector<float, N> twos = vector<float, N>(2.0);
        vector<uint, N> whole = vector<uint, N>(max(counted * 3.0 + twos, twos * twos));
        o[0] = uint(dot(counted, twos));
        o[1] = whole[0];
        o[2] = whole[N - 1];";
    for n in [5, 16, 17, 64] {
        let expected = [n * (n - 1), 4, 3 * n - 1];
        assert_eq!(stored(&format!("const int N = {n};"), body, "freeze unroll"), expected, "{n}");
    }
}

/// A case about two constant vectors, `%counted` of 0, 1, 2 and so on and `%zeros`, whose type is `%long`.
fn long_case(length: u32, directives: &str, rest: &str) -> String {
    let mut counted = String::new();
    (0..length).for_each(|index| write!(counted, " u32({index})").unwrap());
    format!(
        "=== {length} components\n{directives}OpCapability LongVectorEXT\nOpExtension \"SPV_EXT_long_vector\"
--- before
%long = OpTypeVectorIdEXT %u32 u32({length})
%counted = OpConstantComposite %long{counted}
%zeros = OpConstantNull %long\n{rest}"
    )
}

#[test]
fn vectors_of_1_to_1024_components() {
    for length in [1, 8, 17, 1024] {
        let last = length - 1;
        let rest = format!(
            "%pair = OpTypeStruct %long %long
            %both = OpISubBorrow %pair %zeros %counted
            %difference = OpCompositeExtract %long %both 0
            %squares = OpIMul %long %difference %difference
            %square = OpVectorExtractDynamic %u32 %squares u32({last})
            %borrow = OpCompositeExtract %u32 %both 1 {last}
            %all = OpCompositeConstruct %u32x2 %square %borrow
            out u32x2 %all\n--- after\nout u32x2 u32x2({},{})",
            last * last,
            last.min(1)
        );
        check_all(&long_case(length, "", &rest));
    }
}

#[test]
fn a_long_vector_is_checked_and_its_undefined_behaviour_stays() {
    let divided = "%quotient = OpUDiv %long %zeros %counted\nout long %quotient\n--- unchanged";
    let shared = long_case(20, "note: left, undefined behaviour\n", divided).replace("--- before\n", "");
    check_all(&shared);
    let wrong = "%sum = OpFAdd %long %zeros %counted\n--- error: FAdd does not take (u32x20, u32x20)";
    check_all(&long_case(20, "", wrong));
}
