//! The `ECKO_AI_*` variables, and where they send a call.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::Trace;

const REASONING_LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// Anything shorter is a placeholder such as `none` or `ollama`, and may well be a word of a text.
const SHORTEST_KEY: usize = 7;

/// A service that speaks OpenAI's protocol.
#[derive(Debug, PartialEq, Eq)]
pub struct Service {
    /// What scripts and settings call it.
    pub name: &'static str,
    base_url: &'static str,
    model: &'static str,
    embed_model: &'static str,
    /// `None` if it needs no key.
    key_variable: Option<&'static str>,
}

impl Service {
    pub(crate) const OPENAI: &Service = &Service {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        model: "gpt-4o-mini",
        embed_model: "text-embedding-3-small",
        key_variable: Some("OPENAI_API_KEY"),
    };
    pub(crate) const OPENROUTER: &Service = &Service {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        model: "openai/gpt-4o-mini",
        embed_model: "openai/text-embedding-3-small",
        key_variable: Some("OPENROUTER_API_KEY"),
    };
    pub(crate) const OLLAMA: &Service = &Service {
        name: "ollama",
        base_url: "http://localhost:11434/v1",
        model: "llama3.2",
        embed_model: "nomic-embed-text",
        key_variable: None,
    };

    /// The service called `name`.
    pub fn named(name: &str) -> Result<&'static Service, String> {
        let all = [Service::OPENAI, Service::OPENROUTER, Service::OLLAMA];
        let unknown = || format!("unknown provider '{name}': use openai, openrouter or ollama");
        all.into_iter().find(|service| service.name == name).ok_or_else(unknown)
    }
}

/// Refuses a reasoning level that no provider has.
pub fn check_reasoning(level: &str) -> Result<(), String> {
    if REASONING_LEVELS.contains(&level) {
        return Ok(());
    }
    Err(format!("unknown reasoning level '{level}': use one of {}", REASONING_LEVELS.join(", ")))
}

/// What a script says about where one call goes.
#[derive(Clone, Default)]
pub struct Via {
    /// The provider, if not the configured one.
    pub service: Option<&'static Service>,
    /// The model.
    pub model: Option<String>,
    /// The endpoint.
    pub base_url: Option<String>,
    /// The key.
    pub key: Option<String>,
    /// The reasoning level.
    pub reasoning: Option<String>,
}

/// Where one call goes.
#[derive(Clone)]
pub struct Route {
    /// The provider.
    pub service: &'static Service,
    /// The model.
    pub model: String,
    pub(crate) base_url: String,
    pub(crate) key: Option<String>,
    pub(crate) reasoning: Option<String>,
}

impl Route {
    /// The endpoint.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// Whether the provider needs a key and there is none.
    pub fn lacks_key(&self) -> bool {
        self.service.key_variable.is_some() && self.key.is_none()
    }
}

/// The keys that are known, so that they can be kept out of whatever is shown or stored.
#[derive(Clone, Default)]
pub struct Keys(Vec<String>);

impl Keys {
    /// The variables that hold one.
    pub const VARIABLES: [&str; 3] = ["ECKO_AI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"];

    /// `text` with `[secret]` in place of each key.
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, key| text.replace(key, "[secret]"))
    }
}

/// The settings that hold for one call.
pub struct Settings {
    /// Whether the mock answers, whatever else is set.
    pub forces_mock: bool,
    /// Whether a provider, model or endpoint was chosen, so that the mock would be a surprise.
    pub expects_model: bool,
    /// The model of `embed`.
    pub embed_model: String,
    /// How often a reply that does not fit, or that breaks a contract, is asked for again.
    pub max_retries: u32,
    /// The budget of requests.
    pub max_calls: Option<usize>,
    /// Requests in one tool loop.
    pub max_tool_rounds: u32,
    /// The time that one tool may take.
    pub tool_timeout: Option<Duration>,
    /// The bytes of a tool's result that the model gets.
    pub tool_max_result: usize,
    /// The longest silence of a provider.
    pub read_timeout: Option<Duration>,
    /// The directory of stored replies.
    pub cache: Option<PathBuf>,
    /// Where calls are logged.
    pub trace: Option<Trace>,
    configured: Route,
    /// The values of [`Keys::VARIABLES`].
    keys: [Option<String>; 3],
}

impl Settings {
    /// The variable that forces the mock.
    pub const MOCK: &str = "ECKO_AI_MOCK";

