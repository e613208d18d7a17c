//! A module as the files that import it see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ecko_syntax::Location;
use ecow::EcoString;
use foldhash::HashMap;

use crate::types::{Definitions, Known};
use crate::{About, Field, Member, Signature, Type, TypeDefinition, TypeId};

/// What a module exports. It holds no syntax tree, and nothing has to run to make it.
///
/// [`Interface::of`] makes one from a file. For a module written in Rust, collect its members.
#[derive(Debug, Default)]
pub struct Interface {
    pub(crate) exports: BTreeMap<EcoString, Export>,
    /// Every declared type that the exports lead to, whichever file declares it.
    definitions: HashMap<TypeId, Arc<TypeDefinition>>,
    /// It re-exports all of a module that is not known, so it may have any other name too.
    pub(crate) is_open: bool,
}

/// One name of a module. A re-export is a copy of the original.
#[derive(Clone, Debug)]
pub struct Export {
    pub kind: ExportKind,
    pub(crate) value: Known,
    /// What the name means in an annotation. A record's name is both its type and its constructor.
    pub names_type: Option<TypeId>,
    /// The name in its declaration.
    pub declared_at: Option<Location>,
    /// For a function written in Rust, its declaration.
    pub native: Option<Signature>,
    /// For what a host offers, its signature and documentation.
    pub about: Option<Arc<About>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportKind {
    Function,
    Type,
    Variant,
    Module,
    Variable,
}

impl Export {
    pub(crate) const UNKNOWN: Export = Export {
        kind: ExportKind::Variable,
        value: Known::ANY,
        names_type: None,
        declared_at: None,
        native: None,
        about: None,
    };

    /// The type of its value, which for a function or a constructor has its signature.
    pub fn ty(&self) -> Type {
        match self.native {
            Some(native) => Type::Function(Arc::new(crate::FunctionType::of_native(native))),
            None => self.value.ty.clone(),
        }
    }
}

impl Interface {
    pub fn get(&self, name: &str) -> Option<&Export> {
        self.exports.get(name)
    }

    /// Whether it has `name`, or there is no telling.
    pub(crate) fn may_have(&self, name: &str) -> bool {
        self.is_open || self.exports.contains_key(name)
    }

    /// In order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Export)> {
        self.exports.iter().map(|(name, export)| (name.as_str(), export))
    }

    /// Its exports, as what may follow a dot.
    pub(crate) fn fields(&self) -> Vec<Field> {
        let fields = self.exports.iter().map(|(name, export)| Field {
            name: name.clone(),
            ty: export.ty(),
            declared_at: export.declared_at.clone(),
            about: export.about.clone(),
        });
        fields.collect()
    }

    /// The variants and fields of a type that one of the exports mentions.
    pub fn definition(&self, id: &TypeId) -> Option<&Arc<TypeDefinition>> {
        self.definitions.get(id)
    }

    /// Takes from `known` the definitions that the exports lead to.
    pub(crate) fn gather_definitions(&mut self, known: &Definitions) {
        let named = self.exports.values().filter_map(|export| export.names_type.clone());
        let named: Vec<_> = named.map(|id| Type::Declared { id, variant: None }).collect();
        let mut pending: Vec<_> =
            self.exports.values().map(|it| &it.value.ty).chain(&named).collect();
        while let Some(ty) = pending.pop() {
            match ty {
                Type::Of(_) => {}
                Type::Optional(inner)
                | Type::List(inner)
                | Type::Map(inner)
                | Type::Task(inner) => {
                    pending.push(inner);
                }
                Type::Tuple(items) => pending.extend(&**items),
                Type::Shape { fields, .. } => pending.extend(fields.iter().map(|(_, ty)| ty)),
                Type::Function(function) => {
                    pending.extend(function.parameters.iter().map(|it| &it.accepts));
                    pending.push(function.result());
                }
                Type::Module(module) => self.definitions.extend(module.definitions.clone()),
                Type::Declared { id, .. } => {
                    if let Some(definition) = known.get(id)
                        && self.definitions.insert(id.clone(), definition.clone()).is_none()
                    {
                        let fields = definition.variants.iter().flat_map(|it| &it.parameters);
                        pending.extend(fields.map(|field| &field.accepts));
                    }
                }
            }
        }
    }
}

/// Adds members that are written in Rust. An export of the same name stays.
impl<S: Into<EcoString>> Extend<(S, Member)> for Interface {
    fn extend<I: IntoIterator<Item = (S, Member)>>(&mut self, members: I) {
        for (name, member) in members {
            self.exports.entry(name.into()).or_insert(match member {
                Member::Native(signature) => Export {
                    kind: ExportKind::Function,
                    native: Some(signature),
                    ..Export::UNKNOWN
                },
                Member::Value | Member::Mutable => Export::UNKNOWN,
            });
        }
    }
}

impl<S: Into<EcoString>> FromIterator<(S, Member)> for Interface {
    fn from_iter<I: IntoIterator<Item = (S, Member)>>(members: I) -> Interface {
        let mut interface = Interface::default();
        interface.extend(members);
        interface
    }
}
