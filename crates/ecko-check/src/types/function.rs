//! How a function is called, whether it is written in Ecko or in Rust.

use ecko_syntax::Location;
use ecow::EcoString;

use super::{BuiltInType, Kinds, Known, Type};
use crate::{ParameterInfo, ParameterKind, Signature};

/// The signature of a function, or of a variant's constructor.
#[derive(Clone, Debug)]
pub struct FunctionType {
    pub name: EcoString,
    /// For a constructor, the fields.
    pub parameters: Vec<ParameterType>,
    pub(crate) result: Known,
    pub is_async: bool,
    pub is_constructor: bool,
    /// A host's function takes no named arguments.
    pub is_of_host: bool,
    /// Its name in its declaration. A lambda and a native have none.
    pub declared_at: Option<Location>,
    /// For a function written in Rust, its declaration and documentation.
    pub native: Option<Signature>,
}

/// A parameter of a function, or a field of a variant.
#[derive(Clone, Debug)]
pub struct ParameterType {
    pub name: EcoString,
    pub kind: ParameterKind,
    pub accepts: Type,
    /// Its annotation, or nothing.
    pub written: EcoString,
    /// Its name in its declaration.
    pub declared_at: Option<Location>,
}

impl FunctionType {
    /// What a call gives; for an `async fn`, what its task does.
    pub fn result(&self) -> &Type {
        &self.result.ty
    }

    pub(crate) fn of_native(signature: Signature) -> FunctionType {
        let parameter = |&ParameterInfo { name, kind, accepts }: &ParameterInfo| {
            let omitted =
                if kind == ParameterKind::Required { Kinds::empty() } else { Kinds::NULL };
            ParameterType {
                name: name.into(),
                kind,
                accepts: Type::Of(native_kinds(accepts) | omitted),
                written: accepts.into(),
                declared_at: None,
            }
        };
        FunctionType {
            name: signature.name.into(),
            parameters: signature.parameters.iter().map(parameter).collect(),
            result: Known::of(match signature.returns {
                "Float" => Kinds::FLOAT,
                "Decimal" => Kinds::DECIMAL,
                other => native_kinds(other),
            }),
            is_async: false,
            is_constructor: false,
            is_of_host: false,
            declared_at: None,
            native: Some(signature),
        }
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&ParameterType> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }
}

/// What a word in a native's signature stands for. `Null` tells nothing, since a native that always
/// raises has that result too.
fn native_kinds(word: &str) -> Kinds {
    if let Some(present) = word.strip_suffix('?') {
        return native_kinds(present) | Kinds::NULL;
    }
    match word {
        "Count" | "Millis" => Kinds::INT,
        "Number" => Kinds::NUMBER,
        "Seq" => Kinds::LIST | Kinds::RANGE,
        "Data" => Kinds::STRING | Kinds::BYTES,
        _ => BuiltInType::named(word).map_or(Kinds::all(), BuiltInType::kinds),
    }
}
