//! `audit`. Its errors are compared with MPFR's in its own module, and its page is tested beside that of `validate`.

use std::fs;
use std::process::Command;

use floatfold::allowed::Judge;
use floatfold::device::Device;
use floatfold::spirv::words_from_bytes;
use floatfold::sweep::audit::{Audit, Options};
use floatfold::{Op, Scalar, f16};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::{output, refused};
use crate::shards::path;

const SOFTPLUS: &str = "Log(FAdd(1, Exp(x)))";

fn words(arguments: &str) -> Vec<String> {
    shlex::split(&format!("audit {arguments}")).unwrap()
}

#[track_caller]
fn text(status: i32, arguments: &str) -> String {
    output(status, &Vec::from_iter(words(arguments).iter().map(String::as_str)))
}

#[track_caller]
fn audit(status: i32, arguments: &str) -> Value {
    let mut report: Value = serde_json::from_str(&text(status, &format!("{arguments} --json"))).unwrap();
    report["run"].take();
    report
}

/// The ranges of one variable in a set of inputs.
fn ranges(inputs: &Value, variable: &str) -> Vec<[f64; 2]> {
    let extent = inputs["extents"].as_array().unwrap().iter().find(|extent| extent["variable"] == variable);
    let ends = |range: &Value| ["low", "high"].map(|end| range[end].as_str().unwrap().parse().unwrap());
    extent.unwrap()["ranges"].as_array().unwrap().iter().map(ends).collect()
}

fn blame(hazard: &Value) -> &str {
    hazard["blame"].as_str().unwrap()
}

/// The option that names the module of `audit.glsl`.
fn shader() -> (TempDir, String) {
    let folder = tempdir().unwrap();
    let module = path(&folder, "audit.spv");
    let mut glslang = Command::new("glslang");
    glslang.args(["-g", "--target-env", "vulkan1.2", "-S", "frag", "audit.glsl", "-o", &module]);
    let compiled =
        glslang.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/exhaustive")).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stdout));
    (folder, format!("--shader '{module}'"))
}

#[test]
fn softplus_breaks_where_its_exponential_may_overflow() {
    let report = audit(1, &format!("--op '{SOFTPLUS}' --type f16"));
    let [[low, high]] = ranges(&report["hazardous"], "x")[..] else { panic!("{report}") };
    // Exp may be off by 1 + 2|x| ULP, which is about 1% here.
    assert!((65504f64.ln() - 0.03..65504f64.ln()).contains(&low) && high == 65504.0, "{low} {high}");
    let count = 0x7c00 - f16::from_f64(low).to_bits();
    assert_eq!([&report["inputs"], &report["hazardous"]["count"]], [&json!(63488), &json!(count)]);
    assert!(report["hazards"].as_array().unwrap().iter().any(|hazard| blame(hazard).contains("Exp(x)")));

    let repaired = "Select(FOrdGreaterThan(x, 8), x, Log(FAdd(1, Exp(FClamp(x, -20, 8)))))";
    let report = audit(0, &format!("--op '{repaired}' --type f16 --against '{SOFTPLUS}'"));
    assert_eq!([&report["hazards"], &report["undecided"]], [&json!([]); 2]);
}

#[test]
fn gelu_breaks_where_the_exponentials_in_tanh_may_overflow() {
    let (_folder, shader) = shader();
    let report = audit(1, &format!("{shader} --function gelu --domain 12.9..13"));
    let [[low, high]] = ranges(&report["hazardous"], "x")[..] else { panic!("{report}") };
    let inner = 0.7978846 * (low + 0.044715 * low.powi(3));
    // Tanh inherits from sinh / cosh, and a division has no bound for a divisor past 2^126.
    assert!((inner - 127.0 * 2f64.ln()).abs() < 0.01 && high == 13.0, "{low} {high}");
    let blamed = blame(&report["hazards"][0]);
    assert!(blamed.starts_with("audit.glsl:8: ") && blamed.contains("Tanh"), "{blamed}");
    assert_eq!(report["hazards"][0]["reference_fails"], 0);

    let report = audit(0, &format!("{shader} --function gelu_repaired --sampled"));
    assert_eq!([&report["hazards"], &report["undecided"]], [&json!([]); 2]);
}

