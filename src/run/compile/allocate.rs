//! Removes the steps that change nothing, and lets values whose lives do not overlap share a register.

use crate::eval::TypeError;
use crate::number::Scalar;
use crate::run::program::{Program, Reg, Role, Space, Step};

pub(super) fn finish(program: &mut Program) -> Result<(), TypeError> {
    let is_kept = needed_steps(program);
    remove(program, &is_kept);
    if program.has_ranges {
        super::consumers::make_rules(program)?;
    }
    share_registers(program);
    Ok(())
}

/// Whether a step is needed even if its results are not.
fn has_effect(step: &Step) -> bool {
    match step {
        Step::Primitive { .. } | Step::Copy { .. } | Step::Undefined { .. } | Step::Undefine { .. } => false,
        Step::Scan { .. } | Step::Shuffle { .. } | Step::AddressOf { .. } | Step::Length { .. } => false,
        Step::Bound(_) => false,
        Step::Load(access) => {
            !access.indices.is_empty() || matches!(access.space, Space::Descriptor(..) | Space::Address(_))
        }
        _ => true,
    }
}

/// Also drops the moves, the parts of loads and the variables that nothing reads.
fn needed_steps(program: &mut Program) -> Vec<bool> {
    let Program { steps, sites, types, arrays, .. } = program;
    let mut writers = vec![None; types.len()];
    let mut moved = Vec::new();
    for (index, step) in steps.iter_mut().enumerate() {
        match step {
            Step::Exit { moves, .. } => moved.extend(moves.iter().map(|copy| (copy.to, copy.from))),
            _ => step.visit(|reg, role| {
                if role == Role::Written {
                    writers[*reg as usize] = Some(index);
                }
            }),
        }
    }
    moved.sort_unstable();
    let (mut is_kept, mut is_read) = (Vec::from_iter(steps.iter().map(has_effect)), vec![false; types.len()]);
    let mut waiting = Vec::from_iter((0..steps.len()).filter(|&step| is_kept[step]));
    let mut read = Vec::new();
    while let Some(step) = waiting.pop() {
        let mut note = |reg: &mut Reg, role| read.extend((role == Role::Read).then_some(*reg));
        sites[step].visit(&mut note);
        match &mut steps[step] {
            Step::Exit { when, .. } => read.extend(when.map(|when| when.0)),
            step => step.visit(note),
        }
        while let Some(reg) = read.pop() {
            if !std::mem::replace(&mut is_read[reg as usize], true) {
                let edges = &moved[moved.partition_point(|copy| copy.0 < reg)..];
                read.extend(edges.iter().take_while(|copy| copy.0 == reg).map(|copy| copy.1));
                waiting.extend(
                    writers[reg as usize].filter(|&step| !std::mem::replace(&mut is_kept[step], true)),
                );
            }
        }
    }
    let mut is_used = vec![false; arrays.len()];
    for (step, _) in steps.iter_mut().zip(&is_kept).filter(|step| *step.1) {
        match step {
            Step::Exit { moves, .. } => moves.retain(|copy| is_read[copy.to as usize]),
            Step::Load(access) => access.parts.retain(|part| is_read[part.0 as usize]),
            _ => {}
        }
        if let Some(Space::Private(array)) = step.access().map(|found| found.0.space) {
            is_used.get_mut(array).into_iter().for_each(|is_used| *is_used = true);
        }
    }
    arrays.iter_mut().zip(is_used).filter(|array| !array.1).for_each(|array| array.0.clear());
    program.inputs.retain(|input| is_read[input.0 as usize]);
    is_kept
}

/// Also removes each exit that is the only one to its place and stands just before it, and places with no exit.
fn remove(program: &mut Program, is_kept: &[bool]) {
    let (mut edges, mut is_start) = (vec![0; program.places.len()], vec![false; program.places.len()]);
    for step in &program.steps {
        match *step {
            Step::Exit { to, .. } => edges[to as usize] += 1,
            Step::Repeat { start, .. } => is_start[start as usize] = true,
            _ => {}
        }
    }
    let mut forwarded = Vec::from_iter(0..program.places.len() as u32);
    let all = std::mem::take(&mut program.steps).into_iter().zip(std::mem::take(&mut program.sites));
    let (mut moved, mut gone) = (Vec::with_capacity(is_kept.len() + 1), Vec::new());
    for ((step, site), &is_kept) in all.zip(is_kept) {
        moved.push(program.steps.len() as u32);
        match (&step, program.steps.last()) {
            _ if !is_kept => {}
            (&Step::Resume { place, skip }, _) if edges[place as usize] == 0 => gone.push((place, skip)),
            (&Step::Resume { place, skip }, Some(Step::Exit { to, when: None, moves, .. }))
                if *to == place
                    && moves.is_empty()
                    && edges[place as usize] == 1
                    && !is_start[place as usize] =>
            {
                (_, _) = (program.steps.pop(), program.sites.pop());
                gone.push((place, skip));
            }
            _ => {
                program.steps.push(step);
                program.sites.push(site);
            }
        }
    }
    moved.push(program.steps.len() as u32);
    gone.into_iter().rev().for_each(|(place, skip)| forwarded[place as usize] = forwarded[skip as usize]);
    program.places = forwarded.iter().map(|&place| moved[program.places[place as usize] as usize]).collect();
}

