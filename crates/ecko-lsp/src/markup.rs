//! Documentation, in the form that the editor can show.

use lsp_types::{MarkupContent, MarkupKind};
use serde_json::Value;

#[derive(Clone, Copy)]
pub(crate) enum Markup {
    Markdown,
    Plain,
}

impl Markup {
    /// `formats` is a list in the editor's capabilities, the preferred one first.
    pub fn among(formats: &Value) -> Markup {
        let mut formats = formats.as_array().into_iter().flatten();
        match formats.find(|it| *it == "markdown" || *it == "plaintext") {
            Some(format) if format == "markdown" => Markup::Markdown,
            _ => Markup::Plain,
        }
    }

    pub fn content(self, markdown: String) -> MarkupContent {
        match self {
            Markup::Markdown => MarkupContent { kind: MarkupKind::Markdown, value: markdown },
            Markup::Plain => {
                let lines: Vec<_> = markdown.lines().filter(|it| !it.starts_with("```")).collect();
                MarkupContent { kind: MarkupKind::PlainText, value: lines.join("\n") }
            }
        }
    }

    /// An editor that names no format may know only bare strings here.
    pub fn documentation(self, markdown: String) -> Option<lsp_types::Documentation> {
        use lsp_types::Documentation::{MarkupContent, String};
        (!markdown.is_empty()).then(|| match self {
            Markup::Markdown => MarkupContent(self.content(markdown)),
            Markup::Plain => String(self.content(markdown).value),
        })
    }
}
