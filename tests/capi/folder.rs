//! Preparing, specializing and reflecting through the C API.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use floatfold::capi::*;
use floatfold::passes::{Declaration, Lowering, Options, Pass, fold};
use floatfold::{Denorm, Rounding, Scalar};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand::LiteralBit32};
use rspirv::spirv::*;

pub fn fade() -> Vec<u32> {
    floatfold::spirv::words_from_bytes(include_bytes!("../../examples/fade.spv")).unwrap()
}

/// `out = ENABLED ? push.x % (100 / DIVISOR) : push.x`, with SpecIds 9 and 4. It also declares f64.
fn mixed() -> Vec<u32> {
    let mut module = Builder::new();
    module.set_version(1, 3);
    [Capability::Shader, Capability::Float64].into_iter().for_each(|needed| module.capability(needed));
    module.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let (void, bool, int) = (module.type_void(), module.type_bool(), module.type_int(32, 1));
    module.type_float(64, None);
    let (hundred, zero) = (module.constant_bit32(int, 100), module.constant_bit32(int, 0));
    let (divisor, enabled) = (module.spec_constant_bit32(int, 5), module.spec_constant_true(bool));
    module.decorate(divisor, Decoration::SpecId, [LiteralBit32(4)]);
    module.decorate(enabled, Decoration::SpecId, [LiteralBit32(9)]);
    module.name(divisor, "DIVISOR");
    let block = module.type_struct([int]);
    module.decorate(block, Decoration::Block, []);
    module.member_decorate(block, 0, Decoration::Offset, [LiteralBit32(8)]);
    let mut variable = |class, ty| {
        let pointer = module.type_pointer(None, class, ty);
        module.variable(pointer, None, class, None)
    };
    let (push, out) = (variable(StorageClass::PushConstant, block), variable(StorageClass::Output, int));
    module.decorate(out, Decoration::Location, [LiteralBit32(0)]);
    let (action, member) =
        (module.type_function(void, []), module.type_pointer(None, StorageClass::PushConstant, int));
    let main = module.begin_function(void, None, FunctionControl::NONE, action).unwrap();
    module.begin_block(None).unwrap();
    let pointer = module.access_chain(member, None, push, [zero]).unwrap();
    let loaded = module.load(int, None, pointer, None, []).unwrap();
    let quotient = module.s_div(int, None, hundred, divisor).unwrap();
    let rest = module.s_rem(int, None, loaded, quotient).unwrap();
    let chosen = module.select(int, None, enabled, rest, loaded).unwrap();
    module.store(out, chosen, None, []).unwrap();
    module.ret().and_then(|()| module.end_function()).unwrap();
    module.entry_point(ExecutionModel::Vertex, main, "main", [out]);
    module.module().assemble()
}

fn text<'a>(pointer: *const c_char) -> &'a str {
    // SAFETY: the tests read a string only while its owner lives.
    unsafe { CStr::from_ptr(pointer) }.to_str().unwrap()
}

fn slice<'a, T>(pointer: *const T, count: usize) -> &'a [T] {
    assert_eq!(pointer.is_null(), count == 0);
    // SAFETY: the tests read an array only while its owner lives.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, count) } }
}

/// The code and the message of a failure.
pub type Failure = (i32, String);

pub fn checked(status: i32) -> Result<(), Failure> {
    match status {
        FLOATFOLD_OK => Ok(()),
        FLOATFOLD_ERROR => Err((floatfold_last_error_code(), text(floatfold_last_error()).to_owned())),
        _ => panic!("{status} is not a status"),
    }
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, Failure>, code: i32, cause: &str) {
    let failure = outcome.err().expect("it should fail");
    assert!(failure.0 == code && failure.1.contains(cause), "{failure:?}");
}

/// The words that a call gives.
fn words(call: impl FnOnce(*mut FloatfoldModule) -> i32) -> Result<Vec<u32>, Failure> {
    let mut module = FloatfoldModule { words: null_mut(), count: 0 };
    checked(call(&mut module)).inspect_err(|_| assert!(module.words.is_null()))?;
    let words = slice(module.words, module.count).to_vec();
    // SAFETY: the call has made the module.
    unsafe { floatfold_free_module(module) };
    Ok(words)
}

struct Prepared(*mut FloatfoldShader);

// SAFETY: the API says that threads may share a shader.
unsafe impl Sync for Prepared {}

impl Drop for Prepared {
    fn drop(&mut self) {
        // SAFETY: this is the shader's last use.
        unsafe { floatfold_free_shader(self.0) }
    }
}

