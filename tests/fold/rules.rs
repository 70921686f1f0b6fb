//! The rewrites and lowerings keep every bit, and the folder applies them where it says that it does.

use std::collections::BTreeMap;
use std::fmt::Write;

use floatfold::eval::{Encoding, Op, evaluate};
use floatfold::formula::{Expr, ExprKind, parse};
use floatfold::passes::{Lowering, Options, Rule, fast_math_rewrites, rewrites};
use floatfold::{Denorm, Mode, Rounding, Scalar, Type, Value};

use crate::listing::listing;
use crate::shader::{literal, shader};
use crate::tools::checked_fold;

fn special_values(ty: Scalar) -> Vec<Value> {
    let sign = ty.mask() / 2 + 1;
    let mut magnitudes = vec![0, 1, 2, 3, sign - 1];
    if ty.is_float() {
        let bits = |text| Value::parse(text, ty.into()).unwrap().component(0).unwrap();
        magnitudes.extend(["1", "0.1", "2.5", "inf", "nan"].map(bits));
    }
    let bits = magnitudes.iter().flat_map(|&bits| [bits, if ty.is_float() { bits | sign } else { !bits }]);
    bits.map(|bits| Value::from_bits(ty, bits)).collect()
}

/// The value of a formula. A literal on its own has the type `context`.
fn value(expr: &Expr, variables: &BTreeMap<String, Value>, context: Scalar, mode: Mode) -> Value {
    match &expr.kind {
        ExprKind::Name(name) => variables[name],
        ExprKind::Literal(text) => Value::parse(text, context.into()).unwrap(),
        ExprKind::Call { name, to, arguments } => {
            let operands: Vec<_> =
                arguments.iter().map(|argument| value(argument, variables, context, mode)).collect();
            evaluate(name.parse().unwrap(), &operands, to.as_ref().map(|to| to.parse().unwrap()), mode.into())
                .unwrap()[0]
        }
    }
}

fn names(expr: &Expr) -> Vec<String> {
    match &expr.kind {
        ExprKind::Name(name) => vec![name.clone()],
        ExprKind::Literal(_) => Vec::new(),
        ExprKind::Call { arguments, .. } => arguments.iter().flat_map(names).collect(),
    }
}

fn meets(condition: Option<&Expr>, variables: &BTreeMap<String, Value>, ty: Scalar) -> bool {
    condition.is_none_or(|condition| value(condition, variables, ty, Mode::default()) == Value::from(true))
}

/// Whether a rule keeps every bit for all combinations of special values.
fn holds(rule: &Rule, mode: Mode) -> bool {
    let (left, right) = (parse(&rule.left).unwrap(), parse(&rule.right).unwrap());
    let values = special_values(rule.ty);
    let mut variables: BTreeMap<_, _> = names(&left).into_iter().map(|name| (name, values[0])).collect();
    let condition = rule.condition.as_ref().map(|condition| parse(condition).unwrap());
    (0..values.len().pow(variables.len() as u32)).all(|mut combination| {
        for (name, variable) in &mut variables {
            *variable = if name == "c" {
                Value::from(combination % 2 == 1)
            } else {
                values[combination % values.len()]
            };
            combination /= values.len();
        }
        if !meets(condition.as_ref(), &variables, rule.ty) {
            return true;
        }
        let wanted = value(&left, &variables, rule.ty, mode);
        let found = value(&right, &variables, wanted.ty().scalar(), mode);
        let is_nan = |value| {
            rule.ty.is_float()
                && evaluate(Op::IsNan, &[value], None, mode.into()).unwrap()[0].component(0) == Ok(1)
        };
        wanted.bits().is_err() || wanted.bits() == found.bits() || is_nan(wanted) && is_nan(found)
    })
}

#[test]
fn each_rule_holds_in_exactly_its_modes() {
    for rule in rewrites().into_iter().chain(Lowering::ALL.into_iter().flat_map(Lowering::rules)) {
        for mode in Mode::all().filter(|&mode| rule.ty.is_float() || mode == Mode::default()) {
            assert_eq!(
                holds(&rule, mode),
                rule.modes.contains(&mode),
                "{} as {} under {mode}",
                rule.left,
                rule.ty
            );
        }
    }
}

