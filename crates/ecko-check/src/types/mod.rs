//! What is known about a value before the run.
//!
//! A [`Type`] stands for a set of values, and always holds every value that can really turn up.
//! Where nothing is known it is [`Type::ANY`]. So if two types have no value in common, a mistake is
//! certain, and that is the only time one is reported.

mod annotations;
mod declared;
mod display;
mod function;
mod kinds;

use std::sync::Arc;

use ecko_syntax::ast::{Expr, ExprKind, Literal, UnaryOp};
use ecow::EcoString;

pub(crate) use self::annotations::Annotations;
pub use self::annotations::{BUILT_IN_TYPES, BuiltInType};
pub(crate) use self::declared::Definitions;
pub use self::declared::{Field, TypeDefinition, TypeId};
pub use self::function::{FunctionType, ParameterType};
pub use self::kinds::Kinds;
use crate::Interface;

/// A set of values.
#[derive(Clone, Debug)]
pub enum Type {
    /// Every value of these kinds.
    Of(Kinds),
    /// `null`, or a value of a type that is neither `Of` nor optional.
    Optional(Arc<Type>),
    /// A list with items of this type.
    List(Arc<Type>),
    /// A list with one item of each of these types, and no others.
    Tuple(Arc<[Type]>),
    /// A map with values of this type.
    Map(Arc<Type>),
    /// A map or struct with these fields. A closed one is a map that has no others.
    Shape {
        fields: Arc<[(EcoString, Type)]>,
        is_closed: bool,
    },
    /// A value of a declared type, and the position of its variant if that is known.
    Declared {
        id: TypeId,
        variant: Option<u32>,
    },
    Function(Arc<FunctionType>),
    Module(Arc<Interface>),
    /// A task with a result of this type.
    Task(Arc<Type>),
}

/// A type, and where the knowledge comes from.
#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub ty: Type,
    /// It follows from an annotation, a declared type or `ai[T]`. A finding needs one of those, so
    /// that code without them is left alone.
    pub is_stated: bool,
}

impl Known {
    pub const ANY: Known = Known::evident(Type::ANY);
    pub const NEVER: Known = Known::evident(Type::NEVER);

    pub const fn stated(ty: Type) -> Known {
        Known { ty, is_stated: true }
    }

    pub const fn evident(ty: Type) -> Known {
        Known { ty, is_stated: false }
    }

    pub const fn of(kinds: Kinds) -> Known {
        Known::evident(Type::Of(kinds))
    }

    /// A type that was worked out from this one.
    pub fn gives(&self, ty: Type) -> Known {
        Known { ty, is_stated: self.is_stated }
    }

    pub fn or(self, other: Known) -> Known {
        Known { is_stated: self.is_stated || other.is_stated, ty: self.ty.or(other.ty) }
    }
}

impl Type {
    pub const ANY: Type = Type::Of(Kinds::all());
    /// The type of what gives no value, such as `return`.
    pub const NEVER: Type = Type::Of(Kinds::empty());

    pub fn kinds(&self) -> Kinds {
        match self {
            Type::Of(kinds) => *kinds,
            Type::Optional(inner) => inner.kinds() | Kinds::NULL,
            Type::List(_) | Type::Tuple(_) => Kinds::LIST,
            Type::Map(_) | Type::Shape { is_closed: true, .. } => Kinds::MAP,
            Type::Shape { is_closed: false, .. } => Kinds::MAP | Kinds::STRUCT,
            Type::Declared { id, .. } if id.is_of_host() => Kinds::OTHER,
            Type::Declared { .. } => Kinds::STRUCT,
            Type::Function(_) => Kinds::FUNCTION,
            Type::Module(_) => Kinds::MODULE,
            Type::Task(_) => Kinds::TASK,
        }
    }

    /// Whether nothing is known.
    pub fn is_any(&self) -> bool {
        self.kinds().is_all()
    }

    /// Whether a value that is not `null` can turn up, and is always of one of `kinds`.
    pub(crate) fn is_always(&self, kinds: Kinds) -> bool {
        let present = self.kinds() - Kinds::NULL;
        !present.is_empty() && kinds.contains(present)
    }

    pub(crate) fn optional(self) -> Type {
        match self {
            Type::Of(kinds) => Type::Of(kinds | Kinds::NULL),
            Type::Optional(_) => self,
            _ => Type::Optional(Arc::new(self)),
        }
    }

    /// The type inside an `Optional`, or else this one.
    pub(crate) fn inner(&self) -> &Type {
        if let Type::Optional(inner) = self { inner } else { self }
    }

