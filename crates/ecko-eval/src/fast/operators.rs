//! Superinstructions for the binary operators: a node is generic over its operator and over the
//! types of its operands, so the compiler makes one function of `x * x + y * y`.

use std::hint::cold_path;
use std::marker::PhantomData;

use ecko_syntax::Span;
use ecko_syntax::ast::BinaryOp;

use super::Speculate;
use crate::ops::quick;
use crate::ops::quick::Operator;
use crate::tree::step::exec_by;
use crate::tree::{Boxed, Flow, Frame, Node, Operand, Rest, Slot};
use crate::value::Ref;
use crate::{Value, Vm, ops};

/// The common cases of an operator. `None` leaves the answer to [`ops::binary`].
pub(crate) trait Rule: 'static {
    /// Whether the result is a bool.
    const IS_TEST: bool = true;
    /// Whether even the commonest case calls a helper.
    const IS_SLOW: bool = false;

    fn op(&self) -> BinaryOp;

    #[inline(always)]
    fn quick(&self, left: &Ref, right: &Ref) -> Option<Ref<'static>> {
        self.compare(left, right).map(Ref::plain)
    }

    /// [`Rule::quick`] without the cases that call a helper.
    #[inline(always)]
    fn quick_inline(&self, left: &Ref, right: &Ref) -> Option<Ref<'static>> {
        self.quick(left, right)
    }

    #[inline(always)]
    fn compare(&self, _left: &Ref, _right: &Ref) -> Option<bool> {
        None
    }
}

pub(crate) struct Arithmetic<O>(pub(crate) PhantomData<O>);

impl<O: Operator> Rule for Arithmetic<O> {
    const IS_TEST: bool = false;

    fn op(&self) -> BinaryOp {
        O::OP
    }

    #[inline(always)]
    fn quick(&self, left: &Ref, right: &Ref) -> Option<Ref<'static>> {
        O::numbers(left, right)
    }

    #[inline(always)]
    fn quick_inline(&self, left: &Ref, right: &Ref) -> Option<Ref<'static>> {
        if matches!(O::OP, BinaryOp::Remainder | BinaryOp::FloorDivide) {
            O::ints(left.as_int()?, right.as_int()?)
        } else {
            O::numbers(left, right)
        }
    }
}

/// `<` or `<=`; or with `false` their opposites, `>=` and `>`.
pub(crate) struct Less<const OR_EQUAL: bool>(pub(crate) bool);

impl<const OR_EQUAL: bool> Less<OR_EQUAL> {
    #[inline(always)]
    fn floats(a: f64, b: f64) -> Option<bool> {
        (!a.is_nan() && !b.is_nan()).then_some(if OR_EQUAL { a <= b } else { a < b })
    }
}

impl<const OR_EQUAL: bool> Rule for Less<OR_EQUAL> {
    fn op(&self) -> BinaryOp {
        match (OR_EQUAL, self.0) {
            (false, true) => BinaryOp::Less,
            (true, true) => BinaryOp::LessEqual,
            (true, false) => BinaryOp::Greater,
            (false, false) => BinaryOp::GreaterEqual,
        }
    }

    #[inline(always)]
    fn compare(&self, left: &Ref, right: &Ref) -> Option<bool> {
        if let (Value::Int(a), Value::Int(b)) = (&**left, &**right) {
            return Some((if OR_EQUAL { a <= b } else { a < b }) == self.0);
        }
        if let (Value::Float(a), Value::Float(b)) = (&**left, &**right) {
            return Some(Self::floats(a.get(), b.get())? == self.0);
        }
        cold_path();
        let is_less = match (&**left, &**right) {
            (Value::Str(a), Value::Str(b)) => {
                a.cmp_inline(b).map(|order| if OR_EQUAL { order.is_le() } else { order.is_lt() })
            }
            _ => Self::floats(exact_float(left)?, exact_float(right)?),
        };
        Some(is_less? == self.0)
    }
}

