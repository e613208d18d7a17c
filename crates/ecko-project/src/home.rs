//! Which file an import means, and what that file may do.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::manifest::Dependency;
use crate::paths::resolve_from;
use crate::{Capability, Grants, MANIFEST, Manifest, resolve_path};

/// A vendored package.
pub(super) struct Package {
    /// Canonical. Its files may import what lies below, whatever they were granted.
    root: PathBuf,
    /// The `vendor` directories of those that imported it, nearest first.
    vendors: Vec<PathBuf>,
}

/// Where a module's text is, and the rights that it runs with.
#[derive(Clone)]
pub(super) struct Home {
    /// Its path as messages show it, from which relative imports are shown too.
    pub(super) shown: PathBuf,
    /// Its canonical path. Text that is in no file imports from the working directory.
    pub(super) file: Option<PathBuf>,
    pub(super) grants: Arc<Grants>,
    pub(super) package: Option<Rc<Package>>,
}

fn resolve(path: &Path) -> Result<PathBuf, String> {
    resolve_path(path).map_err(|error| not_found(path, error))
}

fn not_found(path: &Path, error: std::io::Error) -> String {
    format!("can't find {}: {error}", path.display())
}

/// `path` without the `.` and `..` that can go, for showing.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::ParentDir && tidied.file_name().is_some() {
            tidied.pop();
        } else {
            tidied.push(component);
        }
    }
    tidied
}

fn relative_to_working_directory(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}

impl Home {
    /// The home of the text that a load starts from. `file` is `path` made canonical.
    pub(super) fn of_entry(
        path: Option<&Path>,
        file: Option<PathBuf>,
        grants: Arc<Grants>,
    ) -> Home {
        Home { shown: path.map(Path::to_owned).unwrap_or_default(), file, grants, package: None }
    }

    fn directory(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new("."))
    }

    /// Asked before anything is learned of `file`, even whether it exists.
    fn may_read(&self, file: &Path) -> Result<(), String> {
        if self.package.as_ref().is_some_and(|package| file.starts_with(&package.root)) {
            return Ok(());
        }
        self.grants
            .require_path(Capability::FsRead, file)
            .map_err(|denial| format!("can't import from there: {denial}"))
    }

    /// The home of `import "path"`.
    pub(super) fn of_file(&self, path: &str) -> Result<Home, String> {
        let file = match self.file.as_deref().and_then(Path::parent) {
            Some(directory) => resolve_from(directory.to_owned(), Path::new(path))
                .map_err(|error| not_found(&directory.join(path), error))?,
            None => resolve(Path::new(path))?,
        };
        self.may_read(&file)?;
        let shown = tidy(&self.shown.parent().unwrap_or(Path::new("")).join(path));
        Ok(Home { shown, file: Some(file), ..self.clone() })
    }

    /// The home of `import name`. The manifests that it consults are added to `read`.
    pub(super) fn of_package(&self, name: &str, read: &mut Vec<PathBuf>) -> Result<Home, String> {
        let mut manifest = None;
        for directory in resolve(self.directory())?.ancestors() {
            let readable = self.may_read(&resolve(&directory.join(MANIFEST))?);
            manifest = if readable.is_ok() { Manifest::read(directory)? } else { break };
            if manifest.is_some() {
                break;
            }
        }
        let manifest = manifest.ok_or_else(|| {
            format!("No module called '{name}' - there is no ecko.json to list it in")
        })?;
        read.push(manifest.path());
        let unlisted = || {
            format!(
                "No module called '{name}' - it is not among the dependencies in {}",
                manifest.path().display()
            )
        };
        let dependency = manifest.dependency(name)?.ok_or_else(unlisted)?;
        let grants = self.grants_for(name, &dependency, &manifest)?;
        let package = self.find_vendored(name, &dependency.path, &manifest)?;

        let inside = |file: &str| {
            let outside = || format!("package '{name}' points outside itself with '{file}'");
            Some(resolve(&package.root.join(file))?)
                .filter(|file| file.starts_with(&package.root))
                .ok_or_else(outside)
        };
        inside(MANIFEST)?;
        let own = Manifest::read(&package.root)?;
        read.extend(own.as_ref().map(Manifest::path));
        let field = |key| own.as_ref().map_or(Ok(None), |own| own.text(key));
        if let Some(module) = field("module")?.filter(|module| *module != dependency.path) {
            return Err(format!(
                "package '{name}' calls itself '{module}', but is vendored as '{}'",
                dependency.path
            ));
        }
        let file = inside(field("entrypoint")?.unwrap_or("main.ecko"))?;
        Ok(Home {
            shown: relative_to_working_directory(&file),
            file: Some(file),
            grants,
            package: Some(Rc::new(package)),
        })
    }

    fn find_vendored(
        &self,
        name: &str,
        path: &str,
        manifest: &Manifest,
    ) -> Result<Package, String> {
        if path.is_empty()
            || !Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(format!(
                "the path of dependency '{name}' must stay inside vendor/, but is '{path}'"
            ));
        }
        let own = manifest.directory.join("vendor");
        let vendors: Vec<_> = [own.clone()]
            .into_iter()
            .chain(self.package.iter().flat_map(|it| it.vendors.clone()))
            .collect();
        let missing = || {
            format!("package '{name}' is not vendored: {} does not exist", own.join(path).display())
        };
        let vendor =
            vendors.iter().find(|vendor| vendor.join(path).is_dir()).ok_or_else(missing)?;
        let root = resolve(&vendor.join(path))?;
        // A link could lead anywhere, so it takes the right to read there.
        if *vendor == own || !root.starts_with(vendor) {
            self.may_read(&root)?;
        }
        Ok(Package { root, vendors })
    }

    fn grants_for(
        &self,
        name: &str,
        dependency: &Dependency,
        manifest: &Manifest,
    ) -> Result<Arc<Grants>, String> {
        let mut grants = Grants::default();
        grants.package = Some(name.to_owned());
        for grant in &dependency.grant {
            let fault = |fault: &str| format!("can't grant '{grant}' to '{name}': {fault}");
            let named = Capability::ALL.into_iter().find_map(|capability| {
                let rest = grant.strip_prefix(capability.name())?;
                (rest.is_empty() || rest.starts_with(':')).then(|| (capability, rest.get(1..)))
            });
            match named {
                None => {
                    return Err(fault("the capabilities are net, fs:read, fs:write, env and exec"));
                }
                Some((capability, None)) => grants.allow(capability),
                Some((
                    capability @ (Capability::FsRead | Capability::FsWrite),
                    Some(directory),
                )) => {
                    let directory = resolve(&manifest.directory.join(directory))?;
                    if self.grants.require(capability).is_ok() {
                        self.grants
                            .require_path(capability, &directory)
                            .map_err(|denial| fault(&denial.to_string()))?;
                    }
                    grants.allow_within(capability, directory);
                }
                Some(_) => {
                    return Err(fault("only fs:read and fs:write can be confined to a directory"));
                }
            }
        }
        Ok(Arc::new(grants.intersect(&self.grants)))
    }
}
