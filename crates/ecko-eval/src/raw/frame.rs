//! Frames, and entering a function.
//!
//! A frame is a run of values on the native stack, so a call allocates nothing. Lowering hands out
//! each function's slots and counts them, and a node only ever gets a frame of its own function. So
//! a release build does not check slots; a debug build does. Every borrow of a slot is tied to a
//! borrow of the [`Vm`].

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};

use ecko_syntax::Span;

use crate::call::Bound;
use crate::fast::Speculate;
use crate::fast::calls::Entry;
use crate::module::Code;
use crate::tree::{Body, Flow, Node, Operand};
use crate::value::Ref;
use crate::{Error, Function, Runtime, Value, Vm};

/// The most slots of a frame on the native stack. A larger one is allocated.
const SPACE: usize = 24;
/// Slots are cleared and dropped in groups, since a few needless ones cost less than a loop's branches.
const GROUP: usize = 4;
/// The most slots of a function whose calls are speculated on.
pub(crate) const SPECULATIVE_SLOTS: usize = 12;
/// What a debug build puts in the slots that a speculative call has not written yet.
const UNWRITTEN: i64 = 0x5107_DEAD_5107_DEAD;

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

/// The variables of one call.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// Points at a header, which the slots follow. The header is a [`Closure`].
    start: NonNull<Value>,
    #[cfg(debug_assertions)]
    layout: Layout,
}

/// The running closure, uncounted. It means something only to a function that has captures.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Closure<'a>(Option<NonNull<u8>>, PhantomData<&'a Function>);

impl<'a> From<Option<&'a Function>> for Closure<'a> {
    #[inline(always)]
    fn from(function: Option<&'a Function>) -> Closure<'a> {
        // SAFETY: a function is transparent over one pointer.
        let pointer = |it: &Function| unsafe { *ptr::from_ref(it).cast::<NonNull<u8>>() };
        Closure(function.map(pointer), PhantomData)
    }
}

impl Closure<'_> {
    /// The function, for a call of `code`.
    fn of(&self, code: &Code) -> Option<&Function> {
        let pointer = self.0.as_ref().filter(|_| code.captures.is_some())?;
        // SAFETY: the pointer was read from a function that outlives this.
        Some(unsafe { &*ptr::from_ref(pointer).cast::<Function>() })
    }
}

/// What a debug build checks each use of a frame against.
#[derive(Clone, Copy)]
#[cfg_attr(not(debug_assertions), allow(dead_code))]
struct Layout {
    slots: u32,
    has_closure: bool,
    /// In a speculative call, the number of arguments. Only they may be owned.
    arguments: Option<u8>,
}

impl Vm {
    #[inline(always)]
    pub(crate) fn slot(&self, frame: Frame, slot: Slot) -> &Value {
        // SAFETY: all of a frame's slots hold values while it is in use. In a speculative call,
        // those do that have been written, and a variable is written before it is read.
        let value = unsafe { frame.place(slot).as_ref() };
        #[cfg(debug_assertions)]
        assert!(frame.layout.arguments.is_none() || value.as_int() != Some(UNWRITTEN));
        value
    }

    #[inline(always)]
    pub(crate) fn slot_mut(&mut self, frame: Frame, slot: Slot) -> &mut Value {
        self.slot_and_runtime(frame, slot).0
    }

