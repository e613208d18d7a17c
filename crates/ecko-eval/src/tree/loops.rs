//! `loop`, `while` and `for`.

use ecko_syntax::Span;

use super::calls::Operands;
use super::statement::Binder;
use super::step::Chain;
use super::{Boxed, Flow, Frame, Jump, Node, Operand, Rest, Slot, Space, Unwind};
use crate::builtins::access::Stepped;
use crate::fast::Speculate;
use crate::value::Ref;
use crate::{Arguments, Error, List, Native, Value, Vm};

pub(crate) struct LoopBody {
    pub(crate) steps: Chain,
    pub(crate) span: Span,
}

impl LoopBody {
    /// Runs one iteration, and tells whether to go on.
    #[inline(always)]
    pub(crate) fn iterate(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        vm.tick(&self.span)?;
        match self.steps.run(vm, frame) {
            Ok(()) => Ok(true),
            Err(Unwind) => match vm.jump {
                Jump::Continue => Ok(true),
                Jump::Break => Ok(false),
                Jump::Return | Jump::Error => Err(Unwind),
            },
        }
    }
}

pub(crate) struct Loop(pub(crate) LoopBody);

impl Node for Loop {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        while self.0.iterate(vm, frame)? {}
        Ok(std::mem::take(&mut vm.carried))
    }
}

pub(crate) struct While<C> {
    pub(crate) condition: C,
    /// What follows the first operand of an `and`.
    pub(crate) also: Option<Boxed>,
    pub(crate) body: LoopBody,
}

impl<C: Node> Node for While<C> {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let While { condition, also, body } = self;
        match also {
            None => while condition.test(vm, frame)? && body.iterate(vm, frame)? {},
            Some(also) => {
                while condition.test(vm, frame)?
                    && also.test(vm, frame)?
                    && body.iterate(vm, frame)?
                {}
            }
        }
        rest.run(vm, frame)
    }
}

/// `for` over a range or a call of `range` that is written in its head, which is never built.
pub(crate) struct Count {
    pub(crate) bounds: Box<[Operand]>,
    pub(crate) inclusive: bool,
    /// Makes the range in the general way, to raise the error for bounds that are not ints.
    pub(crate) general: fn(&mut Vm, &mut [Value]) -> crate::Result<Value>,
    pub(crate) slot: Slot,
    pub(crate) span: Span,
    pub(crate) body: LoopBody,
}

impl Count {
    #[inline(always)]
    fn ints(&self, vm: &mut Vm, frame: Frame) -> Flow<Stepped> {
        if let [start, end] = &*self.bounds
            && let Some(start) = start.speculate(vm, frame).and_then(|start| start.as_int())
            && let Some(end) = end.speculate(vm, frame).and_then(|end| end.as_int())
        {
            return Ok(self.between(start, end));
        }
        self.any_ints(vm, frame)
    }

    #[inline(always)]
    fn between(&self, start: i64, end: i64) -> Stepped {
        let len = if start <= end {
            end.abs_diff(start).saturating_add(self.inclusive.into())
        } else {
            0
        };
        Stepped { start, step: 1, len: len as usize }
    }

    #[inline(never)]
    fn any_ints(&self, vm: &mut Vm, frame: Frame) -> Flow<Stepped> {
        let mut space = Space::new();
        let mut bounds = Operands::fill(&self.bounds, &mut space, vm, frame)?;
        let bounds = bounds.values();
        let ints = match *bounds {
            [Value::Int(start), Value::Int(end)] => Ok(self.between(start, end)),
            [Value::Int(end)] => Stepped::new(end, None, None),
            [Value::Int(start), Value::Int(end), Value::Int(step)] => {
                Stepped::new(start, Some(end), Some(step))
            }
            _ => (self.general)(vm, bounds)
                .and(Err(Error::bug("the bounds of a range must be ints"))),
        };
        vm.at(self.span, ints)
    }
}

impl Node for Count {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let Stepped { start: mut number, step, len } = self.ints(vm, frame)?;
        for _ in 0..len {
            vm.store_number(frame, self.slot, Value::Int(number));
            if !self.body.iterate(vm, frame)? {
                break;
            }
            number = number.wrapping_add(step);
        }
        rest.run(vm, frame)
    }
}

