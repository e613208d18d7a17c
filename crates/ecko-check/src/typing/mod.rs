//! Works out the types of a file whose names are resolved, and reports the mistakes that they make
//! certain.
//!
//! Each piece of code is walked once. Types flow up from literals, annotations and callees, and a
//! [`Want`] flows down from whatever the value has to fit, so that a finding lands on the branch or
//! the item at fault. A function without an annotated result is walked when its name is first read.

mod builtins;
mod calls;
mod declarations;
mod exports;
mod expressions;
mod fields;
mod operators;
mod patterns;
mod query;
mod statements;
mod want;

use std::rc::Rc;
use std::sync::Arc;

use ecko_syntax::ast::{Expr, File, Function, Name};
use ecko_syntax::{Diagnostic, Source, Span};
use foldhash::{HashMap, HashSet};

pub use self::query::Types;
use self::want::Want;
use crate::findings::Findings;
use crate::types::{Definitions, Known};
use crate::{BindingId, Environment, Export, ParameterType, Resolution, Type, TypeId};

/// The mistakes that types show, apart from those in the arguments of `refused_calls`. The calls
/// in `needed_now` must give no task.
pub(crate) fn check(
    source: &Arc<Source>,
    file: &File,
    resolution: &Resolution,
    environment: &dyn Environment,
    refused_calls: HashSet<Span>,
    needed_now: &[&Expr],
) -> Vec<Diagnostic> {
    let needed_now = needed_now.iter().map(|call| call.span).collect();
    let mut typing =
        Typing { refused_calls, needed_now, ..Typing::new(source, resolution, environment) };
    typing.whole_file(file);
    typing.findings.list
}

struct Typing<'a> {
    source: &'a Arc<Source>,
    resolution: &'a Resolution,
    environment: &'a dyn Environment,
    /// Indexed like the bindings.
    bindings: Vec<BindingFacts<'a>>,
    definitions: Definitions,
    /// The bindings that an annotation can name.
    named_types: HashMap<BindingId, TypeId>,
    /// What each name in the braces of an import stands for.
    imported: HashMap<BindingId, &'a Export>,
    /// The builtins by the names that were read, and the modules' natives by their full names.
    natives: HashMap<&'a str, Type>,
    /// The function whose body is being walked.
    current: Option<Results>,
    refused_calls: HashSet<Span>,
    needed_now: HashSet<Span>,
    /// For an editor, the type of each expression that has one.
    recorded: Option<HashMap<Span, Type>>,
    findings: Findings<'a>,
}

#[derive(Clone)]
struct BindingFacts<'a> {
    value: Known,
    /// The annotation of a `mut`, which every assignment has to fit.
    annotation: Option<Rc<ParameterType>>,
    /// For a named function, its declaration until the body has been walked.
    unwalked: Option<&'a Function>,
    /// The code has asked what it is, and so may go on to treat it as something else.
    is_doubted: bool,
}

/// What a function has to return, and what it has been seen to.
struct Results {
    annotation: Option<Rc<ParameterType>>,
    returned: Known,
}

impl<'a> Typing<'a> {
    fn new(
        source: &'a Arc<Source>,
        resolution: &'a Resolution,
        environment: &'a dyn Environment,
    ) -> Typing<'a> {
        let unknown =
            BindingFacts { value: Known::ANY, annotation: None, unwalked: None, is_doubted: false };
        Typing {
            source,
            resolution,
            environment,
            bindings: vec![unknown; resolution.bindings.len()],
            definitions: Definitions {
                host: environment.host().cloned(),
                ..Definitions::default()
            },
            named_types: HashMap::default(),
            imported: HashMap::default(),
            natives: HashMap::default(),
            current: None,
            refused_calls: HashSet::default(),
            needed_now: HashSet::default(),
            recorded: None,
            findings: Findings::new(source),
        }
    }

    /// Functions come last, since they see the variables that are declared below them.
    fn whole_file(&mut self, file: &'a File) {
        self.top_level(file);
        (0..self.bindings.len() as u32).for_each(|id| self.walk_named(BindingId(id)));
    }

    fn facts(&mut self, binding: BindingId) -> &mut BindingFacts<'a> {
        &mut self.bindings[binding.0 as usize]
    }

    /// Gives a type to the binding that `name` declares.
    fn set(&mut self, name: &Name, value: Known) {
        if let Some(binding) = self.resolution.binding_of(name) {
            self.facts(binding).value = value;
        }
    }
}
