//! Proves from the source that a value fits an annotation, so that its check can be left out.
//!
//! A proof says what an expression gives if it gives anything. It rests on literals, on what
//! operators and builtins return, and on annotations that have been checked already. The fields of
//! structs are never trusted, since a host can make a struct that no declaration describes.

use std::cell::Cell;

use ecko_check::BindingId;
use ecko_syntax::ast;
use ecko_syntax::ast::{BinaryOp, Expr, ExprKind, Literal, StatementKind, UnaryOp};

use super::fusion::is_comparison;
use crate::lower::Lowerer;
use crate::lower::names::Access;
use crate::lower::syntax::CallParts;
use crate::module::Origin;
use crate::{Declared, Type};

/// How many expressions one proof may look at.
const EFFORT: usize = 128;

/// Whether every value that fits `narrow` fits `wide`.
fn implies(narrow: &Type, wide: &Type) -> bool {
    match (narrow, wide) {
        (_, Type::Any) | (Type::Int, Type::Float | Type::Decimal) => true,
        (Type::Optional(narrow), Type::Optional(wide)) | (Type::List(narrow), Type::List(wide)) => {
            implies(narrow, wide)
        }
        (_, Type::Optional(wide)) => implies(narrow, wide),
        (Type::Map(_, narrow), Type::Map(keys, wide)) if takes_strings(keys) => {
            implies(narrow, wide)
        }
        (Type::Shape(narrow), Type::Shape(wide)) => wide.iter().all(|(name, wide)| {
            narrow.iter().any(|(other, narrow)| other == name && implies(narrow, wide))
        }),
        _ => narrow == wide,
    }
}

fn takes_strings(keys: &Type) -> bool {
    implies(&Type::String, keys)
}

/// The type of a value that has parts, which `null` has not.
fn without_null(kind: Type) -> Type {
    if let Type::Optional(inner) = kind { *inner } else { kind }
}

/// The type of each item of a list or value of a map.
fn member(container: Type) -> Option<Type> {
    if let Type::List(member) | Type::Map(_, member) = container { Some(*member) } else { None }
}

struct Proof<'l, 'a> {
    lowerer: &'l Lowerer<'a>,
    effort: Cell<usize>,
}

impl Proof<'_, '_> {
    fn spend(&self) -> Option<()> {
        self.effort.get().checked_sub(1).map(|left| self.effort.set(left))
    }

    fn fits(&self, expr: &Expr, kind: &Type) -> bool {
        if self.spend().is_none() {
            return false;
        }
        match (&expr.kind, kind) {
            (_, Type::Any) | (ExprKind::Literal(Literal::Null), Type::Optional(_)) => true,
            (ExprKind::If(branch), _) => {
                branch.otherwise.as_ref().is_some_and(|otherwise| self.fits(otherwise, kind))
                    && self.fits(&branch.then, kind)
            }
            (ExprKind::Match(_, arms), _) => arms.iter().all(|arm| self.fits(&arm.body, kind)),
            (ExprKind::Block(block), _) => result_of(block).is_some_and(|it| self.fits(it, kind)),
            (ExprKind::List(_) | ExprKind::Map(_), Type::Optional(inner)) => self.fits(expr, inner),
            (ExprKind::List(items), Type::List(member)) => {
                **member == Type::Any || items.iter().all(|item| self.fits(item, member))
            }
            (ExprKind::Map(entries), Type::Map(keys, member)) => {
                takes_strings(keys) && entries.iter().all(|(_, value)| self.fits(value, member))
            }
            (ExprKind::Map(entries), Type::Shape(fields)) => fields.iter().all(|(name, kind)| {
                let entry = entries.iter().rfind(|(key, _)| key.text == *name);
                entry.is_some_and(|(_, value)| self.fits(value, kind))
            }),
            _ => self.type_of(expr).is_some_and(|found| implies(&found, kind)),
        }
    }