#[test]
fn a_mediump_length_breaks_where_its_squares_leave_the_range() {
    let (_folder, shader) = shader();
    let report = audit(1, &format!("{shader} --function size --domain v=127.5..128.5 --domain v.y=0.001"));
    let [[low, _]] = ranges(&report["hazardous"], "v[0]")[..] else { panic!("{report}") };
    // RelaxedPrecision promises magnitudes up to 2^14.
    assert!((127.5..=128.0).contains(&low) && blame(&report["hazards"][0]).contains("Length"), "{report}");
    audit(0, &format!("{shader} --function size --domain v.x=50..50.1 --domain v[1]=60"));

    let report = audit(0, &format!("{shader} --function size_repaired --domain -1e30..1e30"));
    assert_eq!(
        [&report["hazards"], &report["undecided"], &report["sampled"]],
        [&json!([]), &json!([]), &json!(true)]
    );
}

/// The test runs itself again with the driver chosen, since the loader reads that from the environment.
#[test]
fn swiftshader_gives_nan_only_where_gelu_has_a_hazard() {
    let driver =
        std::env::var("FLOATFOLD_SWIFTSHADER").unwrap_or("/usr/lib/chromium/vk_swiftshader_icd.json".into());
    if std::env::var("VK_DRIVER_FILES").as_ref() != Ok(&driver) {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("swiftshader_gives_nan").env("VK_DRIVER_FILES", &driver).env("VK_ICD_FILENAMES", &driver);
        let said = String::from_utf8(again.output().unwrap().stdout).unwrap();
        return assert!(said.contains(" 1 passed"), "{said}");
    }
    let module = words_from_bytes(include_bytes!("../../examples/gelu.spv")).unwrap();
    let options = Options { domains: vec!["12.9..13.1".parse().unwrap()], ..Options::default() };
    let report = Audit::function(&module, "gelu", &options).unwrap().report(None, |_| {}).unwrap();
    let least: f32 = report.hazardous.extents[0].ranges[0].low.parse().unwrap();

    let mut device = Device::open(0).unwrap();
    // SAFETY: the example is valid, and has the two bindings.
    let pipeline = unsafe { device.compile(&module, &[]) }.unwrap();
    let near = least.to_bits() - (1 << 16)..least.to_bits() + (1 << 16);
    let magnitudes = (0..f32::INFINITY.to_bits()).step_by(1 << 15).chain(near).map(f32::from_bits);
    let inputs = Vec::from_iter(magnitudes.flat_map(|x| [x, -x]));
    let bytes: &[u8] = bytemuck::cast_slice(&inputs);
    // SAFETY: each invocation has an element of its own in both buffers.
    let results = unsafe { device.run(&pipeline, inputs.len() as u32 / 8, bytes, bytes.len()) }.unwrap();
    let broken =
        inputs.iter().zip(bytemuck::cast_slice::<_, f32>(results)).filter(|pair| !pair.1.is_finite());
    let first = broken.map(|pair| pair.0.abs()).reduce(f32::min).expect("SwiftShader's Tanh overflows");
    assert!(
        (least..least + 0.1).contains(&first),
        "it breaks from {first}, and the hazard starts at {least}"
    );
}

#[test]
fn a_drivers_worst_error_is_that_of_the_opcodes_allowed_results() {
    let judge = Judge::new(Op::InverseSqrt, &[Scalar::F16.into()], None, Default::default()).unwrap();
    let worst = (0x3c01..=0x4400).map(f16::from_bits).map(|x| {
        let (allowed, truth) = (&judge.allowed(&[x.into()])[0], f64::from(x).sqrt().recip());
        let ulp = if truth > 0.5 { 2f64.powi(-11) } else { 2f64.powi(-12) };
        let ends = allowed.ranges().flat_map(|range| [*range.start(), *range.end()]);
        ends.map(|bits| (f64::from(f16::from_bits(bits as u16)) - truth).abs() / ulp).fold(0.0, f64::max)
    });
    let report = audit(0, "--op InverseSqrt --type f16 --domain 0x3c01..4");
    let (found, expected) = (report["driver_error"]["ulp"].as_f64().unwrap(), worst.fold(0.0, f64::max));
    assert!((found - expected).abs() < 0.01, "{found}, not {expected}");
}

