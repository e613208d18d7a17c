//! Declaring what scripts can do with a Rust type.

use std::any::{TypeId, type_name};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use ecko_eval::{Class, Cursor, Handle, Vm};
use serde::de::DeserializeOwned;

use crate::convert::{self, Raw};
use crate::declaration::Declaration;
use crate::error::panicked;
use crate::instance::receiver;
use crate::value::short_name;
use crate::{HostFn, Returned};

/// A Rust type with fields, methods and more for scripts. [`Instance`](crate::Instance) wraps a
/// value of it, and annotations can name it.
///
/// ```
/// use ecko::{Engine, HostType, Instance, Members};
///
/// struct Cart { cents: Vec<i64> }
///
/// impl HostType for Cart {
///     fn declare(cart: Members<Cart>) -> Members<Cart> {
///         cart.field("total", |cart| cart.cents.iter().sum::<i64>())
///             .method("over(cents)", |cart: &Cart, cents: i64| cart.cents.iter().any(|it| *it > cents))
///             .items(|cart| cart.cents.clone())
///     }
/// }
///
/// let mut engine = Engine::builder().host_type::<Cart>().build();
/// engine.eval::<()>("fn fee(cart: Cart) = if cart.over(500) { 0 } else { cart.total // 10 }")?;
/// assert_eq!(engine.call::<i64>("fee", (Instance::new(Cart { cents: vec![300, 200] }),))?, 50);
/// # Ok::<(), ecko::Error>(())
/// ```
pub trait HostType: Sized + Send + Sync + 'static {
    /// Adds the members. The result serves every engine of the process.
    fn declare(members: Members<Self>) -> Members<Self>;
}

/// The members of a [`HostType`]. One takes the place of an earlier one of its name.
///
/// Only a method should have effects or take long. The other closures are reads: they count as no
/// step, and may be called any number of times. A panic in one is an error, as in a [`HostFn`].
pub struct Members<T> {
    described: Described,
    of: PhantomData<fn(&T)>,
}

/// A host type, as the evaluator and the definitions know it.
pub(crate) struct Described {
    pub(crate) class: Class,
    pub(crate) rust_name: &'static str,
    pub(crate) doc: String,
    /// The fields and methods.
    pub(crate) members: Vec<Declaration>,
    /// The Rust type of what indexing gives.
    pub(crate) index: Option<&'static str>,
    /// The Rust type of an item.
    pub(crate) item: Option<&'static str>,
}

/// A list that only grows, and so is read without a lock. Rust has no static for each `T`.
struct Entry {
    id: TypeId,
    described: Described,
    next: OnceLock<Box<Entry>>,
}

static FIRST: OnceLock<Box<Entry>> = OnceLock::new();

fn entries() -> impl Iterator<Item = &'static Entry> {
    std::iter::successors(FIRST.get(), |entry| entry.next.get()).map(|entry| &**entry)
}

impl Described {
    #[inline]
    pub(crate) fn of<T: HostType>() -> &'static Described {
        let known = entries().find(|entry| entry.id == TypeId::of::<T>());
        &known.unwrap_or_else(Described::declare::<T>).described
    }

    #[cold]
    fn declare<T: HostType>() -> &'static Entry {
        let (class, rust_name) = (Class::new(short_name::<T>()), type_name::<T>());
        let (doc, members, index, item) = Default::default();
        let described = Described { class, rust_name, doc, members, index, item };
        let described = T::declare(Members { described, of: PhantomData }).described;
        let id = TypeId::of::<T>();
        let (mut new, mut link) = (Some(Entry { id, described, next: OnceLock::new() }), &FIRST);
        // Another thread may have added it meanwhile.
        loop {
            let entry = link.get_or_init(|| Box::new(new.take().expect("the search ends here")));
            if entry.id == id {
                return entry;
            }
            link = &entry.next;
        }
    }
}

/// What a message calls the argument at `position` of the function `name`. Scripts do not count a
/// method's receiver.
#[cold]
pub(crate) fn argument_title(name: &str, position: usize) -> String {
    let mut methods = entries().flat_map(|entry| &entry.described.class.methods);
    match position + usize::from(!methods.any(|(_, method)| method.name == name)) {
        0 => format!("the receiver of `{name}`"),
        number => format!("argument {number} of `{name}`"),
    }
}

#[inline]
fn guarded<R>(title: &str, read: impl FnOnce() -> R) -> ecko_eval::Result<R> {
    catch_unwind(AssertUnwindSafe(read)).map_err(|payload| panicked(title, payload))
}

impl<T: HostType> Members<T> {
    /// Sets what scripts call the type, in place of its Rust name. Call it first.
    pub fn name(mut self, name: &'static str) -> Self {
        self.described.class.name = name;
        self
    }

