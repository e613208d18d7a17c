//! Answers the requests that only read.

use std::error::Error;
use std::path::PathBuf;

use lsp_server::ErrorCode;
use lsp_types::request::{self as asked, Request as _};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::Document;
use crate::markup::Markup;
use crate::messages::{About, Place};
use crate::project::Project;
use crate::{completion, formatting, lenses, navigation, outline, references, rename, signature};

pub(crate) struct Refusal(pub ErrorCode, pub String);

impl<Fault: Error> From<Fault> for Refusal {
    fn from(fault: Fault) -> Refusal {
        Refusal(ErrorCode::InvalidParams, fault.to_string())
    }
}

/// `abilities` is what the editor has said that it can do with a text document.
pub(crate) fn answer(
    project: &Project,
    folders: &[PathBuf],
    abilities: &Value,
    method: &str,
    params: &Value,
) -> Result<Value, Refusal> {
    let open = |uri: &str| -> Result<&Document, Refusal> {
        let unknown = || Refusal(ErrorCode::InvalidParams, format!("{uri} is not open"));
        project.documents.get(uri).ok_or_else(unknown)
    };
    let document = || open(&<About>::deserialize(params)?.text_document.uri);
    let place = || -> Result<_, Refusal> {
        let Place { text_document, position } = Place::deserialize(params)?;
        let document = open(&text_document.uri)?;
        Ok((document, document.text().offset(position)))
    };
    let markup = |pointer| Markup::among(abilities.pointer(pointer).unwrap_or(&Value::Null));
    let failed = |reason| Refusal(ErrorCode::RequestFailed, reason);
    Ok(match method {
        asked::Completion::METHOD => {
            let (document, offset) = place()?;
            let markup = markup("/completion/completionItem/documentationFormat");
            let (text, path) = (document.text(), document.path.as_deref());
            json!(completion::completions(project, &text, path, offset, markup))
        }
        asked::HoverRequest::METHOD => {
            let (document, offset) = place()?;
            json!(navigation::hover(project, document, offset, markup("/hover/contentFormat")))
        }
        asked::SignatureHelpRequest::METHOD => {
            let (document, offset) = place()?;
            let markup = markup("/signatureHelp/signatureInformation/documentationFormat");
            json!(signature::help(project, document, offset, markup))
        }
        asked::GotoDefinition::METHOD => {
            let (document, offset) = place()?;
            json!(navigation::definition(project, document, offset))
        }
        asked::References::METHOD => {
            let (document, offset) = place()?;
            let with_declaration = params["context"]["includeDeclaration"] == true;
            json!(references::references(project, folders, document, offset, with_declaration))
        }
        asked::PrepareRenameRequest::METHOD => {
            let (document, offset) = place()?;
            json!(rename::prepare(project, document, offset).map_err(failed)?)
        }
        asked::Rename::METHOD => {
            let (document, offset) = place()?;
            let name = <&str>::deserialize(&params["newName"])?;
            let changes = rename::rename(project, folders, document, offset, name);
            json!({ "changes": changes.map_err(failed)? })
        }
        asked::DocumentSymbolRequest::METHOD => {
            let document = document()?;
            let symbols = outline::symbols(&project.analyse(document));
            match abilities["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true {
                true => json!(symbols),
                false => json!(outline::flattened(&document.uri, &symbols, None)),
            }
        }
        asked::CodeLensRequest::METHOD => {
            let document = document()?;
            json!(lenses::lenses(document, &project.analyse(document)))
        }
        asked::Formatting::METHOD => json!(formatting::format(document()?)),
        _ => return Err(Refusal(ErrorCode::MethodNotFound, format!("no method {method}"))),
    })
}
