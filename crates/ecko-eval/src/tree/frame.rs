//! Frames, and entering a function.
//!
//! A frame is a run of values on the native stack, so a call allocates nothing. Slots are not
//! checked: lowering hands out each function's slots and counts them, and a node only ever gets a
//! frame of its own function. Every borrow of a slot is tied to a borrow of the [`Vm`].

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};

use ecko_syntax::Span;

use super::annotation::Entry;
use super::{Body, Flow, Node, Operand};
use crate::call::Bound;
use crate::module::Code;
use crate::value::Ref;
use crate::{Error, Function, Runtime, Value, Vm};

/// The most slots of a frame on the native stack. A larger one is allocated.
const SPACE: usize = 24;
const CLEARED_AT_ONCE: usize = 4;
/// The most slots of a function that is peeked at.
pub(crate) const PEEK_SPACE: usize = 12;
/// The distance of a slot from the start of its frame, in bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Slot(u32);

impl Slot {
    /// Where a value goes that nobody wants.
    pub(crate) const NONE: Slot = Slot(0);

    pub(crate) fn new(index: usize) -> Slot {
        Slot(
            u32::try_from((index + 1) * size_of::<Value>())
                .expect("a file has fewer names than that"),
        )
    }
}

/// Points at a header, which the slots follow. The header is the running closure, uncounted, and is
/// written only for a function that has one.
#[derive(Clone, Copy)]
pub(crate) struct Frame(NonNull<Value>);

impl Vm {
    #[inline(always)]
    pub(crate) fn slot(&self, frame: Frame, slot: Slot) -> &Value {
        // SAFETY: the slot is one of this frame's, and all of them hold values while it is in use.
        unsafe { frame.0.byte_add(slot.0 as usize).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn slot_mut(&mut self, frame: Frame, slot: Slot) -> &mut Value {
        self.slot_and_runtime(frame, slot).0
    }

    #[inline(always)]
    pub(crate) fn slot_and_runtime(&mut self, frame: Frame, slot: Slot) -> (&mut Value, &Runtime) {
        debug_assert!(slot != Slot::NONE);
        // SAFETY: as in `slot`; `&mut self` rules out every other borrow of a slot.
        (unsafe { frame.0.byte_add(slot.0 as usize).as_mut() }, &self.runtime)
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, frame: Frame, into: Slot, value: Value) {
        if into == Slot::NONE { value.discard() } else { self.slot_mut(frame, into).assign(value) }
    }

    /// [`Vm::store`] where the slot rarely holds anything to drop.
    #[inline(always)]
    pub(crate) fn store_number(&mut self, frame: Frame, into: Slot, value: Value) {
        #[cold]
        fn store(vm: &mut Vm, frame: Frame, into: Slot, value: Value) {
            vm.store(frame, into, value);
        }
        if into != Slot::NONE && self.slot(frame, into).is_scalar() {
            self.slot_mut(frame, into).assign(value)
        } else {
            store(self, frame, into, value)
        }
    }

    /// Stores what `read` finds, if it finds something and the old value needs no freeing.
    #[inline(always)]
    pub(crate) fn store_found(
        &mut self,
        frame: Frame,
        into: Slot,
        read: impl FnOnce(&Vm) -> Option<ManuallyDrop<Value>>,
    ) -> Option<()> {
        // Nothing is freed before the copy is counted, so what `read` borrowed is still there.
        let value = read(self).filter(|_| into != Slot::NONE)?;
        self.slot_mut(frame, into).overwrite(&value)
    }

    /// Binds a variable of a call that is being peeked at. Gives up in any other frame.
    #[inline(always)]
    pub(crate) fn store_borrowed(&self, frame: Frame, into: Slot, value: Ref) -> Option<()> {
        (self.stack.peeking.get() > 0).then(|| {
            if into != Slot::NONE {
                // SAFETY: only parameters are ever dropped from such a frame, and those are not
                // assigned. A peek frees nothing, so what the slot borrows stays, and `Ref`s that were
                // read from the slot are copies.
                unsafe {
                    frame
                        .0
                        .byte_add(into.0 as usize)
                        .cast::<ManuallyDrop<Value>>()
                        .write(value.into_bits())
                };
            }
        })
    }

    /// Peeks at a call.
    #[inline(always)]
    pub(crate) fn peek_call<'a>(
        &'a self,
        code: &Code,
        function: Option<&Function>,
        entry: &impl Entry,
        arguments: &'a [Operand],
        caller: Frame,
    ) -> Option<Ref<'a>> {
        let outer = self.stack.peeking.get();
        let left = if outer == 0 { self.stack.left } else { outer - 1 };
        let body = code.lowered().filter(|body| body.may_peek())?;
        if left == 0
            || arguments.len() > PEEK_SPACE
            || !self.stack.has_room()
            || self.alarm.is_raised() && self.must_stop()
        {
            return None;
        }
        let mut space = [const { MaybeUninit::<ManuallyDrop<Value>>::uninit() }; PEEK_SPACE + 1];
        for (slot, argument) in space[1..].iter_mut().zip(arguments) {
            slot.write(argument.peek(self, caller)?.into_bits());
        }
        self.stack.peeking.set(left);
        // SAFETY: the space holds the arguments, and a body is peeked at only if its slots fit.
        let result = unsafe {
            peek_body(self, body, entry, function, Frame(NonNull::from(&mut space).cast()))
        };
        self.stack.peeking.set(outer);
        if result.is_none() && outer == 0 {
            body.note_failed_peek();
        }
        result
    }