    /// Documents the field or method that was added last, in Markdown; before any, the type.
    pub fn doc(mut self, doc: &str) -> Self {
        let Described { members, doc: own, .. } = &mut self.described;
        *members.last_mut().map_or(own, |last| &mut last.doc) = doc.to_owned();
        self
    }

    fn title(&self, member: &str) -> String {
        format!("{}{member}", self.described.class.name)
    }

    /// Makes room for a member, and gives its name and its title.
    fn add(&mut self, declaration: Declaration) -> (String, String) {
        let Described { class, members, .. } = &mut self.described;
        let name = declaration.name().to_owned();
        class.fields.retain(|(known, _)| *known != name);
        class.methods.retain(|(known, _)| *known != name);
        members.retain(|known| known.name() != name);
        members.push(declaration);
        let title = self.title(&format!(".{name}"));
        (name, title)
    }

    /// Adds `value.name`, which scripts can read but not assign. For the definitions, `name` may be
    /// followed by an annotation, as in `"owner: { id: Int }"`.
    pub fn field<R: Returned<Kind>, Kind>(
        mut self,
        name: &str,
        read: impl Fn(&T) -> R + Send + Sync + 'static,
    ) -> Self {
        let (name, title) = self.add(Declaration::of_field::<R>(name));
        let read = move |handle: &Handle, vm: &Vm| {
            guarded(&title, || read(receiver(handle)).finish(vm, &title))?
        };
        self.described.class.fields.push((name.into(), Box::new(read)));
        self
    }

    /// Adds `value.name(..)`. The first parameter of `method` is `&T` or `Instance<T>`. `name` is as
    /// in [`Module::define`](crate::Module::define), and leaves that parameter out.
    pub fn method<Kind>(mut self, name: &str, method: impl HostFn<Kind>) -> Self {
        let (name, title) = self.add(Declaration::of_function(name, &method));
        self.described.class.methods.push((name.into(), method.into_function(&title)));
        self
    }

    /// Adds `value[key]` and `get(value, key)`. There is nothing at a key that gives `None`, or that
    /// is not a `K`.
    pub fn index<K: DeserializeOwned, R: Returned<Kind>, Kind>(
        mut self,
        read: impl Fn(&T, K) -> R + Send + Sync + 'static,
    ) -> Self {
        let title = self.title("[..]");
        let read = move |handle: &Handle, key: &Raw, vm: &Vm| {
            guarded(&title, || {
                let Ok(key) = convert::read(Some(vm.runtime()), key) else { return Ok(None) };
                let found = read(receiver(handle), key).finish(vm, &title)?;
                Ok(Some(found).filter(|found| !found.is_null()))
            })?
        };
        self.described.class.index = Some(Box::new(read));
        self.described.index = Some(type_name::<R>());
        self
    }

    /// Adds `for item in value` and `list(value)`. Each item is converted when it is reached, so the
    /// iterator may be endless. It cannot borrow from the value.
    pub fn items<I, Kind>(mut self, items: impl Fn(&T) -> I + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item: Returned<Kind>, IntoIter: Send + 'static>,
    {
        let title: std::sync::Arc<str> = self.title("'s items").into();
        let begin = move |handle: &Handle| {
            let mut items = guarded(&title, || items(receiver(handle)).into_iter())?;
            let title = title.clone();
            let next = move |vm: &Vm| {
                guarded(&title, || items.next().map(|it| it.finish(vm, &title)).transpose())?
            };
            Ok(Box::new(next) as Cursor)
        };
        self.described.class.items = Some(Box::new(begin));
        self.described.item = Some(type_name::<I::Item>());
        self
    }

    /// Adds `len(value)`.
    pub fn len(mut self, len: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        let title = self.title("'s len");
        self.described.class.len = Some(Box::new(move |it| guarded(&title, || len(receiver(it)))));
        self
    }

    /// Sets what `print` and `string` show. Without this, or if it panics, that is `<Name>`.
    pub fn display(mut self, text: impl Fn(&T) -> String + Send + Sync + 'static) -> Self {
        let title = self.title("'s display");
        let text = move |handle: &Handle| guarded(&title, || text(receiver(handle)));
        self.described.class.display = Some(Box::new(text));
        self
    }

    /// Makes two values equal if their keys are. Without this, a value is equal only to itself.
    pub fn equal_by<K: Eq + Hash>(mut self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        let shared = std::sync::Arc::new((key, self.title("'s equality")));
        let own = shared.clone();
        let compare = move |a: &Handle, b: &Handle| {
            let (key, title) = &*own;
            guarded(title, || key(receiver(a)) == key(receiver(b)))
        };
        let hash = move |handle: &Handle| {
            let (key, title) = &*shared;
            guarded(title, || foldhash::fast::FixedState::default().hash_one(key(receiver(handle))))
        };
        self.described.class.equality = Some((Box::new(compare), Box::new(hash)));
        self
    }
}
