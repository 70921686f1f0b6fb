//! The README's example, and shaders as glslang emits them.

use floatfold::passes::{Options, fold};
use floatfold::spirv::words_from_bytes;

use crate::cases::options;
use crate::listing::listing;
use crate::tools::{checked_fold, compile, disassemble};

pub const SOURCE: &str = include_str!("../../examples/fade.comp");

pub fn binary() -> Vec<u32> {
    words_from_bytes(include_bytes!("../../examples/fade.spv")).unwrap()
}

/// The bits of the scalar constants that a module stores, in order.
pub fn stored(words: &[u32]) -> Vec<u32> {
    let mut instructions = Vec::new();
    let mut rest = &words[5..];
    while let Some(first) = rest.first() {
        instructions.push(rest.split_off(..(first >> 16) as usize).unwrap());
    }
    let with_opcode =
        |opcode: spirv::Op| instructions.iter().filter(move |words| words[0] & 0xffff == opcode as u32);
    let constant =
        |id| with_opcode(spirv::Op::Constant).find(|constant| constant[2] == id).map(|constant| constant[3]);
    with_opcode(spirv::Op::Store).filter_map(|store| constant(store[2])).collect()
}

#[test]
fn it_folds_to_what_its_comments_say() {
    for module in [binary(), compile(SOURCE, &[])] {
        assert_eq!(stored(&checked_fold(&module, &options("freeze")).unwrap().words), [11, 0x3dba2e8b, 0]);
        let nearest = checked_fold(&module, &options("freeze round:rte denorm:preserve")).unwrap();
        assert_eq!(stored(&nearest.words), [10, 0x3dcccccd, 1e-40f32.to_bits()]);
    }
}

#[test]
fn the_manual_shows_its_explanation() {
    let notes: String =
        fold(&binary(), &options("freeze")).unwrap().notes.iter().map(|note| format!("{note}\n")).collect();
    assert!(include_str!("../../docs/fold.md").contains(&format!("```text\n{notes}4 folded")), "{notes}");
}

#[test]
fn debug_information_changes_no_result_and_gives_the_line() {
    for flags in ["-g", "-gV", "-gVS"] {
        let folded = checked_fold(&compile(SOURCE, &[flags]), &options("freeze")).unwrap();
        assert!(stored(&folded.words).ends_with(&[11, 0x3dba2e8b, 0]), "{flags}");
        let division = folded.notes.iter().find(|note| note.subject.to_string().starts_with("FDiv")).unwrap();
        let line = SOURCE.lines().position(|line| line.contains("share = ")).unwrap() as u32 + 1;
        assert_eq!(division.source.as_ref().map(|source| source.line), Some(line), "{flags}");
    }
}

#[test]
fn old_versions_get_the_extension_with_a_declared_mode() {
    let module =
        compile("#version 450\nlayout(binding = 0) buffer B { float x; };\nvoid main() { x *= 3.0; }", &[]);
    assert!(
        listing(&checked_fold(&module, &options("round:rtz")).unwrap().words)
            .contains("SPV_KHR_float_controls")
    );
}

#[test]
fn nested_loops_over_local_arrays_and_structs_run_to_the_end() {
    let source = "#version 450
        layout(binding = 0) buffer B { int primes; int last; float whole; };
        struct Tally { int count; int last; };
        void main() {
            bool crossed[30];
            for (int i = 0; i < 30; i++) crossed[i] = false;
            Tally tally = Tally(0, 0);
            for (int i = 2; i < 30; i++) {
                if (crossed[i]) continue;
                tally.count++;
                tally.last = i;
                for (int j = i * i; j < 30; j += i) crossed[j] = true;
            }
            primes = tally.count;
            last = tally.last;
            float part;
            do { modf(float(tally.last) / 4.0, part); } while (false);
            whole = part;
        }";
    let folded = checked_fold(&compile(source, &[]), &Options::default()).unwrap();
    assert_eq!(stored(&folded.words), [10, 29, 7f32.to_bits()]);
    assert_eq!(disassemble(&folded.words).matches("OpLabel").count(), 1);
}

#[test]
fn either_byte_order_is_read() {
    let swapped: Vec<_> = binary().iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(fold(&swapped, &options("freeze")), fold(&binary(), &options("freeze")));
    assert_eq!(words_from_bytes(&crate::tools::bytes(&swapped)).unwrap(), binary());
}

#[test]
fn an_instruction_that_the_grammar_lacks_survives_with_its_operands() {
    // `%r = opcode 60000 %type %operands...` takes the place of an OpFMul.
    let mut module = crate::shader::shader(
        "%x = in f32\n%three = OpFAdd %f32 f32(1) f32(2)\n%r = OpFMul %f32 %x %three\nout f32 %r",
    );
    let at = module.iter().position(|&word| word == 5 << 16 | spirv::Op::FMul as u32).unwrap();
    module[at] = 5 << 16 | 60_000;
    let unknown = module[at..at + 5].to_vec();
    let mut folded = fold(&module, &Options::default()).unwrap().words;
    let at = folded.windows(5).position(|words| words == unknown).unwrap();
    folded[at] = 5 << 16 | spirv::Op::FMul as u32;
    assert_eq!(
        listing(&folded),
        listing(&crate::shader::shader(
            "%x = in f32\n%three = OpCopyObject %f32 f32(3)\n%r = OpFMul %f32 %x %three\nout f32 %r"
        ))
    );
}

#[test]
fn a_value_from_an_unknown_instruction_is_given_no_type() {
    let text = "%x = in i32\n%y = OpNot %i32 %x\n%rest = OpSRem %i32 %x %y\nout i32 %rest
        %sum = OpIAdd %i32 i32(0) %y\nout i32 %sum";
    let [known, unknown] = [spirv::Op::Not as u32, 0xfff0].map(|opcode| 4 << 16 | opcode);
    let swap = |words: &mut [u32], from, to| *words.iter_mut().find(|word| **word == from).unwrap() = to;
    let original = crate::shader::shader(text);
    let mut module = original.clone();
    swap(&mut module, known, unknown);
    let mut folded = fold(&module, &options("lower:srem-as-div")).unwrap().words;
    swap(&mut folded, unknown, known);
    assert_eq!(listing(&folded), listing(&original));
}

/// The attempt to unroll the loops fails, and must not count against inlining the calls.
#[test]
fn a_call_at_the_limit_for_inlining_is_decided_in_the_first_fold() {
    for sines in 18..23 {
        let source = format!(
            "#version 450
            layout(constant_id = 0) const bool FILTERED = true;
            layout(constant_id = 1) const bool OFF = false;
            layout(location = 0) in vec4 x;
            layout(location = 1) in float y;
            layout(location = 0) out float sum;
            float tap(float a, float b, float c, float d) {{ a += b + c + d + y; {} return OFF ? d : a; }}
            void main() {{
                if (FILTERED) {{
                    float s = y;
                    int count = 0;
                    for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) {{
                        s += tap(x.x, float(i) * x.y, float(j) * x.z, x.x);
                        count++;
                    }}
                    sum = s / float(count);
                }} else sum = tap(x.y, x.y, x.y, 0.5);
            }}",
            "a = sin(a);".repeat(sines)
        );
        let options = Options { spec: vec!["OFF=false".parse().unwrap()], ..Options::default() };
        checked_fold(&crate::tools::compile_stage("frag", &source, &[]), &options).unwrap();
    }
}
