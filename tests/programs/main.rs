//! Seeded random programs give the same output on a Vulkan device before and after folding.
//!
//! `FLOATFOLD_PROGRAMS` sets how many run and `FLOATFOLD_SEED` the seed of the first. A fault is
//! shrunk to a few lines, which the failure shows.

mod floats;
mod generator;
mod ranges;
mod reduce;

use std::{env, fs, path::Path};

use floatfold::passes::{Lowering, Options, Pass, Spec, SpecKey, SpecValue, fold, prepare};
use generator::{Form, Gpu, Kind, LANES, Pack, instructions, run_tool};

const PROGRAMS_IN_A_PACK: usize = 20;

/// The number of programs at the start of a run that meet every variant.
const THOROUGH: u32 = 300;

/// The number of faults that a run shrinks, which is slow.
const SHRUNK: u32 = 3;

/// The first seeds of packs with rare shapes: a close decision to inline or unroll, on which a second fold has to
/// agree, or a value that leaves an unrolled loop.
const RARE: [u32; 8] =
    [1_007_940, 1_011_540, 1_013_700, 1_018_740, 1_019_620, 2_001_900, 2_013_020, 3_000_460];

/// What the folder is told about the specialization constants. The pipeline gets the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Told {
    Nothing,
    HalfOfTheValues,
    AllValuesThenFreeze,
    FreezeAtDefaults,
}

#[derive(Clone, Debug)]
struct Variant {
    told: Told,
    options: Options,
}

/// Each kind of specialization. Then each lowering, a skipped pass, unrolling, and all that can be turned on,
/// with the kinds taking turns.
fn variants(turn: usize) -> Vec<Variant> {
    let kinds = [Told::Nothing, Told::HalfOfTheValues, Told::AllValuesThenFreeze, Told::FreezeAtDefaults];
    let plain = Options::default;
    let lowerings = Lowering::ALL.map(|one| Options { lower: vec![one], ..plain() });
    let others = [
        Options { skip: vec![Pass::ALL[turn % Pass::ALL.len()]], ..plain() },
        Options { unroll: true, ..plain() },
        Options { lower: Lowering::ALL.into(), unroll: true, fast_math: true, explain: true, ..plain() },
    ];
    let rest = kinds.into_iter().cycle().skip(turn % 4).zip(lowerings.into_iter().chain(others));
    kinds
        .map(|told| (told, plain()))
        .into_iter()
        .chain(rest)
        .map(|(told, options)| Variant { told, options })
        .collect()
}

/// Four of those, for long runs: two kinds of specialization, one option, and all together.
fn some_variants(turn: usize) -> Vec<Variant> {
    let all = variants(turn / 4);
    let (lowering, skip) = (4 + turn / 4 % Lowering::ALL.len(), all.len() - 3);
    let option = [lowering, skip, skip + 1, skip][turn % 4];
    [turn % 2, 2 + turn / 2 % 2, option, all.len() - 1].map(|at| all[at].clone()).into()
}

/// Folds a pack in several ways. Returns the original and the folded modules, or the first fault.
fn compare(gpu: &Gpu, folder: &Path, pack: &Pack, variants: &[Variant]) -> Result<Vec<Vec<u32>>, Fault> {
    let validate = |module: &[u32], name: &str| {
        fs::write(folder.join(name), bytemuck::cast_slice(module)).unwrap();
        run_tool(folder, "spirv-val", &["--target-env", "vulkan1.2", name])
    };
    let original = pack.compile(folder).map_err(Fault::Generator)?;
    validate(&original, "before.spv").map_err(Fault::Generator)?;
    let (mut specialized, mut at_defaults) = (None, None);
    // A wrong output under any variant matters more than a second fold's changes.
    let (mut modules, mut unsettled) = (vec![original.clone()], None);
    for variant in variants {
        let fault = |what: String| Fault::Folder(Box::new(variant.clone()), what);
        let (values, expected) = match variant.told {
            Told::FreezeAtDefaults => (Vec::new(), &mut at_defaults),
            _ => (pack.specializations(&original), &mut specialized),
        };
        let expected = expected.get_or_insert_with(|| pack.run(gpu, &original, &values));
        let (early, late) = values.split_at(match variant.told {
            Told::Nothing => 0,
            Told::HalfOfTheValues => values.len() / 2,
            _ => values.len(),
        });
        let spec = early
            .iter()
            .map(|(id, value)| Spec { key: SpecKey::Id(*id), value: SpecValue::Bits(value.bits) });
        let freeze = matches!(variant.told, Told::AllValuesThenFreeze | Told::FreezeAtDefaults);
        let options = Options { spec: spec.collect(), freeze, ..variant.options.clone() };

        let folded = fold(&original, &options).map_err(|error| fault(format!("refused: {error}")))?.words;
        validate(&folded, "after.spv").map_err(fault)?;
        let output = pack.run(gpu, &folded, late);
        if let Some(at) = (0..output.len()).find(|&at| output[at] != expected[at]) {
            let (seed, lane) = (pack.programs[at / LANES].seed, at % LANES);
            return Err(fault(format!(
                "p{seed} gives {:#x} in lane {lane}, not {:#x}",
                output[at], expected[at]
            )));
        }
        let (spec, options) = (options.spec.clone(), Options { spec: Vec::new(), ..options });
        if !spec.is_empty() {
            let shader = prepare(&original, &options).map_err(|error| fault(format!("refused: {error}")))?;
            // An earlier specialization must leave no trace.
            let words = shader
                .specialize(&spec[..1])
                .and_then(|_| shader.specialize(&spec))
                .map(|folded| folded.words);
            if words.as_ref() != Ok(&folded) {
                return Err(fault("a prepared shader gives other words".into()));
            }
        }
        let again =
            fold(&folded, &options).map_err(|error| fault(format!("refused its own output: {error}")))?;
        if again.words != folded {
            unsettled = Some(fault("folding again changes the module".into()));
        }
        modules.push(folded);
    }
    unsettled.map_or(Ok(modules), Err)
}

