//! What a host program offers scripts, as its definitions tell it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ecko_syntax::ast::{Name, StatementKind};
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source};
use ecow::EcoString;

use crate::types::{Annotations, Known};
use crate::{
    Export, ExportKind, FunctionType, Interface, Kinds, ParameterKind, ParameterType, Type, TypeId,
};

/// All that a host offers.
#[derive(Default)]
pub struct Host {
    /// What needs no import.
    pub globals: Interface,
    /// Each module's documentation and members.
    pub modules: BTreeMap<String, (String, Arc<Interface>)>,
    /// Wherever they are declared, host types are told apart by their names alone.
    pub types: BTreeMap<String, HostType>,
}

#[derive(Default)]
pub struct HostType {
    /// Its fields and methods.
    pub members: Interface,
    /// What indexing gives, if it has an index of its own.
    pub index: Option<Type>,
    /// What `for` gets.
    pub item: Option<Type>,
}

/// What an editor shows of something that a host offers.
#[derive(Debug)]
pub struct About {
    pub kind: ExportKind,
    /// Its signature.
    pub code: String,
    /// Markdown.
    pub doc: String,
}

struct Annotation<'a> {
    source: Arc<Source>,
    host: &'a Host,
}

impl Annotations for Annotation<'_> {
    fn source(&self) -> &Arc<Source> {
        &self.source
    }

    fn declared(&self, path: &[Name]) -> Option<Type> {
        let name = path.last().filter(|name| self.host.types.contains_key(&*name.text))?;
        Some(Type::Declared { id: TypeId::of_host(&name.text), variant: None })
    }
}

impl Host {
    /// What `annotation` stands for. The host types that it names have to be listed by now.
    pub fn type_of(&self, annotation: &str) -> Result<Type, String> {
        let source = Source::new("", &format!("fn it() -> {annotation} = null"));
        let (file, errors) = ecko_syntax::parse(&source, DEFAULT_MAX_DEPTH);
        if let ([], [statement]) = (&errors[..], &file.body.statements[..])
            && let StatementKind::Function(function) = &statement.kind
            && let Some(parsed) = &function.returns
        {
            return Ok(Annotation { source, host: self }.accepted_by(parsed));
        }
        Err(format!("`{annotation}` is not a type"))
    }

    /// The type of a function that messages call `title`. Each parameter is a name, an annotation,
    /// and whether it may be left out.
    pub fn function<'a>(
        &self,
        title: &str,
        parameters: impl Iterator<Item = (&'a str, &'a str, bool)>,
        returns: &str,
    ) -> Result<FunctionType, String> {
        let parameter = |(name, written, is_optional): (&str, &str, bool)| {
            Ok(ParameterType {
                name: name.into(),
                kind: if is_optional { ParameterKind::Optional } else { ParameterKind::Required },
                accepts: converted_to(&self.type_of(written)?),
                written: written.into(),
                declared_at: None,
            })
        };
        Ok(FunctionType {
            name: title.into(),
            parameters: parameters.map(parameter).collect::<Result<_, String>>()?,
            result: Known::stated(self.type_of(returns)?),
            is_async: false,
            is_constructor: false,
            is_of_host: true,
            declared_at: None,
            native: None,
        })
    }
}

/// All that a host reads as `ty`, which is more than the annotation would accept.
fn converted_to(ty: &Type) -> Type {
    match ty {
        Type::Optional(inner) => converted_to(inner).optional(),
        Type::Shape { fields, .. } => {
            let fields = fields.iter().map(|(name, ty)| (name.clone(), converted_to(ty)));
            Type::Shape { fields: fields.collect(), is_closed: false }
        }
        _ if ty.is_always(Kinds::LIST) => Type::Of(ty.kinds() | Kinds::RANGE | Kinds::BYTES),
        _ if ty.is_always(Kinds::MAP) => Type::Of(ty.kinds() | Kinds::STRUCT),
        _ if ty.kinds().contains(Kinds::DECIMAL) => {
            Type::Of(ty.kinds() | Kinds::FLOAT | Kinds::STRING)
        }
        _ => ty.clone(),
    }
}

impl Interface {
    /// Adds something that a host offers. `ty` is that of its value.
    pub fn offer(&mut self, name: &str, ty: Type, about: About) {
        let name = EcoString::from(name);
        let export = Export {
            kind: about.kind,
            value: Known::stated(ty),
            names_type: (about.kind == ExportKind::Type).then(|| TypeId::of_host(&name)),
            about: Some(Arc::new(about)),
            ..Export::UNKNOWN
        };
        self.exports.insert(name, export);
    }
}
