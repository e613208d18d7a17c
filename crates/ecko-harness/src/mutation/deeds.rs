//! Says of each deed how far it reaches, and gives it a digest that is the same from run to run.
//!
//! A call of a native that needs `net`, `exec` or `fs:write` counts as reaching the outside world,
//! unless the native is listed here. So a new one is held as tightly as can be.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ecko_events::mutation::digest;
use ecko_stdlib::{resolve_path, without_credentials};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::door::{Deed, Value};

/// These announce each path by itself. Their arguments say what goes there.
const CHANGE_FILES: &str = "fs.append fs.chmod fs.chown fs.copy fs.create_new fs.mkdir \
    fs.remove fs.rename fs.set_modified fs.symlink fs.temp_dir fs.temp_file fs.write image.save \
    log.to_file write_file";
/// These announce each request or program by itself, once no double has answered.
const ANNOUNCE_THEIR_OWN: &str = "http.delete http.get http.head http.patch http.post http.put \
    mcp.start os.exec proc.run proc.spawn test.run";
/// These act only on this process, and on what it has been allowed to start or open.
const STAY_WITHIN: &str = "http.port http.stop net.accept net.port net.starttls net.stop \
    net.timeout os.exit proc.kill proc.pid proc.stderr proc.stdin proc.stdout proc.wait";
const LISTEN: &str = "http.serve net.listen signal.on";
const LOOPBACK: [&str; 2] = ["127.0.0.1", "localhost"];
const SINKS: [&str; 3] = ["/dev/null", "/dev/stdout", "/dev/stderr"];

/// A deed, in a form that can go to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct Act {
    pub kind: Kind,
    /// For a report, so without arguments, which may hold secrets.
    pub shown: String,
    pub digest: u64,
    /// The port of this machine that it goes to, where the test may have a server of its own.
    pub port: Option<u16>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Kind {
    /// A change to a path in the temporary directory, and whether that lies in a case's own.
    Temporary(bool),
    /// A change to any other path, by this function.
    Write(String, OsString),
    /// What goes into a file whose path is announced by itself.
    Contents,
    /// Beginning to listen for connections or signals.
    Listening,
    /// A request that only asks.
    Inquiry,
    /// Anything else that the outside world may act on.
    Outward,
    /// Starting a program, with the [`command_line`] of its arguments.
    Program(u64),
    /// What the test's own server says.
    Answer,
    /// As [`Deed::Started`] and [`Deed::Listens`], which are only news.
    Started(Option<u32>),
    Listens(u16),
}

pub(super) struct Deeds {
    pub scratch: PathBuf,
    temporary_path: OnceLock<Regex>,
}

