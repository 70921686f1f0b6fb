//! `floatfold check` on a compute shader, a function or a formula.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use floatfold::Type;
use floatfold::check::{Dispatch, check_dispatch, check_mapping, is_result_type};
use floatfold::report::Entry;
use floatfold::run::{self, Function, Kernel, Mapping};

use super::Check;
use crate::options::declarations;
use crate::output::counted;
use crate::run::{Operand, Watcher, broadcast, load, read_formula, read_module, read_operands};

impl Check {
    fn options(&self) -> Result<run::Options> {
        let declare = declarations(&self.round, &self.denorm)?;
        Ok(run::Options { declare, ..self.shader_options.options(self.dispatch.subgroup_size) })
    }

    pub(super) fn kernel(&self, module: &Path) -> Result<Vec<Entry>> {
        ensure!(self.operand.is_empty(), "--operand needs --function NAME");
        ensure!(self.results.is_none(), "a compute shader's results are given as --result BINDING=FILE");
        ensure!(!self.result.is_empty(), "there is nothing to judge: add --result BINDING=FILE");
        let kernel = Kernel::new(&read_module(module)?, &self.options()?)?;
        let mut loaded = self.dispatch.load(&kernel)?;
        let (indices, mut results) = (loaded.find(&self.result)?, Vec::new());
        for (given, &index) in self.result.iter().zip(&indices) {
            ensure!(
                indices.iter().filter(|&&other| other == index).count() == 1,
                "`{}` has two results",
                given.0
            );
            let tensor = load(&given.1)?;
            let own = loaded.names.bindings(index).first().and_then(|&binding| kernel.scalar(binding));
            if let Some((found, own)) = tensor.scalar.zip(loaded.tensors[index].scalar.or(own)) {
                ensure!(
                    is_result_type(found, own),
                    "{} holds {found}, and its buffer {own}",
                    given.1.display()
                );
            }
            results.push(tensor.bytes);
        }
        let (name, groups) = (&self.shader_options.title(module), loaded.groups);
        let ((mut buffers, push), assumptions) = (loaded.bind(), self.judging.assumptions());
        let dispatch = Dispatch {
            name,
            kernel: &kernel,
            groups,
            push,
            buffers: &mut buffers,
            assumptions,
            examples: self.max_shown,
        };
        let results = Vec::from_iter(indices.into_iter().zip(results.iter().map(Vec::as_slice)));
        Ok(check_dispatch(dispatch, &results, &Watcher::default())?)
    }

    pub(super) fn function(&self, module: &Path, name: &str) -> Result<Vec<Entry>> {
        let function = Function::new(&read_module(module)?, name, &self.options()?)?;
        let (mapping, signature) = (function.ranges(self.judging.assumptions())?, function.describe(name));
        let mut given = function.arrange(name, read_operands(&self.operand)?)?;
        let take = |&index: &usize| {
            given[index].take().with_context(|| {
                format!("{signature} has no operand for `{}`", function.parameters()[index].name)
            })
        };
        let operands = mapping.parameters().iter().map(take).collect::<Result<_>>()?;
        ensure!(
            function.result().is_some() || self.results.is_none(),
            "{signature} has no result; --result NAME=FILE gives a parameter's"
        );
        let written = || function.parameters().iter().filter(|parameter| parameter.is_written);
        if let Some(unknown) =
            self.result.iter().find(|given| written().all(|parameter| parameter.name != given.0))
        {
            anyhow::bail!("{signature} writes no parameter `{}`", unknown.0);
        }
        let of_parameters = written().map(|parameter| {
            self.result.iter().find(|given| given.0 == parameter.name).map(|given| &*given.1)
        });
        let results = function.result().map(|_| self.results.as_deref()).into_iter().chain(of_parameters);
        let title = format!("{} {name}", self.shader_options.title(module));
        self.mapping((&title, &mapping), operands, results.collect())
    }

    pub(super) fn formula(&self, text: &str) -> Result<Vec<Entry>> {
        let (formula, operands) = read_formula(text, &self.operand, self.ty, self.to)?;
        let rules = self.options()?.rules(self.rules(Default::default()));
        let mapping = Mapping::of_formula(&formula, rules, self.precise)?;
        let count = mapping.results().len();
        ensure!(count > 1 || self.result2.is_none(), "the formula has {}", counted(count as u64, "result"));
        let results = [self.results.as_deref(), self.result2.as_deref()];
        self.mapping((text, &mapping), operands, results[..count].to_vec())
    }

    fn mapping(
        &self,
        subject: (&str, &Mapping),
        operands: Vec<Operand<'_>>,
        results: Vec<Option<&Path>>,
    ) -> Result<Vec<Entry>> {
        ensure!(results.iter().any(Option::is_some), "there is nothing to judge: name a file of results");
        let (mapping, count) = (subject.1, operands.len());
        let texts = Vec::from_iter(results.iter().map(|path| path.map(Path::to_string_lossy)));
        let mut all: Vec<(_, Type)> = operands.into_iter().zip(mapping.operands().iter().copied()).collect();
        let mut sizes = Vec::new();
        for (text, &ty) in
            texts.iter().zip(mapping.results()).filter_map(|(text, ty)| Some((text.as_deref()?, ty)))
        {
            all.push((Operand::new(text)?, ty));
            sizes.push((text, all[all.len() - 1].0.size()));
        }
        let (_, mut arrays) = broadcast(all)?;
        let given = arrays.split_off(count);
        for ((text, size), bytes) in sizes.into_iter().zip(&given) {
            ensure!(size.is_none_or(|size| size == bytes.len()), "{text} has fewer values than the operands");
        }
        let mut given = given.iter().map(Vec::as_slice);
        let results = Vec::from_iter(results.iter().map(|path| path.and_then(|_| given.next())));
        let operands = Vec::from_iter(arrays.iter().map(Vec::as_slice));
        Ok(check_mapping(subject, &operands, &results, self.max_shown, &Watcher::default())?)
    }
}
