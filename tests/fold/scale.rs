//! Long chains and deep nests fold completely, on a small stack, and the budgets end where the manual says.

use std::fmt::Write;

use floatfold::passes::{Options, fold};

use crate::listing::listing;
use crate::shader::shader;

fn assert_folds(before: &str, after: &str) {
    let words = shader(before);
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let folded = thread.spawn(move || fold(&words, &Options::default())).unwrap().join().unwrap().unwrap();
    assert_eq!(listing(&folded.words), listing(&shader(after)));
}

pub fn nested_selections(depth: usize, condition: &str) -> String {
    let open = (0..depth).map(|level| format!("OpSelectionMerge %m{level} None\nOpBranchConditional {condition} %t{level} %m{level}\n%t{level} = OpLabel\n"));
    let close = (0..depth).rev().map(|level| format!("OpBranch %m{level}\n%m{level} = OpLabel\n"));
    open.chain(["out i32 i32(1)\n".to_owned()]).chain(close).collect()
}

#[test]
fn a_hundred_thousand_chained_constants() {
    let mut text = "%one = OpConstant %u32 1\n%c0 = OpIAdd %u32 %one %one\n".to_owned();
    (0..100_000).for_each(|index| writeln!(text, "%c{} = OpIAdd %u32 %c{index} %one", index + 1).unwrap());
    assert_folds(&(text + "out u32 %c100000"), "out u32 u32(100002)");
}

#[test]
fn a_thousand_nested_selections() {
    assert_folds(&nested_selections(1000, "bool(true)"), "out i32 i32(1)");
    let unknown = format!("%c = in bool\n{}", nested_selections(1000, "%c"));
    assert_folds(&unknown, &unknown);
}

#[test]
fn a_thousand_loops_that_each_need_the_one_before() {
    let mut text = "%v = OpVariable %u32_ptr Function u32(0)\n".to_owned();
    for n in 0..1000 {
        write!(
            text,
            "%start{n} = OpLoad %u32 %v\n%end{n} = OpIAdd %u32 %start{n} u32(3)\nOpBranch %h{n}\n%h{n} = OpLabel
            %old{n} = OpLoad %u32 %v\n%new{n} = OpIAdd %u32 %old{n} u32(1)\nOpStore %v %new{n}
            %more{n} = OpULessThan %bool %new{n} %end{n}\nOpLoopMerge %m{n} %h{n} None
            OpBranchConditional %more{n} %h{n} %m{n}\n%m{n} = OpLabel\n"
        )
        .unwrap();
    }
    assert_folds(&(text + "%r = OpLoad %u32 %v\nout u32 %r"), "out u32 u32(3000)");
}

/// Loops of five instructions, one after the other, each of which counts to its number.
fn counting_loops(counts: &[u32]) -> String {
    let mut text = "OpBranch %m0\n%m0 = OpLabel\n".to_owned();
    for (before, count) in counts.iter().enumerate() {
        let n = before + 1;
        write!(
            text,
            "OpBranch %h{n}\n%h{n} = OpLabel\n%i{n} = OpPhi %u32 u32(0) %m{before} %next{n} %h{n}
            %next{n} = OpIAdd %u32 %i{n} u32(1)\n%more{n} = OpULessThan %bool %next{n} u32({count})
            OpLoopMerge %m{n} %h{n} None\nOpBranchConditional %more{n} %h{n} %m{n}\n%m{n} = OpLabel\n"
        )
        .unwrap();
    }
    text
}

#[test]
fn loops_run_up_to_their_budgets() {
    let left = |counts: &[u32]| {
        let folded = fold(&shader(&counting_loops(counts)), &Options::default()).unwrap();
        listing(&folded.words).matches("OpLoopMerge").count()
    };
    assert_eq!([left(&[20_000]), left(&[20_001])], [0, 1]);
    assert_eq!([left(&[20_000, 20_000, 10_000]), left(&[20_000, 20_000, 11_000])], [0, 1]);
}

