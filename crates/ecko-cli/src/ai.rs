//! The flags for models. There is none for the key, since a command line shows in
//! process lists and shell histories.

use clap::builder::PossibleValuesParser;
use ecko::Builder;
use ecko_ai::Service;

#[derive(clap::Args, Default)]
#[group(id = "ai")]
#[command(next_help_heading = "Models")]
pub struct Options {
    /// Who answers `ai`
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Service::names()))]
    provider: Option<String>,
    /// The model to ask
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Have the mock make up every answer, in place of a model
    #[arg(long, conflicts_with = "record")]
    mock: bool,
    /// Keep replies in .ecko-cache, and use them again
    #[arg(long)]
    cache: bool,
    /// Log each model call to stderr, as a line of JSON
    #[arg(long)]
    trace: bool,
    /// Run a test file against the model, and write the recordings that it replays
    #[arg(long)]
    pub record: bool,
}

impl Options {
    pub fn apply(&self, builder: Builder) -> Builder {
        let variables = [
            ("ECKO_AI_PROVIDER", self.provider.as_deref()),
            ("ECKO_AI_MODEL", self.model.as_deref()),
            ("ECKO_AI_CACHE", self.cache.then_some(".ecko-cache")),
            ("ECKO_AI_TRACE", self.trace.then_some("stderr")),
        ];
        let builder = if self.mock { builder.mock_ai() } else { builder };
        let given = variables.into_iter().filter(|(_, value)| value.is_some());
        given.fold(builder, |builder, (name, value)| builder.variable(name, value))
    }
}
