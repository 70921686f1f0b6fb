//! Runs operands through `evaluate` and through `Batch` at every level, and compares with expected results.

use floatfold::{
    Batch, Column, ColumnMut, Component, Controls, Level, Op, Results, Scalar, Type, Value, f16,
};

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

        // Columns have no way to hold an undefined operand.
        let is_defined = |operands: &[Value]| operands.iter().all(|operand| operand.bits().is_ok());
        let (inputs, expected): (Vec<_>, Vec<&Results>) =
            inputs.iter().zip(expected).filter(|(x, _)| is_defined(x)).unzip();
        if inputs.is_empty() {
            return Ok(());
        }
        let types: Vec<_> = inputs[0].iter().map(Value::ty).collect();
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

    fn mismatch(
        self,
        path: &str,
        operands: &[Value],
        actual: &dyn std::fmt::Debug,
        expected: &Results,
    ) -> String {
        let Controls { f16, f32, f64, no_signed_wrap, no_unsigned_wrap } = self.controls;
        format!(
            "{} {operands:?} under [{f16}, {f32}, {f64}, no wrap {no_signed_wrap}/{no_unsigned_wrap}]: \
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
    ($($Variant:ident: $Type:ty, $from_bits:expr, $to_bits:expr;)*) => {
        /// A column's storage, in the Rust type that users would have.
        #[derive(Clone)]
        enum Buffer {
            $($Variant(Vec<$Type>),)*
        }

        impl Buffer {
            fn new(ty: Scalar, bits: &[u64]) -> Self {
                match ty {
                    $(Scalar::$Variant => Self::$Variant(bits.iter().copied().map($from_bits).collect()),)*
                }
            }

            fn get(&self, lane: usize) -> u64 {
                match self {
                    $(Self::$Variant(lanes) => u64::from($to_bits(lanes[lane])),)*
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
    Bool: bool, |x| x != 0, u8::from;
    U8: u8, |x| x as u8, u8::from;
    I8: i8, |x| x as i8, i8::cast_unsigned;
    U16: u16, |x| x as u16, u16::from;
    I16: i16, |x| x as i16, i16::cast_unsigned;
    U32: u32, |x| x as u32, u32::from;
    I32: i32, |x| x as i32, i32::cast_unsigned;
    U64: u64, u64::from, u64::from;
    I64: i64, u64::cast_signed, i64::cast_unsigned;
    F16: f16, |x| f16::from_bits(x as u16), f16::to_bits;
    F32: f32, |x| f32::from_bits(x as u32), f32::to_bits;
    F64: f64, f64::from_bits, f64::to_bits;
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
