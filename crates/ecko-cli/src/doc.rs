//! `ecko doc`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ecko_project::{Graph, Manifest, Purpose};

use crate::report::{self, FAILURE, SUCCESS};

#[derive(clap::Args)]
pub struct Options {
    /// A file, or a directory of them
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Write a page for each file into DIR, in place of printing them
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn doc(Options { path, output }: Options) -> u8 {
    let files = match crate::sources::find(std::slice::from_ref(&path)) {
        Ok(files) => files,
        Err(message) => return report::wrong_call(message),
    };
    let (mut graph, mut pages) = (Graph::default(), Vec::new());
    for file in files {
        let Some(module) = crate::sources::load_sound(&mut graph, &file, Purpose::Describe) else {
            return FAILURE;
        };
        let title = title(module.path().unwrap_or(&file));
        pages.extend(ecko_packages::reference(&title, &module).map(|page| (file, page)));
    }
    if pages.is_empty() {
        return report::fault(format_args!("nothing in {} is exported", path.display()));
    }
    let written = match output {
        Some(directory) => pages.iter().try_for_each(|(file, page)| {
            let root = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
            let name = file.strip_prefix(root.strip_prefix(".").unwrap_or(root)).unwrap_or(file);
            let target = directory.join(name).with_extension("md");
            target.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::write(target, page)
        }),
        None => {
            let pages: Vec<_> = pages.into_iter().map(|(_, page)| page).collect();
            io::stdout().write_all(pages.join("\n").as_bytes())
        }
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            report::fault(format_args!("can't write the pages: {error}"))
        }
        _ => SUCCESS,
    }
}

/// The package's name for its entrypoint, and otherwise the stem of the canonical path `file`.
fn title(file: &Path) -> String {
    let package = || {
        let manifest = Manifest::nearest(file).ok()??;
        let is_entrypoint = manifest.directory().join(manifest.entrypoint().ok()?) == file;
        let module = manifest.text("module").ok()?.filter(|_| is_entrypoint)?;
        module.rsplit('/').next().map(String::from)
    };
    package().unwrap_or_else(|| file.file_stem().unwrap_or_default().display().to_string())
}
