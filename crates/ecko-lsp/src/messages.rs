//! The parts of messages that hold a document's address.
//!
//! Editors send addresses with spaces, brackets and accents left as they are, which the protocol's
//! own types refuse. So an address is plain text here, and goes back exactly as it came.

use lsp_types::{Position, Range, TextDocumentContentChangeEvent};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct About<Document = Identifier> {
    pub text_document: Document,
}

#[derive(Deserialize)]
pub(crate) struct Identifier {
    pub uri: String,
    #[serde(default)]
    pub version: Option<i32>,
}

#[derive(Deserialize)]
pub(crate) struct Opened {
    pub uri: String,
    pub version: i32,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Changed {
    pub text_document: Identifier,
    pub content_changes: Vec<TextDocumentContentChangeEvent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Place {
    pub text_document: Identifier,
    pub position: Position,
}

#[derive(Serialize)]
pub(crate) struct Location {
    pub uri: String,
    pub range: Range,
}
