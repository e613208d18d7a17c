//! Name resolution and static checks.
//!
//! | Pass | Finds | Runs |
//! |---|---|---|
//! | `resolver` | What each name means, and the errors that stop a run | Always |
//! | `lints` | Warnings | For `ecko check` and the editor |
//! | `typing` | Types, and the sure mistakes that they show | Likewise |

mod arguments;
mod calls;
mod findings;
mod host;
mod interface;
mod lints;
mod resolution;
mod resolver;
mod scopes;
mod signature;
mod suggest;
mod types;
mod typing;

use std::sync::Arc;

use ecko_syntax::ast::File;
use ecko_syntax::{Diagnostic, Source};

pub use arguments::{Misfit, bind};
pub use host::{About, Host, HostType};
pub use interface::{Export, ExportKind, Interface};
pub use resolution::{
    Binding, BindingId, BindingKind, ExportedBinding, FunctionFacts, Meaning, Resolution,
};
use resolver::Resolver;
pub use signature::{Environment, Member, ParameterInfo, ParameterKind, Signature};
pub use suggest::{nearest, type_meant};
pub use types::{
    BUILT_IN_TYPES, BuiltInType, Field, FunctionType, Kinds, ParameterType, Type, TypeDefinition,
    TypeId,
};
pub use typing::Types;

/// Resolves the names of `file`, and returns the findings about it in source order.
///
/// Those are the errors that stop a run. `thorough` adds all else that `ecko check` reports: the
/// warnings, and the errors that types show.
pub fn resolve(
    source: &Arc<Source>,
    file: &File,
    environment: &dyn Environment,
    thorough: bool,
) -> (Resolution, Vec<Diagnostic>) {
    let mut resolver = Resolver::run(source, file, environment, thorough, None);
    if thorough {
        lints::run(&mut resolver, &file.body);
    }
    let refused_calls = std::mem::take(&mut resolver.refused_calls);
    let needed_now = std::mem::take(&mut resolver.needed_now);
    let (resolution, mut findings) = resolver.finish();
    if thorough {
        findings.extend(typing::check(
            source,
            file,
            &resolution,
            environment,
            refused_calls,
            &needed_now,
        ));
    }
    findings.sort_by_key(|finding| finding.location.as_ref().map(|at| at.span.start));
    (resolution, findings)
}

/// As [`resolve`], and fills [`Resolution::in_sight`] for the unknown name at `offset`.
pub fn resolve_at(
    source: &Arc<Source>,
    file: &File,
    environment: &dyn Environment,
    offset: u32,
) -> Resolution {
    Resolver::run(source, file, environment, false, Some(offset)).finish().0
}
