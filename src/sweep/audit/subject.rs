//! Compiles what is audited: an opcode, a formula, or a shader's function.

use super::domain::{self, component_name};
use super::job::{Job, Variable};
use super::{Audit, Error, Options};
use crate::allowed::{Declared, Rules, Specials};
use crate::eval::signature::{likeliest, signed_like};
use crate::eval::{Formula, Op, ParsedFormula};
use crate::job::mix;
use crate::number::{Scalar, Type};
use crate::passes::{Spec, SpecValue};
use crate::run::{Assumptions, Function, Mapping};
use crate::sweep::space::Interval;

/// Values with their names.
type Values = Vec<(String, Type)>;

/// The scalars in some values, each with its own name and that of its value.
fn scalars(values: &Values) -> impl Iterator<Item = (String, Scalar, &str)> {
    values.iter().flat_map(|(name, ty)| {
        let own = move |index| if ty.components() == 1 { name.clone() } else { component_name(name, index) };
        (0..ty.components()).map(move |index| (own(index), ty.scalar(), &**name))
    })
}

fn list(values: &Values) -> String {
    Vec::from_iter(values.iter().map(|(name, ty)| format!("{name}: {ty}"))).join(", ")
}

impl Options {
    fn rules(&self) -> Rules {
        let Assumptions { specials, standard, maintenance8 } = self.assumptions;
        let declared = Declared { specials, ..Declared::default() };
        self.run.rules(Rules { standard, maintenance8, saturate: self.saturate, ..declared.into() })
    }

    /// Those that change a result, in words.
    fn settings(&self) -> Vec<String> {
        let (run, Assumptions { specials, standard, maintenance8 }) = (&self.run, self.assumptions);
        let mut settings = Vec::new();
        for declaration in &run.declare {
            let ty = declaration.ty.map(|ty| format!("{ty} ")).unwrap_or_default();
            settings.extend(declaration.rounding.map(|mode| format!("{ty}round={mode}")));
            settings.extend(declaration.denorm.map(|mode| format!("{ty}denorm={mode}")));
        }
        settings.extend((specials != Specials::Any).then(|| format!("specials={specials}")));
        settings
            .extend((self.abs_tolerance > 0.0).then(|| format!("abs-tolerance={:?}", self.abs_tolerance)));
        let flags = [
            (standard != Default::default(), "cts"),
            (maintenance8, "maintenance8"),
            (self.precise, "precise"),
            (self.saturate, "saturate"),
            (run.relaxed_f16, "relaxed=f16"),
        ];
        settings.extend(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned()));
        settings.extend(run.entry.iter().map(|entry| format!("entry={entry}")));
        settings.extend(run.spec.iter().map(|Spec { key, value }| match value {
            SpecValue::Text(text) => format!("{key}={text}"),
            other => format!("{key}={other:x?}"),
        }));
        settings
    }

    /// The types of a formula's variables. An opcode alone takes the likeliest that start with `ty`.
    fn types(&self, text: &str, parsed: &ParsedFormula) -> Vec<Type> {
        let likeliest = text.trim().parse::<Op>().ok().and_then(|op| {
            let mut signatures = op.signatures_with([self.ty.rows()]);
            signatures.retain(|own| own.operands[0] == self.ty.signless());
            let found = likeliest(&signatures, self.ty.scalar())?;
            Some(found.operands.iter().map(|&ty| signed_like(ty, self.ty.scalar())).collect())
        });
        let own = || parsed.variables().iter().map(|variable| variable.declared.unwrap_or(self.ty)).collect();
        likeliest.unwrap_or_else(own)
    }
}

/// The formula in `text` on some operands, and the variable that each of its scalars takes. It names the operands,
/// or else takes them in order.
fn against(text: &str, operands: &Values, results: &[Type]) -> Result<(Formula, Vec<usize>), Error> {
    let parsed = text.parse::<ParsedFormula>().map_err(Error::Against)?;
    let (variables, is_opcode) = (parsed.variables(), text.trim().parse::<Op>().is_ok());
    let named =
        Vec::from_iter(variables.iter().map(|own| operands.iter().position(|operand| operand.0 == own.name)));
    let chosen = match named.iter().position(Option::is_none) {
        _ if variables.len() == operands.len() && (is_opcode || named.iter().all(Option::is_none)) => {
            Vec::from_iter(0..operands.len())
        }
        None => named.into_iter().flatten().collect(),
        Some(unknown) => {
            let (name, all) = (&variables[unknown].name, list(operands));
            return Err(Error::Input(format!(
                "the formula to compare with has `{name}`, but the code has only {all}"
            )));
        }
    };
    let types = Vec::from_iter(chosen.iter().map(|&operand| operands[operand].1));
    let default = results.first().map_or(Scalar::F32, |ty| ty.scalar());
    let formula = parsed.check(&types, default, None).map_err(Error::Against)?;
    let given = &formula.signature().results;
    let shape = |ty: &Type| (ty.components(), ty.scalar().is_float());
    if !given.iter().map(shape).eq(results.iter().map(shape)) {
        let [given, results] =
            [given, results].map(|types| Vec::from_iter(types.iter().map(Type::to_string)).join(" and "));
        return Err(Error::Input(format!(
            "the formula to compare with gives {given}, but the code gives {results}"
        )));
    }
    let start = |operand: usize| operands[..operand].iter().map(|own| own.1.components()).sum::<usize>();
    let columns = chosen.into_iter().flat_map(|operand| start(operand)..start(operand + 1)).collect();
    Ok((formula, columns))
}

