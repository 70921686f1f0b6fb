//! The documented order of invocations, atomics and races, with any number of threads.

use floatfold::check::{Dispatch, check_dispatch};
use floatfold::run::{Assumptions, Buffer, Judgement, Kernel, Options, Verdict};

use crate::shader::{compute, run, try_run, words};

/// Runs `work` with one thread and with several, which must agree.
fn on_any_threads<T: PartialEq + Send + std::fmt::Debug>(work: impl Fn() -> T + Sync) -> T {
    let with = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&work);
    let alone = with(1);
    assert!(with(3) == alone, "three threads give another result");
    alone
}

/// Enough steps for threads to start. It gives 0.
const WORK: &str = "uint work() { uint k = 0; while (k < 300 * gl_NumWorkGroups.y) k++; return k - 300; }";

#[test]
fn atomics_go_by_workgroup_and_then_by_invocation() {
    let declarations = "shared uint count; layout(binding = 0) buffer F { float floats[]; }; layout(binding = 0) buffer I { int ints[]; };";
    let body = "count = 0; barrier(); uint ticket = atomicAdd(data[0], 1), own = atomicAdd(count, 2), later = atomicAdd(data[0], 1);
        data[8 + i] = ticket * 10000 + later * 100 + own;
        atomicAdd(floats[1], i == 0 ? 16777216.0 : 1.0); atomicMin(ints[2], 3 - int(i)); atomicMax(data[3], 3 - i);
        atomicCompSwap(data[4], i, i + 2); atomicExchange(data[5], i); atomicXor(data[6], 1 << i); atomicOr(data[7], i);";
    let found = run(&compute(4, declarations, body), 3, &[&[0; 20]]);
    assert_eq!(found[..8], [24, 16_777_216f32.to_bits(), -8i32 as u32, u32::MAX, 12, 11, 0xfff, 15]);
    assert_eq!(found[8..], words(12, |i| (i / 4 * 8 + i % 4) * 10_100 + 400 + i % 4 * 2));
}

#[test]
fn a_workgroup_may_wait_for_an_earlier_one() {
    let body = "if (i > 0) while (atomicOr(data[i - 1], 0) == 0) {} atomicExchange(data[i], i + 1);";
    assert_eq!(run(&compute(1, "", body), 50, &[&[0; 50]]), words(50, |i| i + 1));
}

#[test]
fn threads_share_the_work_of_a_kernel_in_place() {
    let module = compute(256, WORK, "data[i] = data[i] * 3 + work();");
    assert_eq!(on_any_threads(|| run(&module, 128, &[&words(1 << 15, |i| i)])), words(1 << 15, |i| 3 * i));
}

#[test]
fn workgroups_that_race_act_as_if_they_ran_in_order() {
    let last = compute(1024, WORK, "data[i % 1024] = i + work();");
    assert_eq!(on_any_threads(|| run(&last, 40, &[&[0; 1024]])), words(1024, |i| 39 * 1024 + i));
    let strided = compute(1024, WORK, "data[2 * (i % 1024) + i / 1024 % 2] = i + work();");
    assert_eq!(
        on_any_threads(|| run(&strided, 40, &[&[0; 2048]])),
        words(2048, |i| (38 + i % 2) * 1024 + i / 2)
    );
    let chain = compute(1024, WORK, "data[i + 1024] += data[i] + 1 + work();");
    let start = words(41 * 1024 + 3, |i| u32::from(i >= 30 * 1024));
    let expected =
        words(41 * 1024 + 3, |i| if i < 41 * 1024 { i / 1024 + (i / 1024).saturating_sub(29) } else { 1 });
    assert_eq!(on_any_threads(|| run(&chain, 40, &[&start])), expected);
}

#[test]
fn a_late_race_undoes_nothing_that_came_before_it() {
    let late = compute(1024, WORK, "data[i] += 1 + work() + (i >= 60 * 1024 ? data[i - 1024] : 0);");
    let expected = words(100 * 1024, |i| 6 * ((i / 1024).saturating_sub(59) + 1));
    assert_eq!(on_any_threads(|| run(&late, 100, &[&words(100 * 1024, |_| 5)])), expected);
}

