//! Subgroup operations, against their definitions over the list of active invocations.

use floatfold::run::Options;

use crate::shader::{compute, try_run, words};

/// The invocations in a workgroup, which leave the last subgroup partly empty.
const SIZE: u32 = 140;

/// One invocation's view: its lane, the subgroup's size, and the lane and the `x` of each active invocation.
struct View {
    lane: u32,
    size: u32,
    active: Vec<(u32, u32)>,
}

impl View {
    fn values(&self, wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = u32> {
        self.active.iter().filter(move |found| wanted(found.0)).map(|found| found.1)
    }

    fn at(&self, lane: u32) -> u32 {
        self.values(|other| other == lane).next().unwrap()
    }

    fn odd_lanes(&self) -> impl Iterator<Item = u32> {
        self.active.iter().filter(|found| found.1 % 2 == 1).map(|found| found.0)
    }
}

type Case = (&'static str, fn(&View) -> u32);

fn check((condition, is_active): (&str, fn(u32) -> bool), cases: &[Case]) {
    let stores = (0..)
        .zip(cases)
        .map(|(at, case): (u32, _)| format!("data[{at} * 2 * {SIZE} + i] = uint({});", case.0));
    let body = format!(
        "uint x = i * i % 97 + 1, l = gl_SubgroupInvocationID, s = gl_SubgroupSize;
        if ({condition}) {{ uvec4 odd = subgroupBallot(x % 2 == 1); {} }}",
        String::from_iter(stores)
    );
    let module = compute(SIZE as usize, "", &body);
    for size in [4, 32, 128] {
        let options = Options { subgroup_size: size, ..Options::default() };
        let found = try_run(&module, &options, 2, &[&vec![0; 2 * SIZE as usize * cases.len()]]).unwrap();
        for (found, (text, expected)) in found.chunks(2 * SIZE as usize).zip(cases) {
            let own = |i: u32| {
                let (lane, end) = (i % SIZE % size, (i / SIZE + 1) * SIZE);
                let others = (0..size)
                    .map(|other| (other, i - lane + other))
                    .filter(|&(_, i)| i < end && is_active(i));
                let active = others.map(|(lane, i)| (lane, i * i % 97 + 1)).collect();
                if is_active(i) { expected(&View { lane, size, active }) } else { 0 }
            };
            assert_eq!(found, words(2 * SIZE, own), "{text} in subgroups of {size}");
        }
    }
}

#[test]
fn votes_ballots_and_reductions_take_the_active_invocations() {
    check(
        ("i % 3 != 0", |i| i % 3 != 0),
        &[
            ("subgroupElect()", |view| (view.active[0].0 == view.lane).into()),
            ("subgroupBroadcastFirst(x)", |view| view.active[0].1),
            ("subgroupAll(x > 9)", |view| view.values(|_| true).all(|x| x > 9).into()),
            ("subgroupAny(x > 94)", |view| view.values(|_| true).any(|x| x > 94).into()),
            ("subgroupAllEqual(vec2(1, x / 60))", |view| {
                view.values(|_| true).all(|x| x / 60 == view.active[0].1 / 60).into()
            }),
            ("subgroupAdd(x)", |view| view.values(|_| true).sum()),
            ("subgroupInclusiveMul(x)", |view| {
                view.values(|lane| lane <= view.lane).fold(1, u32::wrapping_mul)
            }),
            ("subgroupExclusiveMin(int(x))", |view| {
                view.values(|lane| lane < view.lane).min().unwrap_or(i32::MAX as u32)
            }),
            ("floatBitsToUint(subgroupExclusiveMax(float(x)))", |view| {
                view.values(|lane| lane < view.lane)
                    .fold(f32::NEG_INFINITY, |most, x| most.max(x as f32))
                    .to_bits()
            }),
            ("floatBitsToUint(subgroupAdd(1.0 / float(x)))", |view| {
                view.values(|_| true).fold(0.0, |sum, x| sum + 1.0 / x as f32).to_bits()
            }),
            ("subgroupClusteredXor(x, 4)", |view| {
                view.values(|lane| lane / 4 == view.lane / 4).fold(0, |a, b| a ^ b)
            }),
            ("odd.x", |view| view.odd_lanes().filter(|&lane| lane < 32).map(|lane| 1 << lane).sum()),
            ("odd.w", |view| view.odd_lanes().filter(|&lane| lane >= 96).map(|lane| 1 << (lane - 96)).sum()),
            ("subgroupBallotBitCount(odd)", |view| view.odd_lanes().count() as u32),
            ("subgroupBallotExclusiveBitCount(odd)", |view| {
                view.odd_lanes().filter(|&lane| lane < view.lane).count() as u32
            }),
            ("subgroupBallotInclusiveBitCount(uvec4(~0))", |view| view.lane + 1),
            ("subgroupBallotBitExtract(odd, s - 2)", |view| {
                view.odd_lanes().any(|lane| lane == view.size - 2).into()
            }),
            ("subgroupInverseBallot(odd)", |view| view.at(view.lane) % 2),
            ("subgroupBallotFindLSB(gl_SubgroupGeMask)", |view| view.lane),
            ("subgroupBallotFindMSB(subgroupBallot(true))", |view| view.active.last().unwrap().0),
            ("subgroupBallotBitCount(gl_SubgroupGtMask)", |view| view.size - 1 - view.lane),
            ("gl_NumSubgroups", |view| SIZE.div_ceil(view.size)),
        ],
    );
}

#[test]
fn shuffles_read_other_invocations() {
    check(
        ("true", |_| true),
        &[
            ("subgroupBroadcast(x, 2)", |view| view.at(2)),
            ("subgroupShuffle(x, l / 2)", |view| view.at(view.lane / 2)),
            ("subgroupShuffleXor(uvec2(0, x), 3).y", |view| view.at(view.lane ^ 3)),
            ("mix(subgroupShuffleUp(x, 1), 0u, l == 0)", |view| {
                view.lane.checked_sub(1).map_or(0, |lane| view.at(lane))
            }),
            ("mix(0u, subgroupShuffleDown(x, 2), l % 4 < 2)", |view| {
                if view.lane % 4 < 2 { view.at(view.lane + 2) } else { 0 }
            }),
            ("subgroupQuadBroadcast(x, 1)", |view| view.at(view.lane / 4 * 4 + 1)),
            ("subgroupQuadSwapVertical(x)", |view| view.at(view.lane ^ 2)),
            ("subgroupClusteredRotate(x, 3, 4)", |view| view.at(view.lane / 4 * 4 + (view.lane + 3) % 4)),
            ("gl_SubgroupID * s + l - gl_LocalInvocationIndex + l", |view| view.lane),
        ],
    );
}