#[test]
fn a_result_that_cannot_be_represented_is_no_hazard_but_an_undefined_one_is() {
    let report = audit(0, "--op 'FMul(x, 2)' --type f16");
    assert_eq!(ranges(&report["unrepresentable"], "x"), [[-65504.0, -32768.0], [32768.0, 65504.0]]);

    let report = audit(1, "--op 'Pow(x, 2)' --type f16 --domain -2..-1");
    assert_eq!(report["hazardous"]["count"], 1025);
    let report = audit(1, "--op SDiv --type i8");
    assert_eq!(report["hazardous"]["count"], 256 + 1);
    assert_eq!(report["hazards"][0]["kind"], "undefined");
    assert_eq!(ranges(&report["hazardous"], "b"), [[-1.0, 0.0]]);
    let (_folder, shader) = shader();
    let report = audit(1, &format!("{shader} --function pick"));
    assert_eq!(ranges(&report["hazardous"], "i"), [[-32768.0, -1.0], [4.0, 32767.0]]);
}

#[test]
fn the_limit_holds_the_references_error() {
    let folder = tempdir().unwrap();
    let junit = path(&folder, "audit.xml");
    // 2049 lies halfway between two values of f16.
    let sum = "--op FAdd --type f16 --domain 2000..2100 --domain 1";
    assert_eq!(audit(0, &format!("{sum} --max-ulp 0.5"))["reference_error"]["ulp"], 0.5);
    let report = audit(1, &format!("{sum} --max-ulp 0.49 --junit '{junit}'"));
    assert_eq!(report["reference_error"]["input"][0]["decimal"], "2048");
    assert_eq!(report["limit"]["verdict"], "exceeded");
    let xml = fs::read_to_string(&junit).unwrap();
    assert!(xml.contains(r#"tests="2" failures="1""#) && xml.contains(r#"name="error"><failure"#), "{xml}");

    // The sums are off by 1 at most.
    audit(0, &format!("{sum} --max-ulp 0 --abs-tolerance 1"));
    audit(1, &format!("{sum} --max-ulp 0 --abs-tolerance 0.99"));

    // sin(0.5) is 0.4794255, where an ULP is 2^-12.
    let report = audit(0, "--op 'FMul(x, 1)' --type f16 --domain 0..0.5 --against Sin");
    let error = report["reference_error"]["ulp"].as_f64().unwrap();
    assert!((error - (0.5 - 0.5f64.sin()) * 4096.0).abs() < 1e-6, "{error}");
}

#[test]
fn a_true_value_that_is_lost_in_f64_is_not_measured() {
    let lost = "--op 'FMul(FSub(Exp(x), 1), 1e30)' --domain 1e-20..1.0001e-20";
    let report = audit(0, lost);
    assert_eq!([&report["measured"], &report["uncertain"]["count"]], [&json!(0), &report["inputs"]]);
    assert!(text(0, lost).contains("the true result is not known closely enough"));
    assert_eq!(audit(2, &format!("{lost} --max-ulp 2"))["limit"]["verdict"], "undecided");
    // The reference gives 0, which a formula without cancellation shows up.
    audit(1, &format!("{lost} --max-ulp 2 --against 'FMul(x, 1e30)'"));
}

#[test]
fn a_function_may_have_loops_constants_and_several_results() {
    let (_folder, shader) = shader();
    let series = format!("{shader} --function series --domain 0.5..1 --against 'Exp(t)' --max-ulp 4");
    audit(1, &series);
    audit(0, &format!("{series} --spec TERMS=8"));

    let report = audit(1, &format!("{shader} --function split --domain -1000..1000"));
    assert_eq!(report["hazards"][0]["example"]["reference"]["name"], "square");
    // The square may overflow just below 256, and a quarter of it from 512.
    assert_eq!(ranges(&report["hazardous"], "x"), [[-511.8, -255.8], [255.8, 511.8]]);
}

#[test]
fn a_parameter_that_a_function_reuses_is_no_result_unless_it_is_named() {
    let (_folder, shader) = shader();
    let doubled = format!("{shader} --function doubled --domain 11..12");
    let report = audit(0, &format!("{doubled} --against 'FMul(x, 2)' --max-ulp 0"));
    assert_eq!(report["left_out"], json!(["x"]));
    let report = audit(1, &format!("{doubled} --result x --against Exp"));
    assert!(blame(&report["hazards"][0]).contains("Exp") && report["left_out"] == json!(["result"]));

    let split = format!("{shader} --function split --domain -1000..1000");
    audit(0, &format!("{split} --result root"));
    audit(1, &format!("{split} --result square"));
    assert!(text(0, &format!("{split} --result root")).contains("the last value of square"));
}

#[test]
fn a_relaxed_reference_is_computed_in_f16_and_leaves_the_hazards_alone() {
    let (_folder, shader) = shader();
    let report = audit(0, &format!("{shader} --function size --domain v=1 --relaxed f16"));
    // The root of 2 in f16, measured in ULP of f32.
    let expected = (2f64.sqrt() - f64::from(f16::SQRT_2)).abs() * 2f64.powi(23);
    assert!((report["reference_error"]["ulp"].as_f64().unwrap() - expected).abs() < 0.01, "{report}");

    let size = format!("{shader} --function size --domain v.x=127.5..128.5 --domain v.y=1");
    let [wide, narrow] = ["f32", "f16"].map(|ty| audit(1, &format!("{size} --relaxed {ty}")));
    for key in ["/hazardous", "/driver_error/ulp"] {
        assert_eq!(wide.pointer(key).unwrap(), narrow.pointer(key).unwrap());
    }
}

#[test]
fn a_sample_has_inputs_whose_variables_are_all_ordinary() {
    // Only a few floats below 1 are above 0.25, and fewer still are this near to 0.3.
    let near = "All(FOrdLessThan(FAbs(FSub(v, 0.3)), 0.05))";
    let report =
        audit(1, &format!("--op 'SDiv(1, Select({near}, 0, 1))' --type f32x4 --domain 0..1 --to i32"));
    // They are a ten-thousandth of the domain by volume, and a quarter of the sample is spread evenly.
    let (found, expected) = (report["hazardous"]["count"].as_f64().unwrap(), 1e-4 * f64::from(1 << 22));
    assert!((0.8..1.3).contains(&(found / expected)), "{found}");
}

#[test]
fn a_sample_says_so_and_stays_in_its_domain() {
    let quotient = "--op FDiv --domain x=1..2 --domain y=0..1e38";
    let report = audit(1, quotient);
    assert_eq!(report["sampled"], true);
    assert!(ranges(&report["hazardous"], "x").iter().all(|&[low, high]| 1.0 <= low && high <= 2.0));
    // FDiv has a bound for divisors from 2^-126 to 2^126.
    let [[_, tiny], [huge, last]] = ranges(&report["hazardous"], "y")[..] else { panic!("{report}") };
    assert!(tiny < 1.2e-38 && (8.5e37..8.6e37).contains(&huge) && last == 1e38, "{report}");
}

/// A domain of fewer than 2^22 values is never settled by ranges of inputs.
#[test]
fn a_large_domain_has_the_findings_of_its_small_parts() {
    let coarse = "FSub(FAdd(x, 1e4), 1e4)";
    let undefined = "ConvertUToF<f32>(UDiv(1, ISub(Bitcast<u32>(x), 0x3f9e0419)))";
    for (formula, first, against) in [
        ("FMul(x, FAdd(1, Tanh(FMul(0.08, FMul(x, FMul(x, x))))))", -11f32, None),
        ("FMul(x, FAdd(1, Tanh(x)))", -9.5, None),
        (SOFTPLUS, 70.0, None),
        ("FMul(FMul(x, x), 1e-3)", 1.5e19, None),
        ("FMul(x, 0.3)", 3e-38, None),
        // These differ from their neighbours at one input.
        (&format!("Select(FOrdEqual(x, 1.2345), 1e30, {coarse})"), 1.0, Some("FMul(x, 1)")),
        (&format!("FAdd({coarse}, FMul(0, {undefined}))"), 1.0, Some("FMul(x, 1)")),
        (&format!("FAdd({coarse}, FMin(FDiv(1e-9, FSub(x, 1.2345)), 1))"), 1.0, None),
    ] {
        let findings = |from: u32, to: u32| {
            let bits = |step| if first < 0.0 { first.to_bits() - step } else { first.to_bits() + step };
            let domains = vec![format!("{:#x}..{:#x}", bits(from), bits(to - 1)).parse().unwrap()];
            let options = Options { domains, against: against.map(str::to_owned), ..Options::default() };
            let report = Audit::formula(formula, &options).unwrap().report(None, |_| {}).unwrap();
            let fails = report.hazards.iter().map(|hazard| hazard.reference_fails).sum();
            let errors = [report.reference_error, report.driver_error]
                .map(|worst| worst.map_or(0.0, |worst| worst.ulp));
            ([report.inputs, report.hazardous.count, fails, report.unrepresentable.count], errors)
        };
        let (lower, upper) = (findings(0, 1 << 21), findings(1 << 21, 1 << 22));
        let counts = [0, 1, 2, 3].map(|index| lower.0[index] + upper.0[index]);
        assert_eq!(
            findings(0, 1 << 22),
            (counts, [0, 1].map(|index| lower.1[index].max(upper.1[index]))),
            "{formula}"
        );
    }
}

#[test]
fn shards_merge_into_the_whole_audit_without_the_code() {
    let (folder, shader) = shader();
    let job = format!("{shader} --function size --domain v.x=127.9..127.91 --domain v.y=0.5..0.50001");
    let [page, merged_page] = ["whole.html", "merged.html"].map(|name| path(&folder, name));
    let whole = audit(1, &format!("{job} --report '{page}'"));
    let journals = ["1", "2", "3"].map(|index| {
        let journal = path(&folder, index);
        let run = format!("{job} --shard {index}/3 --journal '{journal}'");
        let first = audit(1, &run);
        assert!(first["inputs"].as_u64() < whole["inputs"].as_u64() && audit(1, &run) == first);
        journal
    });
    let other = words(&format!("{job} --round rtz --shard 1/3 --journal '{}'", journals[0]));
    refused(&Vec::from_iter(other.iter().map(String::as_str)), "another job");
    refused(&["audit", "--merge", &journals[0], &journals[2]], "shard 2/3 is missing");
    fs::remove_file(path(&folder, "audit.spv")).unwrap();
    assert_eq!(audit(1, &format!("--merge {} --report '{merged_page}'", journals.join(" "))), whole);
    let [page, merged] = [page, merged_page].map(|page| fs::read_to_string(page).unwrap());
    assert!(page.split_once("<svg").unwrap().1 == merged.split_once("<svg").unwrap().1);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let (_folder, shader) = shader();
    for (arguments, cause) in [
        ("--op 'Exp(x' --type f16", "column 6"),
        ("--op Exp --against 'Sine(x)'", "--against, column 1"),
        ("--op FAdd --against 'FSub(x, c)'", "has `c`, but the code has only x: f32, y: f32"),
        ("--op Exp --against IsNan", "gives bool, but the code gives f32"),
        ("--op Exp --domain 2..1", "lower end must come first"),
        ("--op Exp --domain 1,2", "write LO..HI"),
        ("--op Exp --domain nan..1", "`nan` is not a number"),
        ("--op Exp --type f16 --domain inf..", "no finite value of type f16"),
        ("--op Exp --domain y=0..1", "no variable `y`, only x"),
        ("--op Exp --domain 0..1 --domain 1..2", "more domains than variables"),
        ("--op Exp --domain x=0..1 --domain x=1..2", "already has one"),
        ("--op 'FAdd(1, 2)'", "no inputs"),
        ("--op FAdd --exhaustive", "more than 2^48"),
        ("--op Exp --max-ulp nan", "not a number"),
        ("--op Exp --max-ulp -1", "not a number from 0 up"),
        ("--op Length --type f16x2 --domain 1 --domain 2", "write x.y=LO..HI"),
        (&format!("{shader} --function split --result x"), "no result `x`, only root: f16, square: f16"),
        (&format!("{shader} --function missing"), "no function `missing`"),
        (&format!("{shader} --function endless --domain 1 --max-steps 1000"), "has not ended"),
        (&format!("{shader} --function gelu --report {}", &shader[9..]), "is an input"),
    ] {
        refused(&Vec::from_iter(words(arguments).iter().map(String::as_str)), cause);
    }
    assert!(text(2, "--op Log --type f16 --domain -2..-1").contains("no real number"));
}
