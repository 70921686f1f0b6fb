//! Random float programs stay inside their ranges: in the reference under every mode, in rearranged forms, and on a
//! device. `FLOATFOLD_PROGRAMS` and `FLOATFOLD_SEED` choose them.

use std::fs;
use std::path::Path;

use floatfold::allowed::Standard;
use floatfold::device::{Device, Launch, PhysicalDevice};
use floatfold::passes::Declaration;
use floatfold::run::{Assumptions, Buffer, Expected, Kernel, Options, Verdict};
use floatfold::spirv::words_from_bytes;
use floatfold::{Mode, Rounding, Scalar};

use crate::floats::{INVOCATIONS, OUTPUTS, Style, inputs, source};
use crate::generator::run_tool;
use crate::setting;

const PROGRAMS_IN_A_SHADER: usize = 10;
const STYLES: [Style; 6] =
    [Style::Plain, Style::Precise, Style::Mediump, Style::Half, Style::Preserving, Style::Plain];

struct Shader {
    seeds: Vec<u32>,
    style: Style,
    folder: tempfile::TempDir,
}

fn shaders() -> impl Iterator<Item = Shader> {
    let first = setting("FLOATFOLD_SEED", 0);
    let end = first + setting("FLOATFOLD_PROGRAMS", 60);
    (first..end).step_by(PROGRAMS_IN_A_SHADER).map(move |seed| Shader {
        seeds: (seed..end).take(PROGRAMS_IN_A_SHADER).collect(),
        style: STYLES[seed as usize / PROGRAMS_IN_A_SHADER % STYLES.len()],
        folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
    })
}

fn bind(buffers: &mut [Vec<u8>]) -> Vec<Buffer<'_>> {
    (0..).zip(buffers).map(|(binding, bytes): (u32, _)| Buffer::new(binding, bytes)).collect()
}

/// The verdicts so far, in the order of [`Verdict`].
#[derive(Default)]
struct Counts([u64; 5]);

impl Counts {
    fn assert_sound_and_not_vacuous(&self, what: &str) {
        let [allowed, unconstrained, undecided, suspect, rejected] = self.0;
        println!(
            "{what}: {allowed} allowed, {unconstrained} unconstrained, {undecided} undecided, {suspect} suspect, {rejected} rejected"
        );
        assert_eq!([suspect, rejected], [0, 0]);
        assert!(allowed > 3 * (unconstrained + undecided), "too few outputs have a bound");
    }
}

impl Shader {
    fn compile(&self, variant: Option<u64>) -> Vec<u32> {
        let (folder, name) =
            (self.folder.path(), if variant.is_some() { "variant.comp" } else { "floats.comp" });
        fs::write(folder.join(name), source(&self.seeds, self.style, variant)).unwrap();
        run_tool(
            folder,
            "glslang",
            &["-g", "--target-env", "vulkan1.2", name, "-o", &name.replace("comp", "spv")],
        )
        .unwrap();
        words_from_bytes(&fs::read(folder.join(name.replace("comp", "spv"))).unwrap()).unwrap()
    }

    fn dispatch(&self) -> ([u32; 3], &'static [u8]) {
        ([self.seeds.len() as u32, 1, 1], &[])
    }

    fn buffers(&self) -> Vec<Vec<u8>> {
        vec![
            bytemuck::cast_slice(&inputs(self.seeds[0])).to_vec(),
            vec![0; 4 * self.seeds.len() * OUTPUTS * INVOCATIONS],
        ]
    }

    fn run(&self, module: &[u32], options: &Options) -> Vec<u8> {
        let mut buffers = self.buffers();
        Kernel::new(module, options)
            .unwrap()
            .dispatch(self.dispatch().0, &[], &mut bind(&mut buffers), &())
            .unwrap();
        buffers.remove(1)
    }

