//! The text of a prompt, with what is piped into it.

use ecko_ai::File;
use ecko_eval::sync::Task;
use ecko_eval::{Error, Form, Result, Value, Vm};

/// The prompt. If its input had to be quoted, also how it reads without quotes.
pub(super) fn write(
    vm: &mut Vm,
    prompt: &Value,
    input: Option<&Value>,
) -> Result<(String, Option<String>)> {
    [prompt].into_iter().chain(input).try_for_each(refuse_unfinished)?;
    let mut plain = String::new();
    vm.display(prompt, &mut plain)?;
    let Some(input) = input else { return Ok((plain, None)) };
    if matches!(input, Value::Bytes(bytes) if File::new(&**bytes).is_ok()) {
        return Err(Error::bug("an image or PDF can't be piped into a prompt")
            .hint("attach it: `ai \"...\" on file`"));
    }
    plain += "\n\n";
    let start = plain.len();
    vm.display(input, &mut plain)?;
    if input.as_str().is_some() || !needs_quotes(input) {
        return Ok((plain, None));
    }
    let mut quoted = plain[..start].to_owned();
    vm.show(input, Form::Inspect, &mut quoted)?;
    Ok((quoted, Some(plain)))
}

/// The model would get `<task>` or `<fn>`, and answer all the same.
fn refuse_unfinished(value: &Value) -> Result<()> {
    let first = match value {
        Value::List(items) if !items.is_empty() => &items[0],
        _ => value,
    };
    let hint = match first {
        Value::Function(_) => {
            "call it; a pipe inside a lambda needs braces: `fn(x) { x |> ai ... }`"
        }
        _ if first.as_object::<Task>().is_some() => "write `await` for its result",
        _ => return Ok(()),
    };
    Err(Error::bug(format!("a {} can't be sent to a model", first.type_name())).hint(hint))
}

/// Whether some string in a collection would run into its neighbours, or pass for another type.
fn needs_quotes(value: &Value) -> bool {
    let mut left = vec![value];
    while let Some(value) = left.pop() {
        match value {
            Value::List(items) => left.extend(items.iter()),
            Value::Map(fields) => left.extend(fields.iter().map(|(_, value)| value)),
            Value::Struct(record) => left.extend(record.values()),
            Value::Str(text) if is_ambiguous(text) => return true,
            _ => {}
        }
    }
    false
}

fn is_ambiguous(text: &str) -> bool {
    text.contains([',', ':', '[', ']', '{', '}', '\n'])
        || text.trim() != text
        || ["", "true", "false", "null"].contains(&text)
        || text.parse::<f64>().is_ok()
}
