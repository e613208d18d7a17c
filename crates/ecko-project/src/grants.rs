//! Capabilities: what a piece of code may do outside the interpreter.

use std::fmt;
use std::path::{Path, PathBuf};

/// A kind of access that has to be granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Capability {
    /// Sockets, HTTP and live model calls.
    Net,
    /// Reading files.
    FsRead,
    /// Writing files.
    FsWrite,
    /// Environment variables.
    Env,
    /// Processes, signals and `os.exit`.
    Exec,
}

impl Capability {
    /// Every capability.
    pub const ALL: [Capability; 5] = [
        Capability::Net,
        Capability::FsRead,
        Capability::FsWrite,
        Capability::Env,
        Capability::Exec,
    ];

    /// Its name in `ecko.json`.
    pub fn name(self) -> &'static str {
        match self {
            Capability::Net => "net",
            Capability::FsRead => "fs:read",
            Capability::FsWrite => "fs:write",
            Capability::Env => "env",
            Capability::Exec => "exec",
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// How far one capability reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Reach {
    everywhere: bool,
    directories: Vec<PathBuf>,
}

impl Reach {
    fn covers(&self, path: &Path) -> bool {
        self.everywhere || self.directories.iter().any(|directory| path.starts_with(directory))
    }

    fn intersect(&self, other: &Reach) -> Reach {
        let mine = self.directories.iter().filter(|directory| other.covers(directory));
        let theirs = other.directories.iter().filter(|directory| self.covers(directory));
        Reach {
            everywhere: self.everywhere && other.everywhere,
            directories: mine.chain(theirs).cloned().collect(),
        }
    }
}

/// A set of capabilities, and the package that holds it. The default is none.
///
/// Paths are compared by component as they are given, so callers resolve `..` and links first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grants {
    /// The package that this set binds; `None` for the entry program.
    pub package: Option<String>,
    reaches: [Reach; 5],
    /// Where code may be imported from, even without `fs:read`.
    imports: Reach,
}

impl Grants {
    /// Adds `capability` without a scope.
    pub fn allow(&mut self, capability: Capability) {
        self.reaches[capability as usize].everywhere = true;
    }

    /// Adds `capability` for `directory` and all below it.
    pub fn allow_within(&mut self, capability: Capability, directory: PathBuf) {
        self.reaches[capability as usize].directories.push(directory);
    }

    /// Lets `import` read the Ecko files and manifests in `directory` and below it.
    pub fn allow_imports(&mut self, directory: PathBuf) {
        self.imports.directories.push(directory);
    }

    /// Whether [`Grants::allow_imports`] covers `path`. Any other kind of file stays out of reach,
    /// since a syntax error would quote it.
    pub(crate) fn may_import(&self, path: &Path) -> bool {
        self.imports.covers(path)
            && (path.extension().is_some_and(|it| it == "ecko")
                || path.ends_with(crate::MANIFEST)
                || path.is_dir())
    }

    /// What both sets allow, under the name of `self`'s package if it has one.
    pub fn intersect(&self, other: &Grants) -> Grants {
        Grants {
            package: self.package.clone().or_else(|| other.package.clone()),
            reaches: std::array::from_fn(|at| self.reaches[at].intersect(&other.reaches[at])),
            imports: self.imports.intersect(&other.imports),
        }
    }

    /// Text that is the same for two sets when they allow the same, whoever holds them.
    pub fn rights(&self) -> String {
        format!("{:?}", self.reaches)
    }

    /// Whether `capability` is held without a scope, so that no path needs checking.
    pub fn is_unscoped(&self, capability: Capability) -> bool {
        self.reaches[capability as usize].everywhere
    }

    /// Denies `capability` unless it is held, with or without a scope.
    pub fn require(&self, capability: Capability) -> Result<(), Denial> {
        let reach = &self.reaches[capability as usize];
        if reach.everywhere || !reach.directories.is_empty() {
            return Ok(());
        }
        Err(self.denial(capability, Wanted::Anywhere))
    }

    /// Denies `capability` unless it is held without a scope.
    pub fn require_unscoped(&self, capability: Capability) -> Result<(), Denial> {
        if self.is_unscoped(capability) {
            return Ok(());
        }
        Err(self.denial(capability, Wanted::Everywhere))
    }

    /// Denies `capability` unless it is held for `path`.
    pub fn require_path(&self, capability: Capability, path: &Path) -> Result<(), Denial> {
        self.require(capability)?;
        if self.reaches[capability as usize].covers(path) {
            return Ok(());
        }
        Err(self.denial(capability, Wanted::At(path.to_owned())))
    }

    fn denial(&self, capability: Capability, wanted: Wanted) -> Denial {
        Denial { capability, package: self.package.clone(), wanted }
    }
}

/// Why an access is refused.
#[derive(Debug)]
pub struct Denial {
    /// What it would take.
    pub capability: Capability,
    /// Who asked; `None` for the entry program.
    pub package: Option<String>,
    wanted: Wanted,
}

#[derive(Debug)]
enum Wanted {
    Anywhere,
    Everywhere,
    At(PathBuf),
}

impl Denial {
    /// The path, if the capability is held but does not reach it.
    pub fn path(&self) -> Option<&Path> {
        if let Wanted::At(path) = &self.wanted { Some(path) } else { None }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let capability = self.capability;
        match &self.package {
            Some(package) => write!(out, "package '{package}' "),
            None => out.write_str("this script "),
        }?;
        match &self.wanted {
            Wanted::Anywhere => write!(out, "was not granted '{capability}'"),
            Wanted::Everywhere => write!(out, "was not granted '{capability}' for every path"),
            Wanted::At(path) => write!(out, "has no '{capability}' for {}", path.display()),
        }
    }
}
