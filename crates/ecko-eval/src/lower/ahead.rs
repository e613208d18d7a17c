//! Lowering a program before any of it runs, for a process that forks to run it.
//!
//! At a first call, lowering takes the top-level constants from their globals. So the constants that
//! no code can find unset are given their values here.

use std::cell::RefCell;

use ecko_syntax::ast::{Expr, ExprKind, File, Let, Statement, StatementKind};

use super::Lowerer;
use super::syntax::{self, CallParts};
use crate::module::{Code, CodeRef};
use crate::{Namespace, Value, Vm};

/// What the code that has been lowered leads to.
#[derive(Default)]
pub(crate) struct Leads {
    files: Vec<CodeRef>,
    functions: Vec<CodeRef>,
    /// Globals, by their index, and the values that their declarations will give them.
    constants: Vec<(u32, Value)>,
}

impl Vm {
    /// Lowers the top level of `script`, and all that it names, directly or not. Every file of the
    /// engine must be one that [`imports_first`].
    pub fn lower_ahead(&mut self, script: &Namespace) {
        let files = script.module.iter().map(|module| module.code(None)).collect();
        let mut leads = RefCell::new(Leads { files, ..Leads::default() });
        // Files come first, since the functions use their constants and what is proved of them.
        let next = |leads: &mut Leads| leads.files.pop().or_else(|| leads.functions.pop());
        while let Some(code) = next(leads.get_mut()) {
            code.body_with(self, Some(&leads));
            for (index, value) in leads.get_mut().constants.drain(..) {
                *self.global_mut(index) = Some(value);
            }
        }
    }
}

/// Whether none of the code in `file` runs before all that it imports has.
pub fn imports_first(file: &File) -> bool {
    let runs_code = |it: &&Statement| {
        !is_import(it) && !matches!(it.kind, StatementKind::Function(_) | StatementKind::Type(_))
    };
    !file.body.statements.iter().skip_while(|it| !runs_code(it)).any(is_import)
}

fn is_import(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Import(_) | StatementKind::Reexport { .. })
}

/// The offset in `file` before which it neither calls a function nor returns.
pub(super) fn first_departure(file: &File) -> u32 {
    let mut leaves = |it: &Expr| {
        CallParts::of(it).is_some() || matches!(it.kind, ExprKind::Ai(_) | ExprKind::Return(_))
    };
    let first = file.body.statements.iter().find(|statement| match &statement.kind {
        StatementKind::Let(Let { value, .. }) => {
            value.as_ref().is_some_and(|value| syntax::contains(value, &mut leaves))
        }
        StatementKind::Function(_) | StatementKind::Type(_) => false,
        _ => !is_import(statement),
    });
    first.map_or(u32::MAX, |statement| statement.span.start)
}

impl Lowerer<'_> {
    /// Notes that the code being lowered may run `code`.
    pub(crate) fn leads_to(&self, code: &Code) {
        if let Some(mut leads) = self.leads.map(RefCell::borrow_mut)
            && code.lowered().is_none()
        {
            let list = if code.id.is_none() { &mut leads.files } else { &mut leads.functions };
            list.push(code.module().code(code.id));
        }
    }

    /// Takes that back for the lambda that has just been lowered, whose body is to be inlined.
    pub(crate) fn spare(&self, lambda: &Code) {
        if let Some(leads) = self.leads {
            leads.borrow_mut().functions.pop_if(|last| std::ptr::eq(&**last, lambda));
        }
    }

    /// Notes the constant that is declared at `offset`.
    pub(super) fn note_global(&self, index: u32, value: &Value, offset: u32) {
        if let Some(leads) = self.leads.filter(|_| offset < self.first_departure) {
            leads.borrow_mut().constants.push((index, value.clone()));
        }
    }
}