    #[inline(always)]
    pub(crate) fn slot_and_runtime(&mut self, frame: Frame, slot: Slot) -> (&mut Value, &Runtime) {
        #[cfg(debug_assertions)]
        assert!(frame.layout.arguments.is_none(), "a speculative frame owns no variable");
        // SAFETY: as in `slot`; `&mut self` rules out every other borrow of a slot.
        (unsafe { frame.place(slot).as_mut() }, &self.runtime)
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

    /// Stores a copy of `value`, if the old value needs no freeing.
    #[inline(always)]
    pub(crate) fn store_found(&mut self, frame: Frame, into: Slot, value: &Value) -> Option<()> {
        // Nothing is freed before the copy is counted, so what `value` was read from is still there.
        (into != Slot::NONE).then(|| self.slot_mut(frame, into).overwrite(value))?
    }

    /// Runs `work` with `value` in `slot`, without counting it. Lowering must have pinned the slot's
    /// variable, so that no node moves or replaces it.
    #[inline(always)]
    pub(crate) fn lending<T>(
        &mut self,
        (frame, slot): (Frame, Slot),
        value: Ref,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> T {
        let (place, lent) = (frame.place(slot).cast::<ManuallyDrop<Value>>(), value.into_bits());
        let tag = std::mem::discriminant::<Value>(&lent);
        // SAFETY: `&mut self` rules out every other borrow of a slot. The value outlives `work`, which
        // only reads it. After a panic the frame is not used again, and its slots are not dropped.
        unsafe {
            let before = place.replace(lent);
            let result = work(self);
            debug_assert!(std::mem::discriminant::<Value>(place.as_ref()) == tag, "it was moved");
            place.write(before);
            result
        }
    }

    /// Binds a variable of a speculative call, without counting it. Gives up in any other frame.
    #[inline(always)]
    pub(crate) fn store_borrowed(&self, frame: Frame, into: Slot, value: Ref) -> Option<()> {
        (self.stack.speculating.get() > 0).then(|| {
            if into != Slot::NONE {
                #[cfg(debug_assertions)]
                assert!(frame.layout.arguments.is_some_and(|it| into.0 >= Slot::new(it.into()).0));
                // SAFETY: only arguments are ever dropped from such a frame, and those are not
                // assigned. Speculation frees nothing, so what the slot borrows stays, and `Ref`s
                // that were read from the slot are copies.
                unsafe { frame.place(into).cast::<ManuallyDrop<Value>>().write(value.into_bits()) };
            }
        })
    }

    /// Makes a call speculatively, in a frame that borrows its arguments.
    #[inline(always)]
    pub(crate) fn speculate_call<'a>(
        &'a self,
        code: &Code,
        closure: Closure,
        entry: &impl Entry,
        arguments: &'a [Operand],
        caller: Frame,
    ) -> Option<Ref<'a>> {
        debug_assert_eq!(arguments.len(), code.arity);
        let outer = self.stack.speculating.get();
        let left = match outer {
            // The expression around the call may yet bail out, so nobody could be charged for it.
            0 if self.has_step_limit() => return None,
            0 => self.stack.left,
            _ => outer - 1,
        };
        let body = code.lowered().filter(|body| body.may_speculate())?;
        if left == 0
            || arguments.len() > SPECULATIVE_SLOTS
            || !self.stack.has_room()
            || !self.count_speculative_step()
        {
            return None;
        }
        let mut space =
            [const { MaybeUninit::<ManuallyDrop<Value>>::uninit() }; SPECULATIVE_SLOTS + 1];
        for (slot, argument) in space[1..].iter_mut().zip(arguments) {
            slot.write(argument.speculate(self, caller)?.into_bits());
        }
        self.stack.speculating.set(left);
        // SAFETY: the space holds the arguments, and a body is speculated on only if its slots fit.
        let result = unsafe {
            speculate_body(self, (code, body), entry, closure, NonNull::from(&mut space).cast())
        };
        self.stack.speculating.set(outer);
        if result.is_none() && outer == 0 {
            body.note_bailout();
        }
        result
    }