#[test]
fn a_rule_is_listed_once_for_each_of_its_types() {
    use Scalar::*;
    let types = |rules: Vec<Rule>, left: &str| {
        Vec::from_iter(rules.iter().filter(|rule| rule.left.starts_with(left)).map(|rule| rule.ty))
    };
    assert_eq!(types(rewrites(), "IAdd(x, 0)"), [I8, I16, I32, I64]);
    assert_eq!(types(rewrites(), "FMul(x, 1)"), [F16, F32, F64]);
    assert_eq!(types(rewrites(), "LogicalNot("), [Bool]);
    assert_eq!(types(Lowering::SRemAsDiv.rules(), ""), [I8, I16, I32, I64]);
    assert_eq!(Lowering::ScalarizeClamp.rules(), []);
}

/// Values for `a` and `b` that meet a rule's condition, and that no simpler rule takes.
fn constants(rule: &Rule) -> BTreeMap<String, Value> {
    let (ty, condition) = (rule.ty, rule.condition.as_ref().map(|condition| parse(condition).unwrap()));
    let pairs = [(6, 3), (6, 7), (7, 6), (6, 9), (3, 6), (6, ty.mask() / 2), (6, ty.mask() / 2 + 1), (12, 4)];
    let named = |(a, b)| {
        [("a", a), ("b", b)].map(|(name, bits)| (name.to_owned(), Value::from_bits(ty, bits))).into()
    };
    pairs.into_iter().map(named).find(|pair| meets(condition.as_ref(), pair, ty)).unwrap()
}

fn variable_type(name: &str, ty: Type) -> Type {
    if name == "c" { ty.with_scalar(Scalar::Bool) } else { ty }
}

/// Appends a formula's instructions, and gives its id or literal with its type.
fn emit(expr: &Expr, rule: &Rule, ty: Type, prefix: &str, out: &mut String) -> (String, Type) {
    let (variables, constants) = (names(expr), constants(rule));
    match &expr.kind {
        _ if !variables.is_empty() && variables.iter().all(|name| constants.contains_key(name)) => {
            let bits = value(expr, &constants, rule.ty, Mode::default()).component(0);
            (literal(&Value::from_fn(ty, |_| bits)), ty)
        }
        ExprKind::Name(name) => (format!("{prefix}_{name}"), variable_type(name, ty)),
        ExprKind::Literal(text) => {
            let ty = if text == "true" || text == "false" { ty.with_scalar(Scalar::Bool) } else { ty };
            let signed = Scalar::integer(ty.scalar().width(), true).filter(|_| ty.scalar().is_integer());
            let bits = Value::parse(text, signed.unwrap_or(ty.scalar()).into()).unwrap().component(0);
            (literal(&Value::from_fn(ty, |_| bits)), ty)
        }
        ExprKind::Call { name, arguments, .. } => {
            let operands: Vec<_> =
                arguments.iter().map(|argument| emit(argument, rule, ty, prefix, out).0).collect();
            let op: Op = name.parse().unwrap();
            let ty = if op != Op::Select && op.signatures()[0].results[0].scalar() == Scalar::Bool {
                ty.with_scalar(Scalar::Bool)
            } else {
                ty
            };
            let core = if matches!(op.encoding(), Encoding::Core(_)) { "Op" } else { "" };
            writeln!(out, "{prefix}_{} = {core}{op} %{ty} {}", expr.at, operands.join(" ")).unwrap();
            (format!("{prefix}_{}", expr.at), ty)
        }
    }
}

fn program(formula: &str, rule: &Rule, ty: Type, prefix: &str) -> String {
    let expr = parse(formula).unwrap();
    let used = ["c", "x", "y", "z"].into_iter().filter(|&name| names(&expr).iter().any(|used| used == name));
    let mut text: String =
        used.map(|name| format!("{prefix}_{name} = in {}\n", variable_type(name, ty))).collect();
    let (result, ty) = emit(&expr, rule, ty, prefix, &mut text);
    text + &format!("out {ty} {result}\n")
}

