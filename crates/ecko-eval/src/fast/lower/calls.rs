//! Chooses direct calls and intrinsics.

use ecko_check::BindingKind;
use ecko_syntax::Span;
use ecko_syntax::ast;
use ecko_syntax::ast::{Binder, Expr, ExprKind, Let, Name, Statement, StatementKind};

use crate::fast::access::Key;
use crate::fast::calls::{Arranged, Call, Known, Target, Unproven};
use crate::fast::intrinsics::{
    Contains, End, Fold, Get, Has, Intrinsic, IntrinsicCall, Len, Length, TypeOf,
};
use crate::fast::methods::Method;
use crate::fast::moves::{Release, ThenRelease};
use crate::lower::names::Access;
use crate::lower::syntax::{CallParts, address};
use crate::lower::{Lowered, Lowerer, syntax, unrolled};
use crate::module::{Code, CodeRef, Origin};
use crate::namespace::Member;
use crate::probes::Probes;
use crate::raw::frame::SPECULATIVE_SLOTS;
use crate::tree::construct::make_struct;
use crate::tree::variables::Local;
use crate::tree::{Slot, Space};
use crate::value::Callee;
use crate::{List, Map, Native, Value};

/// The most bytes of a function that is evaluated or lowered as a part of its caller.
pub(super) const SMALL_FUNCTION: usize = 600;

/// Several, since a speculative call also bails out at any function not yet lowered, and one call
/// may be tried both before and after its arguments are counted.
const BAILOUTS: u8 = 12;

/// The builtins that [`Lowerer::native_call`] has an [`Intrinsic`] for.
const INTRINSICS: [&str; 7] = ["contains", "first", "get", "has", "last", "len", "type_of"];

/// A call of `target`, with the loop over its arguments unrolled if they are few.
fn with_arguments(target: impl Target, arguments: Vec<Lowered>, span: Span) -> Lowered {
    let arguments: Vec<_> = arguments.into_iter().map(Lowered::operand).collect();
    unrolled!(arguments, [1, 2, 3, 4], Lowered::new(Call { target, arguments, span }, false))
}

/// What a parameter gets in a call of a known function.
enum Given<'a> {
    Argument(&'a Expr),
    Default(Value),
}

/// Where the arguments of `call` go, if they fit. Each stands in by its position while they are bound.
fn arranged(native: &'static Native, call: CallParts) -> Option<Arranged> {
    let (mut positional, mut named) = (Vec::new(), Vec::new());
    for (position, label) in (0..).map(Value::Int).zip(call.labels()) {
        match label {
            Some(label) => named.push((label.text.as_str().into(), position)),
            None => positional.push(position),
        }
    }
    let (places, omitted) = crate::call::arrange(native, &mut positional, named).ok()?;
    let positions = places.iter().map(|place| Some(place.as_int()? as usize)).collect();
    (places.len() <= Space::ARGUMENTS).then_some(Arranged { native, positions, omitted })
}

fn intrinsic_call<const N: usize>(
    intrinsic: impl Intrinsic<N>,
    native: &'static Native,
    arguments: Vec<Lowered>,
    span: Span,
) -> Lowered {
    let is_pure = arguments.iter().all(Lowered::is_pure);
    let mut arguments = arguments.into_iter();
    let arguments = std::array::from_fn(|_| arguments.next().unwrap_or(Lowered::NULL).operand());
    Lowered::new(IntrinsicCall { intrinsic, native, arguments, is_pure, span }, is_pure)
}

impl<'a> Lowerer<'a> {
    /// The script function that `callee` names, if that is settled before the run.
    pub(crate) fn known(&self, callee: &Expr) -> Option<CodeRef> {
        if let ExprKind::Name(name) = &callee.kind {
            if let Some(Access::Sibling(code)) =
                self.binding(name).and_then(|it| self.access.get(&it))
            {
                return Some(code.clone());
            }
            if let Some(code) = self.top_level_code(name).filter(|code| code.unit().is_none()) {
                return Some(code);
            }
        }
        let Member::Value(Value::Function(function)) = self.linked(callee)? else { return None };
        let code =
            function.code().filter(|it| it.captures.is_none() && it.engine == self.vm.engine)?;
        Some(CodeRef::imported(code))
    }

    /// Has `last`, the last operand of `whole`, release the variables that only it still needed.
    pub(crate) fn then_release(&self, whole: &Expr, last: Lowered) -> Lowered {
        let dead = self.liveness.dead_after_operands.get(&address(whole)).into_iter().flatten();
        let dead: Box<[_]> = dead.filter_map(|&binding| self.release(binding)).collect();
        let is_pure = last.is_pure();
        if dead.is_empty() {
            last
        } else {
            Lowered::new(ThenRelease(last.boxed(), Release(dead)), is_pure)
        }
    }

