//! `model(...)`, and the operand of `via`.

use ecko_ai::{Service, Via, check_reasoning};
use ecko_eval::{Error, Map, Native, Result, Value, Vm, native};

use crate::encode_json;

/// A model and how to ask it, for `via`. What is left out is as configured, so `model(temperature: 0)`
/// changes only that. `max_tokens` bounds each reply. `headers` go with each request, and `extra`
/// holds fields to add to it, in the provider's own terms. The key and the headers are held as
/// secrets. A provider that cannot honour an option raises.
///
/// ```ecko
/// let local = model("ollama", "llama3.2", reasoning: "low")
/// print(local.provider, model(temperature: 0).temperature)  # => ollama 0
/// ```
#[native]
#[allow(clippy::too_many_arguments)]
pub(super) fn model(
    vm: &mut Vm,
    provider: Option<Value>,
    name: Option<Value>,
    #[named] base_url: Option<Value>,
    #[named] key: Option<Value>,
    #[named] reasoning: Option<Value>,
    #[named] temperature: Option<Value>,
    #[named] top_p: Option<Value>,
    #[named] max_tokens: Option<Value>,
    #[named] seed: Option<Value>,
    #[named] headers: Option<Value>,
    #[named] extra: Option<Value>,
) -> Result<Map> {
    let hidden = |value: Value| if value.is_null() { value } else { value.into_secret() };
    let headers = headers.map(|headers| match &headers {
        Value::Map(all) => all
            .iter()
            .map(|(name, value)| (name.clone(), hidden(value.clone())))
            .collect::<Map>()
            .into(),
        _ => headers,
    });
    let options = [
        ("provider", provider),
        ("model", name),
        ("base_url", base_url),
        ("key", key.map(hidden)),
        ("reasoning", reasoning),
        ("temperature", temperature),
        ("top_p", top_p),
        ("max_tokens", max_tokens),
        ("seed", seed),
        ("headers", headers),
        ("extra", extra),
    ];
    let given = options.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let fields: Map = given.filter(|(_, value)| !value.is_null()).collect();
    read_model(vm, &fields).map(|_| fields)
}

/// The operand of `via`, if there is one.
pub(super) fn read_via(vm: &mut Vm, via: Option<&Value>) -> Result<Via> {
    match via {
        None => Ok(Via::default()),
        Some(Value::Str(name)) => Ok(Via { model: Some(name.to_string()), ..Via::default() }),
        Some(Value::Map(fields)) => read_model(vm, fields),
        Some(other) => Err(Error::bug(format!(
            "`via` expects a model's name or model(...), got {}",
            other.type_name()
        ))),
    }
}

fn revealed(value: &Value) -> &Value {
    if let Value::Secret(inner) = value { inner } else { value }
}

/// An int, a finite float or a decimal that is not negative.
pub(super) fn amount(value: &Value) -> Option<f64> {
    let is_number = matches!(value, Value::Int(_) | Value::Float(_) | Value::Decimal(_));
    let number = is_number.then(|| value.to_string().parse::<f64>().ok())??;
    (number.is_finite() && number >= 0.0).then_some(number)
}

fn read_model(vm: &mut Vm, fields: &Map) -> Result<Via> {
    let mut via = Via::default();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let wrong = |what: &str| {
            let is_number = matches!(value, Value::Int(_) | Value::Float(_));
            let got = if is_number { value.brief() } else { value.type_name().to_owned() };
            Error::bug(format!("a model's `{name}` is {what}, got {got}"))
        };
        let text =
            |value: &Value| value.as_str().map(str::to_owned).ok_or_else(|| wrong("a string"));
        let options = &mut via.options;
        match name.as_str() {
            "provider" => {
                let unknown = |problem| {
                    Error::bug(problem).hint("to name only a model, write `model(name: ...)`")
                };
                via.service = Some(Service::named(&text(value)?).map_err(unknown)?);
            }
            "model" => via.model = Some(text(value)?),
            "base_url" => via.base_url = Some(text(value)?),
            "key" => via.key = Some(text(revealed(value))?),
            "reasoning" => {
                check_reasoning(via.reasoning.insert(text(value)?)).map_err(Error::bug)?
            }
            "temperature" => {
                options.temperature =
                    Some(amount(value).ok_or_else(|| wrong("a number of 0 or more"))?);
            }
            "top_p" => {
                let share = amount(value).filter(|share| *share <= 1.0);
                options.top_p = Some(share.ok_or_else(|| wrong("a number from 0 to 1"))?);
            }
            "max_tokens" => {
                let count = value.as_int().filter(|count| *count > 0);
                options.max_tokens =
                    Some(count.ok_or_else(|| wrong("an int of 1 or more"))? as u64);
            }
            "seed" => options.seed = Some(value.as_int().ok_or_else(|| wrong("an int"))?),
            "headers" => {
                via.headers = read_headers(value).ok_or_else(|| wrong("a map of strings"))?
            }
            "extra" => {
                let json = encode_json(vm, "a model's `extra`", value, false)?;
                options.extra = serde_json::from_str(&json).map_err(|_| wrong("a map"))?;
            }
            _ => return Err(Error::bug(format!("a model has no option `{name}`"))),
        }
    }
    Ok(via)
}

fn read_headers(headers: &Value) -> Option<Vec<(String, String)>> {
    let Value::Map(headers) = headers else { return None };
    let header = |(name, value): (&ecko_eval::Str, _)| {
        Some((name.to_string(), revealed(value).as_str()?.to_owned()))
    };
    headers.iter().map(header).collect()
}
