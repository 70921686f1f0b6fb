//! Long chains and deep nests fold completely, on a small stack, and the budgets end where the manual says.

use std::fmt::Write;
use std::sync::Arc;

use floatfold::passes::{Options, fold};

use crate::cases::options;
use crate::listing::listing;
use crate::shader::shader;
use crate::tools::disassemble;

fn on_a_small_stack(text: &str, choices: &str) -> Vec<u32> {
    let (words, options) = (shader(text), Options { explain: false, ..options(choices) });
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(move || fold(&words, &options)).unwrap().join().unwrap().unwrap().words
}

fn assert_folds(before: &str, after: &str) {
    assert_eq!(listing(&on_a_small_stack(before, "")), listing(&shader(after)));
}

/// Each has a condition of its own, unless they are all true.
pub fn nested_selections(depth: usize, are_true: bool) -> String {
    let open = (0..depth).map(|n| match are_true {
        true => format!("if bool(true) %m{n}\n"),
        false => format!("%c{n} = in bool\nif %c{n} %m{n}\n"),
    });
    let close = (0..depth).rev().map(|n| format!("endif %m{n}\n"));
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
    assert_folds(&nested_selections(1000, true), "out i32 i32(1)");
    let unknown = nested_selections(1000, false);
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
            "OpBranch %h{n}\n%h{n} = OpLabel\n%count{n} = OpPhi %u32 u32(0) %m{before} %next{n} %h{n}
            %next{n} = OpIAdd %u32 %count{n} u32(1)\n%more{n} = OpULessThan %bool %next{n} u32({count})
            OpLoopMerge %m{n} %h{n} None\nOpBranchConditional %more{n} %h{n} %m{n}\n%m{n} = OpLabel\n"
        )
        .unwrap();
    }
    text
}

fn count(text: &str, choices: &str, opcode: &str) -> usize {
    disassemble(&on_a_small_stack(text, choices)).matches(opcode).count()
}

#[test]
fn loops_run_up_to_their_budgets() {
    // Each of these takes from three to five steps in an iteration, and stays unless it is run.
    let left = |counts: &[u32]| {
        let results = (1..=counts.len()).map(|n| format!("out u32 %next{n}\n"));
        count(&(counting_loops(counts) + &String::from_iter(results)), "", "OpLoopMerge")
    };
    assert_eq!([left(&[20_000]), left(&[34_000])], [0, 1]);
    assert_eq!(left(&[20_000; 5]), 0);
    assert!(left(&[20_000; 10]) > 0);
}

#[test]
fn a_loop_is_unrolled_on_request_up_to_its_budget() {
    // One instruction remains of each iteration.
    let is_unrolled = |trips: u32, control: &str| {
        count(&format!("do %i\nout u32 %i\nwhile %i u32({trips}) {control}"), "unroll", "OpLoopMerge") == 0
    };
    assert_eq!([512, 513].map(|trips| is_unrolled(trips, "None")), [true, false]);
    assert_eq!([16_384, 16_385].map(|trips| is_unrolled(trips, "Unroll")), [true, false]);
}