/// Code that has been compiled.
struct Subject {
    title: String,
    module: Option<u32>,
    operands: Values,
    results: Values,
    code: Mapping,
    truth: Mapping,
}

/// Whether each of the results is audited. GLSL passes every parameter by pointer, so the module does not tell a
/// parameter that is `inout` from one that the function only reuses. Beside a return value, the second is the usual case.
fn chosen(names: &[String], operands: &Values, results: &Values, returns: bool) -> Result<Vec<bool>, Error> {
    let has = |values: &Values, name: &String| values.iter().any(|own| own.0 == *name);
    if let Some(unknown) = names.iter().find(|name| !has(results, name)) {
        return Err(Error::Input(format!("there is no result `{unknown}`, only {}", list(results))));
    }
    let is_chosen = |(index, (name, _)): (usize, &(String, Type))| match names {
        [] => !returns || index == 0 || !has(operands, name),
        _ => names.contains(name),
    };
    Ok(results.iter().enumerate().map(is_chosen).collect())
}

impl Subject {
    /// `returns` says whether it is a function whose first result is its return value.
    fn audit(self, options: &Options, returns: bool) -> Result<Audit, Error> {
        let Self { title, module, operands, results, mut code, mut truth } = self;
        if results.is_empty() {
            return Err(Error::Input(format!("{title} has no result")));
        }
        let kept = chosen(&options.results, &operands, &results, returns)?;
        [&mut code, &mut truth].into_iter().for_each(|mapping| mapping.keep_results(&kept));
        let those =
            |wanted| results.iter().zip(&kept).filter(move |own| *own.1 == wanted).map(|own| own.0.clone());
        let (left_out, results) = (those(false).map(|own| own.0).collect(), those(true).collect());
        if !(0.0..f64::INFINITY).contains(&options.abs_tolerance) {
            return Err(Error::Input("the absolute tolerance is not a number from 0 up".to_owned()));
        }
        let variable = |(name, ty, owner)| (Variable { name, values: Interval::finite(ty) }, owner);
        let (mut variables, owners): (Vec<_>, Vec<_>) = scalars(&operands).map(variable).unzip();
        domain::apply(&options.domains, &mut variables, &owners)?;
        let (truth, truth_variables) = match &options.against {
            Some(text) => {
                let (formula, columns) = against(text, &operands, code.results())?;
                (Mapping::real(&formula)?, columns)
            }
            None => (truth, (0..variables.len()).collect()),
        };
        let (settings, against) = (options.settings(), options.against.clone());
        let job = Job { audit: title, module, settings, against, left_out, variables, sampled: false }
            .covering(options.coverage)?;
        let results = scalars(&results).map(|(name, ty, _)| (name, ty)).collect();
        Ok(Audit {
            job,
            results,
            code,
            truth,
            truth_variables,
            tolerance: options.abs_tolerance,
            level: options.run.level,
        })
    }
}

impl Audit {
    /// The audit of a formula, or of an opcode if `text` is only its name.
    ///
    /// # Errors
    /// If the formula is wrong, or an option does not fit it.
    pub fn formula(text: &str, options: &Options) -> Result<Self, Error> {
        if let Some(ty) =
            options.run.declare.iter().filter_map(|declaration| declaration.ty).find(|ty| !ty.is_ieee())
        {
            return Err(Error::Input(format!("float controls apply to f16, f32 and f64, not to {ty}")));
        }
        let parsed = text.parse::<ParsedFormula>().map_err(Error::Formula)?;
        let formula = parsed
            .check(&options.types(text, &parsed), options.ty.scalar(), options.to)
            .map_err(Error::Formula)?;
        let (signature, names) =
            (formula.signature(), parsed.variables().iter().map(|variable| variable.name.clone()));
        let operands = Vec::from_iter(names.zip(signature.operands.iter().copied()));
        let results = Vec::from_iter(
            ["result", "result2"].map(str::to_owned).into_iter().zip(signature.results.iter().copied()),
        );
        let types = Vec::from_iter(signature.results.iter().map(Type::to_string)).join(", ");
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let title = format!("{text} on ({}) -> {types}", list(&operands));
        let (code, truth) =
            (Mapping::of_formula(&formula, options.rules(), options.precise)?, Mapping::real(&formula)?);
        Subject { title, module: None, operands, results, code, truth }.audit(options, false)
    }

    /// The audit of a module's function, by its debug name or as `%ID`. Its results are what it returns, and the
    /// last values of the parameters that it writes; [`Options::results`] chooses among them.
    ///
    /// # Errors
    /// If the module is malformed, the function cannot be run on its own, or an option does not fit it.
    pub fn function(words: &[u32], name: &str, options: &Options) -> Result<Self, Error> {
        let function = Function::new(words, name, &options.run)?;
        let (code, truth) = (function.ranges(options.assumptions)?, function.real_ranges()?);
        let parameters = function.parameters().iter();
        let read = code.parameters().iter().map(|&index| &function.parameters()[index]);
        let operands = Vec::from_iter(read.map(|own| (own.name.clone(), own.ty)));
        let written = parameters.filter(|own| own.is_written).map(|own| (own.name.clone(), own.ty));
        let results =
            Vec::from_iter(function.result().map(|ty| ("result".to_owned(), ty)).into_iter().chain(written));
        let result = function.result().map(|ty| format!(" -> {ty}")).unwrap_or_default();
        let title = format!("{name}({}){result}", list(&operands));
        let module = Some(words.iter().fold(0, |digest, &word| mix(digest ^ u64::from(word))) as u32);
        Subject { title, module, operands, results, code, truth }.audit(options, function.result().is_some())
    }
}
