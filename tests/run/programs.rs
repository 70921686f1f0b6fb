//! Seeded random programs give a Vulkan device's bytes, and the same bytes before and after folding under float
//! controls that no such device has. `FLOATFOLD_PROGRAMS` sets how many run and `FLOATFOLD_SEED` the seed of the first.

use floatfold::passes::{self, Declaration, Spec, SpecKey, SpecValue, fold};
use floatfold::run::Options;
use floatfold::{Denorm, Level, Rounding};

use crate::generator::{Form, Gpu, Kind, LANES, Pack};
use crate::shader::dispatch;

const PROGRAMS_IN_A_PACK: usize = 20;

/// That of lavapipe.
const SUBGROUP_SIZE: u32 = 8;

fn compare(gpu: &Gpu, pack: &Pack, module: &[u32], level: Level) -> Result<(), String> {
    let values = pack.specializations(module);
    let spec =
        values.iter().map(|(id, value)| Spec { key: SpecKey::Id(*id), value: SpecValue::Bits(value.bits) });
    let options = Options { spec: spec.collect(), subgroup_size: SUBGROUP_SIZE, level, ..Options::default() };
    let outputs = |module: &[u32], options: &Options| {
        let buffers = dispatch(
            module,
            options,
            pack.groups(),
            &[&Pack::inputs(), &vec![0; LANES * pack.programs.len()]],
        );
        buffers.map(|mut buffers| buffers.swap_remove(1)).map_err(|error| error.to_string())
    };
    let same = |what: &str, found: Vec<u32>, expected: Vec<u32>| match (0..found.len())
        .find(|&at| found[at] != expected[at])
    {
        Some(at) => Err(format!(
            "p{} gives {:#x} in lane {}, {what} {:#x}",
            pack.programs[at / LANES].seed,
            found[at],
            at % LANES,
            expected[at]
        )),
        None => Ok(()),
    };
    same("and on the device", outputs(module, &options)?, pack.run(gpu, module, &values))?;

    let declare = vec![Declaration { ty: None, rounding: Some(Rounding::Rtz), denorm: Some(Denorm::Flush) }];
    let folding = passes::Options {
        spec: options.spec.clone(),
        freeze: true,
        declare: declare.clone(),
        ..Default::default()
    };
    let folded = fold(module, &folding).map_err(|error| error.to_string())?.words;
    let after = outputs(&folded, &Options { spec: Vec::new(), ..options.clone() })
        .map_err(|error| format!("after folding, {error}"))?;
    same("under RTZ and flush, and after folding", outputs(module, &Options { declare, ..options })?, after)
}

#[test]
fn random_programs_give_the_bytes_of_a_device_and_of_their_folded_form() {
    let setting = |name, default: u32| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (setting("FLOATFOLD_SEED", 0), setting("FLOATFOLD_PROGRAMS", 200));
    let (gpu, folder, levels) =
        (Gpu::open(), tempfile::tempdir().unwrap(), Vec::from_iter(Level::available()));
    let mut faults = 0;
    for seeds in Vec::from_iter(first..first + count).chunks(PROGRAMS_IN_A_PACK) {
        let number = seeds[0] as usize / PROGRAMS_IN_A_PACK;
        let form = [Form::Glslang, Form::Ssa, Form::Debug, Form::Initialized, Form::Merged][number % 5];
        let pack = Pack::random(seeds, [Kind::Independent, Kind::Cooperative][number % 2], form);
        let module = pack.compile(folder.path()).unwrap();
        if let Err(fault) = compare(&gpu, &pack, &module, levels[number % levels.len()]) {
            let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("p{}.comp", seeds[0]));
            std::fs::write(&kept, pack.source()).unwrap();
            crate::shader::save(&module, &kept.with_extension("spv"));
            println!("{} in {form:?} form: {fault}", kept.display());
            faults += 1;
        }
    }
    assert_eq!(faults, 0, "some packs of the {count} programs from seed {first} show a fault");
}
