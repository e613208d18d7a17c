//! A linked file, and the functions in it.
//!
//! A module owns the [`Code`] of all its functions, and each owns its nodes. Nodes point back at
//! code without counting, so a function that calls itself makes no cycle. Function values hold the
//! whole module.
//!
//! Syntax is only for lowering, so the modules of a program [shed](Module::shed) theirs.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use ecko_check::{BindingId, Resolution};
use ecko_syntax::ast::{self, ImportPath, NodeId};
use ecko_syntax::{Source, Span};
use ecow::EcoString;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::heap::{self, Array, Shared};
use crate::lower::ahead::Leads;
use crate::namespace::Member;
use crate::raw::code::ModuleRef;
pub(crate) use crate::raw::code::{CodeRef, OwnedCode};
use crate::tree::Body;
use crate::value::Callee;
use crate::{
    Declared, Function, Grants, Namespace, Native, Parameter, Str, Struct, Type, Value, Variant, Vm,
};

pub(crate) struct Module {
    pub(crate) source: Arc<Source>,
    pub(crate) linkage: Mutex<Option<Arc<Linkage>>>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) engine: u64,
    /// The globals that are its alone, and go when it does.
    pub(crate) own_globals: Vec<u32>,
    /// Whether the host can run it again and change its variables between runs.
    pub(crate) persistent: bool,
    /// See [`Settings::permanent`](crate::Settings::permanent).
    pub(crate) permanent: bool,
    /// See [`Settings::specialise`](crate::Settings::specialise).
    pub(crate) specialise: bool,
    /// For one that is imported, the global that is set once its top level has run.
    pub(crate) has_run: Option<u32>,
    pub(crate) tables: Mutex<Tables>,
}

/// A module's syntax, and what the names in it stand for. Nodes hold what they need of it.
pub(crate) struct Linkage {
    pub(crate) file: Arc<ast::File>,
    pub(crate) resolution: Arc<Resolution>,
    /// The top-level bindings that are not slots of the file's frame or its own functions.
    pub(crate) top_level: HashMap<BindingId, Member>,
    pub(crate) imported_types: HashMap<BindingId, Declared>,
    /// The names from outside that it uses, other than the builtins.
    pub(crate) outer: HashMap<EcoString, Member>,
    pub(crate) outer_types: HashMap<EcoString, Declared>,
    pub(crate) imports: HashMap<ImportPath, Shared<Namespace>>,
}

/// What grows as functions are lowered. No code is ever removed.
#[derive(Default)]
pub(crate) struct Tables {
    /// Each stays in place. The file's own code is under `None`.
    codes: HashMap<Option<NodeId>, Arc<Code>>,
    texts: HashSet<Str>,
    /// What each annotated `mut` has to fit.
    pub(crate) annotations: HashMap<BindingId, Type>,
    /// What each variable is known to fit, for those whose type lowering has proved.
    pub(crate) proven: HashMap<BindingId, Type>,
}

const SHED: &str = "syntax is shed only once nothing is left to lower";

impl Module {
    pub(crate) fn linkage(&self) -> Arc<Linkage> {
        self.linkage.lock().clone().expect(SHED)
    }

    /// Lowers all its functions, in source order, and then those that turn up inside them.
    pub(crate) fn lower_all(&self, vm: &Vm) {
        loop {
            let mut pending = self.codes();
            pending.retain(|code| code.lowered().is_none());
            if pending.is_empty() {
                return;
            }
            pending.sort_unstable_by_key(|code| code.id);
            pending.iter().for_each(|code| _ = code.body(vm));
        }
    }

    /// Frees what only lowering reads. That includes the lowering of other modules' calls, so every
    /// module of the engine must have been through [`Module::lower_all`].
    pub(crate) fn shed(&self) {
        for code in self.codes() {
            code.parameters();
            *code.origin.lock() = None;
        }
        *self.linkage.lock() = None;
        let mut tables = self.tables.lock();
        *tables = Tables { codes: std::mem::take(&mut tables.codes), ..Tables::default() };
    }

