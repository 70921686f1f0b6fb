//! Damaged modules give an error or a result, never a panic.

#[path = "../fuzz/seeded.rs"]
mod seeded;
#[path = "../fuzz/targets/module.rs"]
mod target;

use floatfold::passes::{Error, Options, fold};
use floatfold::spirv::{Limit, words_from_bytes};

use crate::example::{SOURCE, binary};
use crate::shader::shader;
use crate::tools::{assemble, checked_fold, compile, disassemble};

fn seeds() -> Vec<Vec<u32>> {
    let files = [
        include_str!("cases/branches.txt"),
        include_str!("cases/loops.txt"),
        include_str!("cases/moves.txt"),
        include_str!("cases/propagate.txt"),
        include_str!("cases/rewrite.txt"),
        include_str!("cases/lower.txt"),
        include_str!("cases/specialize.txt"),
        include_str!("cases/modes.txt"),
        include_str!("cases/calls.txt"),
        include_str!("cases/memory.txt"),
        include_str!("cases/unroll.txt"),
    ];
    let cases =
        files.iter().flat_map(|file| file.split("=== ").skip(1)).filter(|case| !case.contains("step budget"));
    let mut seeds: Vec<_> = cases.map(|case| shader(&crate::cases::Case::read(case).before)).collect();
    seeds.extend([binary(), compile(SOURCE, &["-gV"])]);
    seeds
}

#[test]
fn no_damage_causes_a_panic() {
    // Each seed gets options of its own, which the generator word holds.
    let mut random = fastrand::Rng::with_seed(1);
    let seeds = seeds().into_iter().map(|mut words| {
        words[2] = random.u32(..);
        crate::tools::bytes(&words)
    });
    seeded::run("module", &Vec::from_iter(seeds), target::damage, target::check);
}

#[test]
fn the_fuzz_target_rejects_an_invalid_or_unfinished_output() {
    let (input, options) = (binary(), Options { freeze: true, ..Options::default() });
    let mut output = fold(&input, &options).unwrap().words;
    assert_eq!(target::judge(&input, &output, &options), Ok(()));
    assert_eq!(target::judge(&input, &input, &options), Err("a second fold changes the output".into()));

    let capability = output.windows(2).position(|words| words == [2 << 16 | spirv::Op::Capability as u32, 1]);
    output[capability.unwrap() + 1] = spirv::Capability::Matrix as u32;
    let fault = target::judge(&input, &output, &options).unwrap_err();
    assert!(fault.starts_with("the output is invalid"), "{fault}");
    assert_eq!(target::judge(&output, &output, &options), Ok(()), "an invalid input may stay invalid");
}

#[test]
fn every_truncation_is_refused() {
    let words = binary();
    for length in 0..words.len() {
        assert!(fold(&words[..length], &Options::default()).is_err(), "{length} words");
    }
    let bytes = crate::tools::bytes(&words);
    assert!(matches!(words_from_bytes(&bytes[..bytes.len() - 1]), Err(Error::Truncated(_))));
}

#[test]
fn a_misplaced_execution_mode_is_refused() {
    let mut words = binary();
    let mode = 4 << 16 | spirv::Op::ExecutionMode as u32;
    let at = words.iter().position(|&word| word == mode).unwrap();
    words[at..].rotate_left(4);
    let error = fold(&words, &Options::default()).unwrap_err().to_string();
    assert!(error.contains("OpExecutionMode") && error.contains("earlier section"), "{error}");
}

#[test]
fn a_function_that_only_a_declaration_names_keeps_what_it_uses() {
    let module = shader(
        "%list = OpTypePointer Private %other\n%nothing = OpUndef %list\n%copy = OpCopyObject %list %nothing
        OpStore %copy %copy\nend\n%other = OpFunction %void None %action\n%start = OpLabel\nout f32 f32(1)\nend",
    );
    assert_eq!(target::check(&crate::tools::bytes(&module)), Ok(()));
}

#[test]
fn an_entry_point_name_ends_at_its_first_zero_byte() {
    let source = "#version 450\nshared float unread;\nvoid main() { unread = 1.0; }";
    let mut words = compile(source, &["--target-env", "vulkan1.2"]);
    let name = words.iter().position(|word| word.to_le_bytes() == *b"main").unwrap();
    words[name + 1] = 1 << 24;
    let folded = checked_fold(&words, &Options::default()).unwrap().words;
    assert!(!disassemble(&folded).contains("Workgroup\n"));
}

#[test]
fn a_library_without_ids_may_have_a_bound_of_zero() {
    let mut words = assemble("OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450");
    words[3] = 0;
    assert_eq!(fold(&words, &Options::default()).unwrap().words[5..], words[5..]);
}

#[test]
fn a_module_past_a_limit_is_refused() {
    let refusal = |words: &[u32]| fold(words, &Options::default()).err();
    let mut words = binary();
    words[3] = u32::MAX;
    assert_eq!(refusal(&words), Some(Error::TooLarge(Limit::IdBound)));
    assert_eq!(refusal(&vec![0; Limit::Size.value() / 4 + 1]), Some(Error::TooLarge(Limit::Size)));

    let types = |depth: usize| {
        let nested: String =
            (0..depth).map(|level| format!("%t{} = OpTypeStruct %t{level} %t{level}\n", level + 1)).collect();
        shader(&format!("%t0 = OpTypeInt 32 0\n{nested}%null = OpConstantNull %t{depth}\nout t{depth} %null"))
    };
    assert_eq!(refusal(&types(Limit::TypeNesting.value())), None);
    assert_eq!(refusal(&types(Limit::TypeNesting.value() + 1)), Some(Error::TooLarge(Limit::TypeNesting)));

    let blocks = |depth| shader(&crate::scale::nested_selections(depth, true));
    assert_eq!(refusal(&blocks(Limit::ControlNesting.value())), None);
    assert_eq!(
        refusal(&blocks(Limit::ControlNesting.value() + 1)),
        Some(Error::TooLarge(Limit::ControlNesting))
    );
}
