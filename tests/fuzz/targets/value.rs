//! The value parser, and an instruction as `eval` takes it: `OP TYPE[>TO] OPERAND...`.

use std::error::Error;

use floatfold::{Controls, Op, Scalar, Value, evaluate};

/// A value reads back from its bits and from its decimal, in which all NaNs look alike.
fn reads_back(value: &Value) {
    let ty = value.ty().scalar();
    for bits in value.components().flatten() {
        for text in [ty.hex(bits), ty.decimal(bits)].iter().filter(|text| *text != "nan") {
            assert_eq!(Value::parse(text, ty.into()), Ok(Value::from_bits(ty, bits)), "{text}");
        }
    }
}

fn instruction(text: &str) -> Result<(), Box<dyn Error>> {
    let words: Vec<_> = text.split(' ').collect();
    let [op, types, operands @ ..] = &words[..] else { return Err("too few words".into()) };
    let (ty, to) = types.split_once('>').map_or((*types, None), |(ty, to)| (ty, Some(to)));
    let op: Op = op.parse()?;
    let (operands, to) = op.read_operands(ty.parse()?, operands, to.map(str::parse).transpose()?)?;
    let results = evaluate(op, &operands, Some(to), Controls::default());
    operands.iter().chain(&*results.expect("operands that were read fit")).for_each(reads_back);
    Ok(())
}

/// Tries the last word as every scalar type, and the whole as an instruction.
pub fn check(input: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(input).map_err(|error| error.to_string())?;
    let last = text.rsplit(' ').next().unwrap_or(text);
    Scalar::ALL.iter().flat_map(|&ty| Value::parse(last, ty.into())).for_each(|value| reads_back(&value));
    instruction(text).map_err(|error| error.to_string())
}
