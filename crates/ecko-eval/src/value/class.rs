//! Host types: handles with fields, methods and more, which a Rust program has declared.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ecow::EcoString;

use super::{Handle, HostFunction, Value};
use crate::{Declared, Error, List, Namespace, Result, Str, Vm};

/// Gives the next item of one pass over an instance, or `None` at the end.
pub type Cursor = Box<dyn FnMut(&Vm) -> Result<Option<Value>> + Send>;

type Read<T> = Box<dyn Fn(&Handle) -> Result<T> + Send + Sync>;
type ReadField = Box<dyn Fn(&Handle, &Vm) -> Result<Value> + Send + Sync>;
type ReadIndex = Box<dyn Fn(&Handle, &Value, &Vm) -> Result<Option<Value>> + Send + Sync>;
type Compare = Box<dyn Fn(&Handle, &Handle) -> Result<bool> + Send + Sync>;

/// What scripts can do with the instances of one host type. Its closures get no other handles.
pub struct Class {
    /// What `type_of` and annotations call it.
    pub name: &'static str,
    /// Each field's name, and how it is read.
    pub fields: Vec<(EcoString, ReadField)>,
    /// Each method's name, and a function whose first argument is the instance.
    pub methods: Vec<(EcoString, HostFunction)>,
    /// `instance[key]`, if there is such a thing.
    pub index: Option<ReadIndex>,
    /// Begins a pass over the items.
    pub items: Option<Read<Cursor>>,
    /// The result of `len`.
    pub len: Option<Read<usize>>,
    /// Its text.
    pub display: Option<Read<String>>,
    /// `==`, and a hash that agrees with it.
    pub equality: Option<(Compare, Read<u64>)>,
    /// Never zero, and unique in the process.
    id: u32,
}

impl Class {
    /// A type with no members.
    pub fn new(name: &'static str) -> Class {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let (fields, methods, index, items, len, display, equality) = Default::default();
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Class { name, fields, methods, index, items, len, display, equality, id }
    }

    pub(crate) fn member_names(&self) -> impl Iterator<Item = &str> {
        let fields = self.fields.iter().map(|(name, _)| name.as_str());
        fields.chain(self.methods.iter().map(|(name, _)| name.as_str()))
    }

    fn method_position(&self, name: &str) -> Option<usize> {
        self.methods.iter().position(|(known, _)| known == name)
    }
}

/// A value of a host type.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub(crate) handle: &'a Handle,
    pub(crate) class: &'static Class,
}

impl Value {
    /// The instance, if this is a value of a host type.
    #[inline]
    pub fn as_instance(&self) -> Option<Instance<'_>> {
        let Value::Handle(handle) = self else { return None };
        Some(Instance { handle, class: handle.object().class()? })
    }
}