#[test]
fn the_folder_applies_each_rewrite_in_exactly_its_modes() {
    let flush = "OpCapability DenormFlushToZero\n".to_owned()
        + &[16, 32, 64].map(|width| format!("OpExecutionMode %main DenormFlushToZero {width}\n")).concat();
    let (exact, fast) = (rewrites(), fast_math_rewrites());
    for (denorm, fast_math) in Denorm::ALL.into_iter().flat_map(|denorm| [(denorm, false), (denorm, true)]) {
        let modes = if denorm == Denorm::Flush { flush.clone() } else { String::new() };
        let (mut before, mut after) = (modes.clone(), modes);
        for (index, rule) in exact.iter().filter(|_| !fast_math).chain(&fast).enumerate() {
            let is_allowed = fast_math || exact.iter().any(|exact| exact.left == rule.left);
            let applies = is_allowed
                && (!rule.ty.is_float() || rule.modes.contains(&Mode { rounding: Rounding::Rte, denorm }));
            for rows in [1, 3] {
                let (ty, prefix) =
                    (Type::new(rule.ty.signless(), rows, 1).unwrap(), format!("%r{index}_{rows}"));
                before += &program(&rule.left, rule, ty, &prefix);
                after += &program(if applies { &rule.right } else { &rule.left }, rule, ty, &prefix);
            }
        }
        let folded = checked_fold(&shader(&before), &Options { fast_math, ..Options::default() })
            .unwrap_or_else(|error| panic!("{error:.2000}"));
        let (found, expected) = (listing(&folded.words), listing(&shader(&after)));
        found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
        assert_eq!(found.len(), expected.len());
    }
}

/// Lowers with specialization constants as operands, then fixes them: the results have to be the same.
#[test]
fn lowered_code_folds_to_the_same_values() {
    use Op::*;
    let mut random = fastrand::Rng::with_seed(2);
    let (mut text, mut number) = (String::new(), 0);
    for op in
        [NClamp, FClamp, SClamp, UClamp, NMin, NMax, FMin, FMax, SMin, SMax, UMin, UMax, SNegate, Not, SRem]
    {
        for signature in op.signatures() {
            for signs in 0..if signature.results[0].scalar().is_float() { 1 } else { 4 } {
                let sign = |ty: Type, bit: u8| match ty.scalar() {
                    scalar if scalar.is_integer() => {
                        ty.with_scalar(Scalar::integer(scalar.width(), signs & bit != 0).unwrap())
                    }
                    _ => ty,
                };
                let attempts = std::iter::repeat_with(|| crate::rows::operands(op, &signature, &mut random));
                let mut defined = attempts.filter(|operands| {
                    evaluate(op, operands, None, Default::default()).unwrap()[0].bits().is_ok()
                });
                let mut operands = String::new();
                for value in defined.next().unwrap() {
                    number += 1;
                    let ty = sign(value.ty(), 1);
                    let value = literal(&Value::from_fn(ty, |index| value.component(index)));
                    writeln!(
                        text,
                        "%x{number} = in {ty}\n%v{number} = OpSelect %{ty} %on {value} %x{number}"
                    )
                    .unwrap();
                    write!(operands, " %v{number}").unwrap();
                }
                let (ty, core) = (
                    sign(signature.results[0], 2),
                    if matches!(op, SNegate | Not | SRem) { "Op" } else { "" },
                );
                writeln!(text, "%r{number} = {core}{op} %{ty}{operands}\nout {ty} %r{number}").unwrap();
            }
        }
    }
    let module = shader(&format!("OpDecorate %on SpecId 0\n%on = OpSpecConstantTrue %bool\n{text}"));
    let fold = |words: &[u32], options| {
        checked_fold(words, &options).unwrap_or_else(|error| panic!("{error:.2000}")).words
    };
    let frozen = |words: &[u32]| listing(&fold(words, Options { freeze: true, ..Options::default() }));
    let (plain, expected) = (fold(&module, Options::default()), frozen(&module));
    for lower in Lowering::ALL.map(|lowering| vec![lowering]).into_iter().chain([Lowering::ALL.to_vec()]) {
        let lowered = fold(&module, Options { lower: lower.clone(), ..Options::default() });
        assert!(lowered != plain, "{lower:?} does nothing");
        assert!(frozen(&lowered) == expected, "{lower:?} changes a result");
    }
}
