//! The pointers between a module, its functions and their nodes that are not counted, since counting
//! them would make a cycle of every function that calls itself.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use super::heap::Shared;
use crate::module::{Code, Module};

/// How a [`Code`] reaches the module that owns it.
pub(crate) struct ModuleRef(NonNull<Module>);

impl ModuleRef {
    /// Only for code that goes into the tables of `module`, and so is dropped with it.
    pub(crate) fn for_its_code(module: &Shared<Module>) -> ModuleRef {
        ModuleRef(module.as_raw())
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> &Module {
        // SAFETY: the module owns the code that holds this.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn share(&self) -> Shared<Module> {
        // SAFETY: the pointer came from `as_raw`, and the module owns the code that holds this.
        unsafe { Shared::from_raw(self.0) }
    }
}

/// Code together with the module that keeps it alive.
#[derive(Clone)]
pub(crate) struct OwnedCode {
    code: NonNull<Code>,
    _module: Shared<Module>,
}

impl OwnedCode {
    #[inline(always)]
    pub(crate) fn new(code: &Code) -> OwnedCode {
        OwnedCode { code: code.into(), _module: code.shared_module() }
    }
}

impl Deref for OwnedCode {
    type Target = Code;

    #[inline(always)]
    fn deref(&self) -> &Code {
        // SAFETY: code stays in place for as long as its module lives.
        unsafe { self.code.as_ref() }
    }
}

/// How a node refers to code.
#[derive(Clone)]
pub(crate) struct CodeRef {
    code: NonNull<Code>,
    /// Set for code of another module.
    _owner: Option<OwnedCode>,
    /// Set for code of the node's own module, to check that the module is still there.
    #[cfg(debug_assertions)]
    witness: Option<std::sync::Weak<Code>>,
}

impl CodeRef {
    /// For a holder that the module of `code` outlives, such as a node of one of its functions.
    pub(crate) fn within_module(code: &Arc<Code>) -> CodeRef {
        CodeRef {
            code: NonNull::from(&**code),
            _owner: None,
            #[cfg(debug_assertions)]
            witness: Some(Arc::downgrade(code)),
        }
    }

    /// Keeps the module of `code` alive, so it must not be held by a node of that module.
    pub(crate) fn imported(code: &Code) -> CodeRef {
        CodeRef {
            code: code.into(),
            _owner: Some(OwnedCode::new(code)),
            #[cfg(debug_assertions)]
            witness: None,
        }
    }
}

impl Deref for CodeRef {
    type Target = Code;

    #[inline(always)]
    fn deref(&self) -> &Code {
        #[cfg(debug_assertions)]
        assert!(self.witness.as_ref().is_none_or(|it| it.strong_count() > 0), "the module is gone");
        // SAFETY: the module is held here, or outlives whatever holds this.
        unsafe { self.code.as_ref() }
    }
}
