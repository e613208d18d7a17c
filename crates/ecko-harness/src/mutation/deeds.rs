//! Tells which deeds need no leave, and which of the others are the same from run to run.
//!
//! A call of a native that needs `net`, `exec` or `fs:write` is the same only with the same
//! arguments, unless the native is listed here. So a new one is held as tightly as can be.

use std::path::{Path, PathBuf};

use ecko_events::mutation::digest;
use ecko_stdlib::{resolve_path, without_credentials};
use parking_lot::Mutex;
use regex::Regex;

use crate::door::{Deed, Value};

/// These announce each path, request or program by itself, once no double has answered.
const ANNOUNCE_THEIR_OWN: &str = "fs.append fs.chmod fs.chown fs.copy fs.create_new fs.mkdir \
    fs.remove fs.rename fs.set_modified fs.symlink fs.temp_dir fs.temp_file fs.write image.save \
    log.to_file write_file http.delete http.get http.head http.patch http.post http.put \
    mcp.start os.exec proc.run proc.spawn test.run";
/// These act only on this process, and on what it has been allowed to start or open.
const STAY_WITHIN: &str = "http.port http.stop net.accept net.port net.starttls net.stop \
    net.timeout os.exit proc.kill proc.pid proc.stderr proc.stdin proc.stdout proc.wait";
const LOOPBACK: [&str; 2] = ["127.0.0.1", "localhost"];
const SINKS: [&str; 3] = ["/dev/null", "/dev/stdout", "/dev/stderr"];

pub(super) enum Finding {
    Harmless,
    /// A write to this path in the temporary directory, from there.
    Temporary(PathBuf),
    Effect(Effect),
}

pub(super) struct Effect {
    /// For a report, so without arguments, which may hold secrets.
    pub shown: String,
    pub digest: u64,
    /// The function and the path, for a write.
    pub write: Option<(String, PathBuf)>,
}

pub(super) struct Deeds {
    pub scratch: PathBuf,
    own_ports: Mutex<Vec<u16>>,
    temporary_path: std::sync::OnceLock<Regex>,
}

impl Deeds {
    pub fn new(scratch: PathBuf) -> Deeds {
        Deeds { scratch, own_ports: Mutex::default(), temporary_path: Default::default() }
    }

    pub fn examine(&self, deed: Deed) -> Finding {
        let is_among = |names: &str, name: &str| names.split(' ').any(|listed| listed == name);
        match deed {
            Deed::Native(name, _) if is_among(ANNOUNCE_THEIR_OWN, name) => Finding::Harmless,
            Deed::Native(name, _) if is_among(STAY_WITHIN, name) => Finding::Harmless,
            Deed::Native("net.connect", [host, port]) if self.is_own(&format!("{host}:{port}")) => {
                Finding::Harmless
            }
            Deed::Native(name, arguments) | Deed::Host(name, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(Value::inspect).collect();
                self.effect(format!("a call of {name}"), &arguments.join(", "))
            }
            Deed::Write { function, path, follows } => self.write(function, path, follows),
            Deed::Request { method, url } => {
                let url = url.to_string();
                let shown = without_credentials(url.split('?').next().unwrap_or_default());
                match shown.split('/').nth(2).is_some_and(|address| self.is_own(address)) {
                    true => Finding::Harmless,
                    false => self.effect(format!("{method} {shown}"), &url),
                }
            }
            Deed::Listens(port) => {
                self.own_ports.lock().push(port);
                Finding::Harmless
            }
            Deed::Other(what, details) => self.effect(what.to_owned(), &details.to_string()),
        }
    }

    /// Whether this process itself is the server at `address`.
    fn is_own(&self, address: &str) -> bool {
        address.split_once(':').is_some_and(|(host, port)| {
            LOOPBACK.contains(&host)
                && port.parse().is_ok_and(|it| self.own_ports.lock().contains(&it))
        })
    }

    fn effect(&self, shown: String, details: &str) -> Finding {
        // Temporary files have other names in each run.
        let temporary_path = self.temporary_path.get_or_init(|| {
            let scratch = regex::escape(&self.scratch.to_string_lossy());
            let pattern = format!("{scratch}(/ecko-[-0-9A-Za-z]+)?");
            Regex::new(&pattern).expect("the path is escaped")
        });
        let digest = digest(&format!("{shown}\0{}", temporary_path.replace_all(details, "\0")));
        Finding::Effect(Effect { shown, digest, write: None })
    }

    fn write(&self, function: &str, path: &Path, follows: bool) -> Finding {
        let is_sink = SINKS.iter().any(|sink| path == Path::new(sink));
        let only_writes = ["fs.append", "fs.open", "fs.write", "log.to_file", "write_file"];
        if path.as_os_str().is_empty() || is_sink && only_writes.contains(&function) {
            return Finding::Harmless;
        }
        // The system follows a link after all if more than its name is given, as in `link/`.
        let bytes = path.as_os_str().as_encoded_bytes();
        let name = path.file_name().filter(|it| !follows && bytes.ends_with(it.as_encoded_bytes()));
        let resolved = match path.parent().zip(name) {
            Some((parent, name)) => resolve_path(parent).map(|parent| parent.join(name)),
            None => resolve_path(path),
        };
        let Ok(path) = resolved else {
            return self.effect(format!("{function} of {}", path.display()), "");
        };
        if let Ok(below) = path.strip_prefix(&self.scratch) {
            return Finding::Temporary(below.to_owned());
        }
        Finding::Effect(Effect {
            shown: format!("{function} of {}", path.display()),
            digest: digest(&format!("{function} {path:?}")),
            write: Some((function.to_owned(), path)),
        })
    }
}
