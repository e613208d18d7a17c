//! What was probably meant by an import that finds nothing.

use std::path::Path;

use ecko_syntax::ast::ImportPath;

/// Why an import leads nowhere.
pub(super) enum Unresolved {
    /// No manifest lists a package of that name.
    Unlisted(String),
    /// One does, but that version of the package has not been fetched.
    NotVendored(String),
    Other(String),
}

impl From<String> for Unresolved {
    fn from(message: String) -> Unresolved {
        Unresolved::Other(message)
    }
}

impl Unresolved {
    /// The message, and a hint. This does not look at the disk, which the importer may have no right
    /// to read.
    pub fn explain(self, path: &ImportPath, on_offer: &[&str]) -> (String, Option<String>) {
        let written = path.written();
        let hint = match (&self, path) {
            (Unresolved::Unlisted(_), _) if on_offer.contains(&&*format!("std.{written}")) => {
                Some(format!("did you mean `import std.{written}`?"))
            }
            (Unresolved::Unlisted(_), _) => {
                let file = written.replace('.', "/");
                Some(format!(
                    "a file of your own is imported by its path: `import \"./{file}.ecko\"`"
                ))
            }
            (Unresolved::NotVendored(_), _) => {
                Some("`ecko install` fetches the packages that ecko.json lists".to_owned())
            }
            (_, ImportPath::File(_)) if Path::new(written).extension().is_none() => {
                Some(format!("a path includes its ending: `import \"{written}.ecko\"`"))
            }
            _ => None,
        };
        let (Unresolved::Unlisted(message)
        | Unresolved::NotVendored(message)
        | Unresolved::Other(message)) = self;
        (message, hint)
    }
}

pub(super) fn no_such_standard_module(name: &str, on_offer: &[&str]) -> String {
    let pointer = match name.trim_start_matches("std.") {
        "ws" | "archive" | "config" | "dns" | "watch" => {
            return format!("{name} is not available in this implementation yet");
        }
        "test" => {
            return format!("{name} is not built into this program");
        }
        "string" => " (strings are in std.str)".to_owned(),
        package @ ("cli" | "humanize") => format!(" (it is the `{package}` package)"),
        "debug" => " (see fmt.inspect)".to_owned(),
        "db" | "rag" => " (see embed and cosine)".to_owned(),
        _ => {
            let near = ecko_check::nearest(name, on_offer);
            near.map(|near| format!(" (did you mean {near}?)")).unwrap_or_default()
        }
    };
    format!("No module called '{name}' - check the name{pointer}")
}