    /// Makes a call speculatively from code that is not speculative, without counting references to
    /// the arguments. There is one of `sources` for each parameter, and `borrow` finds its value.
    #[inline(always)]
    pub(crate) fn speculate_on<S>(
        &mut self,
        code: &Code,
        closure: Closure,
        entry: &impl Entry,
        sources: &[S],
        borrow: impl for<'a> Fn(&'a S, &'a Vm) -> Option<Ref<'a>>,
    ) -> Option<Value> {
        debug_assert_eq!(sources.len(), code.arity);
        let body = code.lowered().filter(|body| body.may_speculate())?;
        if self.stack.left == 0
            || sources.len() > SPECULATIVE_SLOTS
            || !self.stack.has_room()
            || self.alarm.is_raised()
            || self.fuel <= 0
        {
            return None;
        }
        let mut space =
            [const { MaybeUninit::<ManuallyDrop<Value>>::uninit() }; SPECULATIVE_SLOTS + 1];
        for (slot, source) in space[1..].iter_mut().zip(sources) {
            slot.write(borrow(source, self)?.into_bits());
        }
        let start = NonNull::from(&mut space).cast();
        // SAFETY: the space holds the arguments, which stay since speculation frees nothing, and a
        // body is speculated on only if its slots fit.
        unsafe { speculate_outermost(self, (code, body), entry, closure, start, 1) }
    }
}

/// Makes a speculative call from code that is not one. If that succeeds it is charged for the calls
/// within it, and for `steps` more.
///
/// # Safety
/// As for [`speculate_body`].
#[inline(always)]
unsafe fn speculate_outermost(
    vm: &mut Vm,
    (code, body): (&Code, &Body),
    entry: &impl Entry,
    closure: Closure,
    start: NonNull<Value>,
    steps: u64,
) -> Option<Value> {
    vm.stack.speculating.set(vm.stack.left);
    vm.stack.speculated.set(steps);
    // SAFETY: by the caller's promise.
    let result = unsafe { speculate_body(vm, (code, body), entry, closure, start) };
    let result = result.map(Ref::into_bits);
    vm.stack.speculating.set(0);
    match result {
        // Charging frees nothing, so what the result borrows is still there.
        Some(result) if vm.charge_speculation() => Some(Value::clone(&result)),
        _ => {
            body.note_bailout();
            None
        }
    }
}

/// Drops the values in the first slots of the frame at `start`.
///
/// # Safety
/// That many slots must hold values, which are not used again.
#[inline(always)]
unsafe fn discard(start: NonNull<Value>, slots: usize) {
    for index in 0..slots {
        // SAFETY: by the caller's promise.
        unsafe { discard_one(start.add(1 + index)) };
    }
}

/// # Safety
/// `slot` must hold a value, which is not used again.
#[inline(always)]
unsafe fn discard_one(slot: NonNull<Value>) {
    // SAFETY: by the caller's promise.
    unsafe {
        if !slot.as_ref().is_scalar() {
            slot.read().discard();
        }
    }
}

impl Frame {
    /// Writes the header. `arguments` is given for a speculative call.
    ///
    /// # Safety
    /// There must be room at `start` for a header and `slots` values.
    #[inline(always)]
    #[cfg_attr(not(debug_assertions), allow(unused_variables))]
    unsafe fn begin(
        start: NonNull<Value>,
        slots: usize,
        code: &Code,
        closure: Closure,
        arguments: Option<u8>,
    ) -> Frame {
        debug_assert_eq!(
            closure.of(code).map(|function| function.captures().len()),
            code.captures.as_ref().map(|it| it.bindings.len())
        );
        // SAFETY: the header has room for a pointer.
        unsafe { start.cast().write(closure) };
        if let (true, Some(arguments)) = (cfg!(debug_assertions), arguments) {
            for index in usize::from(arguments)..slots {
                // SAFETY: by the caller's promise. These slots hold nothing that is owned.
                unsafe { start.add(1 + index).write(Value::Int(UNWRITTEN)) };
            }
        }
        Frame {
            start,
            #[cfg(debug_assertions)]
            layout: Layout { slots: slots as u32, has_closure: code.captures.is_some(), arguments },
        }
    }