enum Fault {
    /// The program does not compile to a valid module.
    Generator(String),
    Folder(Box<Variant>, String),
}

/// Shrinks a fault, and leaves its source and modules in a folder of their own.
fn describe(gpu: &Gpu, folder: &Path, pack: &Pack, fault: Fault, shrinks: bool) -> String {
    let first = pack.programs[0].seed;
    let keep = |seed: u32| {
        let kept = folder.with_file_name(format!("p{seed}"));
        fs::create_dir_all(&kept).unwrap();
        for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), kept.join(file.file_name())).unwrap();
        }
        kept.display().to_string()
    };
    let variant = match fault {
        Fault::Generator(what) => {
            return format!("the pack from p{first} is invalid: {what}\nfiles in {}", keep(first));
        }
        Fault::Folder(variant, what) if !shrinks => {
            return format!("the pack from p{first}: {what}\n{variant:?}\nfiles in {}", keep(first));
        }
        Fault::Folder(variant, _) => [*variant],
    };
    let fault_of = |pack: &Pack| match compare(gpu, folder, pack, &variant) {
        Err(Fault::Folder(_, what)) => Some(what),
        _ => None,
    };
    let small = reduce::reduce(pack, |pack| fault_of(pack).is_some());
    let what = fault_of(&small).unwrap_or_default();
    let kept = keep(small.programs[0].seed);
    let values: Vec<_> = small
        .specializations(&small.compile(folder).unwrap())
        .iter()
        .map(|(id, value)| format!("{id}={:#x}", value.bits))
        .collect();
    let source = small.programs[0].lines.join("\n");
    format!(
        "{what}\n{:?}, {:?} form, {:?}, values {values:?}\nfiles in {}\n{source}",
        small.kind, small.form, variant[0], kept
    )
}

fn setting(name: &str, default: u32) -> u32 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn folding_keeps_the_output_of_random_programs() {
    let (first, count) = (setting("FLOATFOLD_SEED", 0), setting("FLOATFOLD_PROGRAMS", THOROUGH));
    let gpu = Gpu::open();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();

    let rare = RARE.into_iter().flat_map(|seed| (seed..).take(PROGRAMS_IN_A_PACK));
    let seeds: Vec<_> = rare.chain(first..first + count).collect();
    let (mut faults, mut before, mut frozen) = (0, 0, 0);
    let mut idle = Lowering::ALL.to_vec();
    for seeds in seeds.chunks(PROGRAMS_IN_A_PACK) {
        let number = seeds[0] as usize / PROGRAMS_IN_A_PACK;
        let kind = [Kind::Independent, Kind::Cooperative, Kind::Fragment][number % 3];
        let form = [Form::Glslang, Form::Ssa, Form::Initialized, Form::Merged, Form::Debug][number % 5];
        let pack = Pack::random(seeds, kind, form);
        let is_thorough = (first..first + THOROUGH).contains(&seeds[0]);
        let variants = if is_thorough { variants(number / 3) } else { some_variants(number) };
        match compare(&gpu, folder.path(), &pack, &variants) {
            Ok(_) if !is_thorough => {}
            Ok(modules) => {
                for (variant, module) in variants.iter().zip(&modules[1..]) {
                    idle.retain(|&lowering| {
                        variant.options.lower != [lowering] || *module == modules[1 + variant.told as usize]
                    });
                }
                before += instructions(&modules[0]).count();
                frozen += instructions(&modules[1 + Told::AllValuesThenFreeze as usize]).count();
            }
            Err(fault) => {
                faults += 1;
                println!(
                    "{}\n",
                    describe(
                        &gpu,
                        folder.path(),
                        &pack,
                        fault,
                        faults <= setting("FLOATFOLD_SHRUNK", SHRUNK)
                    )
                );
            }
        }
    }
    println!(
        "{count} programs from seed {first}; the first {THOROUGH} freeze from {before} to {frozen} instructions"
    );
    assert_eq!(faults, 0, "some packs show a fault");
    assert_eq!(idle, [], "no program gives these lowerings anything to do");
    assert!(frozen < before * 3 / 4, "the programs give the folder too little to do");
}
