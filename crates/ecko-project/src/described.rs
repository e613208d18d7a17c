//! Lets the checks know a host that is not running, from the definitions that `ecko.json` names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_check::{About, ExportKind, Host, HostType, Interface, Member, Type};
use ecko_syntax::Source;

use crate::definitions::{self, Definitions, Field, Function, Scope};
use crate::{BuiltIn, Graph, Manifest, ModuleText, World};

/// A definitions file that has been read.
pub struct DescribedHost {
    /// Where the file is.
    pub path: PathBuf,
    /// What it says.
    pub host: Arc<Host>,
    bytes: Vec<u8>,
    lacks: Vec<String>,
}

impl Graph {
    /// Has later loads know the host that the manifest of `file` names the definitions of, or none.
    /// That is for checks only: nothing that is loaded so can run.
    pub fn describe_host_of(&mut self, file: Option<&Path>) -> Result<(), String> {
        let found = find(file, self.described.as_ref());
        let described = found.clone().unwrap_or_default();
        if described.as_ref().map(Arc::as_ptr) != self.described.as_ref().map(Arc::as_ptr) {
            self.retain(|_| false);
            self.described = described;
        }
        found.map(drop)
    }

    /// The host that [`Graph::describe_host_of`] last found.
    pub fn described_host(&self) -> Option<&Arc<DescribedHost>> {
        self.described.as_ref()
    }
}

fn find(
    file: Option<&Path>,
    earlier: Option<&Arc<DescribedHost>>,
) -> Result<Option<Arc<DescribedHost>>, String> {
    let Some(file) = file.and_then(|file| std::path::absolute(file).ok()) else { return Ok(None) };
    let Some(manifest) = Manifest::nearest(&file)? else { return Ok(None) };
    let Some(name) = manifest.text("definitions")? else { return Ok(None) };
    let path = manifest.directory().join(name);
    let refuse =
        |reason: String| format!("can't use the definitions in {}: {reason}", path.display());
    // Reading a device or a pipe may never end.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(refuse("it is not a file".into()));
    }
    let bytes = std::fs::read(&path).map_err(|error| refuse(error.to_string()))?;
    if let Some(earlier) = earlier.filter(|it| (&it.path, &it.bytes) == (&path, &bytes)) {
        return Ok(Some(earlier.clone()));
    }
    let text = Source::decode("it", &bytes).map_err(|error| refuse(error.message))?;
    let definitions = Definitions::parse(text.text()).map_err(refuse)?;
    let host = Arc::new(read_host(&definitions).map_err(refuse)?);
    Ok(Some(Arc::new(DescribedHost { path, host, bytes, lacks: definitions.lacks })))
}

fn read_host(definitions: &Definitions) -> Result<Host, String> {
    let scopes = definitions.modules.values().chain([&definitions.globals]);
    let types = scopes.flat_map(|scope| &scope.types);
    // Named first, since they may mention each other.
    let names = types.clone().map(|(name, _)| (name.clone(), HostType::default()));
    let mut host = Host { types: names.collect(), ..Host::default() };
    for (name, written) in types {
        let host_type = read_type(&host, name, written)?;
        host.types.insert(name.clone(), host_type);
    }
    for (name, scope) in &definitions.modules {
        let members = read_scope(&host, &format!("{name}."), scope)?;
        host.modules.insert(name.clone(), (scope.doc.clone(), Arc::new(members)));
    }
    host.globals = read_scope(&host, "", &definitions.globals)?;
    Ok(host)
}

fn read_type(host: &Host, name: &str, written: &definitions::HostType) -> Result<HostType, String> {
    let part = |annotation: &Option<String>| annotation.as_ref().map(|it| host.type_of(it));
    Ok(HostType {
        members: read_members(host, &format!("{name}."), &written.fields, &written.methods)?,
        index: part(&written.index).transpose()?,
        item: part(&written.items).transpose()?,
    })
}

fn read_scope(host: &Host, prefix: &str, scope: &Scope) -> Result<Interface, String> {
    let mut members = read_members(host, prefix, &scope.values, &scope.functions)?;
    for (name, written) in &scope.types {
        let (code, doc) = (format!("type {name}"), written.doc.clone());
        members.offer(name, Type::ANY, About { kind: ExportKind::Type, code, doc });
    }
    Ok(members)
}

fn read_members<'a>(
    host: &Host,
    prefix: &str,
    values: impl IntoIterator<Item = (&'a String, &'a Field)>,
    functions: impl IntoIterator<Item = (&'a String, &'a Function)>,
) -> Result<Interface, String> {
    let mut members = Interface::default();
    for (name, Field { doc, annotation }) in values {
        let (code, doc) = (format!("{prefix}{name}: {annotation}"), doc.clone());
        let about = About { kind: ExportKind::Variable, code, doc };
        members.offer(name, host.type_of(annotation)?, about);
    }
    for (name, Function { doc, parameters, returns }) in functions {
        let parameters = parameters.iter().map(|it| (&*it.name, &*it.annotation, it.optional));
        let function = host.function(&format!("{prefix}{name}"), parameters, returns)?;
        let (code, doc) = (function.to_string(), doc.clone());
        let about = About { kind: ExportKind::Function, code, doc };
        members.offer(name, Type::Function(Arc::new(function)), about);
    }
    Ok(members)
}

/// A world with what a described host adds to it, and without what that lacks.
pub(crate) struct Hosted<'a>(pub(crate) &'a dyn World, pub(crate) &'a DescribedHost);

impl World for Hosted<'_> {
    fn builtin(&self, name: &str) -> Option<Member> {
        self.0.builtin(name)
    }

    fn defined(&self, name: &str) -> Option<Member> {
        let is_variable = self.1.host.globals.get(name).map(|it| it.kind == ExportKind::Variable);
        let member = is_variable.map(|it| if it { Member::Mutable } else { Member::Value });
        member.or_else(|| self.0.defined(name))
    }

    fn names(&self) -> Vec<String> {
        self.1.host.globals.iter().map(|(name, _)| name.to_owned()).chain(self.0.names()).collect()
    }

    fn native_module(&self, name: &str) -> Option<BuiltIn> {
        self.0.native_module(name).filter(|_| self.absence(name).is_none())
    }

    fn absence(&self, name: &str) -> Option<String> {
        let is_lacking = self.1.lacks.iter().any(|lacking| lacking == name);
        let reason = || format!("the host has no {name}, says {}", self.1.path.display());
        is_lacking.then(reason).or_else(|| self.0.absence(name))
    }

    fn native_modules(&self) -> Vec<&'static str> {
        self.0.native_modules().into_iter().filter(|name| self.absence(name).is_none()).collect()
    }

    fn host_module(&self, name: &str) -> Option<BuiltIn> {
        // Its members come from `World::host`.
        let described =
            self.1.host.modules.get(name).map(|_| BuiltIn { members: None, source: None });
        described.or_else(|| self.0.host_module(name))
    }

    fn host(&self) -> Option<&Arc<Host>> {
        Some(&self.1.host)
    }

    fn supply(&self, importer: &str, path: &str) -> Result<Option<ModuleText>, String> {
        self.0.supply(importer, path)
    }

    fn will_import(&self, file: &Path, shown: &str) {
        self.0.will_import(file, shown);
    }

    fn has_consulted(&self, manifest: &Path) {
        self.0.has_consulted(manifest);
    }

    fn has_followed(&self, link: &Path) {
        self.0.has_followed(link);
    }
}
