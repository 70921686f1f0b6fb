//! Runs operands through `evaluate`, `evaluate_long`, an `Evaluator` and `Batch` at every level, and compares with expected results.

use floatfold::eval::{LongValue, evaluate_long};
use floatfold::*;

/// An instruction without its operands.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub to: Type,
    pub controls: Controls,
}

impl Instruction {
    pub fn oracle(self, operands: &[Value]) -> Results {
        floatfold::oracle::evaluate(self.op, operands, Some(self.to), self.controls)
    }

    /// The first disagreement of an evaluator with the oracle. All inputs have the same types.
    pub fn check(self, inputs: &[Vec<Value>]) -> Result<(), String> {
        self.check_against(inputs, &inputs.iter().map(|operands| self.oracle(operands)).collect::<Vec<_>>())
    }

    pub fn check_against(self, inputs: &[Vec<Value>], expected: &[Results]) -> Result<(), String> {
        for (operands, expected) in inputs.iter().zip(expected) {
            let actual = floatfold::evaluate(self.op, operands, Some(self.to), self.controls);
            if actual.as_ref().ok() != Some(expected) {
                return Err(self.mismatch("evaluate", operands, &actual, expected));
            }
        }

        self.check_long(&inputs[0], &expected[0])?;

        // Words and columns have no way to hold an undefined operand.
        let is_defined = |operands: &[Value]| operands.iter().all(|operand| operand.bits().is_ok());
        let (inputs, expected): (Vec<_>, Vec<&Results>) =
            inputs.iter().zip(expected).filter(|(x, _)| is_defined(x)).unzip();
        if inputs.is_empty() {
            return Ok(());
        }
        let types: Vec<_> = inputs[0].iter().map(Value::ty).collect();
        let evaluator = Evaluator::new(self.op, &types, Some(self.to), self.controls).unwrap();
        for (operands, expected) in inputs.iter().zip(&expected) {
            // Bits beyond the width must not count.
            let words = operands
                .iter()
                .flat_map(|x| x.components().flatten().map(|bits| bits | !x.ty().scalar().mask()));
            let mut results = vec![!0; evaluator.word_counts()[1]];
            let actual = evaluator.run(&Vec::from_iter(words), &mut results).map(|()| results);
            if actual != expected.iter().flat_map(Value::components).collect() {
                return Err(self.mismatch("an Evaluator", operands, &actual, expected));
            }
        }
        let operands = Buffer::columns(&inputs);
        let operands: Vec<_> = operands.iter().map(Buffer::column).collect();
        for level in Level::available() {
            let refused = |error| format!("{} {types:?} -> {} in a batch: {error}", self.op, self.to);
            let batch = Batch::new(self.op, &types, Some(self.to), self.controls);
            let mut batch = batch.map_err(|error| refused(error.to_string()))?.with_level(level);
            // All ones, so that a lane left unwritten shows.
            let stale = |value: &Value| {
                vec![Buffer::new(value.ty().scalar(), &vec![!0; inputs.len()]); value.ty().components()]
            };
            let mut results: Vec<_> = expected[0].iter().flat_map(stale).collect();
            let mut columns: Vec<_> = results.iter_mut().map(Buffer::column_mut).collect();
            let undefined = batch.run(&operands, &mut columns).map_err(|error| refused(error.to_string()))?;
            for (lane, expected) in expected.iter().enumerate() {
                let actual = results
                    .iter()
                    .enumerate()
                    .map(|(index, column)| (column.get(lane), undefined.get(index, lane)));
                let spelled = |component: Component| (component.unwrap_or(0), component.err());
                if !actual.clone().eq(expected.iter().flat_map(Value::components).map(spelled)) {
                    return Err(self.mismatch(
                        &format!("{level:?}"),
                        inputs[lane],
                        &actual.collect::<Vec<_>>(),
                        expected,
                    ));
                }
            }
        }
        Ok(())
    }

    fn check_long(self, operands: &[Value], expected: &Results) -> Result<(), String> {
        if operands.iter().chain(expected.iter()).any(|value| value.ty().columns() > 1) {
            return Ok(());
        }
        let long = |values: &[Value]| {
            Vec::from_iter(
                values
                    .iter()
                    .map(|x| LongValue { scalar: x.ty().scalar(), components: x.components().collect() }),
            )
        };
        match evaluate_long(self.op, &long(operands), Some((self.to.scalar(), self.to.rows())), self.controls)
        {
            Ok(actual) if actual == long(expected) => Ok(()),
            actual => Err(self.mismatch("evaluate_long", operands, &actual, expected)),
        }
    }

    fn mismatch(
        self,
        path: &str,
        operands: &[Value],
        actual: &dyn std::fmt::Debug,
        expected: &Results,
    ) -> String {
        let Controls { f16, f32, f64, no_signed_wrap, no_unsigned_wrap, saturate } = self.controls;
        format!(
            "{} {operands:?} under [{f16}, {f32}, {f64}, no wrap {no_signed_wrap}/{no_unsigned_wrap}, saturate {saturate}]: \
             {path} gives {actual:x?}, not {expected:?}",
            self.op
        )
    }
}

/// Fails with the first few of some faults.
pub fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults[..faults.len().min(60)].join("\n"));
}

macro_rules! buffers {
    ($($Variant:ident: $Type:ty),*) => {
        /// A column's storage, in the Rust type that users would have.
        #[derive(Clone)]
        enum Buffer {
            $($Variant(Vec<$Type>),)*
        }

        impl Buffer {
            fn new(ty: Scalar, bits: &[u64]) -> Self {
                match ty {
                    $(Scalar::$Variant => Self::$Variant(bits.iter().copied().map(Element::from_word).collect()),)*
                    _ => panic!("no column of {ty}"),
                }
            }

            fn get(&self, lane: usize) -> u64 {
                match self {
                    $(Self::$Variant(lanes) => lanes[lane].word(),)*
                }
            }

            fn column(&self) -> Column<'_> {
                match self {
                    $(Self::$Variant(lanes) => Column::from(&lanes[..]),)*
                }
            }

            fn column_mut(&mut self) -> ColumnMut<'_> {
                match self {
                    $(Self::$Variant(lanes) => ColumnMut::from(&mut lanes[..]),)*
                }
            }
        }
    };
}

buffers! {
    Bool: bool, U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32, U64: u64, I64: i64,
    F16: f16, F32: f32, F64: f64, BF16: bf16, F8E4M3: f8e4m3, F8E5M2: f8e5m2,
    F6E2M3: f6e2m3, F6E3M2: f6e3m2, F4E2M1: f4e2m1, F8E8M0: f8e8m0, MXInt8: mxint8
}

impl Buffer {
    /// One column for each component of each operand.
    fn columns(inputs: &[&Vec<Value>]) -> Vec<Self> {
        let mut columns = Vec::new();
        for (position, operand) in inputs[0].iter().enumerate() {
            for index in 0..operand.ty().components() {
                let bits: Vec<_> =
                    inputs.iter().map(|operands| operands[position].component(index).unwrap()).collect();
                columns.push(Self::new(operand.ty().scalar(), &bits));
            }
        }
        columns
    }
}