    /// Lowers a call whose arguments can go straight into a frame.
    pub(crate) fn direct_call(&mut self, whole: &'a Expr, call: CallParts<'a>) -> Option<Lowered> {
        if !self.specialise || call.count() > Space::ARGUMENTS {
            return None;
        }
        let span = syntax::error_span(whole);
        if let Some(native) = self.plain_native(&call) {
            let scan = self.scan(native, call, span);
            return Some(scan.unwrap_or_else(|| self.native_call(native, call, span)));
        }
        if let Some(arranged) = self.native(call.callee).and_then(|it| arranged(it, call)) {
            return Some(with_arguments(arranged, self.arguments(whole, call), span));
        }
        if let Some(code) = self.known(call.callee) {
            return self.known_call(code, whole, call, span);
        }
        if let Some(code) = self.nested_code(call.callee)
            && (code.arity != call.count() || !call.is_positional())
            && let Some(given) = self.given(&code, call)
        {
            let callee = self.operand(call.callee);
            return Some(with_arguments(callee, self.given_arguments(&given, whole, call), span));
        }
        if !call.is_positional() || syntax::pipes_first(&call, self.resolution) {
            return None;
        }
        if let ExprKind::Field(receiver, name) = &call.callee.kind
            && self.linked(call.callee).is_none()
        {
            let (receiver, key) = (self.operand(receiver), Key::new(self.module.text(&name.text)));
            let method =
                Method { receiver, key, cache: Default::default(), span: call.callee.span };
            return Some(with_arguments(method, self.arguments(whole, call), span));
        }
        // A piped value is lowered after the callee, as liveness has it.
        let (callee, arguments) = (self.expr(call.callee), self.arguments(whole, call));
        if let Lowered::Constant(Value::Function(function)) = &callee
            && let Callee::Host(host) = function.callee()
        {
            return Some(with_arguments(host.clone(), arguments, span));
        }
        Some(match callee {
            Lowered::Captured(callee) => with_arguments(callee, arguments, span),
            callee => with_arguments(callee.operand(), arguments, span),
        })
    }

