//! `prove` with an SMT solver, which must be on the `PATH`, and with programs that only pretend to be one.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use floatfold::job::{Journal, Units};
use floatfold::sweep::prove::{Claim, Report, Solver, Suite, Verdict};
use floatfold::{Denorm, Level, Mode, Scalar};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::common::{command, output};
use crate::shards::path;

const WIDE: &str = "ISub(IAdd(x, y), y) == x where x: u32, y: u32";

/// The claims' reports, with so much time that a busy machine changes none.
pub fn reports(claims: &[Claim]) -> Vec<Report> {
    let solver = Solver { timeout: Duration::from_secs(600), ..Solver::default() };
    assert!(!solver.command.is_empty(), "these tests need Bitwuzla, cvc5 or Z3 on the PATH");
    let mut suite = Suite::new(Level::default()).with_solver(solver);
    claims
        .iter()
        .for_each(|claim| suite.add(claim).unwrap_or_else(|error| panic!("{}: {error}", claim.rule)));
    suite.run(Journal::in_memory(suite.count()), || ()).unwrap()
}

fn solved(rule: &str, ty: Scalar) -> Verdict {
    reports(&[Claim { solver_only: true, ..Claim::new(rule, ty) }]).remove(0).verdicts.remove(0).1
}

/// A left side, a right side that may replace it, and one that may not. The first holds in every mode, or
/// wherever subnormals are preserved.
#[rustfmt::skip]
const TWINS: [(&str, &str, &str, bool); 50] = [
    ("FAdd(x, x)", "FMul(x, 2)", "FMul(x, 2.002)", true),
    ("FMul(x, -1)", "FNegate(x)", "FSub(0, x)", true),
    ("FMul(x, 1)", "x", "FAdd(x, 0x0001)", false),
    ("FSub(x, 3)", "FAdd(x, -3)", "FAdd(FAdd(x, -1), -2)", true),
    ("FDiv(x, 4)", "FMul(x, 0.25)", "FMul(x, 0.2502)", true),
    ("FMul(x, 0.5)", "FmaKHR(x, 0.5, FMul(x, 0)) ignoring inf", "FDiv(x, 2)", false),
    ("FmaKHR(x, 1, 5)", "FAdd(x, 5)", "FAdd(FAdd(x, 2), 3)", true),
    ("Fma(x, 3, 1)", "FmaKHR(3, x, 1)", "FmaKHR(x, 1, 3)", true),
    ("FMul(FNegate(x), FNegate(x))", "FMul(x, x)", "FMul(x, FAbs(x))", false),
    ("FAbs(FNegate(x))", "FAbs(x)", "NMax(x, 0)", true),
    ("NMax(x, FNegate(x))", "FAbs(x)", "Select(FOrdLessThan(x, 0), FNegate(x), x)", true),
    ("NMin(x, FAbs(x))", "x", "FAbs(x)", false),
    ("FMin(x, 1)", "NMin(x, 1)", "Select(FOrdLessThanEqual(x, 1.001), x, 1)", true),
    ("NMax(x, 1)", "NMax(1, x)", "FMax(x, 1)", true),
    ("NClamp(x, 0, 1)", "NMin(NMax(x, 0), 1)", "NMax(NMin(x, 1), 0)", true),
    ("FClamp(x, 0, 1)", "FMin(FMax(x, 0), 1)", "FMin(FMax(x, -0), 1)", true),
    ("NClamp(NClamp(x, -1, 2), 0, 1)", "NClamp(x, 0, 1)", "FClamp(x, 0, 1)", true),
    ("Ceil(x)", "FNegate(Floor(FNegate(x)))", "FAdd(Floor(x), 1)", false),
    ("Floor(Floor(x))", "Floor(x)", "Trunc(x)", true),
    ("Trunc(Ceil(x))", "Ceil(x)", "RoundEven(x)", true),
    ("Round(x)", "RoundEven(x)", "Floor(x)", true),
    ("RoundEven(RoundEven(x))", "RoundEven(x)", "Round(x)", true),
    ("FAbs(Trunc(x))", "FAbs(Floor(FAbs(x)))", "FAbs(Floor(x))", true),
    ("FAbs(ModfStruct.1(x))", "FAbs(Trunc(x))", "FAbs(ModfStruct.0(x))", true),
    ("FAbs(Fract(Floor(x)))", "0 ignoring nan", "Fract(x)", true),
    ("FAbs(FSign(x))", "Select(FOrdNotEqual(x, 0), 1, 0)", "1", true),
    ("Step(2, x)", "Select(FOrdLessThan(x, 2), 0, 1)", "Select(FOrdGreaterThanEqual(x, 2), 1, 0)", true),
    ("Ldexp(x, 1)", "FMul(x, 2)", "FMul(x, 4)", false),
    ("Ldexp(x, -3)", "FMul(x, 0.125)", "FMul(x, 0.1251)", false),
    ("Ldexp(FrexpStruct.0(x), FrexpStruct.1(x))", "x", "FrexpStruct.0(x)", false),
    ("IEqual(FrexpStruct.1(x), 1)", "FOrdEqual(Floor(FAbs(x)), 1)", "FOrdEqual(Floor(x), 1)", true),
    ("FConvert<f16>(FConvert<f32>(x))", "x", "FConvert<f16>(QuantizeToF16(FConvert<f32>(x)))", false),
    ("FConvert<f16>(FMul(FConvert<f32>(x), 3))", "FMul(x, 3)", "FMul(FMul(x, 1.5), 2)", false),
    ("FConvert<f16>(FConvert<bf16>(NClamp(x, 4, 4)))", "4", "x", true),
    ("ConvertFToS<i32>(x)", "ConvertFToS<i32>(Trunc(x))", "ConvertFToS<i32>(Floor(x))", true),
    ("ConvertFToU<u8>(x)", "UConvert<u8>(ConvertFToU<u16>(x))", "ConvertFToS<i8>(x)", true),
    ("FAbs(ConvertSToF<f16>(ConvertFToS<i32>(x)))", "FAbs(Trunc(x))", "Trunc(x)", true),
    ("ConvertUToF<f16>(ConvertFToU<u16>(x))", "FAbs(Trunc(x))", "FAbs(Ceil(x))", true),
    ("FNegate(x)", "Bitcast<f16>(BitwiseXor(Bitcast<u16>(x), 0x8000))", "Bitcast<f16>(Not(Bitcast<u16>(x)))", false),
    ("Bitcast<u16>(FAbs(x))", "BitwiseAnd(Bitcast<u16>(x), 0x7fff)", "Bitcast<u16>(x)", false),
    ("IsNan(x)", "FUnordNotEqual(x, x)", "FOrdNotEqual(x, x)", false),
    ("IsInf(x)", "FOrdEqual(FAbs(x), inf)", "FOrdGreaterThanEqual(FAbs(x), 65504)", true),
    ("IsNan(FSub(x, x))", "LogicalOr(IsNan(x), IsInf(x))", "IsNan(x)", true),
    ("FOrdLessThan(FNegate(x), 1)", "FOrdGreaterThan(x, -1)", "FUnordGreaterThan(x, -1)", true),
    ("FOrdLessThan(x, FNegate(x))", "FOrdLessThan(x, 0)", "FOrdLessThanEqual(x, 0)", false),
    ("FOrdEqual(x, NClamp(x, 1, 2))", "LogicalAnd(FOrdLessThanEqual(1, x), FOrdLessThanEqual(x, 2))", "FOrdLessThanEqual(x, 2)", true),
    ("FOrdLessThan(FSub(x, 7), 0)", "FOrdLessThan(x, 7)", "FOrdLessThan(x, 7.004)", true),
    ("LogicalNot(FOrdLessThan(x, y))", "FUnordGreaterThanEqual(x, y)", "FOrdGreaterThanEqual(x, y)", false),
    ("NMin(NMax(x, y), x)", "x ignoring nan", "x", false),
    ("FNegate(NMax(FNegate(x), FNegate(y)))", "NMin(x, y)", "FMin(x, y)", true),
];

