//! A provider on loopback that gives scripted answers, and `ecko` set up to talk to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

pub const KEY: &str = "sk-test-0123456789abcdef";

/// One request that the server got.
#[derive(Clone)]
pub struct Seen {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub raw: String,
    pub body: Json,
    pub at: Instant,
}

pub type Answer = Box<dyn FnOnce(&mut TcpStream) + Send>;

pub fn http(status: u16, headers: &str, body: &str) -> Answer {
    let length = body.len();
    let text = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    );
    Box::new(move |socket| _ = socket.write_all(text.as_bytes()))
}

pub fn completion(message: Json, finish_reason: &str) -> Answer {
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish_reason });
    let usage = json!({ "prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14 });
    let body = json!({ "id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage });
    http(200, "content-type: application/json\r\n", &body.to_string())
}

pub fn says(text: &str) -> Answer {
    completion(json!({ "role": "assistant", "content": text, "refusal": null }), "stop")
}

/// Asks for each tool with its arguments.
pub fn wants(tools: &[(&str, &str)]) -> Answer {
    let call = |(index, (name, arguments))| json!({ "id": format!("call_{index}"), "type": "function", "function": { "name": name, "arguments": arguments } });
    let calls: Vec<_> = tools.iter().copied().enumerate().map(call).collect();
    let details = json!([{ "type": "reasoning.encrypted", "data": "abc" }]);
    completion(
        json!({ "role": "assistant", "content": null, "tool_calls": calls, "reasoning_details": details }),
        "tool_calls",
    )
}

pub const EVENTS_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream; charset=utf-8\r\nconnection: close\r\n\r\n";

pub fn events(body: String) -> Answer {
    Box::new(move |socket| _ = write!(socket, "{EVENTS_HEAD}{body}"))
}

pub fn delta(text: &str) -> String {
    format!(
        "data: {}\n\n",
        json!({ "choices": [{ "index": 0, "delta": { "content": text }, "finish_reason": null }] })
    )
}

/// A project directory and a provider.
pub struct World {
    project: Project,
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    variables: Vec<(String, String)>,
}

impl World {
    /// The server gives `answers` in turn, one to a connection, and then refuses with a 400.
    pub fn new(answers: impl IntoIterator<Item = Answer>) -> World {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (log, mut answers) = (seen.clone(), Vec::from_iter(answers).into_iter());
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                log.lock().unwrap().push(read_request(&socket));
                answers.next().unwrap_or_else(|| http(400, "", "no answer is left"))(&mut socket);
            }
        });
        let world =
            World { project: Project::new(), url: url.clone(), seen, variables: Vec::new() };
        world.with("ECKO_AI_API_KEY", KEY).with("ECKO_AI_BASE_URL", &url)
    }

    pub fn with(mut self, name: &str, value: &str) -> World {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project.path(name)
    }

    /// `URL` in the text stands for the provider's.
    pub fn write(&self, name: &str, text: &str) -> &World {
        self.project.write(name, &text.replace("\"URL\"", &format!("{:?}", self.url)));
        self
    }

    pub fn read(&self, name: &str) -> String {
        self.project.read(name)
    }

    pub fn ecko(&self, arguments: &[&str]) -> Run {
        Run::of(self.project.ecko(arguments).envs(self.variables.clone()))
    }

    /// What `script` prints. It has to succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.write("main.ecko", script).ecko(&["main.ecko"]).ok()
    }

    /// What `expression` throws.
    #[track_caller]
    pub fn error(&self, expression: &str) -> Json {
        serde_json::from_str(
            &self.run(&format!("try {{ {expression} }} catch (e) {{ print(json_encode(e)) }}")),
        )
        .unwrap()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

fn read_request(socket: &TcpStream) -> Seen {
    let (mut reader, mut head) = (BufReader::new(socket), String::new());
    while reader.read_line(&mut head).is_ok_and(|length| length > 2) {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut raw = String::new();
    _ = reader.take(length.unwrap_or(0)).read_to_string(&mut raw);
    Seen { head, body: serde_json::from_str(&raw).unwrap_or_default(), raw, at: Instant::now() }
}
