//! What was probably meant by an import that finds nothing.

use std::path::Path;

use ecko_syntax::ast::ImportPath;

/// A hint for an import that failed with `message`. It does not look at the disk, which the importer
/// may have no right to read.
pub(super) fn import_meant(path: &ImportPath, on_offer: &[&str], message: &str) -> Option<String> {
    match path {
        ImportPath::File(file) if Path::new(file.as_str()).extension().is_none() => {
            Some(format!("a path includes its ending: `import \"{file}.ecko\"`"))
        }
        ImportPath::Named(name)
            if !path.is_standard() && message.starts_with("No module called") =>
        {
            Some(if on_offer.contains(&format!("std.{name}").as_str()) {
                format!("did you mean `import std.{name}`?")
            } else {
                let file = name.replace(".", "/");
                format!("a file of your own is imported by its path: `import \"./{file}.ecko\"`")
            })
        }
        _ => None,
    }
}

pub(super) fn no_such_standard_module(name: &str, on_offer: &[&str]) -> String {
    let pointer = match name.trim_start_matches("std.") {
        "ws" | "archive" | "config" | "dns" | "watch" => {
            return format!("{name} is not available in this implementation yet");
        }
        "http" | "image" | "mcp" | "net" | "sql" | "test" => {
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
