//! Types and signatures as people read them.

use std::fmt::{self, Display, Formatter};

use super::{FunctionType, Kinds, ParameterType, Type};
use crate::ParameterKind;

impl Kinds {
    /// The kinds in the words of `type_of`: `int or null`.
    fn words(self) -> Vec<String> {
        let in_order = (self - Kinds::NULL).iter_names().chain((self & Kinds::NULL).iter_names());
        in_order.map(|(name, _)| name.to_lowercase()).collect()
    }
}

impl Type {
    /// For a message about a value of this type, in the words that a run would use.
    pub(crate) fn describe(&self) -> String {
        match self {
            Type::Of(kinds) => kinds.words().join(" or "),
            Type::Shape { is_closed: true, .. }
            | Type::Function(_)
            | Type::Module(_)
            | Type::Task(_) => self.kinds().words().concat(),
            _ => self.to_string(),
        }
    }
}

/// As an annotation, where there is one for it.
impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Of(kinds) => write_kinds(*kinds, out),
            Type::Optional(inner) => write!(out, "{inner}?"),
            Type::List(item) => write!(out, "List<{item}>"),
            Type::Tuple(_) => Type::list(self.item()).fmt(out),
            Type::Map(value) => write!(out, "Map<String, {value}>"),
            Type::Shape { fields, .. } if fields.is_empty() => out.write_str("{}"),
            Type::Shape { fields, .. } => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
                write!(out, "{{ {} }}", fields.join(", "))
            }
            Type::Declared { id, .. } => out.write_str(id.name()),
            Type::Function(_) | Type::Module(_) => write_kinds(self.kinds(), out),
            Type::Task(result) => write!(out, "Task<{result}>"),
        }
    }
}

fn write_kinds(kinds: Kinds, out: &mut Formatter<'_>) -> fmt::Result {
    let mut present = kinds - Kinds::NULL;
    if kinds.is_all() || kinds.is_empty() {
        return out.write_str("Any");
    } else if present.is_empty() {
        return out.write_str("Null");
    }
    // `Float` and `Decimal` take an int as it is.
    if present.intersects(Kinds::FLOAT | Kinds::DECIMAL) {
        present = present - Kinds::INT;
    }
    for (index, (name, kind)) in present.iter_names().enumerate() {
        out.write_str(if index == 0 { "" } else { " or " })?;
        match kind {
            Kinds::FUNCTION => out.write_str("Fn"),
            _ => write!(out, "{}{}", &name[..1], name[1..].to_lowercase()),
        }?;
    }
    out.write_str(if kinds.contains(Kinds::NULL) { "?" } else { "" })
}

/// `name: Int`, `name?` for one that may be left out, or `...name`.
impl Display for ParameterType {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let ParameterType { name, written, .. } = self;
        let colon = if written.is_empty() { "" } else { ": " };
        match self.kind {
            ParameterKind::Required | ParameterKind::Named => write!(out, "{name}{colon}{written}"),
            ParameterKind::Optional => write!(out, "{name}?{colon}{written}"),
            ParameterKind::Rest => write!(out, "...{name}"),
        }
    }
}

/// `area(shape: Shape, scale?) -> Float`. Each parameter is in it as it displays itself.
impl Display for FunctionType {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if let Some(native) = &self.native {
            return native.fmt(out);
        }
        let parameters: Vec<_> = self.parameters.iter().map(ToString::to_string).collect();
        write!(out, "{}({})", self.name, parameters.join(", "))?;
        match self.result() {
            unknown if unknown.is_any() || unknown.kinds().is_empty() => Ok(()),
            result => write!(out, " -> {result}"),
        }
    }
}
