//! Seeded runs of the fuzz targets that read text and result files. The modules' is in `tests/fold`,
//! beside its seeds.

mod seeded;
mod targets {
    pub mod arguments;
    pub mod formula;
    pub mod results;
    pub mod value;
}

use floatfold::{Op, Signature, Type};

/// Cuts, repeats or changes some bytes, or puts in a piece of another seed.
fn run(target: &str, seeds: &[Vec<u8>], check: fn(&[u8]) -> Result<(), String>) {
    for seed in seeds {
        assert_eq!(check(seed), Ok(()), "{}", String::from_utf8_lossy(seed));
    }
    let damage = |input: &mut Vec<u8>, random: &mut fastrand::Rng| {
        let piece = |bytes: &[u8], random: &mut fastrand::Rng| {
            let start = random.usize(..=bytes.len());
            start..bytes.len().min(start + random.usize(..5))
        };
        let (place, other) = (piece(input, random), random.choice(seeds).unwrap());
        let replacement = match random.u8(..6) {
            0 => Vec::new(),
            1 => input[place.clone()].repeat(random.usize(2..40)),
            2 => vec![random.u8(..)],
            3 => random.choice(["\u{feff}", "é", "\r", "\"", ";", "-", "e", "p", ":"]).unwrap().into(),
            4 => place.clone().map(|_| random.digit(10) as u8).collect(),
            _ => other[piece(other, random)].to_vec(),
        };
        input.splice(place, replacement);
    };
    seeded::run(target, seeds, damage, check);
}

/// Each opcode with its first signature and its last.
fn instructions() -> impl Iterator<Item = (Op, Signature)> {
    Op::ALL.iter().flat_map(|&op| {
        let all = op.signatures();
        [(op, all[0].clone()), (op, all[all.len() - 1].clone())]
    })
}

/// A value with its type's prefix. `index` varies how floats are written.
fn value(ty: Type, index: usize) -> String {
    let floats = ["0.1", "-0x1.8p-3", "0x3c01", "6.1e-5", "nan", "-inf", "undef"];
    let component =
        if ty.scalar().is_float() && ty.scalar().width() > 8 { floats[index % floats.len()] } else { "0x1" };
    format!("{ty}:{}", vec![component; ty.components()].join(","))
}

#[test]
fn formulas() {
    let rules = include_str!("../../examples/rules.txt").lines().filter(|line| line.contains("=="));
    let is_scalar = |(op, Signature { operands, results }): &(Op, Signature)| {
        op.is_componentwise() && results.len() == 1 && results[0].rows() == operands[0].rows()
    };
    let calls = instructions().filter(is_scalar).map(|(op, Signature { operands, results })| {
        let (x, y, others) = (operands[0].scalar(), results[0].scalar(), ", 0x1".repeat(operands.len() - 1));
        format!("{op}<{y}>(x{others}) == y where x: {x}, y: {y}")
    });
    let composite = [
        "t = FMul(x, 2); Fma(t, t, y) == Fma(FMul(x, 2), FMul(x, 2), y) under f16=rtn",
        "Dot([a, b, 1], v) == Dot(v, [a, b, 1]) where v: f16x3",
        "Transpose(Transpose(m)) == m where m: f32x2x3",
    ];
    let seeds: Vec<_> =
        rules.chain(composite).map(String::from).chain(calls).map(String::into_bytes).collect();
    run("formula", &seeds, targets::formula::check);
}

#[test]
fn values() {
    let seeds = instructions().zip(0..).map(|((op, Signature { operands, results }), index)| {
        let values: Vec<_> = operands.iter().zip(index..).map(|(&ty, index)| value(ty, index)).collect();
        format!("{op} {}>{} {}", operands[0], results[0], values.join(" ")).into_bytes()
    });
    run("value", &Vec::from_iter(seeds), targets::value::check);
}

#[test]
fn arguments() {
    let seeds = [
        "spec COUNT=3\n1=-0x1.8p-3",
        "uniform scene.lights[1].colour=1,0.5,nan\nScene.lights[0].on=true",
        "uniform 0:0+32=1,2;3,4\npush+0=1\npush.offsets[1]=0x3f800000,2",
        "buffer scene,@nodes\n1:2[0],outputs[1]",
        "push at=1\npush.scale=1e-3\noffsets[1]=1,-inf",
        "domain v=-1..1\nv.y=0.25\nk=1..",
        "domain ..=0x1p-20\n-3..3",
    ];
    run("arguments", &seeds.map(Vec::from), targets::arguments::check);
}

#[test]
fn result_files() {
    let npy = |descr: &str, shape: &str, size: usize| {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}\n");
        [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), &vec![0x3c; size]].concat()
    };
    let fortran = |mut file: Vec<u8>| {
        let at = file.windows(5).position(|word| word == b"False").unwrap();
        file[at..at + 5].copy_from_slice(b"True ");
        file
    };
    let arrays = |first: &str, arrays: &[Vec<u8>]| [first.as_bytes(), &arrays.join(&b"\n--\n"[..])].concat();
    let table = format!("csv\n{}", include_str!("../../examples/results.csv"));
    let mut seeds = vec![
        table.replace(',', ";").replace('\n', "\r\n").replacen('\r', "", 1).into_bytes(),
        table.into_bytes(),
        b"csv FDiv f16 hex rtz strict\nA title\n\na\tb\tresult\n3c00\t4200\t3555\n".into(),
        b"testfloat FAdd f32 rte\n3F800000 00000001 3F800000 01\n7F800000 FF800000 7FC00000 10\n".into(),
        b"testfloat ConvertFToS f16 i32 flush\n4D00 00000014 00\n".into(),
        b"baseline\nfloatfold baseline 1\nLog f32 -> f32: rejected 3 # a note\nExp f16: crash, rejected\n"
            .into(),
        arrays("arrays Sin\n", &[npy("<f2", "3,", 6), npy("<u2", "3,", 6)]),
        arrays("arrays Dot\n", &[npy(">f4", "2, 3", 24), npy(">f4", "2, 3", 24), npy("<f4", "2,", 8)]),
        arrays("arrays Determinant\n", &[npy("<f8", "1, 2, 2", 32), npy("<f8", "1,", 8)]),
        arrays("arrays FMul\n", &[npy("<f8", "", 8), npy("<f2", "2, 1", 4), npy("<f2", "2, 3", 12)]),
        arrays("arrays Length\n", &[fortran(npy("<f2", "2, 2, 3", 24)), fortran(npy("<f2", "2, 2", 8))]),
        b"csv FAbs f32\n# a result\n-3.333333432674407959e-01 0.333333343\n-nan(ind) nan\n".into(),
        b"csv FAbs float16 bits\na,result\n-17408,1.536000e+04\n".into(),
        arrays("arrays Pow f16 preserve\n", &[vec![0x3c; 8], vec![0x41; 8], vec![0x3d; 8]]),
    ];
    seeds.extend(instructions().zip(0..).map(|((op, Signature { operands, results }), index)| {
        let names = [&["a", "b", "c", "d"][..operands.len()], &["result", "result2"][..results.len()]];
        let values = operands.iter().chain(&results).zip(index..).map(|(&ty, index)| value(ty, index % 6));
        let values = Vec::from_iter(values).join("\",\"");
        format!("csv\nop,type,{}\n{op},{},\"{values}\"\n", names.concat().join(","), operands[0]).into_bytes()
    }));
    run("results", &seeds, targets::results::check);
}
