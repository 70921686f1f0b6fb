//! Options and outcomes that the case files cannot spell.

use floatfold::passes::{Options, Spec, SpecKey, SpecValue, fold};

use crate::cases::options;
use crate::listing::listing;
use crate::shader::shader;
use crate::tools::{checked_fold, disassemble};

#[test]
fn a_specialization_needs_a_key_and_a_value() {
    for text in ["", "count", "=1", "count=", " = "] {
        assert!(text.parse::<Spec>().unwrap_err().to_string().contains("is not ID=VALUE"), "{text}");
    }
}

#[test]
fn raw_bits_must_fit_the_constant() {
    let words = shader("OpDecorate %n SpecId 0\n%n = OpSpecConstant %i8 1\nout i8 %n");
    let folded = |bits| {
        let spec = vec![Spec { key: SpecKey::Id(0), value: SpecValue::Bits(bits) }];
        checked_fold(&words, &Options { spec, ..Options::default() }).map(|folded| listing(&folded.words))
    };
    assert_eq!(folded(5), Ok(listing(&shader("out i8 i8(5)"))));
    assert_eq!(folded(0xff), Ok(listing(&shader("out i8 i8(-1)"))));
    assert!(folded(0x100).unwrap_err().contains("0x100 does not fit in i8"));
}

#[test]
fn a_refusal_lists_twenty_constants() {
    let refusal = |count: u32| {
        let lines =
            (0..count).map(|n| format!("OpDecorate %c{n} SpecId {n}\n%c{n} = OpSpecConstant %u32 0\n"));
        fold(&shader(&String::from_iter(lines)), &options("spec:99=1")).unwrap_err().to_string()
    };
    assert!(refusal(20).ends_with("18, 19"), "{}", refusal(20));
    assert!(refusal(21).ends_with("18, 19, and more"), "{}", refusal(21));
}

#[test]
fn a_declared_mode_brings_its_extension_before_version_1_4() {
    for (minor, extensions) in [(3, 1), (4, 0)] {
        let mut words = shader("");
        words[1] = 1 << 16 | minor << 8;
        let folded = checked_fold(&words, &options("round:rtz denorm:flush")).unwrap();
        assert_eq!(disassemble(&folded.words).matches("SPV_KHR_float_controls").count(), extensions);
    }
}

#[test]
fn declaring_a_mode_that_is_there_changes_no_word() {
    let words = shader(
        "OpCapability RoundingModeRTZ\nOpExecutionMode %main RoundingModeRTZ 32\nOpExecutionMode %main LocalSize 1 1 1",
    );
    assert_eq!(fold(&words, &options("round:rtz")), fold(&words, &options("")));
}

#[test]
fn equal_constants_are_merged_and_none_takes_the_name_of_another() {
    let words = shader(
        "OpName %named \"named\"\n%named = OpConstant %u32 7\n%a = OpConstant %u32 7\n%b = OpConstant %u32 7
         %c = OpSpecConstantOp %u32 IAdd u32(3) u32(4)\n%d = OpIAdd %u32 u32(3) u32(4)
         %p = OpConstantComposite %u32x2 %a %c\n%q = OpSpecConstantComposite %u32x2 %b %a
         out u32 %named\nout u32 %a\nout u32 %b\nout u32 %c\nout u32 %d\nout u32x2 %p\nout u32x2 %q",
    );
    let text = disassemble(&checked_fold(&words, &Options::default()).unwrap().words);
    assert_eq!(
        ["OpConstant ", "Composite ", "\"named\""].map(|word| text.matches(word).count()),
        [1, 1, 0],
        "{text}"
    );
}

#[test]
fn a_mix_of_modes_says_what_the_device_needs() {
    let words = shader(
        "OpCapability RoundingModeRTE\nOpExecutionMode %main RoundingModeRTE 16\nout f16 f16(1)\nout f64 f64(1)",
    );
    let needs = |choices| {
        let requirements = fold(&words, &options(choices)).unwrap().requirements;
        Vec::from_iter(requirements.iter().map(|found| (found.property, found.needs_all)))
    };
    assert_eq!(needs("round:rtz denorm:flush"), []);
    assert_eq!(needs("round:rtz:f32"), [("roundingModeIndependence", false)]);
    assert_eq!(needs("round:rtz:f64"), [("roundingModeIndependence", true)]);
    assert_eq!(needs("denorm:preserve denorm:flush:f32"), [("denormBehaviorIndependence", false)]);
}
