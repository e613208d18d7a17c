//! The protocol: which message calls for what.

use std::error::Error;
use std::path::{Path, PathBuf};

use crossbeam_channel::select;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{
    CodeLensParams, DidChangeTextDocumentParams, DidChangeWorkspaceFoldersParams,
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams,
    ExecuteCommandParams, MessageType, PublishDiagnosticsParams, ShowMessageParams,
    TextDocumentPositionParams, Uri,
};
use serde_json::{Value, from_value, json};

use crate::document::{Document, Documents};
use crate::lenses::RUN_COMMAND;
use crate::project::Project;
use crate::testing::{Cause, Failures, Finished, Order, Outcome, Runner};
use crate::{completion, diagnostics, formatting, lenses, navigation, outline, uri};

/// Speaks the Language Server Protocol on the standard streams, until the editor says to exit.
///
/// Tests are run by starting this program again, as `ecko test`.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    let served = Server::start(connection).and_then(Server::run);
    match served {
        // The reader stopped first, and may know why.
        Err(error) if error.is::<crossbeam_channel::RecvError>() => {
            threads.join()?;
            Err("the editor left without shutting the server down".into())
        }
        Err(error) => Err(error),
        Ok(()) => Ok(threads.join()?),
    }
}

struct Server {
    connection: Connection,
    documents: Documents,
    folders: Vec<PathBuf>,
    /// Only the editor sets this. No file of a project is consulted.
    runs_on_save: bool,
    runner: Runner,
    failures: Failures,
}

impl Server {
    fn start(connection: Connection) -> Result<Server, Box<dyn Error>> {
        let (id, parameters) = connection.initialize_start()?;
        let capabilities = json!({
            "positionEncoding": "utf-16",
            "textDocumentSync": {
                "openClose": true,
                "change": lsp_types::TextDocumentSyncKind::INCREMENTAL,
                "save": true,
            },
            "completionProvider": { "triggerCharacters": ["."] },
            "hoverProvider": true,
            "definitionProvider": true,
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
            "codeLensProvider": {},
            "executeCommandProvider": { "commands": [RUN_COMMAND] },
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        });
        let about = json!({ "name": "ecko", "version": env!("CARGO_PKG_VERSION") });
        connection
            .initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": about }))?;

        let listed = parameters["workspaceFolders"].as_array().into_iter().flatten();
        let folders = listed.map(|folder| &folder["uri"]).chain([&parameters["rootUri"]]);
        Ok(Server {
            connection,
            documents: Documents::new(),
            folders: folders.filter_map(|folder| uri::to_path(folder.as_str()?)).collect(),
            runs_on_save: parameters["initializationOptions"]["runOnSave"] == true,
            runner: Runner::start(),
            failures: Failures::default(),
        })
    }

