//! Which file an import means, and what that file may do.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use ecko_syntax::ast::ImportPath;

use crate::bundle::Link;
use crate::hints::Unresolved;
use crate::manifest::ENTRYPOINT;
use crate::paths::{follow_from, follow_path};
use crate::{
    Capability, Grants, MANIFEST, Manifest, Provenance, World, installed_in, resolve_path,
};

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

/// What has decided where an import leads.
#[derive(Default)]
pub(super) struct Trail {
    pub(super) manifests: Vec<PathBuf>,
    links: Vec<PathBuf>,
}

impl Trail {
    pub(super) fn tell(&self, world: &dyn World) {
        self.manifests.iter().for_each(|manifest| world.has_consulted(manifest));
        self.links.iter().for_each(|link| world.has_followed(link));
    }

    fn follow(&mut self, path: &Path) -> Result<PathBuf, String> {
        follow_path(path, &mut self.links).map_err(|error| not_found(path, error))
    }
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
        if self.package.as_ref().is_some_and(|package| file.starts_with(&package.root))
            || self.grants.may_import(file)
        {
            return Ok(());
        }
        self.grants
            .require_path(Capability::FsRead, file)
            .map_err(|denial| format!("can't import from there: {denial}"))
    }

    /// The home of what `import path` means on the disk.
    pub(super) fn of_import(
        &self,
        path: &ImportPath,
        trail: &mut Trail,
    ) -> Result<Home, Unresolved> {
        match path {
            ImportPath::File(path) => Ok(self.of_file(path, trail)?),
            ImportPath::Named(name) => self.of_package(name, trail),
        }
    }

    /// The home of `import "path"`.
    fn of_file(&self, path: &str, trail: &mut Trail) -> Result<Home, String> {
        let file = match self.file.as_deref().and_then(Path::parent) {
            Some(directory) => follow_from(directory.to_owned(), Path::new(path), &mut trail.links)
                .map_err(|error| not_found(&directory.join(path), error))?,
            None => trail.follow(Path::new(path))?,
        };
        self.may_read(&file)?;
        let shown = tidy(&self.shown.parent().unwrap_or(Path::new("")).join(path));
        let (grants, package) = (self.grants.clone(), self.package.clone());
        Ok(Home { shown, file: Some(file), grants, package })
    }

    /// The home of `import name`.
    fn of_package(&self, name: &str, trail: &mut Trail) -> Result<Home, Unresolved> {
        let mut manifest = None;
        for directory in resolve(self.directory())?.ancestors() {
            let readable = self.may_read(&resolve(&directory.join(MANIFEST))?);
            manifest = if readable.is_ok() { Manifest::read(directory)? } else { break };
            if manifest.is_some() {
                break;
            }
        }
        let manifest = manifest.ok_or_else(|| {
            Unresolved::Unlisted(format!(
                "No module called '{name}' - there is no ecko.json to list it in"
            ))
        })?;
        trail.manifests.push(manifest.path());
        let unlisted = || {
            let hosted = match manifest.text("definitions") {
                Ok(Some(_)) => {
                    ". A module of the host has to be in its definitions, and runs only in that host"
                }
                _ => "",
            };
            format!(
                "No module called '{name}' - it is not among the dependencies in {}{hosted}",
                manifest.path().display()
            )
        };
        let dependency =
            manifest.dependency(name)?.ok_or_else(|| Unresolved::Unlisted(unlisted()))?;
        let grants = self.grants_for(name, &dependency.grant, manifest.directory())?;
        let package = match &dependency.provenance {
            Provenance::Vendored { path, version } => {
                self.find_vendored(name, path, version.as_deref(), &manifest, trail)?
            }
            Provenance::Local(directory) => self.find_local(name, directory, &manifest, trail)?,
        };

        let inside = |file: &str, trail: &mut Trail| {
            let outside = || format!("package '{name}' points outside itself with '{file}'");
            Some(trail.follow(&package.root.join(file))?)
                .filter(|file| file.starts_with(&package.root))
                .ok_or_else(outside)
        };
        inside(MANIFEST, trail)?;
        let own = Manifest::read(&package.root)?;
        trail.manifests.extend(own.as_ref().map(Manifest::path));
        let module = own.as_ref().map_or(Ok(None), |own| own.text("module"))?;
        if let Some((module, path)) = module.zip(dependency.path()).filter(|(a, b)| a != b) {
            return Err(format!(
                "package '{name}' calls itself '{module}', but is vendored as '{path}'"
            )
            .into());
        }
        let file = inside(own.as_ref().map_or(Ok(ENTRYPOINT), Manifest::entrypoint)?, trail)?;
        Ok(Home {
            shown: relative_to_working_directory(&file),
            file: Some(file),
            grants,
            package: Some(Rc::new(package)),
        })
    }

    /// The home of what an import called `name` leads to in a bundle.
    pub(super) fn of_link(&self, name: &str, link: &Link) -> Result<Home, String> {
        let home = Home { shown: link.file.clone(), file: Some(link.file.clone()), ..self.clone() };
        let Some((grant, directory)) = &link.granted else { return Ok(home) };
        let package = Some(Rc::new(Package { root: PathBuf::new(), vendors: Vec::new() }));
        Ok(Home { grants: self.grants_for(name, grant, directory)?, package, ..home })
    }

    /// Where a dependency of `manifest` is looked for, and then its own dependencies.
    fn vendors(&self, manifest: &Manifest) -> Vec<PathBuf> {
        let inherited = self.package.iter().flat_map(|package| package.vendors.clone());
        [manifest.directory().join("vendor")].into_iter().chain(inherited).collect()
    }

    fn find_local(
        &self,
        name: &str,
        path: &str,
        manifest: &Manifest,
        trail: &mut Trail,
    ) -> Result<Package, String> {
        let root = trail.follow(&manifest.directory().join(path))?;
        self.may_read(&root)?;
        if !root.is_dir() {
            return Err(format!(
                "the folder of package '{name}' does not exist: {}",
                root.display()
            ));
        }
        Ok(Package { root, vendors: self.vendors(manifest) })
    }

    fn find_vendored(
        &self,
        name: &str,
        path: &str,
        version: Option<&str>,
        manifest: &Manifest,
        trail: &mut Trail,
    ) -> Result<Package, Unresolved> {
        if path.is_empty()
            || !Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(format!(
                "the path of dependency '{name}' must stay inside vendor/, but is '{path}'"
            )
            .into());
        }
        let vendors = self.vendors(manifest);
        let own = &vendors[0];
        let missing = || {
            format!("package '{name}' is not vendored: {} does not exist", own.join(path).display())
        };
        let vendor = vendors
            .iter()
            .find(|vendor| vendor.join(path).is_dir())
            .ok_or_else(|| Unresolved::NotVendored(missing()))?;
        let root = trail.follow(&vendor.join(path))?;
        // A link could lead anywhere, so it takes the right to read there.
        if vendor == own || !root.starts_with(vendor) {
            self.may_read(&root)?;
        }
        if let Some(asked) = version.map(|version| version.trim_start_matches('v'))
            && let Some(held) = installed_in(vendor).get(path).filter(|held| *held != asked)
        {
            let (asker, vendor) = (manifest.path(), vendor.display());
            let message =
                format!("{} asks for {path} {asked}, but {vendor} has {held}", asker.display());
            return Err(if self.package.is_none() {
                Unresolved::NotVendored(message)
            } else {
                message.into()
            });
        }
        Ok(Package { root, vendors })
    }

    fn grants_for(
        &self,
        name: &str,
        granted: &[String],
        root: &Path,
    ) -> Result<Arc<Grants>, String> {
        let mut grants = Grants::default();
        grants.package = Some(name.to_owned());
        for grant in granted {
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
                    let directory = resolve(&root.join(directory))?;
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
