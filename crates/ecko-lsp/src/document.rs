//! The documents that the editor has open.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lsp_types::{Diagnostic, TextDocumentContentChangeEvent};

use crate::text::{Text, offset_in};
use crate::uri;

pub(crate) struct Document {
    /// As the editor spells it.
    pub uri: String,
    pub path: Option<PathBuf>,
    /// The canonical form of `path`.
    pub real: Option<PathBuf>,
    pub version: i32,
    /// Exactly as the editor has it.
    pub content: String,
    text: Text,
    /// What the last check found, or `None` if another is due.
    pub findings: Option<Vec<Diagnostic>>,
    /// The files that the last check depended on.
    pub inputs: Vec<PathBuf>,
}

/// By address.
pub(crate) type Documents = BTreeMap<String, Document>;

impl Document {
    pub fn new(uri: String, version: i32, content: String) -> Document {
        let path = uri::to_path(&uri);
        let real = path.as_deref().and_then(|path| ecko_project::resolve_path(path).ok());
        let text = Text::new(path.as_deref().and_then(|it| it.to_str()).unwrap_or(&uri), &content);
        Document { uri, path, real, version, content, text, findings: None, inputs: Vec::new() }
    }

    pub fn text(&self) -> Text {
        self.text.clone()
    }

    pub fn edit(&mut self, changes: &[TextDocumentContentChangeEvent]) {
        for change in changes {
            let replaced = change.range.map_or(0..self.content.len(), |range| {
                let start = offset_in(&self.content, range.start);
                start..offset_in(&self.content, range.end).max(start)
            });
            self.content.replace_range(replaced, &change.text);
        }
        self.text = Text::new(self.text.source.name(), &self.content);
        self.findings = None;
    }
}