    /// What each parameter gets, if the arguments are in their order and the defaults are constants.
    fn given(&self, code: &Code, call: CallParts<'a>) -> Option<Vec<Given<'a>>> {
        let mut arguments = call.labels().zip(call.values()).enumerate().peekable();
        let give = |(position, parameter): (usize, &ast::Parameter)| {
            let is_its = |&(at, (label, _)): &(usize, (Option<&Name>, _))| {
                label.map_or(at == position, |label| label.text == parameter.name.text)
            };
            if let Some((_, (_, argument))) = arguments.next_if(is_its) {
                return Some(Given::Argument(argument));
            }
            let default = match parameter.default.as_ref().map(|default| &default.kind) {
                // A default may have a probe.
                _ if self.vm.runtime.find_state::<Probes>().is_some() => return None,
                Some(ExprKind::Literal(literal)) => self.literal(literal),
                Some(ExprKind::List(items)) if items.is_empty() => List::new().into(),
                Some(ExprKind::Map(entries)) if entries.is_empty() => Map::new().into(),
                None if code.parameters()[position].0.has_default => Value::Null,
                _ => return None,
            };
            self.module.note_constant(&default);
            Some(Given::Default(default))
        };
        let given: Option<Vec<_>> =
            code.origin().parameters().iter().enumerate().map(give).collect();
        given.filter(|given| {
            arguments.peek().is_none() && given.len() <= Space::ARGUMENTS && !code.is_async()
        })
    }

    fn given_arguments(
        &mut self,
        given: &[Given],
        whole: &'a Expr,
        call: CallParts<'a>,
    ) -> Vec<Lowered> {
        let mut written = self.arguments(whole, call).into_iter();
        let lower = |given: &Given| match given {
            Given::Argument(_) => written.next(),
            Given::Default(value) => Some(Lowered::Constant(value.clone())),
        };
        given.iter().flat_map(lower).collect()
    }

    /// The nested function that `callee` names, which a variable holds.
    fn nested_code(&self, callee: &Expr) -> Option<CodeRef> {
        let ExprKind::Name(name) = &callee.kind else { return None };
        let binding = self.binding(name)?;
        match (&self.resolution.binding(binding).kind, self.access.get(&binding)?) {
            (&BindingKind::Function(id), Access::Direct(_)) => self.module.find_code(Some(id)),
            _ => None,
        }
    }

    /// The call skips the checks of those arguments that surely fit.
    fn known_call(
        &mut self,
        code: CodeRef,
        whole: &'a Expr,
        call: CallParts<'a>,
        span: Span,
    ) -> Option<Lowered> {
        let given = self.given(&code, call)?;
        let arguments = self.given_arguments(&given, whole, call);
        if let Some(variant) = &code.variant {
            let fields = arguments.into_iter().map(Lowered::operand).collect();
            return Some(Lowered::Impure(make_struct(variant, fields, Some(span))));
        }
        self.leads_to(&code);
        let (module, origin) = (code.module(), code.origin());
        let check = |(at, (parameter, given)): (usize, (&ast::Parameter, Given))| {
            let kind = module.lower_type(parameter.annotation.as_ref()?);
            let fits = match given {
                Given::Argument(argument) => self.surely_fits(argument, &kind),
                Given::Default(value) => kind.accepts(&value),
            };
            (!fits).then(|| (Slot::new(at), module.check(&kind)))
        };
        let unproven: Vec<_> =
            origin.parameters().iter().zip(given).enumerate().filter_map(check).collect();
        let borrows = arguments.iter().all(Lowered::is_pure)
            && (!std::ptr::eq(module, self.module) || self.seems_pure(&code));
        let is_pure = borrows && self.is_speculated_in_place(&code);
        let call = unrolled!(
            unproven,
            [0, 1, 2],
            with_arguments(Known { code, borrows, entry: Unproven(unproven) }, arguments, span)
        );
        Some(Lowered::of(call.boxed(), is_pure))
    }

    fn native_call(&mut self, native: &'static Native, call: CallParts<'a>, span: Span) -> Lowered {
        let arguments: Vec<_> = call.values().map(|value| self.expr(value)).collect();
        match (native.signature.name, native.pure, call.count()) {
            ("contains", ..) => intrinsic_call(Contains, native, arguments, span),
            ("first", ..) => intrinsic_call(End::<false>, native, arguments, span),
            ("get", ..) => intrinsic_call(Get, native, arguments, span),
            ("has", ..) => intrinsic_call(Has, native, arguments, span),
            ("last", ..) => intrinsic_call(End::<true>, native, arguments, span),
            ("len", ..) => match arguments[..] {
                [Lowered::Local(Local { slot, .. })] => Lowered::Length(Length {
                    slot,
                    whole: intrinsic_call(Len, native, arguments, span).boxed(),
                }),
                _ => intrinsic_call(Len, native, arguments, span),
            },
            ("type_of", ..) => intrinsic_call(TypeOf, native, arguments, span),
            ("max" | "min", Some(pure), 3) => intrinsic_call(Fold(pure), native, arguments, span),
            (_, Some(pure), 1) => intrinsic_call::<1>(pure, native, arguments, span),
            (_, Some(pure), 2) => intrinsic_call::<2>(pure, native, arguments, span),
            _ => with_arguments(native, arguments, span),
        }
    }

    /// How often a speculative call of the function that has been lowered may bail out.
    pub(crate) fn bailouts_allowed(&self) -> u8 {
        let is_worth_trying =
            self.specialise && self.slots <= SPECULATIVE_SLOTS && self.seems_pure(self.code);
        if is_worth_trying { BAILOUTS } else { 0 }
    }

    /// Whether a call of `code`, which has no effects, is worth speculating on as part of a larger
    /// expression. Under a step limit that works only within a call that is speculative itself.
    fn is_speculated_in_place(&self, code: &Code) -> bool {
        std::ptr::eq(code.module(), self.module)
            && (!self.vm.has_step_limit() || self.seems_pure(self.code))
            && matches!(code.origin(), Origin::Function(it) if it.span.range().len() <= SMALL_FUNCTION)
    }

    /// Whether a function of this file may well have no effects, going by its text.
    fn seems_pure(&self, code: &Code) -> bool {
        let judge = || matches!(code.origin(), Origin::Function(it) if self.shows_no_effect(&it));
        *code.seems_pure.get_or_init(judge)
    }

    fn shows_no_effect(&self, function: &ast::Function) -> bool {
        let is_local = |name: &Name| {
            self.binding(name)
                .is_none_or(|it| self.resolution.binding(it).owner == Some(function.id))
        };
        let is_simple = |statement: &Statement| match &statement.kind {
            StatementKind::Let(Let { binder: Binder::One(_), .. }) | StatementKind::Expr(_) => true,
            StatementKind::Assign(ast::Assign {
                target: ast::Target::Place { root, steps },
                ..
            }) => steps.is_empty() && is_local(root),
            _ => false,
        };
        let is_quick =
            |native: &Native| native.pure.is_some() || INTRINSICS.contains(&native.signature.name);
        !syntax::contains(&function.body, &mut |expr| match (&expr.kind, CallParts::of(expr)) {
            (_, Some(call)) => {
                let constructs = self.known(call.callee).is_some_and(|it| it.variant.is_some());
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
}
