//! A node of any type, behind one thin pointer.
//!
//! Walking the tree is bound by loads from memory. So the node's methods lie right in front of it, as
//! does its [`Rest`], and a call takes two loads where a `Box<dyn Node>` takes three or four.

use std::any::TypeId;
use std::cell::Cell;
use std::mem::{ManuallyDrop, offset_of};
use std::ptr::NonNull;

use crate::fast::Speculate;
use crate::tree::{Flow, Frame, Node, Rest};
use crate::value::Ref;
use crate::{Value, Vm};

/// Points at the `node` of a [`Packed`].
type Erased = NonNull<u8>;

#[repr(C)]
struct Packed<N> {
    header: Header,
    node: N,
}

struct Header {
    eval: unsafe fn(Erased, &mut Vm, Frame) -> Flow<Value>,
    test: unsafe fn(Erased, &mut Vm, Frame) -> Flow<bool>,
    exec: unsafe fn(Erased, &mut Vm, Frame) -> Flow<()>,
    speculate: for<'a> unsafe fn(Erased, &'a Vm, Frame) -> Option<Ref<'a>>,
    upkeep: &'static Upkeep,
    /// [`Boxed`] sets and drops it, so that the code for that is not repeated for each type of node.
    rest: ManuallyDrop<Rest>,
    /// Changes only while the tree is made or dropped, which one thread does alone.
    owners: Cell<u32>,
    is_impure: bool,
}

/// The methods that no walk calls, which all the nodes of one type share.
struct Upkeep {
    link: unsafe fn(Erased, &Rest),
    free: unsafe fn(Erased),
    kind: TypeId,
}

/// A counted pointer to a node.
pub(crate) struct Boxed(Erased);

/// The functions of a [`Header`]. Each must be given the node of a live `Packed<N>`; `link` and
/// `free` one that has no other owner.
impl<N: Node> Packed<N> {
    #[inline(always)]
    unsafe fn around(node: Erased) -> NonNull<Packed<N>> {
        // SAFETY: by the caller's promise.
        unsafe { node.byte_sub(offset_of!(Packed<N>, node)).cast() }
    }

    unsafe fn eval(node: Erased, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        // SAFETY: by the caller's promise.
        unsafe { node.cast::<N>().as_ref() }.eval(vm, frame)
    }

    unsafe fn test(node: Erased, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        // SAFETY: by the caller's promise.
        unsafe { node.cast::<N>().as_ref() }.test(vm, frame)
    }

    unsafe fn exec(node: Erased, vm: &mut Vm, frame: Frame) -> Flow<()> {
        // SAFETY: by the caller's promise.
        let packed = unsafe { Self::around(node).as_ref() };
        packed.node.exec(vm, frame, &packed.header.rest)
    }

    /// The result must not outlive the node either.
    unsafe fn speculate(node: Erased, vm: &Vm, frame: Frame) -> Option<Ref<'_>> {
        // SAFETY: by the caller's promise.
        unsafe { node.cast::<N>().as_ref() }.speculate(vm, frame)
    }

    unsafe fn link(node: Erased, rest: &Rest) {
        // SAFETY: by the caller's promise.
        unsafe { node.cast::<N>().as_mut() }.link(rest);
    }

    unsafe fn free(node: Erased) {
        // SAFETY: by the caller's promise; `Boxed::new` made it as a box.
        drop(unsafe { Box::from_raw(Self::around(node).as_ptr()) });
    }
}

impl Boxed {
    #[inline]
    pub(crate) fn new<N: Node>(node: N) -> Boxed {
        const { assert!(offset_of!(Packed<N>, node) == size_of::<Header>()) };
        let header = Header {
            eval: Packed::<N>::eval,
            test: Packed::<N>::test,
            exec: Packed::<N>::exec,
            speculate: Packed::<N>::speculate,
            upkeep: const {
                &Upkeep {
                    link: Packed::<N>::link,
                    free: Packed::<N>::free,
                    kind: TypeId::of::<N>(),
                }
            },
            rest: ManuallyDrop::default(),
            owners: Cell::new(1),
            is_impure: false,
        };
        let packed = NonNull::from(Box::leak(Box::new(Packed { header, node })));
        // SAFETY: the node lies within the box, or at its end if it is empty.
        Boxed(unsafe { packed.byte_add(size_of::<Header>()).cast() })
    }

    #[inline(always)]
    fn header_pointer(&self) -> NonNull<Header> {
        // SAFETY: `new` checked that the header lies just this far in front of any node.
        unsafe { self.0.byte_sub(size_of::<Header>()).cast() }
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: this owner keeps it alive, and it is written only through a sole owner's `&mut`.
        unsafe { self.header_pointer().as_ref() }
    }

    /// Notes that the node is expected to have effects.
    pub(crate) fn impure(self) -> Boxed {
        assert_eq!(self.header().owners.get(), 1);
        // SAFETY: this is the only owner, and nothing borrows from it.
        unsafe { self.header_pointer().as_mut() }.is_impure = true;
        self
    }

    pub(crate) fn is_impure(&self) -> bool {
        self.header().is_impure
    }

    pub(crate) fn downcast<N: Node>(&self) -> Option<&N> {
        // SAFETY: the node is alive, and is an `N`.
        (self.header().upkeep.kind == TypeId::of::<N>()).then(|| unsafe { self.0.cast().as_ref() })
    }

    /// What [`Node::link`] was given.
    #[inline(always)]
    pub(crate) fn rest(&self) -> &Rest {
        &self.header().rest
    }

    /// Evaluates as a statement, and then does its own [`Boxed::rest`].
    #[inline(always)]
    pub(crate) fn run(&self, vm: &mut Vm, frame: Frame) -> Flow<()> {
        // SAFETY: the function was made for this node, which is alive.
        unsafe { (self.header().exec)(self.0, vm, frame) }
    }
}

impl Node for Boxed {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        // SAFETY: as in `run`.
        unsafe { (self.header().eval)(self.0, vm, frame) }
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        // SAFETY: as in `run`.
        unsafe { (self.header().test)(self.0, vm, frame) }
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        debug_assert!(self.rest() == rest, "a node that hands on its rest links it too");
        self.run(vm, frame)
    }

    fn link(&mut self, rest: &Rest) {
        assert_eq!(self.header().owners.get(), 1);
        // SAFETY: this is the only owner, and nothing borrows from it.
        *unsafe { self.header_pointer().as_mut() }.rest = rest.clone();
        // SAFETY: as in `run`, and this is the only owner.
        unsafe { (self.header().upkeep.link)(self.0, rest) }
    }
}

impl Speculate for Boxed {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        // SAFETY: as in `run`, and the result borrows from `self`.
        unsafe { (self.header().speculate)(self.0, vm, frame) }
    }
}

/// Whether the two are the very same node.
impl PartialEq for Boxed {
    fn eq(&self, other: &Boxed) -> bool {
        self.0 == other.0
    }
}

impl Clone for Boxed {
    fn clone(&self) -> Boxed {
        self.header().owners.update(|owners| owners.strict_add(1));
        Boxed(self.0)
    }
}

impl Drop for Boxed {
    #[inline(never)]
    fn drop(&mut self) {
        let (free, owners) = (self.header().upkeep.free, &self.header().owners);
        owners.update(|owners| owners - 1);
        if owners.get() == 0 {
            // SAFETY: as in `run`, and this was the last owner, so nothing uses the rest again.
            ecko_syntax::with_stack(|| unsafe {
                ManuallyDrop::drop(&mut self.header_pointer().as_mut().rest);
                free(self.0);
            });
        }
    }
}
