//! The calls under way, which are linked through the native stack, and the room left on that.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use ecko_syntax::{Call, Location, Span, stack};

use crate::Vm;
use crate::module::{Code, Module};

/// The native stack that a call leaves for its nodes and natives, and how much more is taken then.
const RED_ZONE: usize = 256 << 10;
const SEGMENT: usize = 8 << 20;

/// One call under way. These are linked through the native stack.
struct Activation {
    caller: *const Activation,
    code: *const Code,
    site: *const Span,
}

/// The calls under way on one thread of evaluation.
pub(crate) struct Stack {
    top: *const Activation,
    /// How many more calls may nest.
    pub(crate) left: usize,
    pub(crate) limit: usize,
    /// The lowest address at which a call may begin, and how far above it the stack reaches.
    room: (usize, usize),
    /// Zero unless a speculative call is under way. Then one more than how many more calls may nest.
    pub(crate) speculating: Cell<usize>,
    /// The calls within the outermost speculative call, which count as steps if it succeeds.
    pub(crate) speculated: Cell<u64>,
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

impl Stack {
    pub(crate) fn new(limit: usize) -> Stack {
        Stack {
            top: ptr::null(),
            left: limit,
            limit,
            room: (0, 0),
            speculating: Cell::new(0),
            speculated: Cell::new(0),
        }
    }

    /// Starts over on the calling thread's stack.
    #[inline]
    pub(crate) fn begin(&mut self) {
        (self.top, self.left) = (ptr::null(), self.limit);
        self.speculating.set(0);
        self.measure();
    }

    #[inline]
    fn measure(&mut self) {
        // The caller's frame lies above this one, and makes the first call.
        const ABOVE: usize = 4096;
        let usable = stack::remaining().and_then(|left| left.checked_sub(RED_ZONE));
        self.room = usable.map_or((0, 0), |usable| (stack_address() - usable, usable + ABOVE));
    }

    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        stack_address().wrapping_sub(self.room.0) < self.room.1
    }

    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        self.limit.wrapping_sub(self.left)
    }

    pub(crate) fn start_at(&mut self, depth: usize) {
        self.left = self.limit.saturating_sub(depth);
    }

    pub(crate) fn extend_limit(&mut self, calls: isize) {
        self.left = self.left.wrapping_add_signed(calls);
    }

    /// Each call's function and site, innermost first.
    fn activations(&self) -> impl Iterator<Item = (&Code, Span)> {
        // SAFETY: an activation is linked only while its call, which holds its code and site, is under way.
        let read = |activation: *const Activation| unsafe {
            activation.as_ref().map(|it| (&*it.code, *it.site, it.caller))
        };
        std::iter::successors(read(self.top), move |&(.., caller)| read(caller))
            .map(|(code, site, _)| (code, site))
    }

    /// The module of the innermost script function.
    pub(crate) fn module(&self) -> Option<&Module> {
        self.activations().next().map(|(code, _)| code.module())
    }

    /// Outermost first. `start` is where the outermost one was called, if that was in a script.
    pub(crate) fn calls(&self, start: Option<&Location>) -> Vec<Call> {
        let callers = self.activations().skip(1).map(Some).chain([None]);
        let calls = self.activations().zip(callers).filter_map(|((code, site), caller)| {
            let in_caller = |(caller, _): (&Code, _)| Location {
                source: caller.module().source.clone(),
                span: site,
            };
            Some(Call {
                name: code.title().to_owned(),
                location: caller.map(in_caller).or_else(|| start.cloned())?,
            })
        });
        let mut calls: Vec<_> = calls.collect();
        calls.reverse();
        calls
    }
}

impl Vm {
    /// Runs `work` with room on the native stack.
    #[inline]
    pub(crate) fn with_stack<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        if self.stack.has_room() {
            return work(self);
        }
        let before = self.stack.room;
        let result = stack::with_room(2 * RED_ZONE, SEGMENT, || {
            self.stack.measure();
            work(self)
        });
        self.stack.room = before;
        result
    }

    /// Runs `work` as a call of `code` at `site`.
    #[inline(always)]
    pub(crate) fn within_call<T>(
        &mut self,
        code: &Code,
        site: &Span,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> T {
        let activation = Activation { caller: self.stack.top, code, site };
        self.stack.top = &raw const activation;
        self.stack.left = self.stack.left.wrapping_sub(1);
        work(Linked { vm: self, activation: &activation }.vm)
    }
}

/// Unlinks an activation, also when a host's function panics.
struct Linked<'a> {
    vm: &'a mut Vm,
    activation: &'a Activation,
}

impl Drop for Linked<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.vm.stack.top = self.activation.caller;
        self.vm.stack.left = self.vm.stack.left.wrapping_add(1);
    }
}