    #[cold]
    fn must_stop(&self) -> bool {
        self.checkpoint().is_err()
    }
}

impl Frame {
    /// # Safety
    /// The first `slots` slots must hold values, which are not used again.
    #[inline(always)]
    unsafe fn discard(self, slots: usize) {
        // SAFETY: by the caller's promise.
        let values = unsafe { std::slice::from_raw_parts(self.0.add(1).as_ptr(), slots) };
        for value in values.iter().filter(|value| !value.is_scalar()) {
            // SAFETY: each is read once.
            unsafe { ptr::read(value) }.discard();
        }
    }

    /// The running closure. Only the nodes of a function with captures may ask.
    #[inline(always)]
    pub(crate) fn function<'a>(self) -> &'a Function {
        // SAFETY: such a function is only entered with its closure, which the caller keeps alive.
        unsafe { self.0.cast::<Function>().as_ref() }
    }

    #[inline(always)]
    pub(crate) fn capture<'a>(self, index: u32) -> &'a Value {
        // SAFETY: a closure is made with one value for each capture that lowering numbered.
        unsafe { self.function().captures().get_unchecked(index as usize) }
    }
}

/// Runs `work` as a call of `code`, and then drops the slots.
///
/// # Safety
/// `frame` must have a header and `slots` values, which are given up. If `code` has captures,
/// `function` must be a closure of it or of a sibling.
#[inline(always)]
unsafe fn activate(
    vm: &mut Vm,
    code: &Code,
    function: Option<&Function>,
    (frame, slots): (Frame, usize),
    site: &Span,
    work: impl FnOnce(&mut Vm, Frame) -> Flow<Value>,
) -> Flow<Value> {
    if let Some(function) = function {
        // SAFETY: the header has room for a pointer. The copy is never dropped.
        unsafe { frame.0.cast::<Function>().write(ptr::read(function)) };
    }
    let result = vm.within_call(
        code,
        site,
        #[inline(always)]
        |vm| work(vm, frame),
    );
    let result = vm.returned(result);
    // SAFETY: the caller gave the values up, and the call is over.
    unsafe { frame.discard(slots) };
    result
}

/// # Safety
/// `frame` must have a header and room for the body's slots, and hold its arguments. The other slots
/// need no values, since a peek writes each before it reads it.
#[inline(always)]
unsafe fn peek_body<'a>(
    vm: &'a Vm,
    body: &Body,
    entry: &impl Entry,
    function: Option<&Function>,
    frame: Frame,
) -> Option<Ref<'a>> {
    if let Some(function) = function {
        // SAFETY: as in `activate`.
        unsafe { frame.0.cast::<Function>().write(ptr::read(function)) };
    }
    // SAFETY: the result borrows from an argument, a capture, a global or a constant of the body,
    // all of which the caller keeps alive.
    unsafe {
        std::mem::transmute::<Option<Ref<'_>>, Option<Ref<'a>>>(
            entry.root(body, vm, frame).peek(vm, frame),
        )
    }
}

/// Room for a frame, or for the arguments of a native.
pub(crate) struct Space([MaybeUninit<Value>; 1 + SPACE + CLEARED_AT_ONCE]);

impl Space {
    /// The most arguments that fit.
    pub(crate) const ARGUMENTS: usize = SPACE;

    #[inline(always)]
    pub(crate) fn new() -> Space {
        Space([const { MaybeUninit::uninit() }; _])
    }
}

/// A [`Space`] that arguments are being put in.
pub(crate) struct Filling<'a> {
    frame: Frame,
    len: usize,
    space: PhantomData<&'a mut Space>,
}

