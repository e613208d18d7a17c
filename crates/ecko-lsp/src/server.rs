//! The protocol: which message calls for what.

use std::error::Error;
use std::path::{Path, PathBuf};

use crossbeam_channel::select;
use ecko_project::Graph;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{ExecuteCommandParams, MessageType, ShowMessageParams};
use serde_json::{Value, from_value, json};

use crate::document::{Document, Documents};
use crate::lenses::RUN_COMMAND;
use crate::messages::{About, Changed, Opened};
use crate::project::Project;
use crate::requests::{self, Refusal};
use crate::testing::{Cause, Failures, Finished, Order, Outcome, Runner};
use crate::{diagnostics, uri};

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
    graph: Graph,
    folders: Vec<PathBuf>,
    /// What the editor can do with a text document.
    abilities: Value,
    /// Only the editor sets this. No file of a project is consulted.
    runs_on_save: bool,
    runner: Runner,
    failures: Failures,
}

impl Server {
    fn start(connection: Connection) -> Result<Server, Box<dyn Error>> {
        let (id, parameters) = connection.initialize_start()?;
        let abilities = parameters["capabilities"]["textDocument"].clone();
        let capabilities = json!({
            "positionEncoding": "utf-16",
            "textDocumentSync": {
                "openClose": true,
                "change": lsp_types::TextDocumentSyncKind::INCREMENTAL,
                "save": true,
            },
            "completionProvider": { "triggerCharacters": ["."] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
            "hoverProvider": true,
            "referencesProvider": true,
            "renameProvider": if abilities["rename"]["prepareSupport"] == true {
                json!({ "prepareProvider": true })
            } else {
                json!(true)
            },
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
            graph: Graph::default(),
            abilities,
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
                Message::Request(Request { id, method, .. })
                    if method == asked::Shutdown::METHOD =>
                {
                    self.send(Response::new_ok(id, ()));
                    return self.await_exit();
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

    fn await_exit(self) -> Result<(), Box<dyn Error>> {
        let Server { connection, runner, .. } = self;
        drop(runner);
        // The messages end with `exit`, or when the editor leaves.
        for message in &connection.receiver {
            if let Message::Request(Request { id, .. }) = message {
                let (code, reason) = (ErrorCode::InvalidRequest, "the server has been shut down");
                _ = connection
                    .sender
                    .send(Response::new_err(id, code as i32, reason.into()).into());
            }
        }
        Ok(())
    }

    /// If the editor has gone, reading finds that out.
    fn send(&self, message: impl Into<Message>) {
        _ = self.connection.sender.send(message.into());
    }

    fn say(&self, method: &str, kind: MessageType, message: String) {
        self.send(Notification::new(method.into(), ShowMessageParams { typ: kind, message }));
    }

    fn respond(&mut self, Request { id, method, params }: Request) {
        let answer = if method == asked::ExecuteCommand::METHOD {
            from_value(params).map_err(Refusal::from).and_then(|params| {
                let wrong = |reason| Refusal(ErrorCode::InvalidParams, reason);
                self.execute(params).map(|()| Value::Null).map_err(wrong)
            })
        } else {
            let project = Project::new(&self.documents, &mut self.graph);
            requests::answer(&project, &self.folders, &self.abilities, &method, &params)
        };
        self.send(match answer {
            Ok(result) => Response::new_ok(id, result),
            Err(Refusal(code, reason)) => Response::new_err(id, code as i32, reason),
        });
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
                let Opened { uri, version, text } = from_value::<About<_>>(params)?.text_document;
                let document = Document::new(uri.clone(), version, text);
                self.doubt_importers(document.real.clone());
                self.documents.insert(uri, document);
            }
            told::DidChangeTextDocument::METHOD => self.edit(from_value(params)?),
            told::DidCloseTextDocument::METHOD => {
                let uri = from_value::<About>(params)?.text_document.uri;
                let closed = self.documents.remove(&uri);
                self.doubt_importers(closed.and_then(|document| document.real));
                self.publish(&uri);
            }
            told::DidSaveTextDocument::METHOD => {
                let uri = from_value::<About>(params)?.text_document.uri;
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
                let [added, removed] = ["added", "removed"].map(|change| -> Vec<_> {
                    let folders = params["event"][change].as_array().into_iter().flatten();
                    folders.filter_map(|folder| uri::to_path(folder["uri"].as_str()?)).collect()
                });
                self.folders.retain(|folder| !removed.contains(folder));
                self.folders.extend(added);
            }
            _ => {}
        }
        Ok(())
    }

    fn edit(&mut self, Changed { text_document, content_changes }: Changed) {
        let Some(document) = self.documents.get_mut(&text_document.uri) else { return };
        document.version = text_document.version.unwrap_or(document.version);
        document.edit(&content_changes);
        for change in &content_changes {
            if let (Some(file), Some(replaced)) = (&document.path, change.range) {
                self.failures.follow_edit(file, replaced, &change.text);
            }
        }
        let real = document.real.clone();
        self.doubt_importers(real);
    }

    /// The text that stands for the file with the canonical path `real` has changed.
    fn doubt_importers(&mut self, real: Option<PathBuf>) {
        for document in self.documents.values_mut() {
            document
                .findings
                .take_if(|_| real.as_ref().is_some_and(|it| document.inputs.contains(it)));
        }
    }

    /// A file has changed on disk, and any document may import it.
    fn doubt_findings(&mut self) {
        self.documents.values_mut().for_each(|document| document.findings = None);
    }

    /// Those that are due, the ones that import least first: that puts an edit before its importers.
    /// It gives way to the next message.
    fn check_documents(&mut self) {
        let mut due: Vec<_> = self.documents.values().filter(|it| it.findings.is_none()).collect();
        if due.is_empty() {
            return;
        }
        due.sort_by_key(|document| document.inputs.len());
        let (mut graph, mut checked) = (std::mem::take(&mut self.graph), Vec::new());
        let project = Project::new(&self.documents, &mut graph);
        for document in due {
            let (findings, inputs) = diagnostics::check(&project, document);
            self.send_diagnostics(&document.uri, findings.clone());
            checked.push((document.uri.clone(), findings, inputs));
            if !self.connection.receiver.is_empty() {
                break;
            }
        }
        drop(project);
        self.graph = graph;
        for (uri, findings, inputs) in checked {
            self.documents
                .entry(uri)
                .and_modify(|it| (it.findings, it.inputs) = (Some(findings), inputs));
        }
    }

    fn publish(&self, uri: &str) {
        let findings = self.documents.get(uri).and_then(|document| document.findings.clone());
        self.send_diagnostics(uri, findings.unwrap_or_default());
    }

    /// A file that is not open keeps its test failures, so that they show in a list of problems.
    fn send_diagnostics(&self, uri: &str, mut diagnostics: Vec<lsp_types::Diagnostic>) {
        if let Some(file) = uri::to_path(uri) {
            diagnostics.extend(self.failures.of(&file, &diagnostics));
        }
        let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
        self.documents.get(uri).inspect(|document| params["version"] = json!(document.version));
        self.send(Notification::new(told::PublishDiagnostics::METHOD.into(), params));
    }

    fn run_tests(&self, file: PathBuf, cause: Cause) {
        let around = self.folders.iter().filter(|folder| file.starts_with(folder));
        let folder = around.min_by_key(|folder| folder.as_os_str().len()).cloned();
        self.runner.order(Order { file, folder, cause });
    }

    fn uri_of(&self, file: &Path) -> Option<String> {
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
        changed.iter().filter_map(|file| self.uri_of(file)).for_each(|uri| self.publish(&uri));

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
