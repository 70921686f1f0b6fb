//! What judging costs in CPU time, and `floatfold check` beside Berkeley's `testfloat_ver`.
//!
//! The last part needs `testfloat_gen` and `testfloat_ver` on the PATH. Times are the least of a few rounds.

#[path = "fold/process.rs"]
mod process;

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use floatfold::allowed::{Declared, Judge, Rules, Specials};
use floatfold::report::Tally;
use floatfold::{Batch, Column, ColumnMut, Element, Op, Rounding, Type, f16};

const ROUNDS: usize = 5;
/// The cases that are consecutive, as in an exhaustive run, and the number of such blocks.
const BLOCK: usize = 1 << 12;
const BLOCKS: usize = 64;

/// Judges floatfold's own results with `offset` added to their bits, as a stand-in for a driver's. The operands are
/// consecutive, or else random f32 between -1 and 1.
fn judging<E: Element>(op: Op, rows: usize, rules: Rules, offset: u64, is_consecutive: bool) {
    let ty = Type::new(E::TYPE, rows, 1).unwrap();
    let signature = op.signatures().into_iter().find(|signature| signature.operands[0] == ty).unwrap();
    let mut judge = Judge::new(op, &signature.operands, None, rules).unwrap();
    let mut batch = Batch::new(op, &signature.operands, None, rules.controls()).unwrap();
    let (mut rng, mut seconds, mut tally) = (fastrand::Rng::with_seed(1), 0.0, Tally::default());
    let inputs: usize = signature.operands.iter().map(|ty| ty.components()).sum();
    for _ in 0..if is_consecutive { BLOCKS } else { BLOCKS / 16 } {
        let column = |index| {
            let start = rng.u64(..) << 12;
            let word = |lane| match (is_consecutive, index) {
                (true, 0) => start + lane,
                (true, _) => start >> 12,
                _ => (2.0 * rng.f32() - 1.0).to_bits().into(),
            };
            Vec::from_iter((0..BLOCK as u64).map(word).map(E::from_word))
        };
        let operands = Vec::from_iter((0..inputs).map(column));
        let operands = Vec::from_iter(operands.iter().map(|column| Column::from(&column[..])));
        let mut results = vec![[E::default(); BLOCK]; signature.results[0].components()];
        batch
            .run(
                &operands,
                &mut Vec::from_iter(results.iter_mut().map(|column| ColumnMut::from(&mut column[..]))),
            )
            .unwrap();
        results
            .iter_mut()
            .flatten()
            .for_each(|result| *result = E::from_word(result.word().wrapping_add(offset)));
        let results = Vec::from_iter(results.iter().map(|column| Column::from(&column[..])));
        let rounds = (0..ROUNDS).map(|_| {
            let start = Instant::now();
            let counts = Tally::of(judge.run(black_box(&operands), &results).unwrap());
            (start.elapsed().as_secs_f64(), counts)
        });
        let (least, counts) = rounds.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        (seconds, tally) = (seconds + least, tally + counts);
    }
    let [each, judged] = [seconds * 1e9, tally.judged() as f64 * 100.0].map(|sum| sum / tally.total() as f64);
    let (name, specials) = (format!("{op} {ty}"), rules.f32.specials);
    let operands = if is_consecutive { "consecutive" } else { "random" };
    println!("{name:<16} {operands:<12} {specials:<8} {offset:>6} {each:>10.2} {judged:>6.0}%");
}

/// The least CPU time of a command that reads `input`, and its memory.
fn cost(program: &str, arguments: &str, input: &Path) -> process::Cost {
    let run = |_| {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).stdin(File::open(input).unwrap());
        let cost = process::measure(&mut command).unwrap();
        assert_eq!(cost.exit, Some(0), "{program} {arguments} failed");
        cost
    };
    (0..3).map(run).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

/// `check` on a million rows of a case table, in each way to write them.
fn tables() {
    const ROWS: usize = 1_000_000;
    type Row = fn([f32; 6]) -> String;
    let kinds: [(&str, &str, Row); 5] = [
        ("f32 as bits", "FMul --type f32", |[a, b, ..]| {
            format!("{:#010x},{:#010x},{:#010x}", a.to_bits(), b.to_bits(), (a * b).to_bits())
        }),
        ("f32 as decimals", "FMul --type f32", |[a, b, ..]| format!("{a:?},{b:?},{:?}", a * b)),
        ("f16 from savetxt", "FMul --type f16", |[a, b, ..]| {
            let [a, b] = [a, b].map(f16::from_f32);
            format!("{:.18e},{:.18e},{:.18e}", a.to_f64(), b.to_f64(), (a * b).to_f64())
        }),
        ("i32 as decimals", "IAdd --type i32", |[a, b, ..]| {
            let [a, b] = [a, b].map(|x| (x * 1e5) as i32);
            format!("{a},{b},{}", a + b)
        }),
        ("f32x3 in quotes", "Dot --type f32x3", |[a, b, c, x, y, z]| {
            format!("\"{a:?},{b:?},{c:?}\",\"{x:?},{y:?},{z:?}\",{:?}", a * x + b * y + c * z)
        }),
    ];
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(2));
    let table = folder.path().join("table");
    println!("\ntables              ns a row   MB");
    for (name, options, row) in kinds {
        let mut rows = BufWriter::new(File::create(&table).unwrap());
        writeln!(rows, "a,b,result").unwrap();
        (0..ROWS).for_each(|_| writeln!(rows, "{}", row([(); 6].map(|()| 2.0 * rng.f32() - 1.0))).unwrap());
        drop(rows);
        let cost = cost(env!("CARGO_BIN_EXE_floatfold"), &format!("check - --op {options}"), &table);
        println!("{name:<18} {:>9.0} {:>4.0}", cost.seconds * 1e9 / ROWS as f64, cost.peak_megabytes);
    }
}