    fn type_of(&self, expr: &Expr) -> Option<Type> {
        self.spend()?;
        if let Some(call) = CallParts::of(expr) {
            return self.call(call);
        }
        Some(match &expr.kind {
            ExprKind::Literal(Literal::Bool(_)) | ExprKind::Unary(UnaryOp::Not, _) => Type::Bool,
            ExprKind::Literal(Literal::Int(_)) => Type::Int,
            ExprKind::Literal(Literal::Float(_)) => Type::Float,
            ExprKind::Literal(Literal::Decimal(_)) => Type::Decimal,
            ExprKind::Literal(Literal::String(_)) | ExprKind::Text(_) => Type::String,
            ExprKind::Lambda(_) => Type::Function,
            ExprKind::Name(name) => self.lowerer.proven_type(self.lowerer.binding(name)?)?,
            ExprKind::Unary(UnaryOp::Negate, operand) => self.type_of(operand)?,
            ExprKind::Binary(op, left, right) => self.binary(*op, self.type_of(left), right)?,
            ExprKind::Field(target, name) => part(self.type_of(target)?, Some(&name.text), false)?,
            ExprKind::Index(target, key) => {
                part(self.type_of(target)?, None, self.fits(key, &Type::Int))?
            }
            ExprKind::Slice(slice) => self.type_of(&slice.target)?,
            ExprKind::List(items) => {
                let member = items.first().and_then(|first| self.type_of(first));
                let is_shared = |kind: &Type| items[1..].iter().all(|it| self.fits(it, kind));
                Type::List(Box::new(member.filter(is_shared).unwrap_or(Type::Any)))
            }
            ExprKind::If(branch) => {
                let kind = self.type_of(&branch.then)?;
                self.fits(branch.otherwise.as_ref()?, &kind).then_some(kind)?
            }
            ExprKind::Block(block) => self.type_of(result_of(block)?)?,
            _ => return None,
        })
    }

    fn binary(&self, op: BinaryOp, left: Option<Type>, right: &Expr) -> Option<Type> {
        use BinaryOp::*;
        if is_comparison(op) || matches!(op, In | And | Or) {
            return Some(Type::Bool);
        }
        match (op, left?) {
            (Range | RangeInclusive, _) => None,
            (Coalesce, Type::Optional(inner)) => self.fits(right, &inner).then_some(*inner),
            (Add | Multiply, Type::String) => Some(Type::String),
            (Multiply, kind @ Type::List(_)) => Some(kind),
            (Coalesce, kind) | (Add, kind @ Type::List(_)) => {
                self.fits(right, &kind).then_some(kind)
            }
            (_, left @ (Type::Int | Type::Float)) => match (left, self.type_of(right)?) {
                (Type::Int, Type::Int) if op != Divide => Some(Type::Int),
                (_, Type::Int | Type::Float) => Some(Type::Float),
                _ => None,
            },
            _ => None,
        }
    }

    fn call(&self, call: CallParts) -> Option<Type> {
        if let Some(code) = self.lowerer.known(call.callee) {
            return match code.origin() {
                Origin::Function(function) if !function.is_async => {
                    Some(code.module().lower_type(function.returns.as_ref()?))
                }
                _ => Some(Type::Declared(Declared::of(code.variant.as_ref()?))),
            };
        }
        let signature = self.lowerer.plain_native(&call)?.signature;
        let arguments: Vec<_> = call.values().collect();
        match (signature.name, signature.returns, &arguments[..]) {
            ("push", _, [target, value]) | ("set" | "insert", _, [target, _, value]) => {
                let kind = self.type_of(target)?;
                let takes_any_key = !matches!(&kind, Type::Map(keys, _) if !takes_strings(keys));
                (takes_any_key && self.fits(value, &member(kind.clone())?)).then_some(kind)
            }
            ("pop" | "remove" | "take" | "drop", _, [target, ..]) => {
                self.type_of(target).filter(|kind| matches!(kind, Type::List(_) | Type::Map(..)))
            }
            ("get" | "find" | "first" | "last", _, [target, ..]) => {
                Some(Type::Optional(Box::new(member(self.type_of(target)?)?)))
            }
            ("min" | "max", _, [first, others @ ..]) if !others.is_empty() => {
                self.type_of(first).filter(|kind| others.iter().all(|other| self.fits(other, kind)))
            }
            (
                "filter" | "reverse" | "sort" | "sort_by" | "sort_with" | "unique",
                _,
                [items, ..],
            ) => self.type_of(items).filter(|kind| matches!(kind, Type::List(_))),
            ("values", _, [map]) => Some(Type::List(Box::new(member(self.type_of(map)?)?))),
            ("chars" | "keys" | "lines" | "split", ..) => Some(Type::List(Box::new(Type::String))),
            ("range", ..) => Some(Type::List(Box::new(Type::Int))),
            (_, "Int", _) => Some(Type::Int),
            (_, "Float", _) => Some(Type::Float),
            (_, "Bool", _) => Some(Type::Bool),
            (_, "String", _) => Some(Type::String),
            _ => None,
        }
    }
}

