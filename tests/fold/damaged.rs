//! Damaged modules give an error or a result, never a panic.

use floatfold::passes::{Error, Lowering, Options, fold};
use floatfold::spirv::{Limit, words_from_bytes};

use crate::example::{SOURCE, binary};
use crate::shader::shader;
use crate::tools::compile;

fn seeds() -> Vec<Vec<u32>> {
    let files = [
        include_str!("cases/branches.txt"),
        include_str!("cases/loops.txt"),
        include_str!("cases/moves.txt"),
        include_str!("cases/propagate.txt"),
        include_str!("cases/rewrite.txt"),
        include_str!("cases/lower.txt"),
        include_str!("cases/specialize.txt"),
        include_str!("cases/modes.txt"),
    ];
    let cases =
        files.iter().flat_map(|file| file.split("=== ").skip(1)).filter(|case| !case.contains("step budget"));
    let mut seeds: Vec<_> = cases.map(|case| shader(&crate::cases::Case::read(case).before)).collect();
    seeds.extend([binary(), compile(SOURCE, &["-gV"])]);
    seeds
}

fn damage(words: &mut Vec<u32>, random: &mut fastrand::Rng) {
    let starts: Vec<_> =
        std::iter::successors(Some(5), |&at| words.get(at).map(|word| at + (word >> 16).max(1) as usize))
            .filter(|&at| at < words.len())
            .collect();
    let mut instruction = || {
        let index = random.usize(..starts.len());
        starts[index]..*starts.get(index + 1).unwrap_or(&words.len())
    };
    let (one, other) = (instruction(), instruction());
    let at = random.usize(one.clone());
    match random.u8(..10) {
        0 => words[at] ^= 1 << random.u32(..32),
        1 => words[at] = [0, 1, u32::MAX, 1 << 31, 0xffff][random.usize(..5)],
        2 => words[one.start] = words[one.start] & !0xffff | words[other.start] & 0xffff,
        3 => words[one.start] = words[one.start] & !0xffff | random.u32(..420),
        4 if starts.len() > 1 => drop(words.drain(one)),
        5 => {
            let moved: Vec<_> = words.drain(one).collect();
            let to = if other.start > at { other.start - moved.len() } else { other.start };
            words.splice(to..to, moved);
        }
        6 if one.len() > 1 => {
            words.remove(one.end - 1);
            words[one.start] = words[one.start].wrapping_sub(1 << 16);
        }
        _ if at > one.start => words[at] = random.u32(1..words[3]),
        _ => {}
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let seeds = seeds();
    let mut random = fastrand::Rng::with_seed(3);
    let trials = std::env::var("FLOATFOLD_DAMAGE_TRIALS").map_or(20_000, |trials| trials.parse().unwrap());
    let mut refused = 0;
    for _ in 0..trials {
        let mut words = seeds[random.usize(..seeds.len())].clone();
        (0..random.u8(1..3)).for_each(|_| damage(&mut words, &mut random));
        let lower = if random.bool() { Lowering::ALL.to_vec() } else { Vec::new() };
        let options = Options { freeze: random.bool(), explain: random.bool(), lower, ..Options::default() };
        refused += usize::from(fold(&words, &options).is_err());
    }
    assert!((trials / 10..trials * 9 / 10).contains(&refused), "{refused} of {trials} were refused");
}

#[test]
fn every_truncation_is_refused() {
    let words = binary();
    for length in 0..words.len() {
        assert!(fold(&words[..length], &Options::default()).is_err(), "{length} words");
    }
    let bytes = crate::tools::bytes(&words);
    assert!(matches!(words_from_bytes(&bytes[..bytes.len() - 1]), Err(Error::Truncated(_))));
}

#[test]
fn a_module_past_a_limit_is_refused() {
    let refusal = |words: &[u32]| fold(words, &Options::default()).err();
    let mut words = binary();
    words[3] = u32::MAX;
    assert_eq!(refusal(&words), Some(Error::TooLarge(Limit::IdBound)));
    assert_eq!(refusal(&vec![0; Limit::Size.value() / 4 + 1]), Some(Error::TooLarge(Limit::Size)));

    let types = |depth: usize| {
        let nested: String =
            (0..depth).map(|level| format!("%t{} = OpTypeStruct %t{level} %t{level}\n", level + 1)).collect();
        shader(&format!("%t0 = OpTypeInt 32 0\n{nested}%null = OpConstantNull %t{depth}\nout t{depth} %null"))
    };
    assert_eq!(refusal(&types(Limit::TypeNesting.value())), None);
    assert_eq!(refusal(&types(Limit::TypeNesting.value() + 1)), Some(Error::TooLarge(Limit::TypeNesting)));

    let blocks = |depth| shader(&crate::scale::nested_selections(depth, "bool(true)"));
    assert_eq!(refusal(&blocks(Limit::ControlNesting.value())), None);
    assert_eq!(
        refusal(&blocks(Limit::ControlNesting.value() + 1)),
        Some(Error::TooLarge(Limit::ControlNesting))
    );
}
