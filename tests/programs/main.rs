//! Seeded random programs give the same output on a Vulkan device before and after folding.
//!
//! `FLOATFOLD_PROGRAMS` sets how many run and `FLOATFOLD_SEED` the seed of the first. A fault is
//! shrunk to a few lines, which the failure shows.

mod expression;
mod glsl;
mod pack;
mod program;
mod reduce;

use std::{env, fs, path::Path};

use floatfold::device::Device;
use floatfold::passes::{Lowering, Options, Spec, SpecKey, SpecValue, fold};
use pack::{Form, LANES, Pack, instructions, run_tool};
use program::Program;

const PROGRAMS_IN_A_PACK: usize = 20;

/// The number of programs at the start of a run that meet every variant.
const THOROUGH: u32 = 320;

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
    lower: Vec<Lowering>,
}

/// Each kind of specialization without lowerings. Then each lowering alone and all together, with
/// the kinds taking turns.
fn variants(turn: usize) -> Vec<Variant> {
    let kinds = [Told::Nothing, Told::HalfOfTheValues, Told::AllValuesThenFreeze, Told::FreezeAtDefaults];
    let lowerings = Lowering::ALL.iter().map(|&one| vec![one]).chain([Lowering::ALL.to_vec()]);
    let lowered = kinds.into_iter().cycle().skip(turn % 4).zip(lowerings);
    kinds
        .map(|told| (told, Vec::new()))
        .into_iter()
        .chain(lowered)
        .map(|(told, lower)| Variant { told, lower })
        .collect()
}

/// Four of those, for long runs: two kinds without lowerings, one lowering, and all together.
fn some_variants(turn: usize) -> Vec<Variant> {
    let all = variants(turn / Lowering::ALL.len());
    [turn % 2, 2 + turn / 2 % 2, 4 + turn % Lowering::ALL.len(), all.len() - 1]
        .map(|at| all[at].clone())
        .into()
}

/// Folds a pack in several ways. Returns the original and the folded modules, or the first fault.
fn compare(
    device: &mut Device,
    folder: &Path,
    pack: &Pack,
    variants: &[Variant],
) -> Result<Vec<Vec<u32>>, Fault> {
    let validate = |module: &[u32], name: &str| {
        fs::write(folder.join(name), bytemuck::cast_slice(module)).unwrap();
        run_tool(folder, "spirv-val", &["--target-env", "vulkan1.2", name])
    };
    let original = pack.compile(folder).map_err(Fault::Generator)?;
    validate(&original, "before.spv").map_err(Fault::Generator)?;
    let (mut specialized, mut at_defaults) = (None, None);
    let mut modules = vec![original.clone()];
    for variant in variants {
        let fault = |what: String| Fault::Folder(variant.clone(), what);
        let (values, expected) = match variant.told {
            Told::FreezeAtDefaults => (Vec::new(), &mut at_defaults),
            _ => (pack.specializations(&original), &mut specialized),
        };
        let expected = expected.get_or_insert_with(|| pack.run(device, &original, &values));
        let (early, late) = values.split_at(match variant.told {
            Told::Nothing => 0,
            Told::HalfOfTheValues => values.len() / 2,
            _ => values.len(),
        });
        let spec = early
            .iter()
            .map(|(id, value)| Spec { key: SpecKey::Id(*id), value: SpecValue::Bits(value.bits) });
        let freeze = matches!(variant.told, Told::AllValuesThenFreeze | Told::FreezeAtDefaults);
        let options =
            Options { spec: spec.collect(), freeze, lower: variant.lower.clone(), ..Options::default() };

        let folded = fold(&original, &options).map_err(|error| fault(format!("refused: {error}")))?.words;
        validate(&folded, "after.spv").map_err(fault)?;
        let again = fold(&folded, &Options { spec: Vec::new(), ..options });
        if again.map_err(|error| fault(format!("refused its own output: {error}")))?.words != folded {
            return Err(fault("folding again changes the module".into()));
        }
        let output = pack.run(device, &folded, late);
        if let Some(at) = (0..output.len()).find(|&at| output[at] != expected[at]) {
            let (seed, lane) = (pack.programs[at / LANES].seed, at % LANES);
            return Err(fault(format!(
                "p{seed} gives {:#x} in lane {lane}, not {:#x}",
                output[at], expected[at]
            )));
        }
        modules.push(folded);
    }
    Ok(modules)
}

enum Fault {
    /// The program does not compile to a valid module.
    Generator(String),
    Folder(Variant, String),
}

/// Shrinks a fault, and leaves its source and modules in a folder of their own.
fn describe(device: &mut Device, folder: &Path, pack: &Pack, fault: Fault) -> String {
    let variant = match fault {
        Fault::Generator(what) => {
            return format!("the pack from p{} is invalid: {what}", pack.programs[0].seed);
        }
        Fault::Folder(variant, _) => [variant],
    };
    let mut fault_of = |pack: &Pack, folder: &Path| match compare(device, folder, pack, &variant) {
        Err(Fault::Folder(_, what)) => Some(what),
        _ => None,
    };
    let small = reduce::reduce(pack, |pack| fault_of(pack, folder).is_some());
    let kept = folder.with_file_name(format!("p{}", small.programs[0].seed));
    fs::create_dir_all(&kept).unwrap();
    let what = fault_of(&small, &kept).unwrap_or_default();
    let values: Vec<_> = small
        .specializations(&small.compile(folder).unwrap())
        .iter()
        .map(|(id, value)| format!("{id}={:#x}", value.bits))
        .collect();
    let source = small.programs[0].lines.join("\n");
    format!(
        "{what}\n{:?} form, {:?}, values {values:?}\nfiles in {}\n{source}",
        small.form,
        variant[0],
        kept.display()
    )
}

fn setting(name: &str, default: u32) -> u32 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn folding_keeps_the_output_of_random_programs() {
    let (first, count) = (setting("FLOATFOLD_SEED", 0), setting("FLOATFOLD_PROGRAMS", THOROUGH));
    let mut device = Device::open(0).unwrap_or_else(|error| panic!("{error}"));
    let has_remainders = device.offer().features.contains("maintenance8");
    assert!(has_remainders, "remainders of negative numbers need maintenance8: use lavapipe 25 or later");
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();

    let seeds: Vec<_> = (first..first + count).collect();
    let (mut faults, mut before, mut frozen) = (0, 0, 0);
    let mut idle = Lowering::ALL.to_vec();
    for seeds in seeds.chunks(PROGRAMS_IN_A_PACK) {
        let number = seeds[0] as usize / PROGRAMS_IN_A_PACK;
        let pack = Pack {
            programs: seeds.iter().copied().map(Program::random).collect(),
            form: [Form::Glslang, Form::Ssa][number % 2],
            workgroup_size: [4, 16, 32][number % 3],
        };
        let is_thorough = seeds[0] - first < THOROUGH;
        let variants = if is_thorough { variants(number / 2) } else { some_variants(number / 2) };
        match compare(&mut device, folder.path(), &pack, &variants) {
            Ok(_) if !is_thorough => {}
            Ok(modules) => {
                for (variant, module) in variants.iter().zip(&modules[1..]) {
                    idle.retain(|&lowering| {
                        variant.lower != [lowering] || *module == modules[1 + variant.told as usize]
                    });
                }
                before += instructions(&modules[0]).count();
                frozen += instructions(&modules[1 + Told::AllValuesThenFreeze as usize]).count();
            }
            Err(fault) => {
                faults += 1;
                println!("{}\n", describe(&mut device, folder.path(), &pack, fault));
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
