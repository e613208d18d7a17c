//! Where each name's value is found.

use ecko_check::{BindingId, BindingKind, Meaning};
use ecko_syntax::ast::{Expr, ExprKind, Name};

use super::Lowered;
use super::syntax::address;
use super::{Lowerer, failing};
use crate::heap::Shared;
use crate::module::CodeRef;
use crate::namespace::Member;
use crate::tree::assign::Root;
use crate::tree::construct::{Capture, MakeClosure};
use crate::tree::variables::{Captured, Global, Held, InBox, Local, Move};
use crate::tree::{Slot, node};
use crate::{Namespace, Value};

/// How a function reaches a binding that is not only at the top level.
#[derive(Clone)]
pub(crate) enum Access {
    Direct(Held),
    InBox(Held),
    /// The running nested function, or one that shares its captures.
    Sibling(CodeRef),
}

impl Access {
    pub(crate) fn capture(&self) -> Capture {
        match self.clone() {
            Access::Direct(held) | Access::InBox(held) => Capture::Held(held),
            Access::Sibling(code) => Capture::Sibling(code),
        }
    }
}

impl Lowerer<'_> {
    pub(crate) fn enter_captures(&mut self) {
        let Some(captures) = &self.code.captures else { return };
        // The captures may be those of a large group, of which this function uses a few.
        let used = self.code.id.map(|id| &self.resolution.functions[&id].captures);
        for &binding in used.into_iter().flatten() {
            if let Ok(at) = captures.siblings.binary_search_by_key(&binding, |(it, _)| *it) {
                let code = self.module.code(Some(captures.siblings[at].1));
                self.access.insert(binding, Access::Sibling(code));
            } else if let Ok(at) = captures.bindings.binary_search_by_key(&binding, |(it, _)| *it) {
                let access = if captures.bindings[at].1 { Access::InBox } else { Access::Direct };
                self.access.insert(binding, access(Held::Capture(at as u32)));
            }
        }
    }

    pub(crate) fn binding(&self, name: &Name) -> Option<BindingId> {
        self.resolution.binding_of(name)
    }

    pub(crate) fn declare_binding(&mut self, binding: BindingId) -> Slot {
        let slot = self.new_slot();
        self.access.insert(binding, Access::Direct(Held::Slot(slot)));
        slot
    }

    /// A new slot for a name that needs no box. `_` gets one too.
    pub(crate) fn declare_slot(&mut self, name: &Name) -> Slot {
        match self.binding(name) {
            Some(binding) => self.declare_binding(binding),
            None => self.new_slot(),
        }
    }

    pub(crate) fn slot_of(&self, binding: BindingId) -> Option<Slot> {
        if let Some(Access::Direct(Held::Slot(slot))) = self.access.get(&binding) {
            Some(*slot)
        } else {
            None
        }
    }

    pub(crate) fn may_move(&self, binding: BindingId) -> bool {
        self.specialise && !self.all_pinned && !self.pinned.contains(&binding)
    }

    /// A read that takes the value of a dead local.
    pub(crate) fn release(&self, binding: BindingId) -> Option<Local> {
        self.slot_of(binding)
            .filter(|_| self.may_move(binding))
            .map(|slot| Local { slot, moves: Move::Last })
    }

    /// Whether `name` is a local that can be moved where it is read.
    pub(crate) fn is_last_use(&self, name: &Name) -> bool {
        self.liveness.last.contains(&address(name))
            && self.binding(name).and_then(|it| self.release(it)).is_some()
    }

    pub(crate) fn name(&mut self, name: &Name) -> Lowered {
        let binding = self.binding(name);
        if let Some(value) = binding.and_then(|binding| self.constants.get(&binding)) {
            return Lowered::Constant(value.clone());
        }
        match binding.and_then(|binding| self.access.get(&binding)) {
            Some(&Access::Direct(Held::Slot(slot))) => {
                return Lowered::Local(Local {
                    slot,
                    moves: if self.is_last_use(name) { Move::Last } else { Move::Never },
                });
            }
            Some(&Access::Direct(Held::Capture(index))) => {
                return Lowered::Captured(Captured(index));
            }
            Some(&Access::InBox(held)) => return Lowered::new(InBox(held), true),
            Some(sibling @ Access::Sibling(_)) => {
                let sibling = sibling.capture();
                return Lowered::Impure(node(move |vm, frame| Ok(sibling.get(vm, frame))));
            }
            None => {}
        }
        if let Some(code) = self.top_level_code(name) {
            self.leads_to(&code);
            let unit = code.unit();
            let function = || Lowered::new(MakeClosure { code, captures: Box::default() }, false);
            return unit.map_or_else(function, Lowered::Constant);
        }
        match self.outside(name) {
            Some(member) => self.member(member, name, binding.is_some() && !self.module.persistent),
            None => Lowered::Impure(failing(
                format!("`{}` is used before its declaration has run", name.text),
                name.span,
            )),
        }
    }

    /// `is_final` tells that the host cannot change it.
    pub(crate) fn member(&self, member: Member, name: &Name, is_final: bool) -> Lowered {
        match member {
            Member::Value(value) => {
                if let Value::Function(function) = &value {
                    function.code().inspect(|code| self.leads_to(code));
                }
                Lowered::Constant(value)
            }
            Member::Global { index, mutable } => {
                // A collection is left out, since it could hold a function of this very module.
                let known = member
                    .value(self.vm)
                    .filter(|value| value.is_scalar() || matches!(value, Value::Str(_)));
                let global =
                    || Lowered::Global(Global { index, name: name.text.clone(), span: name.span });
                known
                    .filter(|_| is_final && !mutable && self.specialise)
                    .map_or_else(global, Lowered::Constant)
            }
        }
    }

    /// The code of a top-level function or variant of this file.
    pub(crate) fn top_level_code(&self, name: &Name) -> Option<CodeRef> {
        let binding = self.resolution.binding(self.binding(name)?);
        let (BindingKind::Function(id) | BindingKind::Variant(id)) = binding.kind else {
            return None;
        };
        binding.top_level.then(|| self.module.code(Some(id)))
    }

    /// What `name` means if it is a global, an import, a name of the host or a builtin.
    fn outside(&self, name: &Name) -> Option<Member> {
        match self.resolution.meaning(name) {
            Meaning::Declares(binding) | Meaning::Uses(binding) => {
                self.linkage.top_level.get(&binding).cloned()
            }
            Meaning::Builtin => self.linkage.outer.get(&name.text).cloned().or_else(|| {
                let core = || {
                    let builtins = self.vm.runtime.settings.builtins.iter();
                    let values = builtins
                        .map(|native| (native.signature.name.into(), self.module.native(native)));
                    Member::Value(Value::Module(Shared::new(Namespace::of_values("core", values))))
                };
                self.builtin(&name.text).or_else(|| (name.text == "core").then(core))
            }),
            Meaning::None => None,
        }
    }

    fn builtin(&self, name: &str) -> Option<Member> {
        self.vm
            .runtime
            .settings
            .builtins
            .get(name)
            .map(|native| Member::Value(self.module.native(native)))
    }

    /// What a name, or a member of a module, means if that is settled before the run.
    pub(crate) fn linked(&self, expr: &Expr) -> Option<Member> {
        let (target, name) = match &expr.kind {
            ExprKind::Name(name) => return self.outside(name),
            ExprKind::Field(target, name) => (target, name),
            _ => return None,
        };
        let ExprKind::Name(module) = &target.kind else { return None };
        let is_builtin = self.resolution.meaning(module) == Meaning::Builtin;
        if is_builtin && module.text == "core" && !self.linkage.outer.contains_key("core") {
            return self.builtin(&name.text);
        }
        let Member::Value(Value::Module(namespace)) = &self.outside(module)? else { return None };
        namespace.members.get(&name.text).cloned()
    }

    /// Where an assignment to `name` goes.
    pub(crate) fn root(&self, name: &Name) -> Option<Root> {
        match self.binding(name).and_then(|binding| self.access.get(&binding)) {
            Some(&Access::Direct(Held::Slot(slot))) => Some(Root::Slot(slot)),
            Some(&Access::InBox(held)) => Some(Root::InBox(held)),
            Some(_) => None,
            None => match self.outside(name)? {
                Member::Global { index, .. } => {
                    Some(Root::Global(Global { index, name: name.text.clone(), span: name.span }))
                }
                Member::Value(_) => None,
            },
        }
    }
}
