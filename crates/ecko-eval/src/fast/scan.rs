//! Loops that lend each item of a list to their body, without counting it.
//!
//! A builtin such as `map` or `any` is one too, if its function is written in the call. The body of
//! that is *inlined*: it runs in the caller's frame, so no closure is made. It still counts as a call,
//! towards the limits and in the calls that an error lists.

use ecko_syntax::Span;

use super::Speculate;
use crate::module::CodeRef;
use crate::tree::loops::Each;
use crate::tree::statement::Binder;
use crate::tree::{Boxed, Flow, Frame, Node, Operand, Rest, Slot};
use crate::value::{Owned, Ref};
use crate::{Arguments, List, Native, Value, Vm, ops};

/// A `for` whose variable, if it has only one, is pinned.
pub(crate) struct Lending(pub(crate) Each);

impl Node for Lending {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let Each { source, binder, body, .. } = &self.0;
        let source = source.eval(vm, frame)?.held();
        match (Items::of(&source), binder) {
            (Some(items), &Binder::One(slot)) => {
                items.each(|item| vm.lending((frame, slot), item, |vm| body.iterate(vm, frame)))
            }
            _ => self.0.repeat(source.borrowed(), vm, frame),
        }?;
        drop(source);
        rest.run(vm, frame)
    }
}

impl Speculate for Lending {}

/// The items of a flat list, or else the ints of a range.
struct Items<'a> {
    list: &'a [Value],
    start: i64,
    len: usize,
}

impl<'a> Items<'a> {
    #[inline(always)]
    fn of(source: &'a Value) -> Option<Items<'a>> {
        match source {
            Value::List(list) if list.len() == list.0.run().len() => {
                Some(Items { list: list.0.run(), start: 0, len: list.len() })
            }
            Value::Range(range) if range.len() < usize::MAX => {
                Some(Items { list: &[], start: range.start, len: range.len() })
            }
            _ => None,
        }
    }

    /// Shows `visit` each item, until it gives `false`.
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(Ref<'a>) -> Flow<bool>) -> Flow<()> {
        for position in 0..self.len {
            let int = || Ref::plain(self.start.wrapping_add(position as i64));
            if !visit(self.list.get(position).map_or_else(int, Value::borrowed))? {
                break;
            }
        }
        Ok(())
    }
}

/// The builtin that a [`Scan`] stands for.
pub(crate) enum Kind {
    All,
    Any,
    Count,
    Filter,
    Find,
    Map,
    /// With the slot of the function's first parameter, and what that starts as.
    Reduce(Slot, Operand),
}

pub(crate) struct Scan {
    pub(crate) kind: Kind,
    pub(crate) source: Operand,
    /// The function, the slot of its last parameter, and its inlined body.
    pub(crate) code: CodeRef,
    pub(crate) item: Slot,
    pub(crate) body: Boxed,
    /// For any other source than [`Items`]: the builtin, and the function as a value.
    pub(crate) native: &'static Native,
    pub(crate) closure: Operand,
    pub(crate) span: Span,
}

impl Scan {
    #[inline(always)]
    fn call<T>(
        &self,
        item: &Ref,
        run: impl FnOnce(&Boxed, &mut Vm, Frame) -> Flow<T>,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<T> {
        vm.tick(&self.span)?;
        vm.lending((frame, self.item), item.borrowed(), |vm| {
            vm.within_call(&self.code, &self.span, |vm| run(&self.body, vm, frame))
        })
    }

    /// The first item for which the truth of the function is `wanted`.
    #[inline(always)]
    fn search<'a>(
        &self,
        items: Items<'a>,
        wanted: bool,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Option<Ref<'a>>> {
        let mut found = None;
        items.each(|item| {
            found = (self.call(&item, Node::test, vm, frame)? == wanted).then_some(item);
            Ok(found.is_none())
        })?;
        Ok(found)
    }

    #[inline(always)]
    fn run(&self, items: Items, mut so_far: Owned, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        Ok(match self.kind {
            Kind::All => self.search(items, false, vm, frame)?.is_none().into(),
            Kind::Any => self.search(items, true, vm, frame)?.is_some().into(),
            Kind::Find => self.search(items, true, vm, frame)?.unwrap_or(Ref::NULL).to_value(),
            Kind::Count => {
                let mut count = 0;
                items.each(|item| {
                    count += usize::from(self.call(&item, Node::test, vm, frame)?);
                    Ok(true)
                })?;
                count.into()
            }
            Kind::Filter => {
                let mut kept = Value::from(List::with_capacity(items.len.min(8))).held();
                items.each(|item| {
                    if self.call(&item, Node::test, vm, frame)? {
                        let pushed = ops::push(&mut kept, item.to_value(), &vm.runtime);
                        vm.at(self.span, pushed)?;
                    }
                    Ok(true)
                })?;
                kept.into_inner()
            }
            Kind::Map => {
                let reserved = vm.runtime.reserve_items(items.len);
                vm.at(self.span, reserved)?;
                let mut results = List::with_capacity(items.len);
                items.each(|item| {
                    results.push(self.call(&item, Node::eval, vm, frame)?);
                    Ok(true)
                })?;
                results.into()
            }
            Kind::Reduce(slot, _) => {
                items.each(|item| {
                    let call = |body: &Boxed, vm: &mut Vm, frame| {
                        vm.store(frame, slot, std::mem::take(&mut *so_far));
                        body.eval(vm, frame)
                    };
                    let next = self.call(&item, call, vm, frame)?;
                    so_far.assign(next);
                    Ok(true)
                })?;
                so_far.into_inner()
            }
        })
    }

    #[inline(never)]
    fn run_generally(&self, source: Value, first: Value, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut values = [source, self.closure.eval(vm, frame)?, first];
        let count = if let Kind::Reduce(..) = self.kind { 3 } else { 2 };
        vm.site = self.span;
        let result =
            vm.run_native(self.native, Arguments { values: &mut values[..count], omitted: 0 });
        vm.at(self.span, result)
    }
}

impl Node for Scan {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let source = self.source.eval(vm, frame)?.held();
        let first = match &self.kind {
            Kind::Reduce(_, first) => first.eval(vm, frame)?,
            _ => Value::Null,
        };
        match Items::of(&source).filter(|_| vm.stack.left > 0) {
            Some(items) => self.run(items, first.held(), vm, frame),
            None => self.run_generally(source.into_inner(), first, vm, frame),
        }
    }
}

impl Speculate for Scan {}

/// An inlined body that has variables of its own or a `return`, which end with its call.
pub(crate) struct Contained {
    pub(crate) body: Boxed,
    pub(crate) slots: Box<[Slot]>,
}

impl Node for Contained {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let result = self.body.eval(vm, frame);
        let result = vm.returned(result).map(Value::held);
        self.slots.iter().for_each(|&slot| vm.slot_mut(frame, slot).assign(Value::Null));
        result.map(|result| result.into_inner())
    }
}

impl Speculate for Contained {}
