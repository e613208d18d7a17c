//! `get`, `install`, `update` and `remove`. Each does all of its work, or changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use ecko_project::{
    Dependency, INSTALLED, MANIFEST, Manifest, Provenance, installed_in, resolve_path,
};
use ecko_syntax::RESERVED_WORDS;

use crate::address::{PackagePath, Version};
use crate::edits::ManifestText;
use crate::git::{Git, go_on};
use crate::pins::{LOCK, Lock, SUM, Sums, Verdict};
use crate::transaction::Transaction;
use crate::unpack::unpack;
use crate::vet::{Needs, contents, vet};
use crate::{Result, cannot};

/// The packages of one project, during one command. A command gives the lines to tell the user.
pub struct Packages<'a> {
    root: PathBuf,
    dependencies: BTreeMap<String, Dependency>,
    manifest: ManifestText,
    lock: Lock,
    sums: Sums,
    transaction: Transaction,
    /// The version of each package in `vendor/`, as it will be.
    installed: BTreeMap<String, String>,
    /// The paths that this command has fetched.
    fetched: BTreeSet<String>,
    /// The packages that those depend on, and do not bring along.
    borrowed: Vec<(PackagePath, Provenance)>,
    report: Vec<String>,
    interrupted: &'a AtomicBool,
    /// Makes another command in this project wait.
    #[cfg(unix)]
    _turn: std::fs::File,
}

