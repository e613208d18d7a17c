//! Makes a file's interface, and reads those of its imports.

use std::sync::Arc;

use ecko_syntax::Source;
use ecko_syntax::ast::{File, StatementKind};

use super::Typing;
use crate::types::{Annotations, Known};
use crate::{
    BindingId, BindingKind, Environment, Export, ExportKind, FunctionType, Interface, Resolution,
    Signature, Type,
};

impl Interface {
    /// What `file` exports, given the interfaces of its imports in `environment`.
    pub fn of(
        source: &Arc<Source>,
        file: &File,
        resolution: &Resolution,
        environment: &dyn Environment,
    ) -> Interface {
        let mut typing = Typing::new(source, resolution, environment);
        typing.top_level(file);
        let mut interface = Interface::default();
        interface.reexport(file, environment);
        for exported in &resolution.exports {
            let export = typing.export(exported.binding);
            // Types and values have namespaces of their own, and one name may be in both.
            let merged = match interface.exports.remove(&exported.name) {
                Some(earlier) if resolution.binding(exported.binding).kind == BindingKind::Type => {
                    Export { value: earlier.value, native: earlier.native, ..export }
                }
                Some(Export { names_type: names_type @ Some(_), .. })
                    if export.names_type.is_none() =>
                {
                    let kind = if export.kind == ExportKind::Variant {
                        ExportKind::Type
                    } else {
                        export.kind
                    };
                    Export { kind, names_type, ..export }
                }
                _ => export,
            };
            interface.exports.insert(exported.name.clone(), merged);
        }
        interface.gather_definitions(&typing.definitions);
        interface
    }

    fn reexport(&mut self, file: &File, environment: &dyn Environment) {
        for statement in &file.body.statements {
            let StatementKind::Reexport { source, items } = &statement.kind else { continue };
            match (environment.interface(&source.path), items) {
                (Some(from), None) => {
                    self.exports.extend(from.exports.clone());
                    self.is_open |= from.is_open;
                }
                // Any of the names so far may be replaced.
                (None, None) => {
                    self.exports.values_mut().for_each(|export| *export = Export::UNKNOWN);
                    self.is_open = true;
                }
                (from, Some(items)) => self.exports.extend(items.iter().map(|item| {
                    let export = from.and_then(|from| from.get(&item.name.text));
                    (item.bound().text.clone(), export.cloned().unwrap_or(Export::UNKNOWN))
                })),
            }
        }
    }
}

impl Typing<'_> {
    fn export(&mut self, id: BindingId) -> Export {
        if let Some(&original) = self.imported.get(&id) {
            return original.clone();
        }
        let (binding, value) = (self.resolution.binding(id), self.binding_value(id));
        let kind = match binding.kind {
            BindingKind::Function(_) => ExportKind::Function,
            BindingKind::Variant(_) => ExportKind::Variant,
            BindingKind::Type => ExportKind::Type,
            BindingKind::Import if matches!(value.ty, Type::Module(_)) => ExportKind::Module,
            BindingKind::Import | BindingKind::Variable | BindingKind::Parameter => {
                ExportKind::Variable
            }
        };
        let names_type = self.named_types.get(&id).cloned();
        Export {
            kind,
            value,
            names_type,
            declared_at: Some(self.location(binding.span)),
            native: None,
            about: None,
        }
    }

    pub(super) fn value_of(&mut self, export: &Export) -> Known {
        export.native.map_or_else(|| export.value.clone(), |native| self.native(native))
    }

    fn native(&mut self, signature: Signature) -> Known {
        let make = || Type::Function(Arc::new(FunctionType::of_native(signature)));
        Known::evident(self.natives.entry(signature.name).or_insert_with(make).clone())
    }
}
