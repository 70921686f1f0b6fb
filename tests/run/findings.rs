//! Undefined behaviour is found where it happens, and only there.

use crate::shader::{compute, finding, optimized, run, words};

#[test]
fn each_kind_is_found_in_its_invocation() {
    let cases = [
        (
            "",
            "data[i + 1] = 1;",
            23,
            "the 4 bytes at offset 96 are out of bounds, since the buffer has 96 bytes",
            "Store(data[24], 0x00000001 (1))",
        ),
        (
            "",
            "uint unused = data[i == 9 ? 1 << 30 : 0];",
            9,
            "the 4 bytes at offset 4294967296",
            "Load<u32>(data[1073741824])",
        ),
        (
            "shared uint s[4][2];",
            "s[0][int(i % 2) - int(i / 10)] = 1;",
            10,
            "index -1 is out of bounds, since the length is 2",
            "Store(s[0][-1],",
        ),
        (
            "",
            "uint a[3] = { i, i, i }; data[i] = a[i / 4];",
            12,
            "index 3 is out of bounds",
            "Load<u32>(a[3])",
        ),
        (
            "",
            "uint unused = 7 / (i - 13);",
            13,
            "division by zero",
            "UDiv<u32>(0x00000007 (7), 0x00000000 (0))",
        ),
        (
            "",
            "data[i] = uint(1.0 - float(i));",
            2,
            "the float does not fit",
            "ConvertFToU<u32>(0xbf800000 (-1))",
        ),
        (
            "",
            "if (i == 13) return; barrier();",
            8,
            "invocation 13,0,0 of the same workgroup does not reach",
            "ControlBarrier",
        ),
        (
            "",
            "for (uint k = 0; k != i; k += 2) {}",
            1,
            "the loop has not ended after the limit of 20000 steps",
            "Loop",
        ),
        (
            "",
            "uint x; if (i != 17) x = 1; data[i] = x + 1;",
            17,
            "Variable(x), where the variable is uninitialized",
            "Store(data[17], undef)",
        ),
        (
            "",
            "uint a[8]; a[i % 7] = 1; if (a[i % 8] > 0) data[i] = 1;",
            7,
            "decides a branch; it comes from",
            "BranchConditional",
        ),
        (
            "shared uint s[8];",
            "if (i != 11) s[i % 8] = 0; barrier(); data[s[7 - i % 8]] = 1;",
            12,
            "Load<u32>(s), where the variable is uninit",
            "Store(data[undef],",
        ),
        (
            "shared uint s[8];",
            "s[i % 8] = 1 << 2 * i; barrier(); data[i] = s[i % 8];",
            16,
            "ShiftLeftLogical<i32>, where the shift is not less",
            "Store",
        ),
        (
            "",
            "data[i] = floatBitsToUint(pow(5.0 - float(i), 2.0));",
            6,
            "is stored; it comes from test.comp:1: %",
            "Store",
        ),
        (
            "",
            "if (i != 10) data[i] = subgroupShuffleXor(i, 1);",
            11,
            "the invocation that it reads is inactive",
            "Store",
        ),
    ];
    for (declarations, body, invocation, cause, instruction) in cases {
        let found = finding(&compute(8, declarations, body), 3, &[0; 24]);
        assert_eq!(
            (found.invocation, found.workgroup),
            ([invocation, 0, 0], Some([invocation / 8, 0, 0])),
            "{body}"
        );
        assert!(found.cause.to_string().contains(cause), "{body}\n{found}");
        assert!(found.instruction.to_string().contains(instruction), "{body}\n{found}");
    }
}

#[test]
fn a_finding_names_the_line_in_the_callee() {
    let found = finding(
        &compute(
            1,
            "\nint half_of(int x, int y) {\nreturn x / y;\n}\n",
            "data[0] = half_of(1, int(data[0]));",
        ),
        1,
        &[0],
    );
    let source = found.instruction.source.unwrap();
    assert_eq!((&*source.file, source.line), ("test.comp", 3));
}

#[test]
fn a_variable_is_uninitialized_again_in_each_call() {
    let declarations = "uint f(uint k) { uint a[2]; if (k == 0) a[k] = 1; return a[k / 2]; }";
    let found =
        finding(&compute(1, declarations, "for (uint k = 0; k < 2; k++) data[k] = f(k);"), 1, &[0; 2]);
    assert!(found.instruction.to_string().ends_with("Store(data[1], undef)"), "{found}");
}

#[test]
fn an_undefined_value_that_changes_nothing_is_no_finding() {
    let bodies = [
        "uint x; if (i % 2 == 0) x = i; uint y = 9 / (x + 1); data[i] = i % 2 == 0 ? x : i;",
        "uint x; if (i < 5) x = 1; bool is_set = x == 1; data[i] = i < 5 && is_set || i >= 5 ? i : 0;",
        "vec2 v; v.x = float(i); data[i] = uint((v * 2.0).x) / 2; uint unused = uint(v.y);",
        "uint shifted = 1 << 8 * i; data[i] = mix(i, i * uint(shifted != 0), i < 4);",
        "if (i != 0) data[i] = i * i / i; if (i < 8) data[i % 8] = i; if (i >= 1000) data[i + 1000] = 1;",
        "uint copy = s[i % 8]; barrier(); s[i % 8] = copy; if (i >= 8) barrier(); data[i] = i;",
    ];
    for body in bodies {
        let module = compute(8, "shared uint s[8];", body);
        for module in [optimized(&module), module] {
            assert_eq!(run(&module, 3, &[&[0; 24]]), words(24, |i| i), "{body}");
        }
    }
}