impl<'a> Packages<'a> {
    /// Those of the nearest manifest at or above `directory`, or of a new one there. Setting
    /// `interrupted` ends the command.
    pub fn open(directory: &Path, interrupted: &'a AtomicBool) -> Result<Packages<'a>> {
        let directory = resolve_path(directory).map_err(cannot("find", directory))?;
        let root = directory.ancestors().find(|above| above.join(MANIFEST).exists());
        let root = root.unwrap_or(&directory).to_owned();
        #[cfg(unix)]
        let turn = std::fs::File::open(&root)
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(cannot("lock", &root))?;
        let listed = Manifest::read(&root)?.map(|manifest| manifest.dependencies()).transpose()?;
        Ok(Packages {
            dependencies: listed.unwrap_or_default(),
            manifest: ManifestText::read(&root)?,
            lock: Lock::read(&root)?,
            sums: Sums::read(&root)?,
            transaction: Transaction::new(&root)?,
            installed: installed_in(&root.join("vendor")),
            fetched: BTreeSet::new(),
            borrowed: Vec::new(),
            report: Vec::new(),
            interrupted,
            root,
            #[cfg(unix)]
            _turn: turn,
        })
    }

    /// Adds `PATH[@VERSION]`, or moves it to that version.
    pub fn get(mut self, wanted: &str, alias: Option<&str>) -> Result<Vec<String>> {
        let (path, version) = wanted.split_once('@').map_or((wanted, None), |(a, b)| (a, Some(b)));
        let (path, version) = (PackagePath::new(path)?, version.map(Version::new).transpose()?);
        let known = self.aliases_of(path.as_str()).into_iter().next();
        let is_second_name =
            known.is_some() && alias.is_some_and(|it| !self.dependencies.contains_key(it));
        let pinned = self.lock.version_of(&path)?.filter(|_| is_second_name);
        if let Some(pinned) =
            pinned.as_ref().filter(|it| version.as_ref().is_some_and(|asked| asked != *it))
        {
            return Err(format!(
                "{path} is here at {pinned}, and a project has one version of a package"
            ));
        }
        let alias = alias.map(String::from).or(known).unwrap_or_else(|| path.default_alias());
        if !ecko_syntax::is_word(&alias) || alias == "std" || RESERVED_WORDS.contains(&&*alias) {
            return Err(format!("`import {alias}` would not work: choose a name with --as"));
        }
        let provenance = Provenance::Vendored { path: path.to_string(), version: None };
        let new = Dependency { provenance, grant: Vec::new() };
        // Another package must not inherit this name's grants.
        if self.dependencies.entry(alias.clone()).or_insert(new).path() != Some(path.as_str()) {
            return Err(format!("`{alias}` is already another package: choose a name with --as"));
        }
        self.move_to(&path, version.or(pinned))?;
        self.finish()
    }

    /// Makes each vendored package again, at its pinned version.
    pub fn install(mut self) -> Result<Vec<String>> {
        for (alias, dependency) in self.listed(&[])? {
            let Provenance::Vendored { path, version } = &dependency.provenance else { continue };
            let pinned = PackagePath::new(path).map_or(Ok(None), |it| self.lock.version_of(&it))?;
            if pinned.is_none() && self.root.join("vendor").join(path).is_dir() {
                self.report.push(format!("kept vendor/{path}, which {LOCK} does not pin"));
                continue;
            }
            let path = PackagePath::new(path)?;
            let asked = version.as_deref().map(Version::new).transpose()?;
            if let Some((asked, pinned)) =
                asked.as_ref().zip(pinned.as_ref()).filter(|(a, b)| a != b)
            {
                return Err(format!(
                    "{MANIFEST} asks for {path} {asked}, but {LOCK} pins {pinned}\n\
                     hint: `ecko update {alias}` pins {asked}"
                ));
            }
            if !self.fetched.contains(path.as_str()) {
                self.fetch(&path, pinned.or(asked))?;
            }
        }
        self.finish()
    }

    /// Pins `aliases` afresh, or with none, every vendored package.
    pub fn update(mut self, aliases: &[String]) -> Result<Vec<String>> {
        for (alias, dependency) in self.listed(aliases)? {
            let Provenance::Vendored { path, version } = &dependency.provenance else {
                self.report.push(format!("kept {alias}, which is a local folder"));
                continue;
            };
            let path = PackagePath::new(path)?;
            let asked = version.as_deref().map(Version::new).transpose()?;
            // A version that differs from the lock's is one that the user has just written.
            let pinned = self.lock.version_of(&path)?;
            if !self.fetched.contains(path.as_str()) {
                self.move_to(&path, asked.filter(|asked| Some(asked) != pinned.as_ref()))?;
            }
        }
        self.finish()
    }

    /// Takes `alias` out of the manifest, and its package out of the project if no other names it.
    pub fn remove(mut self, alias: &str) -> Result<Vec<String>> {
        let listed = self.listed(&[alias.to_owned()])?;
        self.manifest.remove(alias);
        self.report.push(format!("removed {alias}"));
        let Some(path) = listed[0].1.path().filter(|path| self.aliases_of(path).len() == 1) else {
            return self.finish();
        };
        let folder = self.folder_of(path)?;
        self.transaction.replace(folder.clone(), None);
        self.lock.remove(path);
        self.sums.remove(path);
        self.installed.remove(path);
        let root = self.root.clone();
        let report = self.finish()?;
        // Only empty folders can be removed this way.
        let mut above = folder.ancestors().skip(1).take_while(|above| *above != root);
        _ = above.try_for_each(std::fs::remove_dir);
        Ok(report)
    }

    /// The dependencies called `aliases`, or with none, all.
    fn listed(&self, aliases: &[String]) -> Result<Vec<(String, Dependency)>> {
        if !self.root.join(MANIFEST).exists() {
            return Err(format!("there is no {MANIFEST} in {} or above it", self.root.display()));
        }
        if let Some(unknown) = aliases.iter().find(|it| !self.dependencies.contains_key(*it)) {
            let near = ecko_check::nearest(unknown, self.dependencies.keys());
            let hint =
                near.map(|near| format!("\nhint: did you mean `{near}`?")).unwrap_or_default();
            return Err(format!("`{unknown}` is not among the dependencies in {MANIFEST}{hint}"));
        }
        let all = self.dependencies.clone().into_iter();
        Ok(all.filter(|(alias, _)| aliases.is_empty() || aliases.contains(alias)).collect())
    }

    fn aliases_of(&self, path: &str) -> Vec<String> {
        let named = self.dependencies.iter().filter(|(_, it)| it.path() == Some(path));
        named.map(|(alias, _)| alias.clone()).collect()
    }

    /// The place of the package at `path`, which no link or other package's files may be in.
    fn folder_of(&self, path: &str) -> Result<PathBuf> {
        let folder = self.root.join("vendor").join(path);
        let above = folder.parent().unwrap_or(&folder);
        let is_direct = resolve_path(above).is_ok_and(|real| real.as_os_str() == above.as_os_str());
        if !is_direct
            || folder.file_name().is_none()
            || !above.starts_with(self.root.join("vendor"))
        {
            return Err(format!("vendor/{path} leads out of vendor/, or through a link"));
        }
        let is_below = |a: &str, b: &str| a != b && Path::new(a).starts_with(b);
        let mut others = self.dependencies.values().filter_map(Dependency::path);
        match others.find(|other| is_below(path, other) || is_below(other, path)) {
            Some(other) => {
                Err(format!("{path} and {other} can't both be vendored: one holds the other"))
            }
            None => Ok(folder),
        }
    }

    /// Fetches a package, and has every entry of the manifest that names it agree.
    fn move_to(&mut self, path: &PackagePath, version: Option<Version>) -> Result<()> {
        let version = self.fetch(path, version)?;
        for alias in self.aliases_of(path.as_str()) {
            self.manifest.set(&alias, path, &version);
        }
        Ok(())
    }

    /// Stages a package at `version`, or at its highest, and pins it.
    fn fetch(&mut self, path: &PackagePath, version: Option<Version>) -> Result<Version> {
        let place = self.folder_of(path.as_str())?;
        let git = Git::new(&self.transaction.folder()?, self.interrupted)?;
        let version = version.map_or_else(|| git.highest_version(path), Ok)?;
        git.fetch(path, &version)?;
        let staged = self.transaction.folder()?;
        let refuse = |reason: String| format!("can't use {path} {version}: {reason}");
        let hash = unpack(&git, &staged).map_err(refuse)?;
        let verdict = self.sums.check(path, &version, &hash)?;
        let Needs { capabilities, borrowed } = vet(path, &staged).map_err(refuse)?;
        self.borrowed.extend(borrowed.into_iter().map(|other| (path.clone(), other)));

        let aliases = self.aliases_of(path.as_str());
        self.report.push(format!("got {path} {version} as {}", aliases.join(", ")));
        let was_pinned = self.lock.version_of(path)?.as_ref() == Some(&version);
        self.report.extend(match verdict {
            Verdict::Uncheckable => Some(format!(
                "  not checked: {SUM} had only a hash that this Ecko can't check, and now has one that it can"
            )),
            Verdict::New if was_pinned => Some(format!("  not checked: {SUM} had no hash for it")),
            Verdict::New | Verdict::Same => None,
        });
        for alias in aliases.iter().filter(|alias| self.dependencies[*alias].grant.is_empty()) {
            let grant = serde_json::json!(capabilities).to_string().replace(',', ", ");
            self.report.extend((!capabilities.is_empty()).then(|| {
                format!(
                    "  it asks for capabilities, and has none. To grant them, write in {MANIFEST}:\n  \
                     \"{alias}\": {{ \"path\": \"{path}\", \"version\": \"{version}\", \"grant\": {grant} }}"
                )
            }));
        }
        let held = self.installed.insert(path.to_string(), version.to_string());
        if place.exists()
            && held.is_none_or(|it| it == version.as_str())
            && contents(&place) != contents(&staged)
        {
            self.report.push(format!("  vendor/{path} had been changed, and is now as published"));
        }
        self.lock.pin(path, &version);
        self.fetched.insert(path.to_string());
        self.transaction.replace(place, Some(staged));
        Ok(version)
    }

    fn finish(mut self) -> Result<Vec<String>> {
        if self.manifest.is_changed {
            self.transaction.write(&self.root.join(MANIFEST), &self.manifest.text())?;
        }
        if !self.fetched.is_empty() || self.manifest.is_changed && self.root.join(LOCK).exists() {
            self.transaction.write(&self.root.join(LOCK), &self.lock.text()?)?;
            self.transaction.write(&self.root.join(SUM), &self.sums.text())?;
        }
        let lines = self.installed.iter().map(|(path, version)| format!("{path} {version}\n"));
        let record = self.root.join("vendor").join(INSTALLED);
        match self.installed.is_empty() {
            true => self.transaction.replace(record, None),
            false => self.transaction.write_new(record, &lines.collect::<String>())?,
        }
        for (borrower, other) in &self.borrowed {
            let Provenance::Vendored { path, version } = other else { continue };
            let (asked, held) =
                (version.as_ref().map(|it| it.trim_start_matches('v')), self.installed.get(path));
            if held.is_none_or(|held| asked.is_some_and(|asked| asked != held)) {
                let at = asked.map(|asked| format!("@{asked}")).unwrap_or_default();
                self.report.push(format!(
                    "{borrower} needs {path}, and has no copy: `ecko get {path}{at}`"
                ));
            }
        }
        go_on(self.interrupted)?;
        self.transaction.commit()?;
        Ok(self.report)
    }
}