    pub(crate) fn without_null(&self) -> Type {
        match self.inner() {
            Type::Of(kinds) if !kinds.is_all() => Type::Of(*kinds - Kinds::NULL),
            other => other.clone(),
        }
    }

    pub(crate) fn list(item: Type) -> Type {
        if item.is_any() { Type::Of(Kinds::LIST) } else { Type::List(Arc::new(item)) }
    }

    pub(crate) fn pair(first: &Type, second: &Type) -> Type {
        Type::Tuple(Arc::new([first.shallow(), second.shallow()]))
    }

    /// This type without those inside it. Inferred types are built from these, so that no chain of
    /// bindings can make one of unbounded size.
    pub(crate) fn shallow(&self) -> Type {
        match self.inner() {
            Type::Declared { .. } => self.clone(),
            _ => Type::Of(self.kinds()),
        }
    }

    /// A type that holds the values of both.
    pub(crate) fn or(self, other: Type) -> Type {
        let kinds = self.kinds() | other.kinds();
        let is_absent = |ty: &Type| Kinds::NULL.contains(ty.kinds());
        let present = match (self.inner(), other.inner()) {
            (only, absent) | (absent, only) if is_absent(absent) => only.clone(),
            (Type::Declared { id, variant }, Type::Declared { id: other_id, variant: other })
                if id == other_id =>
            {
                Type::Declared { id: id.clone(), variant: variant.filter(|_| variant == other) }
            }
            (a, b) if let Some((a, b)) = a.list_item().zip(b.list_item()) => Type::list(a.or(b)),
            (Type::Shape { fields, .. }, Type::Shape { fields: others, .. })
                if Arc::ptr_eq(fields, others) =>
            {
                self.inner().clone()
            }
            _ => Type::Of(kinds),
        };
        if kinds.contains(Kinds::NULL) { present.optional() } else { present }
    }

    /// Whether some value may be of both types, going by their outsides alone.
    pub(crate) fn meets(&self, other: &Type) -> bool {
        let shared = self.kinds() & other.kinds();
        match (self.inner(), other.inner()) {
            _ if self.kinds().is_empty() || shared.contains(Kinds::NULL) => true,
            (Type::Declared { id, .. }, Type::Declared { id: other, .. }) => id == other,
            _ => !shared.is_empty(),
        }
    }

    /// The type of the items, if this is a list and something is known about them.
    pub(crate) fn list_item(&self) -> Option<Type> {
        match self.inner() {
            Type::List(item) => Some((**item).clone()),
            Type::Tuple(items) => items.iter().cloned().reduce(Type::or),
            _ => None,
        }
    }

    /// The item at `index`, when a list is taken apart.
    pub(crate) fn nth(&self, index: usize) -> Type {
        match self.inner() {
            Type::Tuple(items) => items.get(index).cloned(),
            other => other.list_item(),
        }
        .unwrap_or(Type::ANY)
    }

    /// What `for` gets from a value of this type.
    pub(crate) fn item(&self) -> Type {
        match self.inner() {
            Type::Map(value) => Type::pair(&Type::Of(Kinds::STRING), value),
            text if text.is_always(Kinds::STRING) => Type::Of(Kinds::STRING),
            ints if ints.is_always(Kinds::RANGE | Kinds::BYTES) => Type::Of(Kinds::INT),
            other => other.list_item().unwrap_or(Type::ANY),
        }
    }
}

impl Kinds {
    pub(crate) fn of_literal(literal: &Literal) -> Kinds {
        match literal {
            Literal::Null => Kinds::NULL,
            Literal::Bool(_) => Kinds::BOOL,
            Literal::Int(_) => Kinds::INT,
            Literal::Float(_) => Kinds::FLOAT,
            Literal::Decimal(_) => Kinds::DECIMAL,
            Literal::String(_) => Kinds::STRING,
            Literal::Bytes(_) => Kinds::BYTES,
        }
    }

    /// The kind of a value that is written out, as a literal, a collection or a lambda.
    pub(crate) fn written_out(expr: &Expr) -> Option<Kinds> {
        match &expr.kind {
            ExprKind::Literal(literal) => Some(Kinds::of_literal(literal)),
            ExprKind::Text(_) => Some(Kinds::STRING),
            ExprKind::List(_) => Some(Kinds::LIST),
            ExprKind::Map(_) => Some(Kinds::MAP),
            ExprKind::Lambda(_) => Some(Kinds::FUNCTION),
            ExprKind::Unary(UnaryOp::Negate, number) => {
                Kinds::written_out(number).filter(|&kind| Kinds::NUMBER.contains(kind))
            }
            _ => None,
        }
    }
}