fn files() {
    let (folder, floatfold) = (tempfile::tempdir().unwrap(), env!("CARGO_BIN_EXE_floatfold"));
    let lines = folder.path().join("lines");
    println!("\nns a line    testfloat_ver   check   ratio   MB");
    for (function, op, count) in [
        ("f16_add", "FAdd", 2_000_000),
        ("f32_mul", "FMul", 2_000_000),
        ("f64_add", "FAdd", 2_000_000),
        ("f32_div", "FDiv", 2_000_000),
        ("f64_div", "FDiv", 2_000_000),
        ("f32_sqrt", "Sqrt", 2_000_000),
        ("f32_lt", "FOrdLessThan", 2_000_000),
        ("f32_mulAdd", "FmaKHR", 6_133_248),
    ] {
        let mut generate = Command::new("testfloat_gen");
        generate.args(["-n", &count.to_string(), function]).stdout(File::create(&lines).unwrap());
        assert!(generate.status().expect("testfloat_gen is on the PATH").success());
        let settings =
            format!("--op {op} --type {} --round rte --denorm preserve --specials strict", &function[..3]);
        let theirs = cost("testfloat_ver", function, &lines);
        let ours = cost(floatfold, &format!("check - --format testfloat {settings}"), &lines);
        let [a, b] = [theirs.seconds, ours.seconds].map(|seconds| seconds * 1e9 / f64::from(count));
        println!("{function:<12} {a:>13.1} {b:>7.1} {:>6.1}x {:>4.0}", a / b, ours.peak_megabytes);
    }
}

/// `check` on 2^24 products of f32, in each layout that is read differently.
fn arrays() {
    const SIDE: usize = 1 << 12;
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, rows: usize, is_fortran: bool, value: &dyn Fn(usize, usize) -> f32| {
        let order = if is_fortran { "True" } else { "False" };
        let header = format!("{{'descr': '<f4', 'fortran_order': {order}, 'shape': ({rows}, {SIDE}), }}");
        let mut file = BufWriter::new(File::create(folder.path().join(name)).unwrap());
        file.write_all(&[b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes()].concat()).unwrap();
        for at in 0..rows * SIDE {
            let value = if is_fortran { value(at % rows, at / rows) } else { value(at / SIDE, at % SIDE) };
            file.write_all(&value.to_le_bytes()).unwrap();
        }
    };
    let (x, y) = (|row, column| (row * SIDE + column) as f32, |_, column| 0.1 + column as f32);
    for (order, is_fortran) in [("c", false), ("f", true)] {
        save(&format!("x{order}"), SIDE, is_fortran, &x);
        save(&format!("y{order}"), SIDE, is_fortran, &y);
        save(&format!("r{order}"), SIDE, is_fortran, &|row, column| x(row, column) * y(row, column));
    }
    save("row", 1, false, &y);
    println!("\narrays                 ns a case   MB");
    for (layout, [x, y, results]) in [
        ("C order", ["xc", "yc", "rc"]),
        ("Fortran order", ["xf", "yf", "rf"]),
        ("a row, broadcast", ["xc", "row", "rc"]),
        ("one in Fortran order", ["xf", "yc", "rc"]),
    ] {
        let [x, y, results] = [x, y, results].map(|name| folder.path().join(name));
        let arguments =
            format!("check - --op FMul --round rte --operand {} --operand {}", x.display(), y.display());
        let cost = cost(env!("CARGO_BIN_EXE_floatfold"), &arguments, &results);
        println!(
            "{layout:<22} {:>9.1} {:>4.0}",
            cost.seconds * 1e9 / (SIDE * SIDE) as f64,
            cost.peak_megabytes
        );
    }
}

fn main() {
    let strict =
        Rules::from(Declared { rounding: Some(Rounding::Rte), denorm: None, specials: Specials::Strict });
    println!("judge            operands     specials offset  ns a case judged");
    for rules in [Rules::default(), strict] {
        for op in [Op::FMul, Op::FAdd, Op::NMin, Op::FDiv, Op::Atan2, Op::Pow, Op::FRem] {
            judging::<f16>(op, 1, rules, 0, true);
        }
        for op in [Op::Floor, Op::Log, Op::Exp, Op::Sin, Op::Sqrt, Op::Asin] {
            judging::<f32>(op, 1, rules, 0, true);
        }
    }
    for offset in [0, 1] {
        for op in [Op::Sinh, Op::Tanh, Op::Asin, Op::FDiv, Op::FMod, Op::Fma, Op::FMix, Op::SmoothStep] {
            judging::<f32>(op, 1, Rules::default(), offset, false);
        }
        judging::<f32>(Op::Dot, 4, Rules::default(), offset, false);
        for op in [Op::Length, Op::Normalize, Op::Cross, Op::Reflect, Op::Refract] {
            judging::<f32>(op, 3, Rules::default(), offset, false);
        }
    }
    tables();
    arrays();
    files();
}