#[test]
fn the_finding_is_the_first_in_order() {
    let module = compute(1024, WORK, "data[i] = work() + 1 / (i % 9000 == 0 ? uint(i == 0) : 1);");
    let error = on_any_threads(|| try_run(&module, &Options::default(), 40, &[&[0; 40 * 1024]])).unwrap_err();
    assert!(error.to_string().ends_with("in invocation 9000,0,0 of workgroup 8,0,0"), "{error}");
}

/// Judges a driver's `y` after 40 workgroups of 1,024, both when all is stored and at each store.
fn judged(body: &str, y: &[f32]) -> Judgement {
    let module = compute(1024, &format!("{WORK} layout(binding = 0) buffer Y {{ float y[]; }};"), body);
    let (kernel, result) = (Kernel::new(&module, &Options::default()).unwrap(), bytemuck::cast_slice(y));
    let (groups, assumptions, start) =
        ([40, 1, 1], Assumptions::default(), 1f32.to_le_bytes().repeat(y.len()));
    on_any_threads(|| {
        let [mut first, mut second] = [start.clone(), start.clone()];
        let buffers = &mut [Buffer::new(0, &mut first)];
        let expected = kernel.expect((groups, &[]), buffers, assumptions, &()).unwrap();
        let judgement = expected.judge(0, result, None, 3).unwrap();
        let buffers = &mut [Buffer::new(0, &mut second)];
        let dispatch =
            Dispatch { name: "", kernel: &kernel, groups, push: &[], buffers, assumptions, examples: 3 };
        let tally = check_dispatch(dispatch, &[(0, result)], &()).unwrap()[0].outcome.tally;
        assert_eq!(tally.allowed, judgement.count(Verdict::Allowed));
        judgement
    })
}

#[test]
fn threads_share_the_work_of_judging() {
    // Neighbouring scalars come from different workgroups.
    for store in [
        "y[i] = float(i + work()) / 3;",
        "y[i] *= float(i + work()) / 3;",
        "y[i % 1024 * 40 + i / 1024] = float(i % 1024 * 40 + i / 1024 + work()) / 3;",
    ] {
        let mut y = Vec::from_iter((0..40 * 1024).map(|i| i as f32 / 3.0));
        let wrong = [40 * 5, 40 * 500, 40 * 1000];
        wrong.iter().for_each(|&at| y[at] += 1.0);
        let judgement = judged(store, &y);
        assert_eq!(judgement.count(Verdict::Allowed), 40 * 1024 - 3, "{store}");
        let writers = wrong.map(|at| Some([if store.contains('%') { at / 40 } else { at } as u32, 0, 0]));
        assert_eq!(Vec::from_iter(judgement.outputs.iter().map(|output| output.invocation)), writers);
    }
}

#[test]
fn a_range_grows_from_one_workgroup_to_the_next() {
    // This driver's quotients are all one float below the nearest.
    let quotients = std::iter::successors(Some(1f32), |x| Some((x / 1.1).next_down()));
    let y = Vec::from_iter(quotients.take(41).flat_map(|quotient| [quotient; 1024]));
    assert_eq!(judged("y[i + 1024] = y[i + work()] / 1.1;", &y).count(Verdict::Allowed), 40 * 1024);
}

#[test]
fn a_store_that_a_driver_may_skip_leaves_that_of_an_earlier_workgroup() {
    let body = |comparison| {
        format!(
            "float third = 1 / float(3 + work());
            if (i < 1024) y[i] = 4; else if (i >= 39 * 1024 && third {comparison} 0.33333334) y[i % 1024] = 5;
            if (i >= 20 * 1024 && third == 0.33333334) y[i] = 3;"
        )
    };
    // The reference skips it, or makes it.
    for comparison in [">", ">="] {
        let driver = |first| [vec![first; 1024], vec![1.0; 39 * 1024]].concat();
        let failed = [1.0, 4.0, 5.0].map(|first| judged(&body(comparison), &driver(first)).failed());
        assert_eq!(failed, [true, false, false], "{comparison}");
    }
}

#[test]
fn an_index_in_doubt_concerns_the_workgroups_after_it() {
    let body = "if (i == 30 * 1024) y[uint(3 / float(3 + work()))] = 1; if (i > 1) y[i] = y[i] + work();";
    assert_eq!(judged(body, &[1.0; 40 * 1024]).count(Verdict::Undecided), 10 * 1024);
}
