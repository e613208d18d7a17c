//! The providers, where one call goes, and the keys that it must not show.

use std::cmp::Reverse;

use crate::Options;

const REASONING_LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// Anything shorter is a placeholder such as `none` or `ollama`, and may well be a word of a text.
const SHORTEST_KEY: usize = 7;
/// The most texts that Gemini embeds in one request. The others take more.
const BATCH_TEXTS: usize = 100;
/// The most tokens that OpenAI embeds in one request. A token is at least a byte.
const BATCH_BYTES: usize = 300_000;

/// A provider that Ecko knows by name.
#[derive(Debug, PartialEq, Eq)]
pub struct Service {
    /// What scripts and settings call it.
    pub name: &'static str,
    /// The variables that hold its own key. Empty if it needs none.
    pub key_variables: &'static [&'static str],
    pub(crate) base_url: &'static str,
    pub(crate) model: &'static str,
    pub(crate) embed_model: &'static str,
}

impl Service {
    pub(crate) const OPENAI: &Service = &Service {
        name: "openai",
        key_variables: &["OPENAI_API_KEY"],
        base_url: "https://api.openai.com/v1",
        model: "gpt-6-luna",
        embed_model: "text-embedding-3-small",
    };
    pub(crate) const OPENROUTER: &Service = &Service {
        name: "openrouter",
        key_variables: &["OPENROUTER_API_KEY"],
        base_url: "https://openrouter.ai/api/v1",
        model: "openai/gpt-6-luna",
        embed_model: "openai/text-embedding-3-small",
    };
    pub(crate) const OLLAMA: &Service = &Service {
        name: "ollama",
        key_variables: &[],
        base_url: "http://localhost:11434",
        model: "llama3.2",
        embed_model: "nomic-embed-text",
    };
    pub(crate) const ANTHROPIC: &Service = &Service {
        name: "anthropic",
        key_variables: &["ANTHROPIC_API_KEY"],
        base_url: "https://api.anthropic.com/v1",
        model: "claude-haiku-5-5",
        embed_model: "",
    };
    pub(crate) const GEMINI: &Service = &Service {
        name: "gemini",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        model: "gemini-4-hydrogen",
        embed_model: "gemini-embedding-2",
    };
    const ALL: [&Service; 5] = [
        Service::OPENAI,
        Service::ANTHROPIC,
        Service::GEMINI,
        Service::OLLAMA,
        Service::OPENROUTER,
    ];

    /// What each is called.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Service::ALL.into_iter().map(|service| service.name)
    }

    /// The service called `name`.
    pub fn named(name: &str) -> Result<&'static Service, String> {
        Service::ALL.into_iter().find(|service| service.name == name).ok_or_else(|| {
            let names = Service::names().collect::<Vec<_>>().join(", ");
            format!("unknown provider '{name}': use one of {names}")
        })
    }
}

/// Refuses a reasoning level that no provider has.
pub fn check_reasoning(level: &str) -> Result<(), String> {
    if REASONING_LEVELS.contains(&level) {
        return Ok(());
    }
    Err(format!("unknown reasoning level '{level}': use one of {}", REASONING_LEVELS.join(", ")))
}

/// `texts` in order, in batches that every provider embeds in one request.
pub fn embedding_batches(mut texts: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let mut room = BATCH_BYTES;
        let fits = |text: &&String| room.checked_sub(text.len()).map(|left| room = left).is_some();
        // A text that is too long by itself is for the provider to refuse.
        let count = texts.iter().take(BATCH_TEXTS).take_while(fits).count().max(1);
        texts.split_off(..count)
    })
}

/// Refuses a header that would take the request, and its key, to another server or garble it.
pub(crate) fn check_header(name: &str) -> Result<(), String> {
    let is_fixed = |fixed: &&&str| name.eq_ignore_ascii_case(fixed);
    match ["host", "content-length", "transfer-encoding"].iter().find(is_fixed) {
        Some(fixed) => Err(format!("headers: `{fixed}` can't be set")),
        None => Ok(()),
    }
}

/// The message leaves the value out, since a URL may hold a password.
pub(crate) fn check_url(text: &str) -> Result<String, String> {
    match text.starts_with("http://") || text.starts_with("https://") {
        true => Ok(text.to_owned()),
        false => Err("expected a URL that starts with http:// or https://".into()),
    }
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
    /// HTTP headers to add, or to send in place of Ecko's own.
    pub headers: Vec<(String, String)>,
    /// How the model is to write.
    pub options: Options,
}

/// Where one call goes.
#[derive(Clone)]
pub struct Route {
    /// The provider.
    pub service: &'static Service,
    /// The model.
    pub model: String,
    /// The [options](crate::Request::options) for its requests.
    pub options: Options,
    pub(crate) base_url: String,
    /// Whether a setting or the script gave the base URL.
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    pub(crate) has_own_url: bool,
    pub(crate) key: Option<String>,
    pub(crate) reasoning: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
}

impl Route {
    /// The endpoint.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// Whether the provider needs a key and there is none, in a header either.
    pub fn lacks_key(&self) -> bool {
        let has_key = self.key.is_some() || self.credentials().next().is_some();
        !self.service.key_variables.is_empty() && !has_key
    }

    /// The headers and the parameters of the URL whose names say that they hold a key.
    fn credentials(&self) -> impl Iterator<Item = &str> {
        let query = self.base_url.split_once('?').map_or("", |(_, query)| query);
        let parameters = query.split('&').filter_map(|parameter| parameter.split_once('='));
        let headers = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        headers.chain(parameters).filter_map(|(name, value)| {
            let name = name.to_ascii_lowercase();
            let words = ["auth", "key", "token", "secret", "sig", "password", "cookie"];
            // The last word leaves out a scheme, such as `Bearer`.
            value.split_whitespace().last().filter(|_| words.iter().any(|word| name.contains(word)))
        })
    }

    /// What of it has to be redacted. Any header may be a gateway's password.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let headers = self.headers.iter().map(|(_, value)| value.as_str());
        self.key.as_deref().into_iter().chain(self.credentials()).chain(headers)
    }
}

/// The keys that are known, so that they can be kept out of whatever is shown or stored.
#[derive(Clone, Default)]
pub struct Keys(Vec<String>);

impl Keys {
    /// The variables that hold one: Ecko's own, and then each provider's.
    pub const VARIABLES: [&str; 6] = [
        "ECKO_AI_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "ANTHROPIC_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
    ];

    pub(crate) fn of<'a>(keys: impl Iterator<Item = &'a str>) -> Keys {
        let mut keys: Vec<_> =
            keys.filter(|key| key.len() >= SHORTEST_KEY).map(str::to_owned).collect();
        // A key that holds another has to go first, or the rest of it would show.
        keys.sort_by_key(|key| Reverse(key.len()));
        keys.dedup();
        Keys(keys)
    }

    /// `text` with `[secret]` in place of each key.
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, key| text.replace(key, "[secret]"))
    }
}