/// A float, or an int that is one without rounding.
#[inline(always)]
fn exact_float(value: &Value) -> Option<f64> {
    if let Value::Float(number) = value {
        return Some(number.get());
    }
    value.as_int().and_then(|number| i32::try_from(number).ok()).map(f64::from)
}

/// `==`, or with `false`, `!=`.
pub(crate) struct Equal(pub(crate) bool);

impl Rule for Equal {
    fn op(&self) -> BinaryOp {
        if self.0 { BinaryOp::Equal } else { BinaryOp::NotEqual }
    }

    #[inline(always)]
    fn compare(&self, left: &Ref, right: &Ref) -> Option<bool> {
        if let (Value::Int(a), Value::Int(b)) = (&**left, &**right) {
            return Some((a == b) == self.0);
        }
        left.equals_shallowly(right).map(|equal| equal == self.0)
    }

    #[inline(always)]
    fn quick_inline(&self, left: &Ref, right: &Ref) -> Option<Ref<'static>> {
        left.equals_by_bits(right).map(|equal| Ref::plain(equal == self.0))
    }
}

/// `in`.
pub(crate) struct Within;

impl Rule for Within {
    const IS_SLOW: bool = true;

    fn op(&self) -> BinaryOp {
        BinaryOp::In
    }

    #[inline(always)]
    fn compare(&self, item: &Ref, container: &Ref) -> Option<bool> {
        if let Value::Secret(_) = **item {
            None
        } else {
            super::intrinsics::contains(container, item)
        }
    }
}

/// An operator whose operands have no effects.
pub(crate) struct Fused<R, A, B> {
    pub(crate) rule: R,
    pub(crate) left: A,
    pub(crate) right: B,
    pub(crate) span: Span,
}

#[inline(never)]
fn general(
    op: BinaryOp,
    left: &dyn Node,
    right: &dyn Node,
    span: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<Value> {
    let left = left.eval(vm, frame)?;
    let right = right.eval(vm, frame)?;
    operate(op, left, right, span, vm)
}

#[inline(never)]
fn operate(op: BinaryOp, left: Value, right: Value, span: &Span, vm: &mut Vm) -> Flow<Value> {
    let result = ops::binary(op, left, &right, &vm.runtime);
    right.discard();
    vm.at(*span, result)
}

impl<R: Rule, A: Node, B: Node> Fused<R, A, B> {
    /// The operands for a first try. That has to be the only one if it calls other nodes, or each
    /// level of an expression would double the work.
    #[inline(always)]
    fn operands<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<(Ref<'a>, Ref<'a>)> {
        if !A::has_boxed_child() && B::has_boxed_child() {
            // The order cannot be seen, and this way nothing has to be saved across the call.
            let right = self.right.speculate(vm, frame)?;
            Some((self.left.speculate(vm, frame)?, right))
        } else if Self::has_boxed_child() {
            Some((self.left.speculate(vm, frame)?, self.right.speculate(vm, frame)?))
        } else {
            Some((self.left.speculate_inline(vm, frame)?, self.right.speculate_inline(vm, frame)?))
        }
    }

    #[inline(never)]
    fn try_again(&self, vm: &Vm, frame: Frame) -> Option<Ref<'static>> {
        self.rule.quick(&self.left.speculate(vm, frame)?, &self.right.speculate(vm, frame)?)
    }

    #[inline(never)]
    fn eval_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if !Self::has_boxed_child()
            && let Some(value) = self.try_again(vm, frame)
        {
            return Ok(value.to_value());
        }
        general(self.rule.op(), &self.left, &self.right, &self.span, vm, frame)
    }

    #[inline(never)]
    fn test_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        self.eval_generally(vm, frame).map(Value::into_truth)
    }
}