impl<'a> Filling<'a> {
    #[inline(always)]
    pub(crate) fn new(space: &'a mut Space) -> Filling<'a> {
        Filling { frame: Frame(NonNull::from(&mut space.0).cast()), len: 0, space: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, value: Value) {
        let value = ManuallyDrop::new(value);
        assert!(self.len < SPACE);
        self.len += 1;
        // SAFETY: the slot is inside the space, and empty.
        unsafe { self.frame.0.add(self.len).write(ManuallyDrop::into_inner(value)) };
    }

    #[inline(always)]
    pub(crate) fn values(&mut self) -> &mut [Value] {
        // SAFETY: the first `len` slots hold values.
        unsafe { std::slice::from_raw_parts_mut(self.frame.0.add(1).as_ptr(), self.len) }
    }

    /// Calls `code`, which has one parameter for each argument.
    #[inline(always)]
    pub(crate) fn call(
        self,
        vm: &mut Vm,
        code: &Code,
        function: Option<&Function>,
        entry: &impl Entry,
        site: &Span,
    ) -> Flow<Value> {
        let Filling { frame, len, .. } = *ManuallyDrop::new(self);
        let Some(body) = code
            .lowered()
            .filter(|body| vm.stack.left > 0 && body.slots <= SPACE && vm.stack.has_room())
        else {
            return Filling::call_slowly(frame, len, vm, code, function, *site);
        };
        if !vm.count_step() {
            vm.uncount_step();
            return Filling::call_slowly(frame, len, vm, code, function, *site);
        }
        if body.may_peek() {
            vm.stack.peeking.set(vm.stack.left);
            // SAFETY: the space holds the arguments, and is larger than any frame that is peeked at.
            let result = unsafe { peek_body(vm, body, entry, function, frame) }
                .map(|result| result.to_value());
            vm.stack.peeking.set(0);
            if let Some(result) = result {
                let result = ManuallyDrop::new(result);
                drop(Filling { frame, len, space: PhantomData });
                return Ok(ManuallyDrop::into_inner(result));
            }
            body.note_failed_peek();
        }
        // Four at a time, since a few needless writes cost less than a loop's branches.
        let mut cleared = len;
        loop {
            for index in 1..=CLEARED_AT_ONCE {
                // SAFETY: the space has room for this many slots past the last one in use.
                unsafe { frame.0.add(cleared + index).cast::<u64>().write_volatile(0) };
            }
            cleared += CLEARED_AT_ONCE;
            if cleared >= body.slots {
                break;
            }
            std::hint::cold_path();
        }
        // SAFETY: parameters are slots, so there are `body.slots` values: a zero tag is `null`.
        unsafe {
            activate(vm, code, function, (frame, body.slots), site, |vm, frame| {
                entry.root(body, vm, frame).eval(vm, frame)
            })
        }
    }

    #[cold]
    fn call_slowly(
        frame: Frame,
        len: usize,
        vm: &mut Vm,
        code: &Code,
        function: Option<&Function>,
        site: Span,
    ) -> Flow<Value> {
        let mut filling = Filling { frame, len, space: PhantomData };
        let bound = filling.values().iter_mut().map(|value| Some(std::mem::take(value))).collect();
        call_bound(vm, code, function, bound, site)
    }
}

impl Drop for Filling<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the first `len` slots hold values, and are not used again.
        unsafe { self.frame.discard(self.len) };
    }
}

/// Enters `code` in the general way: lowering it, growing the stack and checking every limit.
fn enter(
    vm: &mut Vm,
    code: &Code,
    function: Option<&Function>,
    site: Span,
    work: impl FnOnce(&mut Vm, Frame, &Body) -> Flow<Value>,
) -> Flow<Value> {
    assert!(function.is_some() || code.captures.is_none());
    vm.tick(&site)?;
    if vm.stack.left == 0 {
        let limit = vm.stack.limit;
        let message = format!("recursion limit exceeded: calls may nest {limit} deep");
        let error = Error::limit(message, limit, "ECKO_LIMIT_DEPTH");
        return Err(vm.raise(error.hint("check that the recursion ends, or use a loop"), site));
    }
    vm.with_stack(|vm| {
        let body = code.body(vm);
        let mut slots = smallvec::SmallVec::<[ManuallyDrop<Value>; SPACE + 1]>::new();
        slots.resize_with(body.slots + 1, Default::default);
        let frame = Frame(NonNull::from(slots.as_mut_slice()).cast());
        // SAFETY: there are a header and `body.slots` values, which the vector does not drop.
        unsafe {
            activate(vm, code, function, (frame, body.slots), &site, |vm, frame| {
                work(vm, frame, body)
            })
        }
    })
}

/// Calls `code` with one argument, or the default, for each parameter.
pub(crate) fn call_bound(
    vm: &mut Vm,
    code: &Code,
    function: Option<&Function>,
    mut bound: Bound,
    site: Span,
) -> Flow<Value> {
    enter(vm, code, function, site, |vm, frame, body| {
        for (index, (argument, default)) in bound.iter_mut().zip(&body.defaults).enumerate() {
            match (argument.take(), default) {
                (Some(value), _) => vm.store(frame, Slot::new(index), value),
                (None, Some(default)) => {
                    let value = default.eval(vm, frame)?;
                    vm.store(frame, Slot::new(index), value);
                }
                (None, None) => {}
            }
        }
        body.root.eval(vm, frame)
    })
}

/// The value of the `@tool` attribute, or `null`.
pub(crate) fn describe_tool(
    vm: &mut Vm,
    code: &Code,
    function: &Function,
    site: Span,
) -> Flow<Value> {
    enter(vm, code, Some(function), site, |vm, frame, body| {
        body.tool.as_ref().map_or(Ok(Value::Null), |tool| tool.eval(vm, frame))
    })
}