/// Tells one list of a program's arguments from another.
pub(super) fn command_line(arguments: impl Iterator<Item = impl AsRef<OsStr>>) -> u64 {
    digest(&arguments.map(|argument| format!("{:?}", argument.as_ref())).collect::<String>())
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Whether it matters only to a program or a request that may come later.
pub(super) fn is_only_contents(deed: Deed) -> bool {
    matches!(deed, Deed::Contents(_) | Deed::Answers(_))
        || matches!(deed, Deed::Native(name, _) if is_among(CHANGE_FILES, name))
}

fn local_port(address: &str) -> Option<u16> {
    address.split_once(':').filter(|(host, _)| LOOPBACK.contains(host))?.1.parse().ok()
}

impl Deeds {
    pub fn new(scratch: PathBuf) -> Deeds {
        Deeds { scratch, temporary_path: OnceLock::new() }
    }

    /// `None` for a deed that is harmless in any run.
    pub fn examine(&self, deed: Deed) -> Option<Act> {
        let call = |kind, name: &str, arguments: &[Value]| {
            let arguments: Vec<_> = arguments.iter().map(Value::inspect).collect();
            self.act(kind, format!("a call of {name}"), arguments.join(", "))
        };
        Some(match deed {
            Deed::Native(name, _) if is_among(ANNOUNCE_THEIR_OWN, name) => return None,
            Deed::Native(name, _) if is_among(STAY_WITHIN, name) => return None,
            Deed::Native(name, all) if is_among(CHANGE_FILES, name) => {
                call(Kind::Contents, name, all)
            }
            Deed::Native(name, all) if is_among(LISTEN, name) => call(Kind::Listening, name, all),
            Deed::Native(name @ "net.lookup", all) => call(Kind::Inquiry, name, all),
            Deed::Native(name @ "net.connect", all @ [host, port]) => Act {
                port: local_port(&format!("{host}:{port}")),
                ..call(Kind::Outward, name, all)
            },
            Deed::Native(name, all) | Deed::Host(name, all) => call(Kind::Outward, name, all),
            Deed::Write { function, path, follows } => return self.write(function, path, follows),
            Deed::Contents(how) => self.act(Kind::Contents, "a change to a file".to_owned(), how),
            Deed::Request { method, url, sent } => {
                let url = url.to_string();
                let shown = without_credentials(url.split('?').next().unwrap_or_default());
                let kind =
                    if matches!(method, "GET" | "HEAD") { Kind::Inquiry } else { Kind::Outward };
                let act = self.act(kind, format!("{method} {shown}"), format_args!("{url} {sent}"));
                Act { port: shown.split('/').nth(2).and_then(local_port), ..act }
            }
            Deed::Sends(host, port, bytes) => {
                let address = format!("{host}:{port}");
                let shown = format!("sending to {address}");
                Act {
                    port: local_port(&address),
                    ..self.act(Kind::Outward, shown, bytes.escape_ascii())
                }
            }
            Deed::Answers(what) => self.act(Kind::Answer, "a server's answer".to_owned(), what),
            Deed::Program(command) => {
                let kind = Kind::Program(command_line(command.get_args()));
                self.act(kind, "starting a program".to_owned(), format_args!("{command:?}"))
            }
            Deed::Started(pid) => self.act(Kind::Started(pid), String::new(), ""),
            Deed::Listens(port) => self.act(Kind::Listens(port), String::new(), ""),
            Deed::Other(what, details) => self.act(Kind::Outward, what.to_owned(), details),
        })
    }

    fn act(&self, kind: Kind, shown: String, details: impl Display) -> Act {
        let text = format!("{shown}\0{details}");
        // Temporary files have other names in each run. Most runs need no pattern for that.
        let scratch = self.scratch.to_string_lossy();
        let digest = match text.contains(&*scratch) {
            true => {
                let pattern = || format!("{}(/ecko-[-0-9A-Za-z]+)?", regex::escape(&scratch));
                let compile = || Regex::new(&pattern()).expect("the path is escaped");
                digest(&self.temporary_path.get_or_init(compile).replace_all(&text, "\0"))
            }
            false => digest(&text),
        };
        Act { kind, shown, digest, port: None }
    }

    fn write(&self, function: &str, path: &Path, follows: bool) -> Option<Act> {
        let is_sink = SINKS.iter().any(|sink| path == Path::new(sink));
        let only_writes = ["fs.append", "fs.open", "fs.write", "log.to_file", "write_file"];
        if path.as_os_str().is_empty() || is_sink && only_writes.contains(&function) {
            return None;
        }
        // The system follows a link after all if more than its name is given, as in `link/`.
        let bytes = path.as_os_str().as_encoded_bytes();
        let name = path.file_name().filter(|it| !follows && bytes.ends_with(it.as_encoded_bytes()));
        let resolved = match path.parent().zip(name) {
            Some((parent, name)) => resolve_path(parent).map(|parent| parent.join(name)),
            None => resolve_path(path),
        };
        let Ok(path) = resolved else {
            return Some(self.act(Kind::Outward, format!("{function} of {}", path.display()), ""));
        };
        let kind = match path.strip_prefix(&self.scratch) {
            Ok(below) => Kind::Temporary(below.to_string_lossy().starts_with("ecko-test-")),
            Err(_) => Kind::Write(function.to_owned(), path.clone().into()),
        };
        Some(self.act(kind, format!("{function} of {}", path.display()), format_args!("{path:?}")))
    }
}