    /// Reads the settings through `variable`, or says which one is invalid.
    pub fn read(variable: &dyn Fn(&str) -> Option<String>) -> Result<Settings, String> {
        let source = Source(variable);
        let service = source.parse("ECKO_AI_PROVIDER", Service::named)?.unwrap_or(Service::OPENAI);
        let keys = Keys::VARIABLES.map(|name| source.text(name));
        let level = |level: &str| check_reasoning(level).map(|()| level.to_owned());
        let configured = Route {
            service,
            model: source.text("ECKO_AI_MODEL").unwrap_or_else(|| service.model.into()),
            base_url: source
                .parse("ECKO_AI_BASE_URL", url)?
                .unwrap_or_else(|| service.base_url.into()),
            key: keys[0].clone(),
            reasoning: source.parse("ECKO_AI_REASONING", level)?,
        };
        let embed_model = source.text("ECKO_AI_EMBED_MODEL");
        Ok(Settings {
            forces_mock: source.parse(Settings::MOCK, switch)?.unwrap_or(false),
            expects_model: ["ECKO_AI_PROVIDER", "ECKO_AI_MODEL", "ECKO_AI_BASE_URL"]
                .iter()
                .any(|name| source.text(name).is_some()),
            embed_model: embed_model.unwrap_or_else(|| service.embed_model.into()),
            max_retries: source.parse("ECKO_AI_MAX_RETRIES", count)?.unwrap_or(3),
            max_calls: source.parse("ECKO_AI_MAX_CALLS", count)?,
            max_tool_rounds: source.parse("ECKO_AI_MAX_TOOL_ROUNDS", count)?.unwrap_or(8),
            tool_timeout: source.timeout("ECKO_AI_TOOL_TIMEOUT_MS", 30_000)?,
            tool_max_result: source.parse("ECKO_AI_TOOL_MAX_RESULT", count)?.unwrap_or(32_768),
            read_timeout: source.timeout("ECKO_AI_READ_TIMEOUT_MS", 120_000)?,
            cache: source.text("ECKO_AI_CACHE").map(PathBuf::from),
            trace: source.text("ECKO_AI_TRACE").and_then(Trace::named),
            configured,
            keys,
        })
    }

    /// Where a call goes. `reads_env` says whether the calling code could read a key for itself:
    /// if not, it cannot have one sent to an endpoint of its own choosing either.
    pub fn route(&self, via: Via, reads_env: bool) -> Result<Route, String> {
        let service = via.service.unwrap_or(self.configured.service);
        let mut route = self.configured.clone();
        if service != route.service {
            let own = Keys::VARIABLES.iter().position(|name| Some(*name) == service.key_variable);
            let trusted = via.base_url.is_none() || reads_env;
            route.key = own.filter(|_| trusted).and_then(|index| self.keys[index].clone());
            (route.service, route.model) = (service, service.model.into());
            route.base_url = service.base_url.into();
        } else if via.base_url.is_some() {
            route.key = None;
        }
        if let Some(base_url) = via.base_url {
            route.base_url = url(&base_url).map_err(|problem| format!("base_url: {problem}"))?;
        }
        if let Some(key) = via.key {
            route.key = Some(key.trim().to_owned()).filter(|key| !key.is_empty());
        }
        route.model = via.model.unwrap_or(route.model);
        route.reasoning = via.reasoning.or(route.reasoning);
        Ok(route)
    }

    /// The keys of the environment, and the one of `route`.
    pub fn keys(&self, route: &Route) -> Keys {
        let all = self.keys.iter().chain([&route.key]).flatten();
        Keys(all.filter(|key| key.len() >= SHORTEST_KEY).cloned().collect())
    }
}

struct Source<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Source<'_> {
    /// An empty variable counts as unset.
    fn text(&self, name: &str) -> Option<String> {
        Some((self.0)(name)?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn parse<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let parsed = self.text(name).map(|text| parse(&text)).transpose();
        parsed.map_err(|problem| format!("{name}: {problem}"))
    }

    /// Zero is no timeout.
    fn timeout(&self, name: &str, default: u64) -> Result<Option<Duration>, String> {
        let ms = self.parse(name, count)?.unwrap_or(default);
        Ok((ms > 0).then(|| Duration::from_millis(ms)))
    }
}

fn count<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("expected a whole number of 0 or more, got '{text}'"))
}

fn switch(text: &str) -> Result<bool, String> {
    match text {
        "1" | "0" => Ok(text == "1"),
        _ => Err(format!("expected 1 or 0, got '{text}'")),
    }
}

/// The message leaves the value out, since a URL may hold a password.
fn url(text: &str) -> Result<String, String> {
    match text.starts_with("http://") || text.starts_with("https://") {
        true => Ok(text.trim_end_matches('/').to_owned()),
        false => Err("expected a URL that starts with http:// or https://".into()),
    }
}
