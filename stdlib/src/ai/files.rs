//! The images and PDFs that go with a prompt, or come from a tool.

use ecko_ai::File;
use ecko_eval::{Error, Result, Value, Vm};

/// The operand of `on`.
pub(super) fn attached(vm: &Vm, operand: &Value) -> Result<Vec<File>> {
    let items: Vec<&Value> = match operand {
        Value::List(items) => items.iter().collect(),
        one => vec![one],
    };
    let contents = items.into_iter().map(|item| match item {
        Value::Bytes(bytes) => Ok(&**bytes),
        _ => image_bytes(item).ok_or_else(|| {
            Error::bug(format!("`on` expects bytes or an image, got {}", item.type_name())).hint(
                "read a file with `fs.read_bytes(path)`, and pipe text in: `text |> ai \"...\"`",
            )
        }),
    });
    let contents = contents.collect::<Result<Vec<_>>>()?;
    vm.runtime().reserve(contents.iter().map(|bytes| bytes.len()).sum())?;
    let file = |(bytes, number): (&&[u8], usize)| {
        File::new(*bytes).map_err(|problem| Error::bug(format!("`on`, file {number}: {problem}")))
    };
    contents.iter().zip(1..).map(file).collect()
}

/// The encoded file in a value of `std.image`.
pub(super) fn image_bytes(value: &Value) -> Option<&[u8]> {
    let Value::Map(fields) = value else { return None };
    match (fields.get("bytes")?, fields.get("width")?) {
        (Value::Bytes(bytes), Value::Int(_)) => Some(bytes),
        _ => None,
    }
}
