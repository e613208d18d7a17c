//! Turns one function's syntax into an executable tree, at its first call.

pub(crate) mod ahead;
mod annotations;
mod assign;
mod blocks;
mod calls;
mod control;
mod declarations;
pub(crate) mod expressions;
mod function;
mod lowered;
pub(crate) mod names;
mod probes;
pub(crate) mod steps;
pub(crate) mod syntax;

use std::cell::RefCell;
use std::mem::replace;

use ecko_check::{BindingId, Resolution};
use ecko_syntax::Span;
use ecko_syntax::ast::{self, AttributeKind};
use foldhash::{HashMap, HashSet};

use self::ahead::Leads;
pub(crate) use self::lowered::Lowered;
use self::names::Access;
use crate::fast::lower::liveness::{Liveness, Walk};
use crate::module::{Code, Linkage, Module, Origin};
use crate::tree::annotation::Annotation;
use crate::tree::branch::Sequence;
use crate::tree::construct::make_struct;
use crate::tree::step::Chain;
use crate::tree::variables::{Local, Move};
use crate::tree::{Body, Boxed, Guard, Operand, Slot, node};
use crate::{Error, Value, Vm};

/// How many levels of nodes may lie between two checks of the native stack. Each can be a whole chain.
const UNGUARDED_LEVELS: usize = 24;

/// How many slots may be in use where a lambda is inlined.
const ROOMY: usize = 16;

/// With `specialise` off, this uses only the nodes of [`tree`](crate::tree): the reference mode.
pub(crate) struct Lowerer<'a> {
    pub(crate) vm: &'a Vm,
    pub(crate) code: &'a Code,
    pub(crate) origin: &'a Origin,
    pub(crate) module: &'a Module,
    pub(crate) linkage: &'a Linkage,
    pub(crate) resolution: &'a Resolution,
    pub(crate) specialise: bool,
    /// How this function reaches each binding that it has declared or captured.
    pub(crate) access: HashMap<BindingId, Access>,
    /// Immutable variables whose value is written in the source.
    constants: HashMap<BindingId, Value>,
    /// Variables that may share a collection with one that is edited.
    aliases: HashSet<BindingId>,
    /// The group of each nested function that refers, or is referred to, further down.
    groups: HashMap<ast::NodeId, std::sync::Arc<crate::module::Captures>>,
    next_slot: usize,
    pub(crate) slots: usize,
    pub(crate) liveness: Liveness,
    /// Variables that must keep their value here, whatever liveness says.
    pinned: Vec<BindingId>,
    /// Set while lowering something out of its order of evaluation, where nothing may be moved.
    all_pinned: bool,
    /// The annotation of the result, which each expression that gives the result is checked against.
    result: Option<(Annotation, Span)>,
    /// Whether some `return` leaves by unwinding, with a value that may not fit that annotation.
    has_unchecked_return: bool,
    depth: usize,
    probing: Option<probes::Probing>,
    /// Set while lowering [`ahead`].
    leads: Option<&'a RefCell<Leads>>,
    /// See [`ahead::first_departure`]. It is 0 unless a file is being lowered ahead.
    first_departure: u32,
}

pub(crate) fn lower(code: &Code, vm: &Vm, leads: Option<&RefCell<Leads>>) -> Body {
    let memory_before = vm.runtime.memory_used();
    let module = code.module();
    let (origin, linkage) = (&code.origin(), &*module.linkage());
    let mut lowerer = Lowerer {
        vm,
        code,
        origin,
        module,
        linkage,
        resolution: &linkage.resolution,
        specialise: vm.runtime.settings.specialise,
        access: HashMap::default(),
        constants: HashMap::default(),
        aliases: HashSet::default(),
        groups: HashMap::default(),
        next_slot: 0,
        slots: 0,
        liveness: Liveness::default(),
        pinned: Vec::new(),
        all_pinned: false,
        result: None,
        has_unchecked_return: false,
        depth: 0,
        probing: probes::Probing::of(code, origin, vm),
        leads,
        first_departure: match (origin, leads) {
            (Origin::File, Some(_)) => ahead::first_departure(&linkage.file),
            _ => 0,
        },
    };
    lowerer.enter_captures();
    let parameters: Vec<Slot> =
        origin.parameters().iter().map(|parameter| lowerer.declare_slot(&parameter.name)).collect();
    let defaults =
        (0..parameters.len()).map(|position| lowerer.default(&parameters[..position])).collect();
    let (after_checks, tool) = match origin {
        Origin::File => (lowerer.file(), None),
        Origin::Function(function) => {
            let tool =
                function.attributes.iter().find(|attribute| attribute.kind == AttributeKind::Tool);
            let tool = tool.map(|tool| lowerer.expr(&tool.value).boxed());
            (lowerer.function(function, &parameters), tool)
        }
        Origin::Variant { .. } => {
            let variant = code.variant.as_ref().expect("a constructor has one");
            let fields = parameters
                .iter()
                .map(|&slot| Operand::Local(Local { slot, moves: Move::Always }))
                .collect();
            (make_struct(variant, fields, None), None)
        }
    };
    vm.runtime.memory.excuse(vm.runtime.memory_used() - memory_before);
    Body {
        root: lowerer.checking(&parameters, after_checks.clone()),
        block: after_checks.downcast().cloned().unwrap_or_else(|| Sequence {
            steps: Chain::default(),
            result: Operand::Node(after_checks.clone()),
        }),
        after_checks,
        slots: lowerer.slots,
        defaults,
        tool,
        bailouts_left: lowerer.bailouts_allowed().into(),
    }
}

