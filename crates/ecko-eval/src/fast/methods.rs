//! `receiver.name(..)`. For a method of a host type, this spares making the bound function.

use ecko_syntax::Span;

use super::Speculate;
use super::access::Key;
use super::calls::{Target, call_value, speculate_value};
use crate::tree::calls::Operands;
use crate::tree::{Filling, Flow, Frame, Node, Operand, Space};
use crate::value::{MethodCache, Ref};
use crate::{HostFunction, Value, Vm, ops};

pub(crate) struct Method {
    pub(crate) receiver: Operand,
    pub(crate) key: Key,
    pub(crate) cache: MethodCache,
    /// That of `receiver.name`.
    pub(crate) span: Span,
}

#[inline(always)]
fn call_method(
    method: &HostFunction,
    receiver: Value,
    arguments: &[Operand],
    site: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<Value> {
    let mut space = Space::new();
    let mut filling = Filling::new(&mut space);
    filling.push(receiver);
    for argument in arguments {
        filling.push(argument.eval(vm, frame)?);
    }
    vm.tick(site)?;
    vm.site = *site;
    let result = vm.call_host(method, filling.values());
    vm.at(*site, result)
}

impl Target for Method {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        let receiver = self.receiver.eval(vm, frame)?.held();
        if let Some(instance) = receiver.as_instance()
            && let Some(method) = self.cache.find(instance.class, &self.key.name)
            && method.arity.contains(&(arguments.as_ref().len() + 1))
        {
            return call_method(method, receiver.into_inner(), arguments.as_ref(), site, vm, frame);
        }
        let callee = match self.key.find(&receiver) {
            Some(callee) => callee.to_value(),
            None => {
                let found = ops::field(&receiver, &self.key.name, vm);
                vm.at(self.span, found)?
            }
        };
        // Held any longer, it would be shared when the callee comes to change it.
        drop(receiver);
        call_value(&callee.held(), arguments, site, vm, frame)
    }

    #[inline(always)]
    fn speculate_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        let callee = self.receiver.speculate(vm, frame)?.part(|it| self.key.find(it))?;
        speculate_value(&callee, arguments, vm, frame)
    }
}