impl Prepared {
    fn new(words: &[u32], change: impl FnOnce(*mut FloatfoldSettings) -> i32) -> Result<Self, Failure> {
        let (settings, mut shader) = (floatfold_new_settings(), null_mut());
        // SAFETY: the settings live until they are freed here, and the words are counted.
        unsafe {
            let outcome = checked(change(settings)).and_then(|()| {
                checked(floatfold_prepare(words.as_ptr(), words.len(), settings, &mut shader))
            });
            floatfold_free_settings(settings);
            outcome.map(|()| Self(shader))
        }
    }

    fn bits(&self, specs: &[(u32, u64)]) -> Result<Vec<u32>, Failure> {
        let specs = Vec::from_iter(specs.iter().map(|&(id, bits)| FloatfoldSpec { id, bits }));
        // SAFETY: the values are counted.
        words(|folded| unsafe { floatfold_specialize(self.0, specs.as_ptr(), specs.len(), folded) })
    }

    fn vulkan(&self, entries: &[(u32, u32, usize)], data: &[u8]) -> Result<Vec<u32>, Failure> {
        let entry = |&(constant_id, offset, size)| FloatfoldMapEntry { constant_id, offset, size };
        let entries = Vec::from_iter(entries.iter().map(entry));
        let info = FloatfoldSpecializationInfo {
            entry_count: entries.len() as u32,
            entries: entries.as_ptr(),
            data_size: data.len(),
            data: data.as_ptr().cast(),
        };
        // SAFETY: the entries and the bytes are counted.
        words(|folded| unsafe { floatfold_specialize_vulkan(self.0, &info, folded, null_mut()) })
    }

    fn typed<T>(&self, name: Option<&CStr>, id: u32, scalar: u8, value: &T) -> Result<Vec<u32>, Failure> {
        let (name, value) = (name.map_or(null(), CStr::as_ptr), std::ptr::from_ref(value).cast());
        let spec = FloatfoldTypedSpec { name, id, scalar, value };
        // SAFETY: the tests give a value that is as large as its type says.
        words(|folded| unsafe { floatfold_specialize_typed(self.0, &spec, 1, folded, null_mut()) })
    }

    fn report(self, check: impl FnOnce(&[FloatfoldNote], &[FloatfoldRequirement])) {
        let mut report = null_mut();
        // SAFETY: the report is read before it is freed.
        unsafe {
            words(|folded| floatfold_specialize_vulkan(self.0, null(), folded, &mut report)).unwrap();
            drop(self);
            let FloatfoldReport { notes, note_count, requirements, requirement_count } = *report;
            check(slice(notes, note_count), slice(requirements, requirement_count));
            floatfold_free_report(report);
        }
    }
}

fn frozen(specs: &[&str]) -> Options {
    Options {
        spec: specs.iter().map(|spec| spec.parse().unwrap()).collect(),
        freeze: true,
        ..Options::default()
    }
}

fn expected(module: &[u32], options: &Options) -> Result<Vec<u32>, Failure> {
    Ok(fold(module, options).unwrap().words)
}