/// The first and the last step at which each register is in use. One that enters or leaves a loop lasts for all of it.
fn lives(program: &mut Program) -> Vec<Option<[usize; 2]>> {
    let mut lives = vec![None::<[usize; 2]>; program.types.len()];
    let mut loops = Vec::new();
    for (index, (step, site)) in program.steps.iter_mut().zip(&mut program.sites).enumerate() {
        let mut note = |reg: &mut Reg, _| lives[*reg as usize].get_or_insert([index; 2])[1] = index;
        step.visit(&mut note);
        site.visit(note);
        if let Step::Repeat { start, .. } = *step {
            loops.push([program.places[start as usize] as usize, index]);
        }
    }
    // Inner loops come first, so each step meets its innermost loop first, and each loop the one around it.
    let (mut innermost, mut around) = (vec![None; program.steps.len()], vec![None; loops.len()]);
    for (index, &[start, end]) in loops.iter().enumerate() {
        let mut step = start;
        while step <= end {
            match innermost[step].map(|inner| outermost(&around, inner)) {
                Some(inner) => (around[inner], step) = (Some(index), loops[inner][1] + 1),
                None => (innermost[step], step) = (Some(index), step + 1),
            }
        }
    }
    for life in lives.iter_mut().flatten() {
        let [first, last] = *life;
        let enclosing =
            |step: usize| std::iter::successors(innermost[step], |&inner| around[inner]).map(|at| loops[at]);
        life[0] =
            enclosing(first).take_while(|&[_, end]| end < last).last().map_or(first, |[start, _]| start);
        life[1] = enclosing(last).take_while(|&[start, _]| start > first).last().map_or(last, |[_, end]| end);
    }
    lives
}

fn outermost(around: &[Option<usize>], inner: usize) -> usize {
    std::iter::successors(Some(inner), |&inner| around[inner]).last().unwrap_or(inner)
}

fn share_registers(program: &mut Program) {
    let mut lives = lives(program);
    let (mut renamed, mut types) = (vec![0; lives.len()], Vec::new());
    for (reg, _) in &mut program.inputs {
        (renamed[*reg as usize], lives[*reg as usize]) = (types.len() as Reg, None);
        types.push(program.types[*reg as usize]);
        *reg = renamed[*reg as usize];
    }
    // At each step the lives that start come before those that end, so a result is never one of its operands.
    let events = lives.iter().enumerate().filter_map(|(reg, life)| Some((reg, (*life)?)));
    let mut events =
        Vec::from_iter(events.flat_map(|(reg, [first, last])| [(first, false, reg), (last, true, reg)]));
    events.sort_unstable();
    let mut free: [Vec<Reg>; Scalar::ALL.len()] = Default::default();
    for (_, is_end, reg) in events {
        let (ty, free) = (program.types[reg], &mut free[program.types[reg] as usize]);
        if is_end {
            free.push(renamed[reg]);
        } else {
            renamed[reg] = free.pop().unwrap_or_else(|| {
                types.push(ty);
                types.len() as Reg - 1
            });
        }
    }
    let mut last_read = vec![usize::MAX; lives.len()];
    for (index, (step, site)) in program.steps.iter_mut().zip(&mut program.sites).enumerate() {
        if let Step::Exit { moves, .. } = step {
            for copy in moves.iter_mut().rev() {
                let is_latest = std::mem::replace(&mut last_read[copy.from as usize], index) != index;
                copy.is_last = is_latest && lives[copy.from as usize].is_some_and(|life| life[1] == index);
            }
        }
        step.visit(|reg, _| *reg = renamed[*reg as usize]);
        site.visit(|reg, _| *reg = renamed[*reg as usize]);
    }
    program.types = types;
}
