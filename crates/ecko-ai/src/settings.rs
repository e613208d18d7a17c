//! The `ECKO_AI_*` variables, and where they send a call.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::route::{check_header, check_url};
use crate::{Keys, Route, Service, Trace, Via, check_reasoning};

/// The settings that hold for one call.
pub struct Settings {
    /// Whether the mock answers, whatever else is set.
    pub forces_mock: bool,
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
    /// The most requests in flight to one provider.
    pub concurrency: Option<usize>,
    /// The most requests to one provider in a minute.
    pub requests_per_minute: Option<u32>,
    /// The directory of stored replies.
    pub cache: Option<PathBuf>,
    /// Where calls are logged.
    pub trace: Option<Trace>,
    configured: Via,
    /// The values of [`Keys::VARIABLES`].
    keys: [Option<String>; Keys::VARIABLES.len()],
}

impl Settings {
    /// The variable that forces the mock.
    pub const MOCK: &str = "ECKO_AI_MOCK";

    /// Reads the settings through `variable`, or says which one is invalid.
    pub fn read(variable: &dyn Fn(&str) -> Option<String>) -> Result<Settings, String> {
        let source = Source(variable);
        let keys = Keys::VARIABLES.map(|name| source.text(name));
        let level = |level: &str| check_reasoning(level).map(|()| level.to_owned());
        let configured = Via {
            service: source.parse("ECKO_AI_PROVIDER", Service::named)?,
            model: source.text("ECKO_AI_MODEL"),
            base_url: source.parse("ECKO_AI_BASE_URL", check_url)?,
            key: keys[0].clone(),
            reasoning: source.parse("ECKO_AI_REASONING", level)?,
            ..Via::default()
        };
        let service = configured.service.unwrap_or(Service::OPENAI);
        let embed_model = source.text("ECKO_AI_EMBED_MODEL");
        Ok(Settings {
            forces_mock: source.parse(Settings::MOCK, switch)?.unwrap_or(false),
            embed_model: embed_model.unwrap_or_else(|| service.embed_model.into()),
            max_retries: source.parse("ECKO_AI_MAX_RETRIES", count)?.unwrap_or(3),
            max_calls: source.parse("ECKO_AI_MAX_CALLS", count)?,
            max_tool_rounds: source.parse("ECKO_AI_MAX_TOOL_ROUNDS", count)?.unwrap_or(8),
            tool_timeout: source.timeout("ECKO_AI_TOOL_TIMEOUT_MS", 30_000)?,
            tool_max_result: source.parse("ECKO_AI_TOOL_MAX_RESULT", count)?.unwrap_or(32_768),
            read_timeout: source.timeout("ECKO_AI_READ_TIMEOUT_MS", 1_800_000)?,
            concurrency: source.limit("ECKO_AI_CONCURRENCY", 16)?,
            requests_per_minute: source.limit("ECKO_AI_RPM", 0)?,
            cache: source.text("ECKO_AI_CACHE").map(PathBuf::from),
            trace: source.text("ECKO_AI_TRACE").and_then(Trace::named),
            configured,
            keys,
        })
    }

    /// Where a call goes. `reads_env` says whether the calling code could read a key for itself:
    /// if not, it cannot have one sent to an endpoint of its own choosing either.
    pub fn route(&self, via: Via, reads_env: bool) -> Result<Route, String> {
        via.headers.iter().try_for_each(|(name, _)| check_header(name))?;
        let default = self.configured.service.unwrap_or(Service::OPENAI);
        let service = via.service.unwrap_or(default);
        let configured = Some(&self.configured).filter(|_| service == default);
        let key = match (via.key, configured, &via.base_url) {
            (Some(key), ..) => Some(key.trim().to_owned()).filter(|key| !key.is_empty()),
            (None, None, base_url) if base_url.is_none() || reads_env => self.own_key(service),
            (None, Some(configured), None) => configured.key.clone().or_else(|| {
                // A key that lies in the environment for some other program starts no spending,
                // and `openai` at another address is some other company's server.
                let is_named = via.service.or(configured.service).is_some();
                let is_itself = service != Service::OPENAI || configured.base_url.is_none();
                self.own_key(service).filter(|_| is_named && is_itself)
            }),
            _ => None,
        };
        let base_url = via.base_url.as_deref().map(check_url).transpose();
        let base_url = base_url.map_err(|problem| format!("base_url: {problem}"))?;
        let base_url = base_url.or_else(|| configured?.base_url.clone());
        let model = via.model.or_else(|| configured?.model.clone());
        Ok(Route {
            service,
            model: model.unwrap_or_else(|| service.model.into()),
            options: via.options,
            has_own_url: base_url.is_some(),
            base_url: base_url.unwrap_or_else(|| service.base_url.into()),
            key,
            reasoning: via.reasoning.or_else(|| self.configured.reasoning.clone()),
            headers: via.headers,
        })
    }

    /// The key in the provider's own variable.
    fn own_key(&self, service: &Service) -> Option<String> {
        let set = Keys::VARIABLES.iter().zip(&self.keys);
        set.filter(|(name, _)| service.key_variables.contains(name))
            .find_map(|(_, key)| key.clone())
    }

    /// The keys of the environment, and those of `route`.
    pub fn keys(&self, route: &Route) -> Keys {
        Keys::of(self.keys.iter().flatten().map(String::as_str).chain(route.secrets()))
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

    /// Zero is no limit.
    fn limit<T>(&self, name: &str, default: T) -> Result<Option<T>, String>
    where
        T: FromStr + Default + PartialEq,
    {
        Ok(Some(self.parse(name, count)?.unwrap_or(default)).filter(|limit| *limit != T::default()))
    }

    fn timeout(&self, name: &str, default: u64) -> Result<Option<Duration>, String> {
        Ok(self.limit(name, default)?.map(Duration::from_millis))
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
