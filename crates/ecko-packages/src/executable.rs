//! A program as one file: a copy of `ecko`, with the program after its end.
//!
//! The copy is followed by the embedded files, the program, the length of each as eight bytes, and
//! [`MARK`]. Only the very `ecko` that wrote them ever reads them, so the layout needs no version.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ecko_project::{Bundle, Manifest, Module, resolve_path};
use sha2::{Digest, Sha256};

use crate::{Result, cannot};

const MARK: &[u8; 16] = b"\0ecko program\0\0\x01";
const TRAILER: u64 = 32;

/// The contents of each file, by its path from the project's root.
type Embedded = BTreeMap<PathBuf, Vec<u8>>;

/// Writes `module`, which is a sound file, as the executable `out`.
pub fn build(module: &Module, out: &Path) -> Result<()> {
    let entry = module.path().ok_or("only a file can be built")?;
    let manifest = Manifest::nearest(entry)?;
    let root = manifest.as_ref().map_or(entry.parent().unwrap_or(entry), Manifest::directory);
    let bundle = Bundle::of(module, root)?;
    let patterns = manifest.as_ref().map(|it| it.texts("embed")).transpose()?.unwrap_or_default();
    let embedded = embedded(root, &patterns)?;

    let out = resolve_path(out).map_err(cannot("find", out))?;
    let mut inputs = module.files();
    inputs.extend(embedded.keys().map(|name| root.join(name)));
    inputs.extend([entry.to_owned()].into_iter().chain(manifest.as_ref().map(Manifest::path)));
    if inputs.contains(&out) || out.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(format!(
            "{} is part of the program, or no file: name another with -o",
            out.display()
        ));
    }
    let encoded = |error: postcard::Error| format!("can't encode the program: {error}");
    let files = postcard::to_stdvec(&embedded).map_err(encoded)?;
    let hash = (!embedded.is_empty()).then(|| hex::encode(&Sha256::digest(&files)[..16]));
    let program = postcard::to_stdvec(&(bundle, hash)).map_err(encoded)?;
    write(&out, &files, &program).map_err(cannot("write", &out))
}

fn embedded(root: &Path, patterns: &[&str]) -> Result<Embedded> {
    let mut files = Embedded::new();
    for pattern in patterns {
        let fault = |reason: &dyn std::fmt::Display| format!("can't embed {pattern:?}: {reason}");
        let whole = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
        let mut matches = glob::glob(&whole.to_string_lossy()).map_err(|it| fault(&it))?.peekable();
        matches.peek().ok_or_else(|| fault(&"there is no such file"))?;
        for found in matches {
            let mut walk = ignore::WalkBuilder::new(found.map_err(|it| fault(&it))?);
            for entry in walk.standard_filters(false).follow_links(true).build() {
                let path = entry.map_err(|it| fault(&it))?.into_path();
                let is_inside = resolve_path(&path).is_ok_and(|real| real.starts_with(root));
                let name =
                    path.strip_prefix(root).ok().filter(|name| name.iter().all(|it| it != ".."));
                let outside = || fault(&format!("{} is outside the project", path.display()));
                let name = name.filter(|_| is_inside).ok_or_else(outside)?;
                if path.is_file() {
                    files.insert(name.to_owned(), fs::read(&path).map_err(cannot("read", &path))?);
                }
            }
        }
    }
    Ok(files)
}

fn write(out: &Path, files: &[u8], program: &[u8]) -> io::Result<()> {
    let mut runtime = File::open(std::env::current_exe()?)?;
    let mut draft = tempfile::NamedTempFile::new_in(out.parent().unwrap_or(out))?;
    io::copy(&mut runtime, draft.as_file_mut())?;
    let lengths = [files, program].map(|part| (part.len() as u64).to_le_bytes());
    [files, program, &lengths.concat(), MARK].iter().try_for_each(|part| draft.write_all(part))?;
    draft.as_file().set_permissions(runtime.metadata()?.permissions())?;
    draft.persist(out).map(drop).map_err(|error| error.error)
}

/// The program after the end of the running executable.
pub struct Attached {
    file: File,
    files_length: u64,
    program_length: u64,
}

impl Attached {
    /// `None` in a plain `ecko`.
    pub fn find() -> Option<Attached> {
        let mut file = File::open(std::env::current_exe().ok()?).ok()?;
        let mut trailer = [[0; 8]; 4];
        file.seek(SeekFrom::End(-(TRAILER as i64))).ok()?;
        file.read_exact(trailer.as_flattened_mut()).ok()?;
        let [files_length, program_length, ..] = trailer.map(u64::from_le_bytes);
        (trailer[2..].as_flattened() == MARK).then_some(Attached {
            file,
            files_length,
            program_length,
        })
    }

    /// The program, and the folder that has its embedded files. They are put below `cache` at the
    /// first run, so that every function that reads a file can read them.
    pub fn load(
        self,
        cache: impl FnOnce() -> Option<PathBuf>,
    ) -> Result<(Bundle, Option<PathBuf>)> {
        let (bundle, hash): (_, Option<String>) = self.read(0, self.program_length)?;
        let Some(hash) = hash else { return Ok((bundle, None)) };
        let cache = cache().ok_or("there is no cache folder for the embedded files: set HOME")?;
        let folder = cache.join(hash);
        if !folder.is_dir() {
            let files = self.read(self.program_length, self.files_length)?;
            // Another run may have got there first.
            let unpacked = unpack(&files, &cache, &folder)
                .or_else(|it| folder.is_dir().then_some(()).ok_or(it));
            unpacked.map_err(cannot("unpack the embedded files in", &cache))?;
        }
        Ok((bundle, Some(folder)))
    }

    /// The part of `length` bytes that ends `after` bytes before the trailer.
    fn read<T: serde::de::DeserializeOwned>(&self, after: u64, length: u64) -> Result<T> {
        let damaged = |reason: &dyn std::fmt::Display| format!("this program is damaged: {reason}");
        let (mut file, mut bytes) = (&self.file, Vec::new());
        let back = i64::try_from(TRAILER.saturating_add(after).saturating_add(length));
        file.seek(SeekFrom::End(-back.map_err(|it| damaged(&it))?))
            .and_then(|_| file.take(length).read_to_end(&mut bytes))
            .map_err(|it| damaged(&it))?;
        postcard::from_bytes(&bytes).map_err(|it| damaged(&it))
    }
}

fn unpack(files: &Embedded, cache: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let draft = tempfile::tempdir_in(cache)?;
    for (name, bytes) in files {
        let path = draft.path().join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, bytes)?;
    }
    fs::rename(draft.path(), folder)
}
