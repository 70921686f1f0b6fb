//! Checks the unary f32 transcendentals on all 2^32 operands, in all four directions, against the oracle.
//!
//! `cargo run --release --features oracle --example every_f32 -- [OP]... > vectors/hardest.csv`
//!
//! Progress and mismatches go to standard error. Standard output is a case table of the operands whose
//! exact results lie nearest to a rounding boundary.

use std::{error::Error, process::ExitCode};

use floatfold::{
    Batch, Column, ColumnMut, Controls, Denorm, Op, Rounding, Scalar, Value,
    oracle::{self, Transcendental},
};
use rayon::prelude::*;

const CHUNK: u32 = 1 << 12;

/// One operand in this many chunks goes to MPFR even though its estimate settles it.
const AUDIT: u32 = 16;

/// How many operands to list for each function and each kind of boundary.
const LISTED: usize = 3;

#[derive(Default)]
struct Findings {
    mismatches: u64,
    first_mismatch: Option<String>,
    /// The operands that only MPFR could settle.
    hard: Vec<f32>,
}

impl Findings {
    fn merge(mut self, other: Self) -> Self {
        self.mismatches += other.mismatches;
        self.first_mismatch = self.first_mismatch.or(other.first_mismatch);
        self.hard.extend(other.hard);
        self
    }
}

fn check_chunk(function: Transcendental, batches: &mut [Batch; 4], chunk: u32) -> Findings {
    let operands: Vec<f32> = (0..CHUNK).map(|lane| f32::from_bits(chunk * CHUNK + lane)).collect();
    let actual = batches.each_mut().map(|batch| {
        let mut results = vec![0f32; operands.len()];
        batch
            .run(&[Column::from(&operands[..])], &mut [ColumnMut::from(&mut results[..])])
            .expect("f32 columns");
        results
    });

    let mut findings = Findings::default();
    for (lane, &x) in operands.iter().enumerate() {
        let expected = function.estimated(x).unwrap_or_else(|| {
            findings.hard.push(x);
            function.exact(x)
        });
        let actual = actual.each_ref().map(|results| results[lane].to_bits());
        if actual != expected {
            findings.mismatches += 1;
            let describe = || format!("{:#010x} gives {actual:x?}, not {expected:x?}", x.to_bits());
            findings.first_mismatch.get_or_insert_with(describe);
        }
    }
    if chunk.is_multiple_of(AUDIT) {
        let x = operands[(chunk / AUDIT % CHUNK) as usize];
        assert!(
            function.estimated(x).is_none_or(|bits| bits == function.exact(x)),
            "a bad estimate for {x:e}"
        );
    }
    findings
}

fn check(function: Transcendental) -> Findings {
    let batch = |rounding| {
        let controls = Controls::uniform(rounding, Denorm::Preserve);
        Batch::new(function.op(), &[Scalar::F32.into()], None, controls).expect("a unary f32 opcode")
    };
    (0..=u32::MAX / CHUNK)
        .into_par_iter()
        .map_init(|| Rounding::ALL.map(batch), |batches, chunk| check_chunk(function, batches, chunk))
        .reduce(Findings::default, Findings::merge)
}

/// Whether the nearest boundary is a midpoint, and the whole f64 ULPs to it. Nothing for an exact result.
fn nearness(op: Op, x: f32) -> Option<(bool, u64)> {
    const HALF_ULP: u64 = 1 << 28;
    let operand = [Value::from_bits(Scalar::F64, f64::from(x).to_bits())];
    let [below, above] = [Rounding::Rtn, Rounding::Rtp].map(|rounding| {
        let result = oracle::evaluate(op, &operand, None, Controls::uniform(rounding, Denorm::Preserve));
        result[0].component(0).expect("defined everywhere")
    });
    let boundary = (below + HALF_ULP / 2) / HALF_ULP * HALF_ULP;
    let counts = below != above && (f64::from_bits(below) as f32).is_normal();
    counts.then(|| (boundary & HALF_ULP != 0, below.abs_diff(boundary).min(above.abs_diff(boundary))))
}

fn list_hardest(function: Transcendental, hard: &[f32]) {
    let mut ranked: Vec<_> = hard.iter().filter_map(|&x| Some((nearness(function.op(), x)?, x))).collect();
    ranked.sort_by_key(|&(nearness, x)| (nearness, x.to_bits()));
    for kind in ranked.chunk_by(|a, b| a.0.0 == b.0.0) {
        for &((midpoint, ulps), x) in kind.iter().take(LISTED) {
            let note =
                format!("within {} f64 ULP of a {}", ulps + 1, if midpoint { "midpoint" } else { "float" });
            for (rounding, result) in Rounding::ALL.iter().zip(function.exact(x)) {
                println!("{},f32,{rounding},{:#010x},{result:#010x},{note}", function.op(), x.to_bits());
            }
        }
    }
}

fn chosen_functions() -> Result<Vec<Transcendental>, Box<dyn Error>> {
    let find = |name: String| -> Result<_, Box<dyn Error>> {
        let op: Op = name.parse()?;
        let function = Transcendental::ALL.into_iter().find(|function| function.op() == op);
        Ok(function.ok_or(format!("{op} is not a unary transcendental"))?)
    };
    let named = std::env::args().skip(1).map(find).collect::<Result<Vec<_>, _>>()?;
    Ok(if named.is_empty() { Transcendental::ALL.into() } else { named })
}

fn main() -> ExitCode {
    let functions = match chosen_functions() {
        Ok(functions) => functions,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    };
    let mut code = ExitCode::SUCCESS;
    println!("op,type,round,a,result,note");
    for function in functions {
        let Findings { mismatches, first_mismatch, hard } = check(function);
        eprintln!("{}: {mismatches} mismatches; MPFR settled {} operands", function.op(), hard.len());
        if let Some(mismatch) = first_mismatch {
            eprintln!("  {mismatch} (rte, rtz, rtp, rtn)");
            code = ExitCode::FAILURE;
        }
        list_hardest(function, &hard);
    }
    code
}