    fn codes(&self) -> Vec<CodeRef> {
        self.tables.lock().codes.values().map(CodeRef::within_module).collect()
    }

    pub(crate) fn code(&self, id: Option<NodeId>) -> CodeRef {
        self.find_code(id).expect("it has been declared")
    }

    pub(crate) fn find_code(&self, id: Option<NodeId>) -> Option<CodeRef> {
        self.tables.lock().codes.get(&id).map(CodeRef::within_module)
    }

    /// Whether the code of `function` is in it.
    pub(crate) fn has(&self, function: &Function) -> bool {
        function.code().is_some_and(|code| std::ptr::eq(code.module(), self))
    }

    /// The one copy of a literal, so that equal keys and variant names are the same word.
    pub(crate) fn text(&self, text: &str) -> Str {
        Str::inline(text).unwrap_or_else(|| {
            let (text, texts) = (Str::from(text), &mut self.tables.lock().texts);
            texts.get(&text).cloned().unwrap_or_else(|| {
                texts.insert(text.clone());
                self.note_constant(&text.clone().into());
                text
            })
        })
    }

    /// Takes note of a value that the code holds, and that every thread running it will copy.
    pub(crate) fn note_constant(&self, value: &Value) {
        value.count().filter(|_| self.permanent).inspect(|count| count.make_permanent());
    }

    /// [`Module::note_constant`] for a block that is not a value.
    pub(crate) fn keep<T>(&self, block: &Shared<T>) {
        if self.permanent {
            block.count().make_permanent();
        }
    }

    pub(crate) fn native(&self, native: &'static Native) -> Value {
        native_value(native, &self.grants)
    }
}

/// A native as code with `grants` names it.
pub(crate) fn native_value(native: &'static Native, grants: &Arc<Grants>) -> Value {
    let origin = grants.package.is_some().then(|| grants.clone());
    Function::new(Callee::Native { native, origin }).into()
}

/// The syntax of a [`Code`].
#[derive(Clone)]
pub(crate) enum Origin {
    File,
    Function(Arc<ast::Function>),
    Variant { declaration: Arc<ast::TypeDeclaration>, index: u32 },
}

impl Origin {
    pub(crate) fn variant(declaration: &Arc<ast::TypeDeclaration>, index: usize) -> Origin {
        Origin::Variant { declaration: declaration.clone(), index: index as u32 }
    }

    /// Its parameters or fields as written.
    pub(crate) fn parameters(&self) -> &[ast::Parameter] {
        match self {
            Origin::File => &[],
            Origin::Function(function) => &function.parameters,
            Origin::Variant { declaration, index } => &declaration.variants[*index as usize].fields,
        }
    }
}

/// What a closure holds. Nested functions that refer to each other share one such list, so each
/// can make the others from its own captures, and none has to hold another.
#[derive(Default)]
pub(crate) struct Captures {
    /// Each binding, and whether what is held is its box.
    pub(crate) bindings: Vec<(BindingId, bool)>,
    pub(crate) siblings: Vec<(BindingId, NodeId)>,
}

/// A function, a constructor or a file's top level.
pub(crate) struct Code {
    body: OnceLock<Body>,
    /// How many positional arguments make a plain call. No count does if it is `async`.
    pub(crate) arity: usize,
    pub(crate) engine: u64,
    pub(crate) module: ModuleRef,
    pub(crate) id: Option<NodeId>,
    name: Option<EcoString>,
    /// What it makes, if it is a constructor.
    pub(crate) variant: Option<Shared<Variant>>,
    parameters: OnceLock<Box<[(Parameter, Span)]>>,
    origin: Mutex<Option<Origin>>,
    pub(crate) captures: Option<Arc<Captures>>,
    /// What lowering has made of its text, once it has looked.
    pub(crate) seems_pure: OnceLock<bool>,
}

