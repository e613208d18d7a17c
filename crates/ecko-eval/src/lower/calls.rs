//! Calls.

use ecko_syntax::Span;
use ecko_syntax::ast::{self, Assign, Binder, Expr, ExprKind, Let, Name, Statement, StatementKind};

use super::Lowerer;
use super::names::Access;
use super::shapes::Lowered;
use super::syntax::{self, CallParts, address};

use crate::module::{Code, CodeRef, Origin};
use crate::namespace::Member;
use crate::tree::annotation::{Checking, Proven, Unproven};
use crate::tree::calls::{AnyCall, Call, Explainer, Known, Target};
use crate::tree::construct::MakeStruct;
use crate::tree::looks::{Contains, End, Get, Has, Len, Length, Look, Looking, TypeOf};
use crate::tree::variables::{Local, Release, ThenRelease};
use crate::tree::{Operand, Slot, Space};
use crate::value::Callee;
use crate::{Native, Value};

/// The most bytes of a function whose text is looked through again at each call of it.
const SMALL_FUNCTION: usize = 600;

/// The builtins that [`Lowerer::native_call`] has a [`Look`] for.
const LOOKED_AT: [&str; 7] = ["contains", "first", "get", "has", "last", "len", "type_of"];

/// A call of `target`, with the loop over its arguments unrolled if they are few.
fn with_arguments(target: impl Target, arguments: Vec<Lowered>, span: Span) -> Lowered {
    macro_rules! unrolled {
        ($arguments:ident, $($count:literal),*) => {$(
            let $arguments = match <[Operand; $count]>::try_from($arguments) {
                Ok(arguments) => return Lowered::new(Call { target, arguments, span }, false),
                Err(arguments) => arguments,
            };
        )*};
    }
    let arguments: Vec<_> = arguments.into_iter().map(Lowered::operand).collect();
    unrolled!(arguments, 1, 2, 3);
    Lowered::new(Call { target, arguments, span }, false)
}

fn looking<const N: usize>(
    look: impl Look<N>,
    native: &'static Native,
    arguments: Vec<Lowered>,
    span: Span,
) -> Lowered {
    let is_pure = arguments.iter().all(Lowered::is_pure);
    let mut arguments = arguments.into_iter();
    let arguments = std::array::from_fn(|_| arguments.next().unwrap_or(Lowered::NULL).operand());
    Lowered::new(Looking { look, native, arguments, is_pure, span }, is_pure)
}

