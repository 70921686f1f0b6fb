//! The module reader and every pass. The header's generator word chooses the options.

#[path = "validator.rs"]
mod validator;

use floatfold::passes::{
    Declaration, Error, Lowering, Options, Pass, Place, Spec, SpecKey, SpecValue, Uniform, fold, prepare,
};
use floatfold::spirv::words_from_bytes;
use floatfold::{Denorm, Rounding};
use validator::{ENVIRONMENTS, is_valid, validate};

fn options(choice: u32) -> Options {
    let bit = |index: usize| choice >> index & 1 != 0;
    let declared = Declaration {
        ty: None,
        rounding: bit(2).then_some(Rounding::Rtz),
        denorm: bit(3).then_some(Denorm::Flush),
    };
    let spec = Spec { key: SpecKey::Id(choice >> 20 & 3), value: SpecValue::Bits((choice >> 24).into()) };
    let place =
        [Place::Push(0), Place::Binding { set: 0, binding: 0, offset: 0 }][usize::from(bit(20))].clone();
    Options {
        uniforms: Vec::from_iter(
            (bit(22) && bit(23)).then(|| Uniform { place, value: (choice >> 30).to_string() }),
        ),
        unroll: bit(18),
        fast_math: bit(19),
        freeze: bit(0),
        explain: bit(1),
        declare: Vec::from_iter((bit(2) || bit(3)).then_some(declared)),
        spec: Vec::from_iter(bit(4).then_some(spec)),
        ignore_absent: true,
        lower: Lowering::ALL.into_iter().filter(|&lowering| bit(5 + lowering as usize)).collect(),
        skip: Pass::ALL.into_iter().filter(|&pass| bit(11 + pass as usize) && bit(16) && bit(17)).collect(),
    }
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Ill-typed code may go in and come out, but an output has all its parts and defines every id before use.
fn is_whole(output: &[u32]) -> Result<(), Error> {
    match fold(output, &Options { skip: Pass::ALL.into(), ..Options::default() }) {
        Err(Error::Invalid { cause, .. }) if !cause.contains("defin") => Ok(()),
        other => other.map(drop),
    }
}

/// Every output is whole. That of a valid input is valid, and a second fold leaves it as it is.
pub fn judge(input: &[u32], output: &[u32], options: &Options) -> Result<(), String> {
    is_whole(output).map_err(|error| format!("the output is not whole: {error}"))?;
    let [universal, vulkan] = ENVIRONMENTS;
    if !is_valid(input, universal) {
        return Ok(());
    }
    validate(output, universal).map_err(|error| format!("the output is invalid: {error}"))?;
    if is_valid(input, vulkan) {
        validate(output, vulkan).map_err(|error| format!("the output is invalid for Vulkan: {error}"))?;
    }
    match fold(output, options) {
        Ok(again) if again.words == output => Ok(()),
        Ok(_) => Err("a second fold changes the output".into()),
        Err(error) => Err(format!("a second fold fails: {error}")),
    }
}

/// A module is refused, or gives an output that passes [`judge`], also if it is prepared and then specialized.
pub fn check(input: &[u8]) -> Result<(), String> {
    let words = words_from_bytes(input).map_err(|error| error.to_string())?;
    let options = options(words.get(2).copied().unwrap_or(0));
    let folded = fold(&words, &options).map_err(|error| error.to_string())?;
    assert!(folded.notes.iter().all(|note| !note.to_string().is_empty()));
    assert_eq!(judge(&words, &folded.words, &options), Ok(()));
    if !options.spec.is_empty() {
        let shader = prepare(&words, &Options { spec: Vec::new(), ..options.clone() });
        assert_eq!(shader.and_then(|shader| shader.specialize(&options.spec)), Ok(folded));
    }
    Ok(())
}

/// Changes a module in a way that mostly keeps its instructions apart, and so gets past the reader.
pub fn damage(input: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let mut words: Vec<_> = input.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let next = |&at: &usize| words.get(at).map(|word| at + (word >> 16).max(1) as usize);
    let starts: Vec<_> = std::iter::successors(Some(5), next).filter(|&at| at < words.len()).collect();
    if starts.is_empty() {
        return;
    }
    let mut instruction = || {
        let index = random.usize(..starts.len());
        starts[index]..*starts.get(index + 1).unwrap_or(&words.len())
    };
    let (one, other) = (instruction(), instruction());
    let at = random.usize(one.clone());
    match random.u8(..13) {
        0 => words[at] ^= 1 << random.u32(..32),
        1 => words[at] = [0, 1, u32::MAX, 1 << 31, 0xffff][random.usize(..5)],
        2 => words[one.start] = words[one.start] & !0xffff | words[other.start] & 0xffff,
        3 => words[one.start] = words[one.start] & !0xffff | random.u32(..420),
        4 => drop(words.drain(one)),
        5 => {
            let moved: Vec<_> = words.drain(one).collect();
            let to = if other.start > at { other.start - moved.len() } else { other.start };
            words.splice(to..to, moved);
        }
        6 if one.len() > 1 => {
            words.remove(one.end - 1);
            words[one.start] = words[one.start].wrapping_sub(1 << 16);
        }
        7 => {
            words.insert(one.end, words[one.end - 1]);
            words[one.start] = words[one.start].wrapping_add(1 << 16);
        }
        8 => words[at] = words[at].wrapping_add_signed(random.i32(-3..=3)),
        9 => words[2] = random.u32(..),
        _ if at > one.start => words[at] = random.u32(..=words[3]),
        _ => {}
    }
    *input = bytes(&words);
}