/// Binds each item of `source` and calls `visit`, until that gives `false`.
#[inline(always)]
pub(crate) fn each(
    source: &Value,
    binder: &Binder,
    span: Span,
    vm: &mut Vm,
    frame: Frame,
    mut visit: impl FnMut(&mut Vm) -> Flow<bool>,
) -> Flow<()> {
    if let Value::List(list) = source {
        for item in list.iter() {
            binder.bind(item.clone(), vm, frame)?;
            if !visit(vm)? {
                break;
            }
        }
        return Ok(());
    }
    let mut items = Items::new(source);
    while items.bind_next(binder, span, vm, frame)? && visit(vm)? {}
    Ok(())
}

/// The items of anything but a list.
enum Items<'a> {
    Characters(std::str::Chars<'a>),
    Bytes(std::slice::Iter<'a, u8>),
    Entries(Box<dyn Iterator<Item = (&'a crate::Str, &'a Value)> + 'a>),
    Numbered(&'a Value, usize),
    Host(crate::Result<crate::Cursor>),
}

impl<'a> Items<'a> {
    fn new(source: &'a Value) -> Items<'a> {
        match source {
            Value::Str(text) => Items::Characters(text.chars()),
            Value::Bytes(bytes) => Items::Bytes(bytes.iter()),
            Value::Map(map) => Items::Entries(Box::new(map.iter())),
            _ if let Some(cursor) = source.as_instance().and_then(|it| it.cursor()) => {
                Items::Host(cursor)
            }
            _ => Items::Numbered(source, 0),
        }
    }

    #[inline]
    fn bind_next(&mut self, binder: &Binder, span: Span, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        let item = match self {
            Items::Characters(characters) => characters.next().map(Value::from),
            Items::Bytes(bytes) => bytes.next().map(|&byte| Value::Int(byte.into())),
            Items::Entries(entries) => match (entries.next(), binder.pair()) {
                (Some((key, value)), Some([first, second])) => {
                    vm.store(frame, first, key.clone().into());
                    vm.store(frame, second, value.clone());
                    return Ok(true);
                }
                (entry, _) => {
                    entry.map(|(key, value)| List::from([key.clone().into(), value.clone()]).into())
                }
            },
            Items::Host(cursor) => {
                let item = cursor.as_mut().map_err(|error| error.clone()).and_then(|next| next(vm));
                vm.at(span, item)?
            }
            Items::Numbered(source, position) => {
                *position += 1;
                vm.site = span;
                let item = match source {
                    Value::Range(range) => Ok(range.get(*position - 1).map(Value::Int)),
                    Value::Handle(handle) => handle.object().next(vm, *position - 1),
                    other => Err(Error::bug(format!("Can't iterate over {}", other.type_name()))),
                };
                vm.at(span, item)?
            }
        };
        item.map_or(Ok(false), |item| binder.bind(item, vm, frame).map(|()| true))
    }
}

pub(crate) struct Each {
    pub(crate) source: Operand,
    pub(crate) binder: Binder,
    pub(crate) span: Span,
    pub(crate) body: LoopBody,
}

impl Each {
    #[inline(never)]
    pub(crate) fn repeat(&self, source: Ref, vm: &mut Vm, frame: Frame) -> Flow<()> {
        each(&source, &self.binder, self.span, vm, frame, |vm| self.body.iterate(vm, frame))
    }
}

impl Node for Each {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let source = self.source.eval(vm, frame)?.held();
        self.repeat(source.borrowed(), vm, frame)?;
        drop(source);
        rest.run(vm, frame)
    }
}

/// `for (position, item) in enumerate(source)`, which makes no pairs of a list.
pub(crate) struct Numbered {
    /// Its source is the argument, and its binder has two slots.
    pub(crate) each: Each,
    pub(crate) enumerate: &'static Native,
}

impl Node for Numbered {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let Each { source, binder, span, body } = &self.each;
        let mut source = [source.eval(vm, frame)?];
        if let ([Value::List(list)], Some([first, second])) = (&source, binder.pair()) {
            for (position, item) in list.iter().enumerate() {
                vm.store_number(frame, first, position.into());
                vm.store(frame, second, item.clone());
                if !body.iterate(vm, frame)? {
                    break;
                }
            }
        } else {
            vm.site = *span;
            let pairs =
                vm.run_native(self.enumerate, Arguments { values: &mut source, omitted: 0 });
            each(&vm.at(*span, pairs)?, binder, *span, vm, frame, |vm| body.iterate(vm, frame))?;
        }
        drop(source);
        rest.run(vm, frame)
    }
}