impl Code {
    /// Adds a function to `module`, unless it has it already.
    pub(crate) fn declare(
        module: &Shared<Module>,
        origin: Origin,
        captures: Option<Arc<Captures>>,
    ) -> CodeRef {
        let (id, name, variant) = match &origin {
            Origin::File => (None, None, None),
            Origin::Function(function) => (Some(function.id), function.name.as_ref(), None),
            Origin::Variant { declaration, index } => {
                let variant = &declaration.variants[*index as usize];
                (Some(variant.id), Some(&variant.name), Some(module.variant(declaration, variant)))
            }
        };
        let is_async = matches!(&origin, Origin::Function(function) if function.is_async);
        let code = Code {
            body: OnceLock::new(),
            arity: if is_async { usize::MAX } else { origin.parameters().len() },
            engine: module.engine,
            module: ModuleRef::for_its_code(module),
            id,
            name: name.map(|name| name.text.clone()),
            variant,
            parameters: OnceLock::new(),
            origin: Mutex::new(Some(origin)),
            captures,
            seems_pure: OnceLock::new(),
        };
        let mut tables = module.tables.lock();
        #[allow(clippy::arc_with_non_send_sync)]
        CodeRef::within_module(tables.codes.entry(id).or_insert_with(|| Arc::new(code)))
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin.lock().clone().expect(SHED)
    }

    #[inline(always)]
    pub(crate) fn module(&self) -> &Module {
        self.module.get()
    }

    #[inline(always)]
    pub(crate) fn shared_module(&self) -> Shared<Module> {
        self.module.share()
    }

    #[inline(always)]
    pub(crate) fn lowered(&self) -> Option<&Body> {
        self.body.get()
    }

    /// The executable tree, which is made at the first call if not before.
    pub(crate) fn body(&self, vm: &Vm) -> &Body {
        self.body_with(vm, None)
    }

    /// [`Code::body`], which adds to `leads` if it has to lower.
    pub(crate) fn body_with(&self, vm: &Vm, leads: Option<&RefCell<Leads>>) -> &Body {
        self.body.get_or_init(|| {
            let lower = || crate::lower::lower(self, vm, leads);
            // Other threads can reach a shared module, and take its literals even while this goes on.
            if self.shared_module().count().is_private() { lower() } else { heap::sharing(lower) }
        })
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What messages call it.
    pub(crate) fn title(&self) -> &str {
        self.name().unwrap_or(if self.id.is_none() { "import" } else { "<fn>" })
    }

    #[inline]
    pub(crate) fn is_async(&self) -> bool {
        self.arity == usize::MAX
    }

    /// Its parameters or fields, each with the place of its name.
    pub(crate) fn parameters(&self) -> &[(Parameter, Span)] {
        let module = self.module();
        let describe = |parameter: &ast::Parameter| {
            let annotation = parameter.annotation.as_ref().map(|kind| module.lower_type(kind));
            // An optional field that is left out is `null`.
            let is_optional =
                self.variant.is_some() && matches!(annotation, Some(Type::Optional(_)));
            let described = Parameter {
                name: parameter.name.text.clone(),
                annotation,
                has_default: parameter.default.is_some() || is_optional,
                description: module.linkage().file.description(&module.source, &parameter.name),
            };
            (described, parameter.name.span)
        };
        self.parameters.get_or_init(|| self.origin().parameters().iter().map(describe).collect())
    }

    /// The struct, if this is a variant without fields.
    pub(crate) fn unit(&self) -> Option<Value> {
        let variant = self.variant.as_ref()?;
        variant.fields.is_empty().then(|| Struct(Array::build(variant.clone(), 0, |_| {})).into())
    }

    /// A function value that holds `captures`.
    #[inline(always)]
    pub(crate) fn close_over(&self, captures: impl ExactSizeIterator<Item = Value>) -> Value {
        debug_assert_eq!(captures.len(), self.captures.as_ref().map_or(0, |it| it.bindings.len()));
        let callee = Callee::Script(OwnedCode::new(self));
        Function(Array::build(callee, captures.len(), |block| block.fill(captures))).into()
    }

    /// What the name of a top-level function or variant evaluates to.
    pub(crate) fn value(&self) -> Value {
        self.unit().unwrap_or_else(|| self.close_over(std::iter::empty()))
    }
}
