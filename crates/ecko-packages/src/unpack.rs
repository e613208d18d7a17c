//! Writes a fetched tree into a folder, and hashes it. The tree is a stranger's.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path};

use ecko_project::resolve_path;
use sha2::{Digest, Sha256};

use crate::git::{Git, Running};
use crate::{Result, cannot};

const MOST_BYTES: u64 = 200 << 20;
/// What any file or folder takes on a disk, so that a tree of countless empty ones is too large too.
const LEAST_SIZE: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Program,
    Link,
}

struct Entry {
    kind: Kind,
    object: String,
    size: u64,
    path: String,
}

/// Fills the empty folder `root` from `FETCH_HEAD`, and gives the tree's SHA-256 in hex.
pub(crate) fn unpack(git: &Git, root: &Path) -> Result<String> {
    let mut entries = list(git)?;
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    let mut objects = git.start(&["cat-file", "--batch"])?;
    let (mut sum, mut links) = (Sha256::new(), Vec::new());
    for entry in &entries {
        git.go_on()?;
        let path = root.join(&entry.path);
        let bytes = read(&mut objects, entry).map_err(cannot("unpack", Path::new(&entry.path)))?;
        let kind = match entry.kind {
            Kind::File => "file",
            Kind::Program => "program",
            Kind::Link => "link",
        };
        sum.update(format!("{kind} {} {}\0", hex::encode(Sha256::digest(&bytes)), entry.path));
        fs::create_dir_all(path.parent().unwrap_or(root))
            .map_err(cannot("make a folder for", &path))?;
        match entry.kind {
            // Links come last, so that nothing is ever written through one.
            Kind::Link => links.push((entry, String::from_utf8_lossy(&bytes).into_owned())),
            _ => {
                write(&path, &bytes, entry.kind).map_err(cannot("write", Path::new(&entry.path)))?
            }
        }
    }
    for (entry, target) in &links {
        link(target, root.join(&entry.path)).map_err(cannot("link", Path::new(&entry.path)))?;
    }
    for (entry, target) in &links {
        let is_inside = resolve_path(&root.join(&entry.path)).is_ok_and(|it| it.starts_with(root));
        if !is_inside {
            return Err(format!("its link {:?} leads out of it, to {target:?}", entry.path));
        }
    }
    Ok(hex::encode(sum.finalize()))
}

/// The files of the tree. It stops reading as soon as they are too much.
fn list(git: &Git) -> Result<Vec<Entry>> {
    let mut running =
        git.start(&["ls-tree", "-r", "-t", "-l", "-z", "--full-tree", "FETCH_HEAD"])?;
    let unreadable = || "git can't list its files".to_owned();
    let (mut entries, mut total) = (Vec::new(), 0u64);
    for record in BufReader::new(running.0.stdout.take().ok_or_else(unreadable)?).split(0) {
        let record = String::from_utf8(record.map_err(|_| unreadable())?)
            .map_err(|_| "the name of one of its files is not UTF-8")?;
        let (about, path) = record.split_once('\t').ok_or_else(unreadable)?;
        let [mode, _, object, size] = about.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(unreadable());
        };
        let is_plain = |part: &str| {
            let mut components = Path::new(part).components();
            matches!((components.next(), components.next()), (Some(Component::Normal(_)), None))
                && !part.eq_ignore_ascii_case(".git")
        };
        if !path.split('/').all(is_plain) {
            return Err(format!("its path {path:?} leads out of it, or into git's own files"));
        }
        let size = size.parse().unwrap_or(0);
        total = total.saturating_add(LEAST_SIZE.max(size));
        if total > MOST_BYTES {
            return Err(format!("it unpacks to more than {} MiB", MOST_BYTES >> 20));
        }
        let kind = match mode {
            "040000" => continue,
            "100755" => Kind::Program,
            "120000" => Kind::Link,
            "160000" => return Err(format!("{path:?} is a git submodule, whose files it lacks")),
            _ => Kind::File,
        };
        entries.push(Entry { kind, object: object.to_owned(), size, path: path.to_owned() });
    }
    running.0.wait().is_ok_and(|status| status.success()).then_some(entries).ok_or_else(unreadable)
}

/// Git answers with a line that describes the object, its bytes, and a line end.
fn read(Running(child): &mut Running, entry: &Entry) -> io::Result<Vec<u8>> {
    let (input, output) =
        child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(format!("{}\n", entry.object).as_bytes())?;
    let mut answer = BufReader::new(output);
    let mut header = String::new();
    answer.read_line(&mut header)?;
    if header != format!("{} blob {}\n", entry.object, entry.size) {
        return Err(io::Error::other(format!("git says: {}", header.trim())));
    }
    let mut bytes = vec![0; entry.size as usize + 1];
    answer.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}

fn write(path: &Path, bytes: &[u8], kind: Kind) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if kind == Kind::Program { 0o777 } else { 0o666 },
    );
    options.write(true).create_new(true).open(path)?.write_all(bytes)
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as link;