    #[inline(always)]
    fn place(self, slot: Slot) -> NonNull<Value> {
        #[cfg(debug_assertions)]
        assert!(
            slot != Slot::NONE && slot.0 < Slot::new(self.layout.slots as usize).0,
            "the slot is not one of this frame's"
        );
        // SAFETY: lowering numbered the slot for this frame's function.
        unsafe { self.start.byte_add(slot.0 as usize) }
    }

    /// What a call of a known function passes on: a sibling has the same captures, and any other has none.
    #[inline(always)]
    pub(crate) fn closure<'a>(self) -> Closure<'a> {
        // SAFETY: `begin` wrote it, and the caller of the running function keeps it alive.
        unsafe { self.start.cast().read() }
    }

    /// The running closure. Only the nodes of a function with captures may ask.
    #[inline(always)]
    pub(crate) fn function<'a>(self) -> &'a Function {
        #[cfg(debug_assertions)]
        assert!(self.layout.has_closure, "this function was not entered with a closure");
        // SAFETY: such a function is only entered with its closure, which the caller keeps alive.
        unsafe { self.start.cast::<Function>().as_ref() }
    }

    #[inline(always)]
    pub(crate) fn capture<'a>(self, index: u32) -> &'a Value {
        debug_assert!((index as usize) < self.function().captures().len());
        // SAFETY: a closure is made with one value for each capture that lowering numbered.
        unsafe { self.function().captures().get_unchecked(index as usize) }
    }
}

/// Runs `work` as a call of `code`, and then drops the slots.
///
/// # Safety
/// `start` must have a header and `slots` values, filled up to whole groups and at least one, which are given up. If `code` has captures,
/// `closure` must be one of it or of a sibling.
#[inline(always)]
unsafe fn activate(
    vm: &mut Vm,
    code: &Code,
    closure: Closure,
    (start, slots): (NonNull<Value>, usize),
    site: &Span,
    work: impl FnOnce(&mut Vm, Frame) -> Flow<Value>,
) -> Flow<Value> {
    // SAFETY: by the caller's promise.
    let frame = unsafe { Frame::begin(start, slots, code, closure, None) };
    let result = vm.within_call(
        code,
        site,
        #[inline(always)]
        |vm| work(vm, frame),
    );
    let result = vm.returned(result);
    let result = result.map(ManuallyDrop::new);
    // SAFETY: the caller gave the values up, and the call is over.
    unsafe {
        const { assert!(GROUP == 4) };
        discard_one(start.add(1));
        discard_one(start.add(2));
        discard_one(start.add(3));
        discard_one(start.add(4));
        if slots > GROUP {
            discard(start.add(GROUP), slots - GROUP);
        }
    }
    result.map(ManuallyDrop::into_inner)
}

/// # Safety
/// `start` must have a header and room for the body's slots, and hold its arguments. The other slots
/// need no values.
#[inline(always)]
unsafe fn speculate_body<'a>(
    vm: &'a Vm,
    (code, body): (&Code, &Body),
    entry: &impl Entry,
    closure: Closure,
    start: NonNull<Value>,
) -> Option<Ref<'a>> {
    debug_assert!(body.slots <= SPECULATIVE_SLOTS);
    // SAFETY: by the caller's promise.
    let frame = unsafe { Frame::begin(start, body.slots, code, closure, Some(code.arity as u8)) };
    let root = if entry.has_checked(vm, frame) { &body.after_checks } else { &body.root };
    // SAFETY: the result borrows from an argument, a capture, a global or a constant of the body,
    // all of which the caller keeps alive.
    unsafe { std::mem::transmute::<Option<Ref<'_>>, Option<Ref<'a>>>(root.speculate(vm, frame)) }
}

/// Room for a frame, or for the arguments of a native.
pub(crate) struct Space([MaybeUninit<Value>; 1 + SPACE + GROUP]);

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
    start: NonNull<Value>,
    len: usize,
    space: PhantomData<&'a mut Space>,
}