#[test]
fn loops_that_multiply_the_work_meet_a_budget() {
    let open = |n| {
        format!(
            "OpBranch %h{n}\n%h{n} = OpLabel\n%count{n} = OpPhi %u32 u32(0) %b{} %next{n} %c{n}
            OpLoopMerge %m{n} %c{n} Unroll\nOpBranch %b{n}\n%b{n} = OpLabel\n",
            n - 1
        )
    };
    let close = |n| {
        format!("OpBranch %c{n}\n%c{n} = OpLabel\n%next{n} = OpIAdd %u32 %count{n} u32(1)
            %more{n} = OpULessThan %bool %next{n} u32(4)\nOpBranchConditional %more{n} %h{n} %m{n}\n%m{n} = OpLabel\n")
    };
    let text = "OpBranch %b0\n%b0 = OpLabel\n".to_owned()
        + &String::from_iter((1..=40).map(open))
        + "out u32 %count40\n"
        + &String::from_iter((1..=40).rev().map(close));
    assert!(count(&text, "", "\n") <= disassemble(&shader(&text)).lines().count());
    assert!((4..=16_384).contains(&count(&text, "unroll", "OpStore")));
}

/// `%level0` calls `%level1` this many times, and so on. The last adds 1.
fn call_tree(depth: u32, calls: u32) -> String {
    let mut text = String::new();
    for n in 0..depth {
        writeln!(text, "%level{n} = function u32 None %v{n}_0:u32").unwrap();
        for call in 0..calls {
            writeln!(text, "%v{n}_{} = OpFunctionCall %u32 %level{} %v{n}_{call}", call + 1, n + 1).unwrap();
        }
        writeln!(text, "return %v{n}_{calls}").unwrap();
    }
    text + &format!(
        "%level{depth} = function u32 None %last:u32\n%sum = OpIAdd %u32 %last u32(1)\nreturn %sum\n"
    )
}

const CALL: &str = "%r = OpFunctionCall %u32 %level0 u32(0)\nout u32 %r\nend\n";

#[test]
fn a_chain_of_a_thousand_calls() {
    assert_folds(&format!("{CALL}{}", call_tree(1000, 1)), "out u32 u32(1)");
}

#[test]
fn calls_that_multiply_the_work_meet_a_budget() {
    assert_folds(&format!("{CALL}{}", call_tree(10, 2)), "out u32 u32(1024)");
    let tree = format!("{CALL}{}", call_tree(60, 2)).replace("%sum =", "out u32 %last\n%sum =");
    assert!(count(&tree, "", "\n") <= disassemble(&shader(&tree)).lines().count());
}

#[test]
fn sixty_thousand_stores_to_one_element_of_a_large_array() {
    let members = " %seven".repeat(60_000);
    let stores = String::from_iter((0..60_000).map(|n| format!("OpStore %p u32({n})\n")));
    let text = format!(
        "%list = OpTypeArray %u32 u32(60000)\n%seven = OpConstant %u32 7\n%all = OpConstantComposite %list{members}
        %v = OpVariable %list_ptr Function %all\n%p = OpAccessChain %u32_ptr %v u32(5)\n{stores}
        %q = OpAccessChain %u32_ptr %v u32(6)\n%a = OpLoad %u32 %p\n%b = OpLoad %u32 %q\nout u32 %a\nout u32 %b"
    );
    assert_eq!(count(&text, "", "OpStore"), 3);
}

#[test]
fn twenty_thousand_constants_are_fixed_by_name() {
    let (mut text, mut choices) = ("%s0 = OpCopyObject %u32 u32(0)\n".to_owned(), String::new());
    for n in 1..=20_000 {
        writeln!(text, "OpName %c{n} \"c{n}\"\nOpDecorate %c{n} SpecId {n}\n%c{n} = OpSpecConstant %u32 0")
            .unwrap();
        writeln!(text, "%s{n} = OpIAdd %u32 %s{} %c{n}", n - 1).unwrap();
        write!(choices, "spec:c{n}={n} ").unwrap();
    }
    let folded = on_a_small_stack(&(text + "out u32 %s20000"), &choices);
    assert_eq!(listing(&folded), listing(&shader("out u32 u32(200010000)")));
}

#[test]
fn notes_share_a_long_file_name_and_print_its_end() {
    let sums = String::from_iter((0..100).map(|n| format!("%s{n} = OpIAdd %u32 u32({n}) u32(1)\n")));
    let name = "long/".repeat(10_000) + "a.comp";
    let text = format!("%file = OpString \"{name}\"\nOpLine %file 3 0\n{sums}");
    let notes = fold(&shader(&text), &options("")).unwrap().notes;
    let file = |index: usize| &notes[index].source.as_ref().unwrap().file;
    assert!(Arc::ptr_eq(file(0), file(99)) && **file(0) == name);
    assert!(notes[0].to_string().starts_with(&format!("{}:3: ", &name[name.len() - 256..])));
}

#[test]
fn a_loop_fills_a_table_of_up_to_256() {
    let text = |length: u32| {
        format!(
            "%list = OpTypeArray %u32 u32({length})\n%v = OpVariable %list_ptr Function
            do %i\n%p = OpAccessChain %u32_ptr %v %i\nOpStore %p %i\nwhile %i u32({length}) None
            %q = OpAccessChain %u32_ptr %v u32(199)\n%r = OpLoad %u32 %q\nout u32 %r"
        )
    };
    assert_folds(&text(256), "out u32 u32(199)");
    assert_folds(&text(257), &text(257));
}

#[test]
fn a_hundred_variables_that_meet_at_each_of_a_hundred_merges() {
    let each = |line: fn(u32) -> String| String::from_iter((0..100).map(line));
    let nest = nested_selections(100, false);
    let before = each(|n| format!("%v{n} = OpVariable %u32_ptr Function u32({n})\n"))
        + &nest.replace("out", &(each(|n| format!("OpStore %v{n} u32({n})\n")) + "out"))
        + &each(|n| format!("%r{n} = OpLoad %u32 %v{n}\nout u32 %r{n}\n"));
    assert_folds(&before, &format!("{nest}{}", each(|n| format!("out u32 u32({n})\n"))));
}

#[test]
fn a_part_of_a_variable_is_followed_fifteen_indices_deep() {
    // One part is stored to, and its neighbour at the first index is loaded.
    let text = |depth: usize| {
        let types = (1..depth).map(|n| format!("%t{n} = OpTypeStruct %t{}\n", n - 1).replace("%t0", "%i16"));
        let (types, last, path) = (String::from_iter(types), depth - 1, " u32(0)".repeat(depth - 1));
        format!(
            "{types}%top = OpTypeStruct %t{last} %t{last}\n%null = OpConstantNull %top
            %v = OpVariable %top_ptr Function %null\n%seven = OpConstant %i16 7
            %p = OpAccessChain %i16_ptr %v u32(0){path}\n%q = OpAccessChain %i16_ptr %v u32(1){path}
            OpStore %p %seven\n%a = OpLoad %i16 %p\n%b = OpLoad %i16 %q\nout i16 %a\nout i16 %b"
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