/// The type of `container.field`, or of `container[key]`. A key that is not an int may be a range.
fn part(container: Type, field: Option<&str>, key_is_int: bool) -> Option<Type> {
    match without_null(container) {
        Type::Map(_, member) => Some(*member),
        Type::List(member) if key_is_int => Some(*member),
        Type::String => Some(Type::String),
        Type::Shape(fields) => {
            fields.into_iter().find(|(name, _)| Some(name.as_str()) == field).map(|(_, kind)| kind)
        }
        _ => None,
    }
}

fn result_of(block: &ast::Block) -> Option<&Expr> {
    if let StatementKind::Expr(last) = &block.statements.last()?.kind { Some(last) } else { None }
}

impl<'a> Lowerer<'a> {
    /// The reference mode has no effort to spend, and so proves nothing.
    fn proof(&self) -> Proof<'_, 'a> {
        Proof { lowerer: self, effort: Cell::new(if self.specialise { EFFORT } else { 0 }) }
    }

    pub(crate) fn surely_fits(&self, expr: &Expr, kind: &Type) -> bool {
        *kind == Type::Any || self.proof().fits(expr, kind)
    }

    pub(crate) fn evident_type(&self, expr: &Expr) -> Option<Type> {
        self.proof().type_of(expr)
    }

    /// Whether `expr` evidently gives a string or a list.
    pub(crate) fn is_sequence(&self, expr: &Expr) -> bool {
        matches!(self.evident_type(expr), Some(Type::String | Type::List(_)))
    }

    /// Whether the variable evidently holds nothing that an edit could change.
    pub(crate) fn is_never_edited(&self, binding: BindingId) -> bool {
        let kind = self.proven_type(binding).map(without_null);
        matches!(kind, Some(Type::Bool | Type::Int | Type::Float | Type::Decimal))
    }

    /// Whether a variable with the annotation `kind` surely fits it after `assign`.
    pub(crate) fn keeps_type(&self, kind: &Type, assign: &ast::Assign) -> bool {
        let (proof, steps) = (self.proof(), assign.target.steps());
        if steps.is_empty() && assign.operator.is_none() {
            return proof.fits(&assign.value, kind);
        }
        let whole = self.binding(&assign.target.names()[0]).and_then(|it| self.proven_type(it));
        let mut place = whole;
        for step in steps {
            place = match (place.map(without_null), step) {
                // A struct checks its own fields, and stays of its type.
                (Some(Type::Declared(_)), _) => return true,
                (Some(Type::List(member)), ast::Step::Index(_)) => Some(*member),
                (Some(Type::Map(keys, member)), _) if takes_strings(&keys) => Some(*member),
                (Some(Type::Shape(fields)), ast::Step::Field(field)) => {
                    // A shape can list a field twice.
                    let mut listed = fields.into_iter().filter(|(name, _)| *name == field.text);
                    listed.next().filter(|_| listed.next().is_none()).map(|(_, kind)| kind)
                }
                _ => None,
            };
        }
        place.is_some_and(|place| match assign.operator {
            Some(op) => (proof.binary(op, Some(place.clone()), &assign.value))
                .is_some_and(|result| implies(&result, &place)),
            None => proof.fits(&assign.value, &place),
        })
    }

    /// Takes note of the types of the variables of `for name in source`, or of `for (names) in source`.
    pub(crate) fn note_loop_types(&self, names: &[ast::Name], is_one: bool, source: &Expr) {
        let types = match (&source.kind, self.evident_type(source), is_one) {
            (ExprKind::Binary(BinaryOp::Range | BinaryOp::RangeInclusive, ..), ..) => {
                vec![Type::Int]
            }
            (_, Some(Type::List(item)), true) => vec![*item],
            (_, Some(Type::Map(_, value)), false) => vec![Type::String, *value],
            _ => return,
        };
        names.iter().zip(types).for_each(|(name, kind)| self.note_type(name, kind));
    }

    /// Takes note that the variable which `name` is about to declare always fits `kind`.
    pub(crate) fn note_type(&self, name: &ast::Name, kind: Type) {
        let Some(binding) = self.binding(name).filter(|_| self.specialise) else { return };
        // A host can set a global. Before its declaration has run, one may stand for a builtin.
        let is_open = self.linkage.top_level.contains_key(&binding)
            && (self.module.persistent
                || self.vm.runtime.settings.builtins.get(&name.text).is_some());
        // A variable that a function above it captures is `null` until its declaration has run.
        let is_early = matches!(self.access.get(&binding), Some(Access::InBox(_)));
        if !is_open && !is_early {
            self.module.tables.lock().proven.insert(binding, kind);
        }
    }

    fn proven_type(&self, binding: BindingId) -> Option<Type> {
        self.module.tables.lock().proven.get(&binding).cloned()
    }
}