impl<'a> Lowerer<'a> {
    fn file(&mut self) -> Boxed {
        let body = &self.linkage.file.body;
        self.liveness = Walk::run(self.resolution, None, |walk| walk.block(body));
        let mut steps = Vec::new();
        for statement in &body.statements {
            if let ast::StatementKind::Type(declaration) = &statement.kind {
                self.register_type(declaration, &mut steps);
            }
        }
        self.finish_block(steps, &body.statements, true).boxed()
    }

    pub(crate) fn new_slot(&mut self) -> Slot {
        self.next_slot += 1;
        self.slots = self.slots.max(self.next_slot);
        Slot::new(self.next_slot - 1)
    }

    /// Runs `lower` in a scope, whose slots are free for others afterwards.
    pub(crate) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let next_slot = self.next_slot;
        let lowered = lower(self);
        self.next_slot = next_slot;
        lowered
    }

    /// Whether another function's body may become a part of this one. It would have no probes, and
    /// a frame that is too large makes every call slow.
    pub(crate) fn may_inline(&self) -> bool {
        self.probing.is_none() && (self.next_slot < ROOMY || matches!(self.origin, Origin::File))
    }

    /// Runs `lower` for the body of a lambda that is inlined here. Also gives the slots that it used.
    pub(crate) fn within<T>(
        &mut self,
        function: &'a ast::Function,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (T, Vec<Slot>) {
        let captures = self.resolution.functions[&function.id].captures.iter();
        let access = captures.map(|binding| (*binding, self.access[binding].clone())).collect();
        let liveness = Walk::run(self.resolution, Some(function.id), |it| it.expr(&function.body));
        let outer = (
            replace(&mut self.access, access),
            replace(&mut self.liveness, liveness),
            replace(&mut self.all_pinned, false),
            self.result.take(),
        );
        let most_before = replace(&mut self.slots, self.next_slot);
        let lowered = self.scoped(lower);
        let used = (self.next_slot..self.slots).map(Slot::new).collect();
        self.slots = self.slots.max(most_before);
        (self.access, self.liveness, self.all_pinned, self.result) = outer;
        (lowered, used)
    }

    /// Runs `lower` without moving `bindings`.
    pub(crate) fn pinning<T>(
        &mut self,
        bindings: impl IntoIterator<Item = BindingId>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let pinned = self.pinned.len();
        self.pinned.extend(bindings);
        let lowered = lower(self);
        self.pinned.truncate(pinned);
        lowered
    }

    /// Runs `lower` without moving anything.
    pub(crate) fn pinning_all<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = replace(&mut self.all_pinned, true);
        let lowered = lower(self);
        self.all_pinned = before;
        lowered
    }

    /// Runs `lower` one level down, and tells whether its nodes need a [`Guard`] around them.
    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        self.depth += 1;
        let lowered = ecko_syntax::with_stack(|| lower(self));
        self.depth -= 1;
        (lowered, self.depth % UNGUARDED_LEVELS == UNGUARDED_LEVELS - 1)
    }

    fn nested(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        match self.deeper(lower) {
            (Lowered::Pure(node) | Lowered::Impure(node), true) => Lowered::new(Guard(node), false),
            (lowered, _) => lowered,
        }
    }
}

/// Evaluates `$body` with the vector `$items` as an array if it has one of these lengths, so that
/// loops over it are unrolled. Each length is one more copy of the code, which a small build spares.
macro_rules! unrolled {
    ($items:ident, [$($length:literal),*], $body:expr) => {
        match $items.len() {
            $(#[cfg(feature = "fused")]
            $length => {
                let $items = <[_; $length]>::try_from($items).ok().expect("that is its length");
                $body
            })*
            _ => $body,
        }
    };
}
pub(crate) use unrolled;

/// A node that raises `bug`.
fn failing(message: String, span: Span) -> Boxed {
    node(move |vm, _| Err(vm.raise(Error::bug(&message), span)))
}
