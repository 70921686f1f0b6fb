//! Long chains and deep nests fold completely, on a small stack.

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