    fn run(mut self) -> Result<(), Box<dyn Error>> {
        loop {
            // Checks wait for a pause, so that a burst of edits costs one.
            let message = match self.connection.receiver.try_recv() {
                Ok(message) => message,
                Err(_) => {
                    self.check_documents();
                    select! {
                        recv(self.connection.receiver) -> message => message?,
                        recv(self.runner.finished) -> finished => {
                            self.show_verdict(finished?);
                            continue;
                        }
                    }
                }
            };
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => {
                    return Ok(());
                }
                Message::Request(request) => self.respond(request),
                Message::Notification(Notification { method, .. })
                    if method == told::Exit::METHOD =>
                {
                    return Err("the editor said to exit without shutting the server down".into());
                }
                Message::Notification(Notification { method, params }) => {
                    if let Err(error) = self.take_note(&method, params) {
                        self.say(
                            told::LogMessage::METHOD,
                            MessageType::ERROR,
                            format!("{method}: {error}"),
                        );
                    }
                }
                Message::Response(_) => {}
            }
        }
    }

    /// If the editor has gone, reading finds that out.
    fn send(&self, message: impl Into<Message>) {
        _ = self.connection.sender.send(message.into());
    }

    fn say(&self, method: &str, kind: MessageType, message: String) {
        self.send(Notification::new(method.into(), ShowMessageParams { typ: kind, message }));
    }

    fn respond(&self, Request { id, method, params }: Request) {
        self.send(match self.answer(&method, params) {
            Ok(Some(result)) => Response::new_ok(id, result),
            Ok(None) => Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("no method {method}"),
            ),
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        });
    }

    fn document(&self, uri: &Uri) -> Result<&Document, String> {
        self.documents.get(uri.as_str()).ok_or_else(|| format!("{} is not open", uri.as_str()))
    }

    /// `None` if there is no such request.
    fn answer(&self, method: &str, params: Value) -> Result<Option<Value>, Box<dyn Error>> {
        let place = |params| -> Result<_, Box<dyn Error>> {
            let TextDocumentPositionParams { text_document, position } = from_value(params)?;
            Ok((Project::new(&self.documents), self.document(&text_document.uri)?, position))
        };
        // Nothing else is needed from the requests about a whole document.
        let document = |params| -> Result<_, Box<dyn Error>> {
            Ok(self.document(&from_value::<CodeLensParams>(params)?.text_document.uri)?)
        };
        Ok(Some(match method {
            asked::Completion::METHOD => {
                let (project, document, position) = place(params)?;
                let (text, path) = (document.text(), document.path.as_deref());
                json!(completion::completions(&project, &text, path, text.offset(position)))
            }
            asked::HoverRequest::METHOD => {
                let (project, document, position) = place(params)?;
                json!(navigation::hover(&project, document, position))
            }
            asked::GotoDefinition::METHOD => {
                let (project, document, position) = place(params)?;
                json!(navigation::definition(&project, document, position))
            }
            asked::DocumentSymbolRequest::METHOD => json!(outline::symbols(document(params)?)),
            asked::CodeLensRequest::METHOD => json!(lenses::lenses(document(params)?)),
            asked::Formatting::METHOD => json!(formatting::format(document(params)?)),
            asked::ExecuteCommand::METHOD => json!(self.execute(from_value(params)?)?),
            _ => return Ok(None),
        }))
    }

    fn execute(&self, params: ExecuteCommandParams) -> Result<(), String> {
        if params.command != RUN_COMMAND {
            return Err(format!("no command {}", params.command));
        }
        let argument = |index| params.arguments.get(index).and_then(Value::as_str);
        let address = argument(0).unwrap_or_default();
        let file = uri::to_path(address).ok_or("the first argument must be a file's address")?;
        let is_unsaved = self.documents.get(address).is_some_and(|document| {
            let saved = crate::text::Text::read(&file);
            // Editors add the last line end as they write.
            saved.is_none_or(|it| {
                it.source.text().trim_end() != document.text().source.text().trim_end()
            })
        });
        if is_unsaved {
            let message = "Save the file first: tests run from the disk".to_owned();
            self.say(told::ShowMessage::METHOD, MessageType::WARNING, message);
        } else {
            self.run_tests(file, Cause::Asked(argument(1).map(String::from)));
        }
        Ok(())
    }

    fn take_note(&mut self, method: &str, params: Value) -> serde_json::Result<()> {
        match method {
            told::DidOpenTextDocument::METHOD => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.documents.insert(opened.uri.to_string(), Document::new(opened));
            }
            told::DidChangeTextDocument::METHOD => self.edit(from_value(params)?),
            told::DidCloseTextDocument::METHOD => {
                let uri = from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri;
                self.documents.remove(uri.as_str());
                self.publish(uri);
            }
            told::DidSaveTextDocument::METHOD => {
                let uri = from_value::<DidSaveTextDocumentParams>(params)?.text_document.uri;
                self.doubt_findings();
                if let Some(file) = uri::to_path(uri.as_str()).filter(|_| self.runs_on_save) {
                    self.run_tests(file, Cause::Saved);
                }
            }
            told::DidChangeWatchedFiles::METHOD => self.doubt_findings(),
            told::DidChangeConfiguration::METHOD => {
                let setting = params["settings"]["ecko"]["runOnSave"].as_bool();
                self.runs_on_save = setting.unwrap_or(self.runs_on_save);
            }
            told::DidChangeWorkspaceFolders::METHOD => {
                let event = from_value::<DidChangeWorkspaceFoldersParams>(params)?.event;
                let [added, removed] = [event.added, event.removed].map(|folders| {
                    folders
                        .iter()
                        .filter_map(|it| uri::to_path(it.uri.as_str()))
                        .collect::<Vec<_>>()
                });
                self.folders.retain(|folder| !removed.contains(folder));
                self.folders.extend(added);
            }
            _ => {}
        }
        Ok(())
    }

    fn edit(&mut self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.documents.get_mut(params.text_document.uri.as_str()) else {
            return;
        };
        document.version = params.text_document.version;
        for change in &params.content_changes {
            document.edit(change);
            if let (Some(file), Some(replaced)) = (&document.path, change.range) {
                self.failures.follow_edit(file, replaced, &change.text);
            }
        }
    }

    /// A file has changed on disk, and any document may import it.
    fn doubt_findings(&mut self) {
        self.documents.values_mut().for_each(|document| document.findings = None);
    }

    fn check_documents(&mut self) {
        while let Some(document) = self.documents.values_mut().find(|it| it.findings.is_none()) {
            document.findings = Some(diagnostics::check(document));
            let uri = document.uri.clone();
            self.publish(uri);
        }
    }

    /// A file that is not open keeps its test failures, so that they show in a list of problems.
    fn publish(&self, uri: Uri) {
        let document = self.documents.get(uri.as_str());
        let mut diagnostics = document.and_then(|it| it.findings.clone()).unwrap_or_default();
        if let Some(file) = uri::to_path(uri.as_str()) {
            diagnostics.extend(self.failures.of(&file, &diagnostics));
        }
        let params = PublishDiagnosticsParams::new(uri, diagnostics, document.map(|it| it.version));
        self.send(Notification::new(told::PublishDiagnostics::METHOD.into(), params));
    }

    fn run_tests(&self, file: PathBuf, cause: Cause) {
        let around = self.folders.iter().filter(|folder| file.starts_with(folder));
        let folder = around.min_by_key(|folder| folder.as_os_str().len()).cloned();
        self.runner.order(Order { file, folder, cause });
    }

    fn uri_of(&self, file: &Path) -> Option<Uri> {
        let open = self.documents.values().find(|document| document.path.as_deref() == Some(file));
        open.map(|document| document.uri.clone()).or_else(|| uri::from_path(file))
    }

    fn show_verdict(&mut self, finished: Finished) {
        let (job, Outcome { cases, summary }) = match finished {
            Ok(finished) => finished,
            Err(message) => {
                return self.say(told::ShowMessage::METHOD, MessageType::ERROR, message);
            }
        };
        let changed = self.failures.record(&job, &cases);
        changed.iter().filter_map(|file| self.uri_of(file)).for_each(|uri| self.publish(uri));

        let mut verdict =
            format!("ecko test: {} passed, {} failed", summary.passed, summary.failed);
        if summary.skipped > 0 {
            verdict += &format!(", {} skipped", summary.skipped);
        }
        // A save that breaks nothing should not interrupt anyone.
        let (method, kind) = match (summary.failed, job.cause) {
            (0, Cause::Saved) => (told::LogMessage::METHOD, MessageType::INFO),
            (0, _) if summary.passed > 0 => (told::ShowMessage::METHOD, MessageType::INFO),
            _ => (told::ShowMessage::METHOD, MessageType::WARNING),
        };
        self.say(method, kind, verdict);
    }
}
