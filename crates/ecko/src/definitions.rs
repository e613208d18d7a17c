//! Writes out what a host offers, for `ecko check` and editors.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ecko_project::definitions::{self as written, Definitions};
use ecko_syntax::ast::{self, StatementKind};

use crate::convert::Raw;
use crate::declaration::{Annotator, Declaration};
use crate::host_type::Described;
use crate::module::Member;
use crate::{Builder, Diagnostic, Error, HostType, Module, Result, Source};

impl Builder {
    /// Gives every script the name of a host type, as [`Module::host_type`] does for an importer.
    pub fn host_type<T: HostType>(self) -> Builder {
        self.change_globals(Module::host_type::<T>)
    }

    /// Says in the definitions that the host will [`set`](crate::Engine::set) a variable. `name` may
    /// be followed by an annotation, as in `"cart: Cart"`. It changes nothing in the engine.
    pub fn declare(self, name: &str) -> Builder {
        self.change_globals(|globals| globals.with(Declaration::new(name), Member::Variable))
    }

    /// Documents what was last given to [`Builder::define`] or [`Builder::declare`], in Markdown.
    pub fn doc(self, doc: &str) -> Builder {
        self.change_globals(|globals| globals.doc(doc))
    }

    fn change_globals(mut self, change: impl FnOnce(Module) -> Module) -> Builder {
        self.functions = change(self.functions);
        self
    }

    /// The text of a definitions file: all that this builder offers scripts, with its documentation.
    /// Where `ecko.json` names that file as `definitions`, `ecko check` and editors know it too.
    ///
    /// It is an error if what follows a member's name does not parse, or has the wrong number of
    /// parameters.
    pub fn definitions(&self) -> Result<String> {
        let modules = || self.modules.iter().chain([&self.functions]);
        let members = modules().flat_map(|module| &module.members);
        let host_types = members.filter_map(|(_, member)| match member {
            Member::Type(described) => Some((described.rust_name, described.class.name)),
            _ => None,
        });
        let writer = Writer(Annotator { host_types: host_types.collect() });
        let lacks = self.loader.sources.absent_modules().map(|(name, _)| name.to_owned());
        let lacks = Vec::from_iter(lacks.collect::<BTreeSet<_>>());
        let mut definitions = Definitions { lacks, ..Definitions::default() };
        for module in modules() {
            let scope = match module.name() {
                "" => &mut definitions.globals,
                name => {
                    definitions.modules.entry(name.into()).insert_entry(<_>::default()).into_mut()
                }
            };
            writer.module(module, scope)?;
        }
        Ok(definitions.to_text())
    }
}

struct Writer(Annotator);

impl Writer {
    fn module(&self, module: &Module, scope: &mut written::Scope) -> Result<()> {
        scope.doc.clone_from(&module.doc);
        for (declaration, member) in &module.members {
            let name = declaration.name().to_owned();
            match member {
                Member::Function(function) => {
                    scope.values.remove(&name);
                    scope.functions.insert(name, self.function(declaration, &function.arity, 0)?);
                }
                Member::Constant(value) => {
                    scope.functions.remove(&name);
                    scope.values.insert(name, field(declaration, annotation_of(&value.0))?);
                }
                Member::Variable => _ = scope.values.insert(name, field(declaration, "Any")?),
                Member::Type(described) => {
                    _ = scope.types.insert(name, self.host_type(described, &declaration.doc)?);
                }
            }
        }
        Ok(())
    }

    fn host_type(&self, described: &Described, doc: &str) -> Result<written::HostType> {
        let mut host_type = written::HostType {
            doc: if doc.is_empty() { &described.doc } else { doc }.to_owned(),
            index: described.index.map(|rust| self.0.result(rust).trim_end_matches('?').to_owned()),
            items: described.item.map(|rust| self.0.result(rust)),
            ..Default::default()
        };
        for member in &described.members {
            let name = member.name().to_owned();
            if let Some((_, method)) = described.class.methods.iter().find(|it| it.0 == name) {
                host_type.methods.insert(name, self.function(member, &method.arity, 1)?);
            } else {
                let inferred = self.0.result((member.rust_types)().result);
                host_type.fields.insert(name, field(member, &inferred)?);
            }
        }
        Ok(host_type)
    }

    /// The first `hidden` parameters are not written in a call.
    fn function(
        &self,
        declaration: &Declaration,
        arity: &RangeInclusive<usize>,
        hidden: usize,
    ) -> Result<written::Function> {
        let (rust, rest) = ((declaration.rust_types)(), declaration.split().1);
        let head = (!rest.is_empty()).then(|| parse(declaration, rest)).transpose()?;
        let positions = hidden..*arity.end();
        if let Some(head) = head.as_ref().filter(|head| head.parameters.len() != positions.len()) {
            let (named, taken) = (head.parameters.len(), positions.len());
            return Err(refuse(
                declaration,
                &format!("names {named} parameter(s), but takes {taken}"),
            ));
        }
        let parameter = |(number, position): (usize, usize)| {
            let given = head.as_ref().map(|head| &head.parameters[number]);
            let inferred = || self.0.annotation(rust.parameters.get(position).unwrap_or(&""));
            written::Parameter {
                name: given.map_or(format!("arg{}", number + 1), |it| it.name.text.to_string()),
                annotation: given
                    .and_then(|it| it.annotation.as_ref())
                    .map_or_else(inferred, ToString::to_string),
                optional: position >= *arity.start(),
            }
        };
        let returns = head.as_ref().and_then(|head| head.returns.as_ref());
        Ok(written::Function {
            doc: declaration.doc.clone(),
            parameters: positions.enumerate().map(parameter).collect(),
            returns: returns.map_or_else(|| self.0.result(rust.result), ToString::to_string),
        })
    }
}

fn field(declaration: &Declaration, inferred: &str) -> Result<written::Field> {
    let head = parse(declaration, &format!("(it{})", declaration.split().1))?;
    let given = head.parameters.first().and_then(|it| it.annotation.as_ref());
    let annotation = given.map_or(inferred.to_owned(), ToString::to_string);
    Ok(written::Field { doc: declaration.doc.clone(), annotation })
}

/// The function that has `rest` after its name.
fn parse(declaration: &Declaration, rest: &str) -> Result<std::sync::Arc<ast::Function>> {
    let source = Source::new("", &format!("fn it{rest} = null"));
    let (file, errors) = ecko_syntax::parse(&source, ecko_syntax::DEFAULT_MAX_DEPTH);
    match (errors.first(), file.body.statements.first().map(|it| &it.kind)) {
        (None, Some(StatementKind::Function(function))) => Ok(function.clone()),
        (error, _) => {
            let reason = error.map_or("", |error| &error.message);
            Err(refuse(declaration, &format!("does not parse: {reason}")))
        }
    }
}

fn refuse(declaration: &Declaration, fault: &str) -> Error {
    let (name, rest) = declaration.split();
    Error::setup(Diagnostic::error(format!("the declaration `{name}{rest}` {fault}")))
}

fn annotation_of(value: &Raw) -> &'static str {
    match value {
        Raw::True | Raw::False => "Bool",
        Raw::Int(_) => "Int",
        Raw::Float(_) => "Float",
        Raw::Decimal(_) => "Decimal",
        Raw::Str(_) => "String",
        Raw::Bytes(_) => "Bytes",
        Raw::List(_) => "List",
        Raw::Map(_) => "Map",
        _ if value.as_instance().is_some() => value.type_name(),
        _ => "Any",
    }
}