#[test]
fn long_instructions_and_arrays_cost_more_steps() {
    let is_run = |count| {
        let work = format!(
            "%p = OpAccessChain %u32_ptr %v u32(0)\nOpStore %p %next1\n%all = OpCompositeConstruct %list{}\nOpLoopMerge",
            " %next1".repeat(16)
        );
        let text = format!(
            "%list = OpTypeArray %u32 u32(16)\n%null = OpConstantNull %list\n%v = OpVariable %list_ptr Function %null
            {}%r = OpLoad %list %v\nout list %r",
            counting_loops(&[count]).replace("OpLoopMerge", &work)
        );
        !listing(&fold(&shader(&text), &Options::default()).unwrap().words).contains("OpLoopMerge")
    };
    // Eight instructions, two more for the long one, two for the store and one for the variable's two ways in.
    assert_eq!([100_000 / 13, 100_000 / 13 + 1].map(is_run), [true, false]);
}

#[test]
fn a_loop_fills_a_table_of_two_hundred() {
    let text = counting_loops(&[200])
        .replace("OpLoopMerge", "%p = OpAccessChain %u32_ptr %v %i1\nOpStore %p %next1\nOpLoopMerge");
    let table = "%list = OpTypeArray %u32 u32(200)\n%v = OpVariable %list_ptr Function\n";
    let last = "%q = OpAccessChain %u32_ptr %v u32(199)\n%r = OpLoad %u32 %q\nout u32 %r";
    assert_folds(&format!("{table}{text}{last}"), "out u32 u32(200)");
}

#[test]
fn a_hundred_variables_that_meet_at_each_of_a_hundred_merges() {
    let each = |line: fn(u32) -> String| String::from_iter((0..100).map(line));
    let nest = nested_selections(100, "%c");
    let before = each(|n| format!("%v{n} = OpVariable %u32_ptr Function u32({n})\n"))
        + "%c = in bool\n"
        + &nest.replace("out", &(each(|n| format!("OpStore %v{n} u32({n})\n")) + "out"))
        + &each(|n| format!("%r{n} = OpLoad %u32 %v{n}\nout u32 %r{n}\n"));
    assert_folds(&before, &format!("%c = in bool\n{nest}{}", each(|n| format!("out u32 u32({n})\n"))));
}

#[test]
fn a_part_of_a_variable_is_followed_fifteen_indices_deep() {
    // One part is stored to, and its neighbour at the first index is loaded.
    let text = |depth: usize| {
        let types = (1..depth).map(|n| format!("%t{n} = OpTypeStruct %t{}\n", n - 1));
        let (types, last, path) = (String::from_iter(types), depth - 1, " u32(0)".repeat(depth - 1));
        format!(
            "%t0 = OpTypeInt 16 1\n{types}%top = OpTypeStruct %t{last} %t{last}\n%null = OpConstantNull %top
            %v = OpVariable %top_ptr Function %null\n%seven = OpConstant %t0 7
            %p = OpAccessChain %t0_ptr %v u32(0){path}\n%q = OpAccessChain %t0_ptr %v u32(1){path}
            OpStore %p %seven\n%a = OpLoad %t0 %p\n%b = OpLoad %t0 %q\nout t0 %a\nout t0 %b"
        )
    };
    assert_folds(&text(15), "out i16 i16(7)\nout i16 i16(0)");
    for depth in [16, 17, 20] {
        assert_folds(&text(depth), &text(depth));
    }
}

#[test]
fn warnings_are_limited_and_dead_code_does_not_use_them_up() {
    let warnings = |dead: u32, live: u32| {
        let line = |n| format!("%q{n} = OpUDiv %u32 u32({n}) u32(0)\n");
        let uses = (dead..dead + live).map(|n| format!("out u32 %q{n}\n"));
        let text = String::from_iter((0..dead + live).map(line).chain(uses));
        fold(&shader(&text), &Options::default()).unwrap().notes.len()
    };
    assert_eq!([warnings(0, 150), warnings(300, 2)], [100, 2]);
}
