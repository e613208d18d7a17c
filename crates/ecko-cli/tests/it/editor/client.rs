//! An editor, as far as `ecko lsp` can tell.

use std::collections::VecDeque;
use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::project::{PATIENCE, Project};

/// Marks the cursor in the text given to [`Client::ask_at`].
pub const CURSOR: char = '‸';

pub struct Client {
    pub server: Child,
    pub project: Project,
    messages: Receiver<Message>,
    notifications: VecDeque<Notification>,
    version: i32,
}

impl Client {
    pub fn new(project: Project) -> Client {
        Client::with_options(project, Value::Null)
    }

    pub fn with_options(project: Project, options: Value) -> Client {
        let formats = json!({ "documentationFormat": ["markdown", "plaintext"] });
        let abilities = json!({
            "hover": { "contentFormat": ["markdown", "plaintext"] },
            "completion": { "completionItem": formats },
            "signatureHelp": { "signatureInformation": formats },
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
        });
        Client::start(project, options, json!({ "textDocument": abilities }))
    }

    pub fn start(project: Project, options: Value, capabilities: Value) -> Client {
        let mut command = project.ecko(&["lsp"]);
        // Editors start servers anywhere.
        command.current_dir(project.temp()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap())
                .try_for_each(|it| sender.send(it).ok())
        });
        let mut client =
            Client { server, project, messages, notifications: VecDeque::new(), version: 0 };
        let params = json!({ "capabilities": capabilities, "rootUri": client.uri(""), "initializationOptions": options });
        client.request("initialize", params).unwrap();
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.project.path("").canonicalize().unwrap().join(name).display().to_string();
        let path = path.trim_start_matches(r"\\?\").replace('\\', "/");
        format!("file:///{}", path.trim_start_matches('/'))
            .replace(' ', "%20")
            .replace('é', "%C3%A9")
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive(&self) -> Message {
        self.messages.recv_timeout(PATIENCE).expect("the server should say something")
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.send(Request::new(0.into(), method.into(), params));
        loop {
            match self.receive() {
                Message::Response(response) => return response.response_result,
                Message::Notification(notification) => self.notifications.push_back(notification),
                Message::Request(request) => panic!("unexpected {request:?}"),
            }
        }
    }

    /// Takes the first notification that is `wanted`, waiting for it if need be.
    pub fn expect(&mut self, wanted: impl Fn(&Notification) -> bool) -> Value {
        loop {
            if let Some(index) = self.notifications.iter().position(&wanted) {
                return self.notifications.remove(index).unwrap().params;
            }
            if let Message::Notification(notification) = self.receive() {
                self.notifications.push_back(notification);
            }
        }
    }

    /// The next message for the user or the log.
    pub fn message(&mut self) -> String {
        self.expect(|it| it.method.starts_with("window/"))["message"].as_str().unwrap().to_owned()
    }

    /// The next diagnostics of `name`, as `range message`.
    pub fn diagnostics(&mut self, name: &str) -> Vec<String> {
        let uri = self.uri(name);
        let published = self.expect(|it| it.params["uri"] == uri);
        let show =
            |it: &Value| format!("{} {}", range(&it["range"]), it["message"].as_str().unwrap());
        published["diagnostics"].as_array().unwrap().iter().map(show).collect()
    }

    /// The last diagnostics of `name` that have arrived.
    pub fn latest_diagnostics(&mut self, name: &str) -> Vec<String> {
        let uri = self.uri(name);
        let count = self.notifications.iter().filter(|it| it.params["uri"] == uri).count();
        (0..count).map(|_| self.diagnostics(name)).collect::<Vec<_>>().pop().expect("none came")
    }

    pub fn open(&mut self, name: &str, text: &str) -> Vec<String> {
        let document =
            json!({ "uri": self.uri(name), "languageId": "ecko", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.diagnostics(name)
    }

    pub fn edit(
        &mut self,
        name: &str,
        start: (u32, u32),
        end: (u32, u32),
        text: &str,
    ) -> Vec<String> {
        self.version += 1;
        let [start, end] =
            [start, end].map(|(line, character)| json!({ "line": line, "character": character }));
        let params = json!({
            "textDocument": { "uri": self.uri(name), "version": self.version },
            "contentChanges": [{ "range": { "start": start, "end": end }, "text": text }],
        });
        self.notify("textDocument/didChange", params);
        self.diagnostics(name)
    }

    pub fn save(&mut self, name: &str, text: &str) {
        self.project.write(name, text);
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn ask(&mut self, what: &str, name: &str, position: Value) -> Value {
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position });
        self.request(&format!("textDocument/{what}"), params).unwrap()
    }

    /// Opens `marked` as `main.ecko`, and asks about the place of its [`CURSOR`].
    pub fn ask_at(&mut self, what: &str, marked: &str) -> Value {
        let (before, after) = marked.split_once(CURSOR).unwrap();
        self.open("main.ecko", &[before, after].concat());
        self.ask(what, "main.ecko", position_after(before))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(mut input) = self.server.stdin.take() {
            _ = Message::from(Request::new(0.into(), "shutdown".into(), ())).write(&mut input);
            _ = Message::from(Notification::new("exit".into(), ())).write(&mut input);
        }
        _ = self.server.wait();
    }
}

pub fn position_after(text: &str) -> Value {
    let last_line = text.rsplit('\n').next().unwrap();
    json!({ "line": text.matches('\n').count(), "character": last_line.encode_utf16().count() })
}

/// As `line:character-line:character`, counted from 0.
pub fn range(range: &Value) -> String {
    ["start", "end"]
        .map(|end| format!("{}:{}", range[end]["line"], range[end]["character"]))
        .join("-")
}