impl<'a> Filling<'a> {
    #[inline(always)]
    pub(crate) fn new(space: &'a mut Space) -> Filling<'a> {
        Filling { start: NonNull::from(&mut space.0).cast(), len: 0, space: PhantomData }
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
        unsafe { self.start.add(self.len).write(ManuallyDrop::into_inner(value)) };
    }

    #[inline(always)]
    pub(crate) fn values(&mut self) -> &mut [Value] {
        // SAFETY: the first `len` slots hold values.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(1).as_ptr(), self.len) }
    }

    /// `drop`, which the compiler would not inline.
    #[inline(always)]
    pub(crate) fn discard(self) {
        let Filling { start, len, .. } = *ManuallyDrop::new(self);
        // SAFETY: the first `len` slots hold values, and are not used again.
        unsafe { discard(start, len) };
    }

    /// Calls `code`, which has one parameter for each argument.
    #[inline(always)]
    pub(crate) fn call(
        self,
        vm: &mut Vm,
        code: &Code,
        closure: Closure,
        entry: &impl Entry,
        site: &Span,
    ) -> Flow<Value> {
        debug_assert_eq!(self.len, code.arity);
        let Filling { start, len, .. } = *ManuallyDrop::new(self);
        let Some(body) = code
            .lowered()
            .filter(|body| vm.stack.left > 0 && body.slots <= SPACE && vm.stack.has_room())
        else {
            return Filling::call_slowly(start, len, vm, code, closure, *site);
        };
        if !vm.count_step() {
            Filling::refuel(start, len, vm, *site)?;
        }
        if body.may_speculate()
            // SAFETY: the space holds the arguments, and is larger than any speculative frame.
            && let Some(result) = unsafe { speculate_outermost(vm, (code, body), entry, closure, start, 0) }
        {
            let result = ManuallyDrop::new(result);
            // SAFETY: the arguments are not used again.
            unsafe { discard(start, len) };
            return Ok(ManuallyDrop::into_inner(result));
        }
        // SAFETY: the space has room for a group past the last slot in use.
        let clear = |index: usize| unsafe { start.add(1 + index).cast::<u64>().write_volatile(0) };
        let mut cleared = (len + 1).next_multiple_of(GROUP);
        (len..cleared).for_each(clear);
        while cleared < body.slots {
            (0..GROUP).for_each(|index| clear(cleared + index));
            cleared += GROUP;
        }
        // SAFETY: parameters are slots, so whole groups hold values: a zero tag is `null`.
        unsafe {
            activate(
                vm,
                code,
                closure,
                (start, body.slots),
                site,
                #[inline(always)]
                |vm, frame| match entry.has_checked(vm, frame) {
                    true => body.block.eval(vm, frame),
                    false => body.root.eval(vm, frame),
                },
            )
        }
    }

    #[cold]
    fn refuel(start: NonNull<Value>, len: usize, vm: &mut Vm, site: Span) -> Flow<()> {
        let arguments = Filling { start, len, space: PhantomData };
        vm.refuel().map_err(|error| vm.raise(error, site))?;
        std::mem::forget(arguments);
        Ok(())
    }

    #[cold]
    fn call_slowly(
        start: NonNull<Value>,
        len: usize,
        vm: &mut Vm,
        code: &Code,
        closure: Closure,
        site: Span,
    ) -> Flow<Value> {
        let mut filling = Filling { start, len, space: PhantomData };
        let bound = filling.values().iter_mut().map(|value| Some(std::mem::take(value))).collect();
        call_bound(vm, code, closure.of(code), bound, site)
    }
}

impl Drop for Filling<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the first `len` slots hold values, and are not used again.
        unsafe { discard(self.start, self.len) };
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
        slots.resize_with(1 + body.slots.max(1).next_multiple_of(GROUP), Default::default);
        let start = NonNull::from(slots.as_mut_slice()).cast();
        // SAFETY: there are a header and whole groups of values, which the vector does not drop.
        unsafe {
            activate(vm, code, function.into(), (start, body.slots), &site, |vm, frame| {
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