#[test]
fn the_solver_and_enumeration_agree_on_f16() {
    let mut claims = Vec::new();
    for (index, (left, safe, unsafe_, holds_under_flush)) in TWINS.into_iter().enumerate() {
        let Mode { rounding, denorm } = Mode::all().nth(index % 8).unwrap();
        let denorm = if holds_under_flush { denorm } else { Denorm::Preserve };
        for (right, solver_only) in [(safe, false), (safe, true), (unsafe_, false), (unsafe_, true)] {
            let rule = format!("{left} == {right} under {rounding}, {denorm}");
            claims.push(Claim { solver_only, ..Claim::new(rule, Scalar::F16) });
        }
    }
    let is_expected = |index: usize, report: &Report| {
        matches!(
            (index % 4, &report.verdicts[..]),
            (0, [(_, Verdict::Proved { .. })])
                | (1, [(_, Verdict::ProvedBySolver { .. })])
                | (2 | 3, [(_, Verdict::Refuted(_))])
        )
    };
    let faults =
        reports(&claims).into_iter().enumerate().filter(|(index, report)| !is_expected(*index, report));
    let faults = String::from_iter(faults.map(|(index, report)| format!("{}: {report}\n", index % 4)));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn wide_rules_are_settled() {
    let twice = "ConvertSToF<f32>(x) == FConvert<f32>(ConvertSToF<f64>(x)) under rte, preserve";
    assert!(matches!(solved(twice, Scalar::I64), Verdict::Refuted(_)));
    // No sample has the one input that breaks this.
    let needle = "IEqual(IMul(x, 0x9e3779b97f4a7c15), 0x0123456789abcdef) == false";
    let Verdict::Refuted(example) = &reports(&[Claim::new(needle, Scalar::U64)])[0].verdicts[0].1 else {
        panic!()
    };
    assert_eq!(
        example.variables[0].1.component(0).unwrap().wrapping_mul(0x9e37_79b9_7f4a_7c15),
        0x0123_4567_89ab_cdef
    );

    assert_eq!(
        solved("x == y if FOrdLessThan(FAbs(x), 0) under rte, preserve", Scalar::F32),
        Verdict::Vacuous
    );
    assert!(solved("x == IAdd(x, 0) if IEqual(IMul(x, 3), 0x12345678)", Scalar::U32).holds());
    assert!(
        solved("Bitcast<u16>(FMul(x, 2)) == Bitcast<u16>(FAdd(x, x)) under rte, preserve", Scalar::F16)
            .holds()
    );
    let printed: Value =
        serde_json::from_str(&output(0, &["prove", WIDE, "--json", "--timeout", "600"])).unwrap();
    let verdict = &printed["rules"][0]["verdicts"][0];
    assert_eq!(
        [&verdict["verdict"], &verdict["by"], &verdict["solver"]],
        ["proved", "solver", &Solver::default().command[0]]
    );
}

#[test]
fn identities_settle_rules_with_different_multipliers() {
    for rule in [
        "FmaKHR(-1, x, y) == FAdd(FNegate(x), y) under rtp, flush",
        "FMul(FAdd(Select(p, x, y), z), x) == Select(p, FMul(x, FAdd(x, z)), FMul(FAdd(z, y), x)) \
         where p: bool under rtz, preserve",
        "FNegate(FDiv(x, y)) == FDiv(x, FNegate(y)) under rte, flush",
        "Cos(FNegate(x)) == Cos(x) under rtn, preserve",
        "FNegate(Atan(x)) == Atan(FNegate(x)) under rtz, preserve",
    ] {
        assert!(solved(rule, Scalar::F32).holds(), "{rule}");
    }
    // Negation mirrors the direction of rounding.
    for rule in ["FNegate(FMul(x, y)) == FMul(x, FNegate(y))", "FNegate(Sin(x)) == Sin(FNegate(x))"] {
        assert!(!solved(&format!("{rule} under rtp, preserve"), Scalar::F16).holds(), "{rule}");
    }
}

#[test]
fn an_unknown_function_proves_but_never_refutes() {
    assert!(solved("Exp2(FNegate(FNegate(x))) == Exp2(x) under rte, preserve", Scalar::F32).holds());
    let verdict = solved("FOrdGreaterThan(Sin(x), 2) == false under rte, preserve", Scalar::F32);
    assert!(
        matches!(&verdict, Verdict::NotSettled { reason, .. } if reason.contains("transcendental")),
        "{verdict:?}"
    );
}

#[test]
fn a_query_is_saved_even_without_a_solver() {
    let folder = tempdir().unwrap();
    let queries = path(&folder, "queries");
    let printed = output(1, &["prove", WIDE, "--solver", "none", "--save-queries", &queries]);
    assert!(printed.contains("not settled under every mode: there is no solver: install"), "{printed}");
    let query = fs::read_to_string(Path::new(&queries).join("rule-1-values.smt2")).unwrap();
    assert!(query.contains("bvadd") && query.ends_with("(check-sat)\n"), "{query}");
}

#[test]
fn a_resumed_run_asks_again_what_was_not_settled() {
    let folder = tempdir().unwrap();
    let job = ["prove", WIDE, "--journal", &path(&folder, "journal"), "--timeout", "600"];
    output(1, &[&job[..], &["--solver", "none"]].concat());
    output(0, &job);
}

/// A solver that answers the test query rightly, and runs `script` for any other.
fn impostor(folder: &TempDir, script: &str) -> String {
    let test = "*get-value*'#x7e'* | *'#x7e'*get-value*) echo 'sat ((i0 (_ bv42 8)))';; *'#x7e'*) echo sat;;";
    let file = path(folder, "solver");
    fs::write(&file, format!("query=$(cat)\ncase $query in {test} *) {script};; esac\n")).unwrap();
    format!("sh {file}")
}

#[test]
fn a_broken_solver_proves_nothing() {
    let folder = tempdir().unwrap();
    let check = |solver: &str, timeout: &str, cause: &str| {
        let printed = output(1, &["prove", WIDE, "--solver-only", "--solver", solver, "--timeout", timeout]);
        assert!(
            printed.contains("not settled") && printed.contains(cause) && !printed.contains('\x1b'),
            "{printed}"
        );
    };
    check(&path(&folder, "absent"), "600", "cannot run");
    check("echo unsat", "600", "echo gave a wrong answer to a test query");
    let model = |model| format!("echo sat; case $query in *get-value*) echo '{model}';; esac");
    for (script, cause) in [
        ("echo unsat; kill -KILL $$", "failed with signal: 9"),
        ("echo unsat; echo 'out of memory' >&2; exit 3", "printed `out of memory unsat`"),
        ("echo '(error \"line 3\")'; echo unsat", "gave no answer, but printed `(error"),
        ("printf '\\033[2J\\377'", "gave no answer"),
        ("true", "gave no answer"),
        ("echo unknown", "gave up"),
        ("head -c 2000000 /dev/zero; sleep 1000", "prints without end"),
        (&model("((i0 #x00000001) (i1 #b10))"), "the evaluators do not confirm"),
        (&model("((i0 #x100000001) (i1 #b10))"), "gave no answer"),
    ] {
        check(&impostor(&folder, script), "600", cause);
    }
    check("sleep 1000", "0.2", "sleep ran out of its 0.2 s: raise --timeout");
}

#[test]
fn no_solver_outlives_the_command() {
    let wait_for = |what: &str, is_done: &dyn Fn() -> bool| {
        let mut tries = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(tries.any(|_| is_done()), "{what}");
    };
    // A killed command cannot end what its solver has started in turn.
    for (signal, start) in [
        (0, "sleep 1000 & echo $! >PID"),
        (libc::SIGTERM, "sleep 1000 & echo $! >PID; wait"),
        (libc::SIGKILL, "echo $$ >PID; exec sleep 1000"),
    ] {
        let folder = tempdir().unwrap();
        let file = path(&folder, "pid");
        let solver = impostor(&folder, &start.replace("PID", &file));
        let arguments = ["prove", WIDE, "--solver-only", "--solver", &solver, "--timeout", "600"];
        let mut child = command(&arguments).stdout(Stdio::null()).spawn().unwrap();
        wait_for("the solver never started", &|| {
            fs::read_to_string(&file).is_ok_and(|pid| pid.ends_with('\n'))
        });
        // SAFETY: `kill` takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        child.wait().unwrap();
        let status = format!("/proc/{}/stat", fs::read_to_string(&file).unwrap().trim());
        wait_for(start, &|| !fs::read_to_string(&status).is_ok_and(|status| !status.contains(") Z")));
    }
}