    /// Shows the outputs that fail, and keeps the files.
    fn judge(&self, expected: &Expected<'_>, (what, outputs): (&str, &[u8]), counts: &mut Counts) {
        use Verdict::*;
        let judgement = expected.judge(1, outputs, Some(Scalar::F32), 2).unwrap();
        for verdict in [Allowed, Unconstrained, Undecided, Suspect, Rejected] {
            counts.0[verdict as usize] += judgement.count(verdict);
        }
        if judgement.failed() {
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("floats{}", self.seeds[0]));
            fs::create_dir_all(&kept).unwrap();
            fs::write(kept.join("inputs.bin"), &self.buffers()[0]).unwrap();
            for file in fs::read_dir(self.folder.path()).unwrap().map(Result::unwrap) {
                fs::copy(file.path(), kept.join(file.file_name())).unwrap();
            }
            let failed = judgement.count(Suspect) + judgement.count(Rejected);
            println!("{:?}, {what}: {failed} fail; files in {}", self.style, kept.display());
            judgement
                .outputs
                .iter()
                .filter(|output| output.verdict.fails())
                .for_each(|output| println!("{output}"));
        }
    }
}

fn declaring(Mode { rounding, denorm }: Mode) -> Options {
    Options {
        declare: vec![Declaration { ty: None, rounding: Some(rounding), denorm: Some(denorm) }],
        ..Options::default()
    }
}

#[test]
fn the_reference_and_its_legal_variants_are_inside_the_ranges() {
    let mut counts = Counts::default();
    for shader in shaders() {
        let module = shader.compile(None);
        let variant = (shader.style != Style::Precise).then(|| shader.compile(Some(1)));
        let forms = || {
            [("the reference", &module)].into_iter().chain(variant.as_ref().map(|words| ("a variant", words)))
        };
        for declared in Mode::all().map(Some).chain([None]) {
            let kernel = Kernel::new(&module, &declared.map_or(Options::default(), declaring)).unwrap();
            let mut buffers = shader.buffers();
            let mut bound = bind(&mut buffers);
            let expected = kernel.expect(shader.dispatch(), &mut bound, Assumptions::default(), &()).unwrap();
            // A mode that is not declared may be any.
            let is_legal = |mode: &Mode| {
                declared.map_or(shader.style != Style::Preserving || mode.rounding == Rounding::Rte, |own| {
                    own == *mode
                })
            };
            for (mode, (form, words)) in
                Mode::all().filter(is_legal).flat_map(|mode| forms().map(move |form| (mode, form)))
            {
                let relaxed_f16 = shader.style == Style::Mediump && mode.rounding == Rounding::Rtz;
                let outputs = shader.run(words, &Options { relaxed_f16, ..declaring(mode) });
                shader.judge(
                    &expected,
                    (&format!("{form} under {mode}, declared {declared:?}"), &outputs),
                    &mut counts,
                );
            }
        }
    }
    counts.assert_sound_and_not_vacuous("variants");
}

#[test]
fn a_device_is_inside_the_ranges() {
    let all = PhysicalDevice::all().unwrap();
    let physical = PhysicalDevice::choose(&all, None).unwrap();
    let (device, mut counts) = (Device::open(physical.number).unwrap(), Counts::default());
    for mut shader in shaders() {
        let features = &device.features().supported;
        let needs = match shader.style {
            Style::Half => "shaderFloat16",
            Style::Preserving => "shaderRoundingModeRTEFloat32",
            _ => "",
        };
        if !needs.is_empty() && !features.contains(needs) {
            shader.style = Style::Plain;
        }
        let options = Options { subgroup_size: physical.subgroup_size, ..Options::default() };
        let kernel = Kernel::new(&shader.compile(None), &options).unwrap();
        let (mut buffers, mut results) = (shader.buffers(), shader.buffers());
        let mut bound = bind(&mut buffers);
        let launch = Launch::new(&kernel, shader.dispatch(), &bound).unwrap();
        // lavapipe's Log and Exp2 need the outward rounding of the conformance tests, as `validate` shows.
        let assumptions = Assumptions { standard: Standard::Cts, ..Assumptions::default() };
        let expected = kernel.expect(shader.dispatch(), &mut bound, assumptions, &()).unwrap();
        // SAFETY: glslang has made the module, and the reference has stayed within the buffers.
        unsafe { device.launch(&launch, &mut results) }.unwrap();
        shader.judge(&expected, (&device.features().name, &results[1]), &mut counts);
    }
    counts.assert_sound_and_not_vacuous(&device.features().name);
}