impl<R: Rule, A: Node, B: Node> Node for Fused<R, A, B> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.speculate_inline(vm, frame) {
            Some(value) => Ok(value.to_value()),
            None => {
                cold_path();
                self.eval_generally(vm, frame)
            }
        }
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        match self.speculate_test(vm, frame) {
            Some(truth) => Ok(truth),
            None => {
                cold_path();
                self.test_generally(vm, frame)
            }
        }
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        match self.speculate_inline(vm, frame) {
            Some(value) => rest.give_number(value.to_value(), vm, frame),
            None => {
                cold_path();
                exec_by(Self::eval_generally, self, vm, frame, rest)
            }
        }
    }
}

impl<R: Rule, A: Node, B: Node> Speculate for Fused<R, A, B> {
    #[inline(always)]
    fn has_boxed_child() -> bool {
        A::has_boxed_child() || B::has_boxed_child() || R::IS_SLOW
    }

    #[inline(always)]
    fn speculate_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let (left, right) = self.operands(vm, frame)?;
        if Self::has_boxed_child() {
            self.rule.quick(&left, &right)
        } else {
            self.rule.quick_inline(&left, &right)
        }
    }

    #[inline(always)]
    fn speculate_test(&self, vm: &Vm, frame: Frame) -> Option<bool> {
        if R::IS_TEST { self.speculate_inline(vm, frame)?.as_bool() } else { None }
    }

    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        match self.speculate_inline(vm, frame) {
            None if !Self::has_boxed_child() => {
                cold_path();
                self.try_again(vm, frame)
            }
            found => found,
        }
    }
}

/// A local plus, minus or times another or an int. One type for all six keeps down the number of nodes
/// that are fused with it.
pub(crate) struct Term {
    pub(crate) left: Slot,
    /// [`Slot::NONE`] stands for `constant`.
    pub(crate) right: Slot,
    pub(crate) constant: i64,
    pub(crate) op: BinaryOp,
    /// The same expression as a node of its own.
    pub(crate) whole: Boxed,
}

impl Node for Term {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.whole.eval(vm, frame)
    }
}

impl Speculate for Term {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let left = vm.slot(frame, self.left);
        let right = if self.right == Slot::NONE {
            Ref::plain(self.constant)
        } else {
            vm.slot(frame, self.right).borrowed()
        };
        match self.op {
            BinaryOp::Add => quick::Add::numbers(left, &right),
            BinaryOp::Subtract => quick::Subtract::numbers(left, &right),
            _ => quick::Multiply::numbers(left, &right),
        }
    }
}

/// An operator whose operands may have effects.
pub(crate) struct Apply<R> {
    pub(crate) rule: R,
    pub(crate) left: Operand,
    pub(crate) right: Operand,
    pub(crate) span: Span,
}

impl<R: Rule> Node for Apply<R> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let left = self.left.eval(vm, frame)?.held();
        let right = self.right.eval(vm, frame)?.held();
        match self.rule.quick(&left.borrowed(), &right.borrowed()) {
            Some(value) => Ok(value.to_value()),
            None => operate(self.rule.op(), left.into_inner(), right.into_inner(), &self.span, vm),
        }
    }
}

impl<R: Rule> Speculate for Apply<R> {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.rule.quick(&self.left.speculate(vm, frame)?, &self.right.speculate(vm, frame)?)
    }
}

/// A constant whose type the compiler can see.
pub(crate) struct Int(pub(crate) i64);

impl Node for Int {
    #[inline(always)]
    fn eval(&self, _: &mut Vm, _: Frame) -> Flow<Value> {
        Ok(Value::Int(self.0))
    }
}

impl Speculate for Int {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, _: &'a Vm, _: Frame) -> Option<Ref<'a>> {
        Some(Ref::plain(self.0))
    }
}

/// As [`Int`], for a float.
pub(crate) struct Float(pub(crate) f64);

impl Node for Float {
    #[inline(always)]
    fn eval(&self, _: &mut Vm, _: Frame) -> Flow<Value> {
        Ok(self.0.into())
    }
}

impl Speculate for Float {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, _: &'a Vm, _: Frame) -> Option<Ref<'a>> {
        Some(Ref::plain(self.0))
    }
}
