//! The optional fast paths. With `Settings::specialise` off, lowering uses none of them, and no
//! program can tell the difference.
//!
//! | Technique | Nodes | Chosen in |
//! |---|---|---|
//! | Superinstructions, generic over their operands | `operators`, `access` | `lower::fusion` |
//! | Speculation | [`Speculate`], `speculate`, `steps` | Each node that tries it |
//! | Inline caches for keys | `access` | |
//! | Direct calls and intrinsics | `calls`, `intrinsics`, `methods` | `lower::calls` |
//! | Lent items, and inlined callbacks | `scan` | `lower::scans` |
//! | Dispatch of a `match` by its subject's bits | `switch` | |
//! | Moves at a last use | `moves` | `lower::liveness` |
//! | Updates in place | `edit`, `part`, `place`, `store` | `lower::assign` |
//! | Eliding the checks of annotations | `calls` | `lower::proof` |

#![cfg_attr(not(feature = "fused"), allow(dead_code))]

pub(crate) mod access;
pub(crate) mod calls;
pub(crate) mod edit;
pub(crate) mod intrinsics;
pub(crate) mod lower;
pub(crate) mod methods;
pub(crate) mod moves;
pub(crate) mod operators;
pub(crate) mod part;
pub(crate) mod place;
pub(crate) mod scan;
mod speculate;
mod steps;
pub(crate) mod store;
pub(crate) mod switch;

use crate::Vm;
use crate::tree::Frame;
use crate::value::Ref;

/// Speculative evaluation: a node tries to find its value without any effect.
///
/// It borrows its operands, so it counts no references and cannot raise. On anything unusual, such
/// as an overflow, a missing key or an operand with effects, it bails out with `None`, and whoever
/// asked evaluates it in the general way. A whole call can be speculative too.
pub(crate) trait Speculate {
    #[inline(always)]
    fn speculate<'a>(&'a self, _vm: &'a Vm, _frame: Frame) -> Option<Ref<'a>> {
        None
    }

    /// The commonest cases of [`Speculate::speculate`], to be inlined into a node that this one is
    /// fused with. It calls no function, so that node has no registers to save.
    #[inline(always)]
    fn speculate_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>>
    where
        Self: Sized,
    {
        self.speculate(vm, frame)
    }

    /// [`Speculate::speculate_inline`] for a condition.
    #[inline(always)]
    fn speculate_test(&self, _vm: &Vm, _frame: Frame) -> Option<bool>
    where
        Self: Sized,
    {
        None
    }

    /// Whether even [`Speculate::speculate_inline`] calls another node. If so it is tried only once,
    /// since a second try at each level of an expression would take exponential time.
    #[inline(always)]
    fn has_boxed_child() -> bool
    where
        Self: Sized,
    {
        true
    }
}

/// Says of a node that it has no boxed child.
macro_rules! as_leaf {
    () => {
        #[inline(always)]
        fn has_boxed_child() -> bool {
            false
        }
    };
}
pub(crate) use as_leaf;