impl<'a> Lowerer<'a> {
    /// The native that `callee` names, if it runs with this file's own rights.
    pub(super) fn native(&self, callee: &Expr) -> Option<&'static Native> {
        let Member::Value(Value::Function(function)) = &self.linked(callee)? else { return None };
        let Callee::Native { native, origin } = function.callee() else { return None };
        origin.as_ref().is_none_or(|origin| *origin == self.module.grants).then_some(*native)
    }

    /// The native of a call with positional arguments that fit it.
    pub(super) fn plain_native(&self, call: &CallParts) -> Option<&'static Native> {
        self.native(call.callee)
            .filter(|native| call.is_positional() && native.takes_directly(call.count()))
    }

    /// The script function that `callee` names, if that is settled before the run.
    pub(super) fn known(&self, callee: &Expr) -> Option<Known> {
        if let ExprKind::Name(name) = &callee.kind {
            if let Some(&Access::Sibling(code)) =
                self.binding(name).and_then(|binding| self.access.get(&binding))
            {
                return Some(Known {
                    code,
                    _owner: Value::Null,
                    is_sibling: true,
                    entry: Checking,
                });
            }
            if let Some(code) = self.top_level_code(name).filter(|code| code.unit().is_none()) {
                return Some(Known {
                    code,
                    _owner: Value::Null,
                    is_sibling: false,
                    entry: Checking,
                });
            }
        }
        let Member::Value(Value::Function(function)) = self.linked(callee)? else { return None };
        let code = function
            .code()
            .filter(|code| code.captures.is_none() && code.engine == self.vm.engine)?;
        Some(Known {
            code: CodeRef::to(code),
            _owner: function.into(),
            is_sibling: false,
            entry: Checking,
        })
    }

    /// Has `last`, the last operand of `whole`, release the variables that only it still needed.
    pub(super) fn then_release(&self, whole: &Expr, last: Lowered) -> Lowered {
        let dead = self.liveness.dead_after_operands.get(&address(whole)).into_iter().flatten();
        let dead: Box<[_]> = dead.filter_map(|&binding| self.release(binding)).collect();
        let is_pure = last.is_pure();
        if dead.is_empty() {
            last
        } else {
            Lowered::new(ThenRelease(last.boxed(), Release(dead)), is_pure)
        }
    }

    pub(super) fn arguments(&mut self, whole: &'a Expr, call: CallParts<'a>) -> Vec<Lowered> {
        let mut arguments: Vec<_> = call.values().map(|value| self.expr(value)).collect();
        let last = arguments.pop().map(|last| self.then_release(whole, last));
        arguments.extend(last);
        arguments
    }

    pub(super) fn call(&mut self, whole: &'a Expr, call: CallParts<'a>) -> Lowered {
        let span = syntax::error_span(whole);
        let native = self.native(call.callee);
        if native.is_some_and(|native| native.explains) {
            let explainer = call.values().next().map(|condition| self.explainer(condition));
            return self.pinning_all(|this| this.any_call(whole, call, explainer, span));
        }
        if !self.specialise || call.count() > Space::ARGUMENTS {
            return self.any_call(whole, call, None, span);
        }
        if let Some(native) = self.plain_native(&call) {
            return self.native_call(native, call, span);
        }
        if let Some(known) = self.known(call.callee) {
            let parameters = known.code.syntax().iter().map(|parameter| &parameter.name.text);
            let in_order = call
                .labels()
                .zip(parameters)
                .all(|(label, name)| label.is_none_or(|label| label.text == *name));
            if known.code.arity != call.count() || !in_order {
                return self.any_call(whole, call, None, span);
            }
            let arguments = self.arguments(whole, call);
            let Origin::Variant { variant, .. } = &known.code.origin else {
                let is_pure =
                    arguments.iter().all(Lowered::is_pure) && self.is_small_and_pure(&known.code);
                return Lowered::of(self.known_call(known, call, arguments, span).boxed(), is_pure);
            };
            let fields = arguments.into_iter().map(Lowered::operand).collect();
            return Lowered::new(
                MakeStruct { variant: variant.clone(), fields, span: Some(span) },
                false,
            );
        }
        if !call.is_positional() || syntax::pipes_first(&call, &self.module.resolution) {
            return self.any_call(whole, call, None, span);
        }
        // A piped value is lowered after the callee, as liveness has it.
        let (callee, arguments) = (self.expr(call.callee), self.arguments(whole, call));
        if let Lowered::Constant(Value::Function(function)) = &callee
            && let Callee::Host(host) = function.callee()
        {
            return with_arguments(host.clone(), arguments, span);
        }
        match callee {
            Lowered::Captured(callee) => with_arguments(callee, arguments, span),
            callee => with_arguments(callee.operand(), arguments, span),
        }
    }

    /// Has the call skip the checks of those arguments that surely fit.
    fn known_call(
        &self,
        known: Known,
        call: CallParts,
        arguments: Vec<Lowered>,
        span: Span,
    ) -> Lowered {
        let module = known.code.module();
        let annotations = known.code.syntax().iter().map(|it| it.annotation.as_ref());
        if annotations.clone().all(|kind| kind.is_none()) {
            return with_arguments(known, arguments, span);
        }
        let unproven =
            annotations.zip(call.values()).enumerate().filter_map(|(at, (kind, value))| {
                let kind = module.lower_type(kind?);
                (!self.surely_fits(value, &kind)).then(|| (Slot::new(at), module.check(&kind)))
            });
        let unproven: Box<[_]> = unproven.collect();
        if unproven.is_empty() {
            with_arguments(known.entering(Proven), arguments, span)
        } else {
            with_arguments(known.entering(Unproven(unproven)), arguments, span)
        }
    }

    fn native_call(&mut self, native: &'static Native, call: CallParts<'a>, span: Span) -> Lowered {
        let arguments: Vec<_> = call.values().map(|value| self.expr(value)).collect();
        match (native.signature.name, native.pure, call.count()) {
            ("contains", ..) => looking(Contains, native, arguments, span),
            ("first", ..) => looking(End::<false>, native, arguments, span),
            ("get", ..) => looking(Get, native, arguments, span),
            ("has", ..) => looking(Has, native, arguments, span),
            ("last", ..) => looking(End::<true>, native, arguments, span),
            ("len", ..) => match arguments[..] {
                [Lowered::Local(Local { slot, .. })] => Lowered::Length(Length {
                    slot,
                    whole: looking(Len, native, arguments, span).boxed(),
                }),
                _ => looking(Len, native, arguments, span),
            },
            ("type_of", ..) => looking(TypeOf, native, arguments, span),
            (_, Some(pure), 1) => looking::<1>(pure, native, arguments, span),
            (_, Some(pure), 2) => looking::<2>(pure, native, arguments, span),
            _ => with_arguments(native, arguments, span),
        }
    }

    fn any_call(
        &mut self,
        whole: &'a Expr,
        call: CallParts<'a>,
        explainer: Option<Explainer>,
        span: Span,
    ) -> Lowered {
        let callee = self.operand(call.callee);
        let values = self.arguments(whole, call).into_iter().map(Lowered::operand);
        let arguments = call
            .labels()
            .map(|label| label.map(|label| label.text.as_str().into()))
            .zip(values)
            .collect();
        Lowered::new(
            AnyCall {
                callee,
                arguments,
                piped: syntax::pipes_first(&call, &self.module.resolution),
                explainer,
                span,
            },
            false,
        )
    }

    /// Whether a call of `code` is worth peeking at as part of a larger expression.
    fn is_small_and_pure(&self, code: &Code) -> bool {
        std::ptr::eq(code.module(), self.module)
            && self.may_miscount()
            && matches!(&code.origin, Origin::Function(function) if function.span.range().len() <= SMALL_FUNCTION && self.looks_pure(function))
    }

    /// Whether a function of this file may well have no effects, going by its text.
    pub(super) fn looks_pure(&self, function: &ast::Function) -> bool {
        let is_local = |name: &Name| {
            self.binding(name)
                .is_none_or(|it| self.module.resolution.binding(it).owner == Some(function.id))
        };
        let is_simple = |statement: &Statement| match &statement.kind {
            StatementKind::Let(Let { binder: Binder::One(_), .. }) | StatementKind::Expr(_) => true,
            StatementKind::Assign(Assign {
                target: ast::Target::Place { root, steps }, ..
            }) => steps.is_empty() && is_local(root),
            _ => false,
        };
        let is_quick =
            |native: &Native| native.pure.is_some() || LOOKED_AT.contains(&native.signature.name);
        !syntax::contains(&function.body, &mut |expr| match (&expr.kind, CallParts::of(expr)) {
            (_, Some(call)) => {
                let constructs = self
                    .known(call.callee)
                    .is_some_and(|it| matches!(it.code.origin, Origin::Variant { .. }));
                constructs
                    || !call.is_positional()
                    || self.native(call.callee).is_some_and(|native| !is_quick(native))
            }
            (ExprKind::Block(block), _) => !block.statements.iter().all(is_simple),
            (ExprKind::List(items), _) => {
                items.is_empty() || items.iter().any(|it| !matches!(it.kind, ExprKind::Literal(_)))
            }
            (
                ExprKind::Literal(_)
                | ExprKind::Name(_)
                | ExprKind::Unary(..)
                | ExprKind::Binary(..),
                _,
            ) => false,
            (
                ExprKind::Field(..)
                | ExprKind::Index(..)
                | ExprKind::If(_)
                | ExprKind::Match(..)
                | ExprKind::Return(_),
                _,
            ) => false,
            _ => true,
        })
    }

    pub(super) fn explainer(&mut self, condition: &'a Expr) -> Explainer {
        let mut names: Vec<&Name> = Vec::new();
        let mut seen = foldhash::HashSet::default();
        syntax::contains(condition, &mut |expr| {
            if let ExprKind::Name(name) = &expr.kind {
                let declared =
                    self.binding(name).map(|binding| self.module.resolution.binding(binding).span);
                let is_inside =
                    |span: Span| condition.span.range().contains(&(span.start as usize));
                let is_variable = declared
                    .map_or(self.module.outer.contains_key(&name.text), |span| !is_inside(span));
                names.extend((is_variable && seen.insert(&name.text)).then_some(name));
            }
            false
        });
        let read = |name: &Name| {
            (name.text.as_str().into(), self.pinning_all(|this| this.name(name)).boxed())
        };
        Explainer { condition: condition.span, variables: names.into_iter().map(read).collect() }
    }
}