impl Instance<'_> {
    /// A field's value, or a method that is bound to this instance.
    fn member(self, name: &str, vm: &Vm) -> Result<Option<Value>> {
        if let Some((_, read)) = self.class.fields.iter().find(|(known, _)| known == name) {
            return read(self.handle, vm).map(Some);
        }
        Ok(self.class.method_position(name).map(|at| self.bind(&self.class.methods[at].1)))
    }

    fn bind(self, method: &'static HostFunction) -> Value {
        let object = self.handle.shared_object();
        let (least, most) = method.arity.clone().into_inner();
        let run = move |vm: &mut Vm, arguments: &mut [Value]| {
            let receiver = Handle::of_shared(Arc::clone(&object)).into();
            let arguments = [receiver].into_iter().chain(arguments.iter_mut().map(std::mem::take));
            (method.run)(vm, &mut arguments.collect::<Vec<_>>())
        };
        let arity = least.saturating_sub(1)..=most.saturating_sub(1);
        Value::Function(
            HostFunction { name: method.name.clone(), arity, run: Box::new(run) }.into(),
        )
    }

    /// `instance.name`.
    pub(crate) fn field(self, name: &Str, vm: &Vm) -> Result<Value> {
        self.member(name, vm)?.ok_or_else(|| {
            let message = format!("{} has no field or method '{name}'", self.class.name);
            Error::bug(message).suggesting(name, &self.handle.clone().into())
        })
    }

    /// `instance[key]`, if there is such a thing. Without an index of its own, a type is indexed as
    /// a record is, by the names of its members.
    pub(crate) fn get(self, key: &Value, vm: &Vm) -> Result<Option<Value>> {
        match (&self.class.index, key) {
            (Some(index), _) => index(self.handle, key, vm),
            (None, Value::Str(name)) => self.member(name, vm),
            (None, _) => Ok(None),
        }
    }

    /// `instance[key]`.
    pub(crate) fn index(self, key: &Value, vm: &Vm) -> Result<Value> {
        let missing = || Error::bug(format!("{} has nothing at {}", self.class.name, key.brief()));
        self.get(key, vm)?.ok_or_else(missing)
    }

    pub(crate) fn len(self) -> Option<Result<usize>> {
        self.class.len.as_ref().map(|len| len(self.handle))
    }

    pub(crate) fn cursor(self) -> Option<Result<Cursor>> {
        self.class.items.as_ref().map(|begin| begin(self.handle))
    }

    /// All its items, if its type has any. They may never end, so this keeps to the limits.
    pub fn to_list(self, vm: &mut Vm) -> Option<Result<List>> {
        Some(self.cursor()?.and_then(|mut next| {
            let mut list = Value::List(List::default());
            while let Some(item) = next(vm)? {
                vm.step()?;
                crate::ops::push(&mut list, item, vm.runtime())?;
            }
            let Value::List(list) = list else { unreachable!("it has only been pushed to") };
            Ok(list)
        }))
    }

    pub(crate) fn text(self) -> Option<Result<String>> {
        self.class.display.as_ref().map(|display| crate::with_stack(|| display(self.handle)))
    }

    /// `None` if its type leaves equality to identity, or `other` is of another.
    pub(crate) fn equals(self, other: &Value) -> Option<Result<bool>> {
        let other = other.as_instance().filter(|other| other.class.id == self.class.id)?;
        let (compare, _) = self.class.equality.as_ref()?;
        Some(crate::with_stack(|| compare(self.handle, other.handle)))
    }

    /// `None` if its type leaves equality to identity. A fault is left for the comparison to report.
    pub(crate) fn hash(self) -> Option<u64> {
        self.class.equality.as_ref().map(|(_, hash)| hash(self.handle).unwrap_or(0))
    }
}

/// An inline cache for one call of a method: the id of the last class, and the method's position.
#[derive(Default)]
pub(crate) struct MethodCache(AtomicU64);

impl MethodCache {
    #[inline(always)]
    pub(crate) fn find(&self, class: &'static Class, name: &Str) -> Option<&'static HostFunction> {
        let mut cached = self.0.load(Ordering::Relaxed);
        if (cached >> 32) as u32 != class.id {
            std::hint::cold_path();
            cached = u64::from(class.id) << 32 | class.method_position(name)? as u64;
            self.0.store(cached, Ordering::Relaxed);
        }
        class.methods.get(cached as u32 as usize).map(|(_, method)| method)
    }
}

impl Declared {
    /// The key of every host type. They are told apart by their names.
    const HOST: u64 = 1;

    /// Whether it names a host type.
    pub fn is_hosts(&self) -> bool {
        self.key == Some(Declared::HOST)
    }

    /// Whether `value` is an instance of this type. A script's own type of the same name is another.
    pub(crate) fn names_instance(&self, value: &Value) -> bool {
        self.key.is_none_or(|key| key == Declared::HOST)
            && value.as_instance().is_some_and(|instance| self.name == instance.class.name)
    }
}

impl Namespace {
    /// The names of its types, in no set order.
    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(EcoString::as_str)
    }

    /// Adds the name of a host type.
    pub fn add_host_type(&mut self, name: &str) {
        self.types.insert(name.into(), Declared { name: name.into(), key: Some(Declared::HOST) });
    }
}
