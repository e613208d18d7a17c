//! Finding what directories hold.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path, is_separator};
use std::{fs, io};

use ecko_eval::{Function, List, Map, Native, Result, Vm, map, native};

use super::attributes::modified_ms;
use super::names::{compile, has_wildcards};
use crate::files::{Place, file_failure};
use crate::paths::{from_path, to_path};

pub(super) static NATIVES: &[&Native] = &[&GLOB, &LIST_DIR, &WALK];

fn sorted_names(directory: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(directory)?.map(|entry| Ok(from_path(entry?.file_name())));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

fn child(directory: &str, name: &str) -> String {
    if directory.is_empty() || directory.ends_with(is_separator) {
        format!("{directory}{name}")
    } else {
        format!("{directory}{MAIN_SEPARATOR}{name}")
    }
}

/// The names in a directory, sorted.
///
/// ```ecko
/// import std.fs
/// fs.mkdir("pets/dog")
/// fs.mkdir("pets/cat")
/// print(fs.list_dir("pets"))  # => [cat, dog]
/// ```
#[native(module = "fs", needs = FsRead)]
fn list_dir(vm: &mut Vm, path: &str) -> Result<List> {
    let names = Place::read(vm, "fs.list_dir", path)?.apply(sorted_names)?;
    vm.runtime().reserve_items(names.len())?;
    Ok(names.into_iter().collect())
}

/// Everything below a directory as `{ path, is_dir, kind, size, mtime }`, by name, each directory
/// before its contents. `kind` is `"file"`, `"dir"`, `"symlink"` or `"other"`; links are not
/// followed. With `on_error`, what cannot be read is passed to it and the walk goes on.
///
/// ```ecko
/// import std.fs
/// fs.mkdir("site/css")
/// fs.write("site/css/main.css", "")
/// print(map(fs.walk("site"), fn(entry) entry.path))  # => [site/css, site/css/main.css]
/// ```
#[native(module = "fs", needs = FsRead)]
fn walk(vm: &mut Vm, path: &str, #[named] on_error: Option<&Function>) -> Result<List> {
    let root = Place::read(vm, "fs.walk", path)?;
    let (mut found, mut pending) = (List::new(), Vec::new());
    let enter = |pending: &mut Vec<_>, shown: &str, real: &Path| {
        let names = sorted_names(real)?.into_iter().rev();
        pending.extend(names.map(|name| (child(shown, &name), real.join(to_path(&name)))));
        Ok(())
    };
    let report = |vm: &mut Vm, shown: &str, error: io::Error| {
        let error = file_failure(vm, "fs.walk", shown, &error);
        match on_error.filter(|_| error.stop().is_none()) {
            Some(on_error) => vm.call(on_error, [error.value().clone()]).map(drop),
            None => Err(error),
        }
    };
    root.apply(fs::metadata)?;
    enter(&mut pending, path, &root.path).or_else(|error| report(vm, path, error))?;
    while let Some((shown, real)) = pending.pop() {
        vm.poll()?;
        vm.runtime().reserve_growth(found.len() * 5 * Map::ENTRY_SIZE, 0)?;
        crate::Access::Read(&real).announce(vm.runtime());
        let visited = fs::symlink_metadata(&real).and_then(|metadata| {
            found.push(describe(&shown, &metadata)?);
            if metadata.is_dir() { enter(&mut pending, &shown, &real) } else { Ok(()) }
        });
        match visited {
            // What was removed since it was listed is simply not there.
            Err(error) if error.kind() != io::ErrorKind::NotFound => report(vm, &shown, error)?,
            _ => {}
        }
    }
    Ok(found)
}

fn describe(path: &str, found: &fs::Metadata) -> io::Result<Map> {
    let kinds =
        [("file", found.is_file()), ("dir", found.is_dir()), ("symlink", found.is_symlink())];
    Ok(map! {
        "path" => path,
        "is_dir" => found.is_dir(),
        "kind" => kinds.iter().find(|(_, fits)| *fits).map_or("other", |(kind, _)| kind),
        "size" => found.len() as i64,
        "mtime" => modified_ms(found)?,
    })
}

/// The paths that fit a pattern, sorted. `*`, `?` and `[...]` stay within one name. `**` stands for
/// any depth of directories, without following links. A directory that may not be listed raises.
///
/// ```ecko
/// import std.fs
/// fs.mkdir("docs/api")
/// fs.write("docs/api/fs.md", "")
/// print(fs.glob("docs/**/*.md"))  # => [docs/api/fs.md]
/// ```
#[native(module = "fs", needs = FsRead)]
fn glob(vm: &mut Vm, pattern: &str) -> Result<List> {
    let literal = pattern.find(['*', '?', '[']).map_or(pattern.len(), |wildcard| {
        pattern[..wildcard].rfind(is_separator).map_or(0, |separator| separator + 1)
    });
    let (prefix, rest) = pattern.split_at(literal);
    Place::read(vm, "fs.glob", or_here(prefix))?;
    // A link or `..` may lead out of a scoped grant at any step. What lies there is left out.
    let allowed =
        |path: &str| Place::read(vm, "fs.glob", or_here(path)).ok().map(|place| place.path);
    let process = vm.runtime().state::<crate::Process>();
    let on_disk = |path: &str| process.embedded(&to_path(path)).unwrap_or_else(|| to_path(path));
    let names = |path: &str| match allowed(path).map(|real| sorted_names(&real)) {
        Some(Err(error)) if error.kind() == io::ErrorKind::PermissionDenied => {
            Err(file_failure(vm, "fs.glob", or_here(path), &error))
        }
        listed => Ok(listed.and_then(io::Result::ok).unwrap_or_default()),
    };

    let mut paths = BTreeSet::from([prefix.to_owned()]);
    let mut parts = rest.split(is_separator).filter(|part| !part.is_empty()).peekable();
    while let Some(part) = parts.next() {
        let (matcher, is_last) = (compile("fs.glob", part)?, parts.peek().is_none());
        let mut pending = Vec::from_iter(std::mem::take(&mut paths));
        while let Some(path) = pending.pop() {
            vm.poll()?;
            vm.runtime().reserve_growth(paths.len() * size_of::<String>(), 0)?;
            if part == "**" {
                for below in names(&path)?.iter().map(|name| child(&path, name)) {
                    if fs::symlink_metadata(on_disk(&below)).is_ok_and(|found| found.is_dir()) {
                        pending.push(below.clone());
                    }
                    paths.extend(is_last.then_some(below));
                }
                paths.extend((!is_last).then_some(path));
            } else if has_wildcards(part) {
                let fitting = names(&path)?.into_iter().filter(|name| matcher.matches(name));
                paths.extend(fitting.map(|name| child(&path, &name)));
            } else {
                paths.insert(child(&path, part));
            }
        }
    }
    let is_there = |path: &String| {
        let real = on_disk(path);
        allowed(path).is_some()
            && fs::symlink_metadata(&real).is_ok()
            && (!pattern.ends_with(is_separator) || real.is_dir())
    };
    Ok(paths.into_iter().filter(is_there).collect())
}

fn or_here(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}
