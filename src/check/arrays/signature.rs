//! The signature that a set of arrays is meant to have.

use crate::array::layout::{Layout, View};
use crate::array::{Array, Header};
use crate::check::{Cause, FileError, Options, choose_signature};
use crate::eval::{Op, Signature};
use crate::number::{Scalar, Type};

/// Whether it is what `numpy.save` makes of a Python number. NumPy gives that the type of the other operands.
pub fn is_python_number(header: &Header) -> bool {
    header.shape.is_empty() && matches!(header.scalar, Scalar::F64 | Scalar::I64)
}

struct Arrays<'a> {
    all: &'a [Array<'a>],
    operands: usize,
}

/// The signature for `all`, of which the first `operands` are operands, and how they then make up cases.
pub fn choose(
    op: Op,
    all: &[Array],
    operands: usize,
    options: &Options,
) -> Result<(Signature, Layout), FileError> {
    let arrays = Arrays { all, operands };
    let mut signatures = op.signatures();
    signatures.retain(|found| arrays.has_arity_of(found));
    if signatures.is_empty() {
        return Err(Cause::ArrayCount { op, operands, results: all.len() - operands }.into());
    }
    let candidates = arrays.first_types(op, options.ty)?;
    for &ty in &candidates {
        // The headers' own types come first.
        for may_convert in [false, true] {
            let fits =
                |found: &Signature| arrays.has_arity_of(found) && arrays.fit(found, may_convert).is_ok();
            match choose_signature(op, ty, options.to, fits) {
                Err(Cause::NoSignature { .. }) => {}
                chosen => {
                    let signature = chosen?;
                    return arrays.fit(&signature, may_convert).map(|layout| (signature, layout));
                }
            }
        }
    }

    // The signature that comes closest shows which array is to blame.
    let near =
        candidates.iter().flat_map(|ty| signatures.iter().filter(|found| found.operands[0] == ty.signless()));
    let near = near.filter(|found| options.to.is_none_or(|to| found.results[0] == to.signless()));
    let closest = near.min_by_key(|found| arrays.views(found, true).filter(Result::is_err).count());
    let blame = closest.and_then(|found| arrays.fit(found, true).err());
    Err(blame.unwrap_or_else(|| {
        let ty = candidates[0];
        let takes_floats = signatures.iter().all(|found| found.operands[0].scalar().is_float());
        match Scalar::float(ty.scalar().width()) {
            Some(float) if takes_floats && options.ty.is_none() && is_unsigned(ty.scalar()) => {
                Cause::MaybeBits { op, found: ty.scalar(), float }.at(all[0].name())
            }
            _ => Cause::NoSignature { op, ty }.into(),
        }
    }))
}

fn is_unsigned(scalar: Scalar) -> bool {
    scalar.is_integer() && !scalar.is_signed()
}

impl Arrays<'_> {
    fn headers(&self) -> impl Iterator<Item = &Header> {
        self.all.iter().filter_map(Array::header)
    }

    /// The types that the first operand may have, the likeliest first.
    fn first_types(&self, op: Op, named: Option<Type>) -> Result<Vec<Type>, FileError> {
        let first = self.all[..self.operands].first().and_then(Array::header);
        if named.is_none() && first.is_some_and(|header| header.is_opaque) {
            return Err(Cause::NeedsOption { what: "format of its one-byte values", option: "type" }
                .at(self.all[0].name()));
        }
        let scalar = named.map(Type::scalar).or(first.map(|header| header.scalar));
        let mut scalars =
            vec![scalar.ok_or(Cause::NeedsOption { what: "type of raw values", option: "type" })?];
        if named.is_none() && first.is_some_and(is_python_number) {
            scalars.extend(self.headers().map(|header| header.scalar));
        }
        if scalars[0].is_integer() {
            scalars.push(Scalar::Bool);
        }
        let shapes = match (named, first) {
            (Some(named), _) if named.components() > 1 => vec![[named.rows() as u64, named.columns() as u64]],
            (_, Some(first)) if !op.is_componentwise() => self.first_shapes(op, first, named)?,
            _ => vec![[1, 1]],
        };
        let shaped = |scalar| {
            shapes
                .iter()
                .filter_map(move |&[rows, columns]| Type::new(scalar, rows as usize, columns as usize))
        };
        Ok(scalars.into_iter().flat_map(shaped).collect())
    }

    /// The rows and columns that its last axes may give the first operand of an opcode on whole vectors.
    fn first_shapes(&self, op: Op, first: &Header, named: Option<Type>) -> Result<Vec<[u64; 2]>, FileError> {
        let takes_vectors = || op.signatures().iter().any(|found| found.operands[0].components() > 1);
        let is_all_flat = self.headers().all(|header| header.shape.len() < 2);
        Ok(match first.shape[..] {
            [] => vec![[1, 1]],
            [rows] if is_all_flat => vec![[1, 1], [rows, 1]],
            [rows] => vec![[rows, 1], [1, 1]],
            // Taking planes of shape (3, h, w) as scalars would reject nearly every result.
            [.., last] if last > 4 && named.is_none() && takes_vectors() => {
                let cause = Cause::NotVectors { shape: first.shape.clone(), op, scalar: first.scalar };
                return Err(cause.at(self.all[0].name()));
            }
            [.., columns, rows] => {
                let takes_matrices = op.signatures().iter().any(|found| found.operands[0].columns() > 1);
                Vec::from_iter(
                    takes_matrices.then_some([rows, columns]).into_iter().chain([[rows, 1], [1, 1]]),
                )
            }
        })
    }

    fn has_arity_of(&self, signature: &Signature) -> bool {
        (signature.operands.len(), signature.results.len()) == (self.operands, self.all.len() - self.operands)
    }

    /// Each array as values of its type in the signature. A raw one has no view.
    fn views(
        &self,
        signature: &Signature,
        may_convert: bool,
    ) -> impl Iterator<Item = Result<Option<View>, FileError>> {
        let types = signature.operands.iter().chain(&signature.results);
        self.all.iter().zip(types).enumerate().map(move |(index, (array, &ty))| {
            let Some(header) = array.header() else { return Ok(None) };
            let (found, wanted) = (header.scalar, ty.scalar());
            let is_bits = is_unsigned(found) && found.size() == wanted.size();
            let is_boolean = found.is_integer() && wanted == Scalar::Bool;
            let is_number = index < self.operands
                && is_python_number(header)
                && (wanted.is_float() || found.is_integer());
            // ml_dtypes names E5M2 in the file, so opaque bytes are one of its other formats.
            let is_excluded = header.is_opaque && (!wanted.is_narrow() || wanted == Scalar::F8E5M2);
            if is_excluded
                || found.signless() != wanted.signless()
                    && !(may_convert && (is_bits || is_boolean || is_number))
            {
                return Err(Cause::ArrayType { found, wanted }.at(array.name()));
            }
            let misshapen = || Cause::Shape { shape: header.shape.clone(), ty }.at(array.name());
            View::new(header, ty).ok_or_else(misshapen).map(Some)
        })
    }

    fn fit(&self, signature: &Signature, may_convert: bool) -> Result<Layout, FileError> {
        let views = self.views(signature, may_convert).collect::<Result<Vec<_>, _>>()?;
        let (operands, results) = views.split_at(self.operands);
        Layout::new(operands, results).ok_or_else(|| {
            let shapes = self
                .all
                .iter()
                .filter_map(|array| Some((array.name().to_owned(), array.header()?.shape.clone())));
            Cause::Shapes(shapes.collect()).into()
        })
    }
}