#[test]
fn each_form_of_value_gives_the_words_of_fold() {
    let (module, mut shader) = (mixed(), null_mut());
    // SAFETY: the words are counted.
    checked(unsafe { floatfold_prepare(module.as_ptr(), module.len(), null(), &mut shader) }).unwrap();
    let (shader, of) = (Prepared(shader), |specs| expected(&module, &frozen(specs)));
    assert!(of(&["4=-1"]) != of(&[]) && of(&["9=false"]) != of(&[]));
    assert_eq!(shader.bits(&[]), of(&[]));
    assert_eq!(shader.bits(&[(4, 0xffff_ffff), (77, 1)]), of(&["4=-1"]));
    assert_eq!(shader.typed(Some(c"DIVISOR"), 9, FLOATFOLD_I32, &-1i32), of(&["4=-1"]));
    assert_eq!(shader.typed(None, 9, FLOATFOLD_BOOL, &false), of(&["9=false"]));
    // Entries may overlap and need no alignment, and one for an absent id may have any size.
    let data = [0, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
    assert_eq!(shader.vulkan(&[(9, 0, 4), (4, 1, 4), (77, 2, 3)], &data), of(&["4=-1"]));
    assert_eq!(shader.vulkan(&[(9, 5, 4)], &data), of(&["9=false"]));
    assert_eq!(shader.vulkan(&[], &[]), of(&[]));
    // SAFETY: the shader lives.
    assert_eq!([4, 5].map(|id| unsafe { floatfold_has_constant(shader.0, id) }), [1, 0]);
}

#[test]
fn threads_share_a_shader() {
    let (module, shader) = (&fade(), &Prepared::new(&fade(), |_| FLOATFOLD_OK).unwrap());
    std::thread::scope(|scope| {
        for thread in 1..=8 {
            scope.spawn(move || {
                for step in (0..8).map(|round| thread as f32 / (9 + round) as f32) {
                    let wanted = expected(module, &frozen(&[&format!("0={step}")]));
                    assert_eq!(shader.typed(None, 0, FLOATFOLD_F32, &step), wanted);
                    assert_fails(
                        shader.bits(&[(0, thread << 32)]),
                        FLOATFOLD_BAD_VALUE,
                        &format!("0x{thread}0000"),
                    );
                }
            });
        }
    });
}

#[test]
fn each_setting_is_the_option_of_fold() {
    let (rtz, flush) = (Some(Rounding::Rtz), Some(Denorm::Flush));
    let base = || frozen(&[]);
    type Change = fn(*mut FloatfoldSettings) -> i32;
    // SAFETY: each gets live settings.
    let cases: [(Change, Options); 8] = unsafe {
        [
            (|to| floatfold_set_flags(to, FLOATFOLD_FREEZE, 0), Options::default()),
            (|to| floatfold_add_spec(to, c"DIVISOR=-1".as_ptr()), frozen(&["4=-1"])),
            (
                |to| floatfold_add_uniform(to, c"push+8".as_ptr(), c"5".as_ptr()),
                Options { uniforms: vec!["push+8=5".parse().unwrap()], ..base() },
            ),
            (
                |to| floatfold_add_lowerings(to, c"same-sign-not,srem-as-div".as_ptr()),
                Options { lower: vec![Lowering::SRemAsDiv], ..base() },
            ),
            (
                |to| floatfold_skip_passes(to, c"inline,propagate".as_ptr()),
                Options { skip: vec![Pass::Inline, Pass::Propagate], ..base() },
            ),
            (
                |to| floatfold_declare_rounding(to, FLOATFOLD_ALL_FLOATS, FLOATFOLD_RTZ),
                Options { declare: vec![Declaration { ty: None, rounding: rtz, denorm: None }], ..base() },
            ),
            (
                |to| floatfold_declare_denorm(to, FLOATFOLD_F64, FLOATFOLD_FLUSH),
                Options {
                    declare: vec![Declaration { ty: Some(Scalar::F64), rounding: None, denorm: flush }],
                    ..base()
                },
            ),
            (|to| floatfold_set_flags(to, FLOATFOLD_FREEZE | FLOATFOLD_IGNORE_ABSENT, 0), Options::default()),
        ]
    };
    let module = mixed();
    for (change, options) in cases {
        let found = Prepared::new(&module, change).unwrap().bits(&[]);
        assert!(found == expected(&module, &options) && found != expected(&module, &base()), "{options:?}");
    }
}

#[test]
fn each_flag_sets_its_own_option() {
    let flags =
        [(FLOATFOLD_UNROLL, "unroll"), (FLOATFOLD_FAST_MATH, "fast_math"), (FLOATFOLD_EXPLAIN, "explain")];
    for (flag, name) in flags {
        let settings = floatfold_new_settings();
        // SAFETY: the settings live until they are freed here.
        unsafe {
            assert_eq!(floatfold_set_flags(settings, flag, 7), FLOATFOLD_OK);
            let shown = format!("{:?}", *settings);
            assert!(
                shown.contains(&format!("{name}: true")) && shown.matches("true").count() == 3,
                "{shown}"
            );
            floatfold_free_settings(settings);
        }
    }
}

#[test]
fn notes_have_their_parts() {
    // SAFETY: it gets live settings.
    let shader = Prepared::new(&fade(), |to| unsafe { floatfold_set_flags(to, FLOATFOLD_EXPLAIN, 1) });
    shader.unwrap().report(|notes, requirements| {
        let bits = |terms, count| {
            Vec::from_iter(
                slice::<FloatfoldTerm>(terms, count).iter().map(|term| slice(term.value, 1)[0].bits[0]),
            )
        };
        let run = notes.iter().find(|note| text(note.subject) == "loop").unwrap();
        assert_eq!(
            (text(run.outcome), run.repeats, run.line, text(run.file)),
            ("evaluated", 11, 16, "fade.comp")
        );
        let division = notes.iter().find(|note| note.opcode == Op::FDiv as u32).unwrap();
        assert_eq!((text(division.outcome), division.is_change, division.is_warning), ("folded", 1, 0));
        assert_eq!(bits(division.operands, division.operand_count), [0x3f80_0000, 0x4130_0000]);
        assert_eq!(bits(division.results, division.result_count), [0x3dba_2e8b]);
        let [FloatfoldNoteMode { group: 0, scalar, mode }] = slice(division.modes, division.mode_count)
        else {
            panic!()
        };
        assert_eq!((*scalar, mode.rounding, mode.denorm), (FLOATFOLD_F32, FLOATFOLD_RTZ, FLOATFOLD_FLUSH));
        assert!(text(division.text).starts_with("fade.comp:20: %"));
        assert!(notes.iter().any(|note| note.opcode == FLOATFOLD_GLSL + 43) && requirements.is_empty());
    });
}

#[test]
fn warnings_come_without_being_asked_for() {
    // SAFETY: it gets live settings.
    let shader = Prepared::new(&mixed(), |to| unsafe {
        floatfold_add_spec(to, c"4=0".as_ptr())
            | floatfold_declare_rounding(to, FLOATFOLD_F32, FLOATFOLD_RTZ)
            | floatfold_declare_rounding(to, FLOATFOLD_F64, FLOATFOLD_RTE)
    });
    shader.unwrap().report(|notes, requirements| {
        let ([note], [needed]) = (notes, requirements) else { panic!("{notes:?} {requirements:?}") };
        assert_eq!(
            (note.is_warning, note.is_change, note.opcode, note.file),
            (1, 0, Op::SDiv as u32, null())
        );
        assert_eq!(text(floatfold_undefined_text(note.undefined)), "division by zero");
        assert_eq!((text(needed.property), needed.needs_all), ("roundingModeIndependence", 0));
    });
}

#[test]
fn each_error_has_its_code() {
    let (module, plain) = (mixed(), |words: &[u32]| Prepared::new(words, |_| FLOATFOLD_OK));
    let edited = |at: usize, word| plain(&[&module[..at], &[word], &module[at + 1..]].concat());
    assert_fails(plain(&[1; 5]), FLOATFOLD_NOT_SPIRV, "magic number");
    assert_fails(plain(&module[..module.len() - 1]), FLOATFOLD_TRUNCATED, "OpFunctionEnd");
    assert_fails(edited(7, 0), FLOATFOLD_INVALID_MODULE, "word count is zero");
    assert_eq!(floatfold_last_error_word(), 7);
    assert_fails(edited(3, u32::MAX), FLOATFOLD_TOO_LARGE, "id bound");
    assert_eq!(floatfold_last_error_word(), 0);
    assert_fails(edited(6, Capability::Kernel as u32), FLOATFOLD_KERNEL, "OpenCL");

    let shader = plain(&module).unwrap();
    assert_fails(shader.vulkan(&[(77, 4, 0)], &[0; 4]), FLOATFOLD_BAD_VALUE, "offset 4");
    assert_fails(shader.vulkan(&[(4, 1, 4)], &[0; 4]), FLOATFOLD_BAD_VALUE, "not within");
    assert_fails(shader.vulkan(&[(4, 0, 4), (4, 0, 4)], &[0; 4]), FLOATFOLD_BAD_VALUE, "two map entries");
    assert_fails(shader.vulkan(&[(9, 0, 1)], &[0; 4]), FLOATFOLD_BAD_VALUE, "VkBool32");
    assert_fails(shader.typed(None, 4, FLOATFOLD_F32, &1f32), FLOATFOLD_BAD_VALUE, "has type i32");
    assert_fails(shader.typed(None, 4, 99, &0u64), FLOATFOLD_BAD_ARGUMENT, "99 is not a scalar type");

    // SAFETY: every pointer is null or points to as much as its call may use.
    unsafe {
        let strict = |to| floatfold_set_flags(to, FLOATFOLD_IGNORE_ABSENT, 0);
        let absent = |to| floatfold_add_uniform(to, c"push+0".as_ptr(), c"1".as_ptr());
        let with = |change: &dyn Fn(*mut FloatfoldSettings) -> i32| Prepared::new(&module, change);
        assert_fails(with(&strict).unwrap().bits(&[(5, 0)]), FLOATFOLD_ABSENT_CONSTANT, "4 (DIVISOR), 9");
        assert_fails(with(&|to| strict(to) | absent(to)), FLOATFOLD_ABSENT_UNIFORM, "push+0");
        let lenient =
            with(&|to| absent(to) | floatfold_add_uniform(to, c"push+8".as_ptr(), c"1".as_ptr())).unwrap();
        assert_eq!(
            [c"push+0", c"push+8"].map(|place| floatfold_fixes_uniform(lenient.0, place.as_ptr())),
            [0, 1]
        );
        let upward = |to| floatfold_declare_rounding(to, FLOATFOLD_F32, FLOATFOLD_RTP);
        assert_fails(with(&upward), FLOATFOLD_BAD_SETTING, "rte and rtz only");
        assert_fails(with(&|to| floatfold_add_spec(to, c"4".as_ptr())), FLOATFOLD_BAD_SETTING, "ID=VALUE");
        for (outcome, cause) in [
            (checked(floatfold_set_flags(null_mut(), 1, 1)), "`settings` is null"),
            (with(&|to| floatfold_set_flags(to, 32, 1)).map(drop), "not a flag"),
            (with(&|to| floatfold_skip_passes(to, c"nope".as_ptr())).map(drop), "`nope` is not a pass"),
            (with(&|to| floatfold_add_spec(to, c"\xff=1".as_ptr())).map(drop), "`spec` is not UTF-8"),
            (with(&|to| floatfold_declare_denorm(to, FLOATFOLD_F32, 2)).map(drop), "2 is not a denorm mode"),
            (
                checked(floatfold_prepare(module.as_ptr(), module.len(), null(), null_mut())),
                "`shader` is null",
            ),
            (checked(floatfold_specialize(shader.0, null(), 0, null_mut())), "`folded` is null"),
            (words(|to| floatfold_specialize(null(), null(), 0, to)).map(drop), "`shader` is null"),
            (words(|to| floatfold_specialize(shader.0, null(), 1, to)).map(drop), "`specs` is null"),
            (checked(floatfold_reflect(null(), 0, null_mut())), "`reflection` is null"),
        ] {
            assert_fails(outcome, FLOATFOLD_BAD_ARGUMENT, cause);
        }
        floatfold_free_shader(null_mut());
        floatfold_free_settings(null_mut());
        floatfold_free_report(null_mut());
        floatfold_free_reflection(null_mut());
    }
}

#[test]
fn a_reflection_lists_the_interface() {
    let reflect = |words: Vec<u32>, check: &dyn Fn(&FloatfoldReflection)| {
        let mut reflection = null_mut();
        // SAFETY: the words are counted, and the reflection is read before it is freed.
        unsafe {
            checked(floatfold_reflect(words.as_ptr(), words.len(), &mut reflection)).unwrap();
            drop(words);
            check(&*reflection);
            floatfold_free_reflection(reflection);
        }
    };
    reflect(fade(), &|fade| {
        let [main] = slice(fade.entry_points, fade.entry_point_count) else { panic!() };
        assert_eq!((text(main.name), text(main.model), main.workgroup_size), ("main", "GLCompute", [1; 3]));
        let rtz = slice(main.modes, main.mode_count)
            .iter()
            .find(|mode| text(mode.name) == "RoundingModeRTZ")
            .unwrap();
        assert_eq!(
            (slice(rtz.operands, rtz.operand_count), main.workgroup_spec_ids),
            (&[32][..], [FLOATFOLD_NONE; 3])
        );
        let [step, _] = slice(fade.constants, fade.constant_count) else { panic!() };
        assert_eq!(
            (step.spec_id, text(step.name), step.ty.scalar, step.default_bits),
            (0, "STEP", FLOATFOLD_F32, 0x3dcc_cccd)
        );
        let [buffer] = slice(fade.bindings, fade.binding_count) else { panic!() };
        assert_eq!(
            (buffer.name, text(buffer.block), buffer.descriptor_type, buffer.size),
            (null(), "Fade", 7, 12)
        );
        let share = &slice(buffer.members, buffer.member_count)[1];
        assert_eq!((text(share.name), share.offset, share.fixable), ("Fade.share", 4, 0));
        let [function] = slice(fade.functions, fade.function_count) else { panic!() };
        assert_eq!((function.id, text(function.result)), (main.function, "void"));
    });
    reflect(mixed(), &|mixed| {
        let [push] = slice(mixed.push_constants, mixed.push_constant_count) else { panic!() };
        let [member] = slice(push.members, push.member_count) else { panic!() };
        assert_eq!(
            (push.set, text(member.name), member.ty.scalar, member.fixable),
            (FLOATFOLD_NONE, "push+8", FLOATFOLD_I32, 1)
        );
        assert_eq!(
            (mixed.spirv_version, text(slice(mixed.capabilities, mixed.capability_count)[1])),
            ([1, 3], "Float64")
        );
    });
    assert_eq!(text(floatfold_version()), env!("CARGO_PKG_VERSION"));
}
