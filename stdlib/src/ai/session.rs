//! The operand of `with`: a cell that holds the entries of a conversation.

use std::ops::Range;
use std::sync::Arc;

use ecko_ai::Message;
use ecko_eval::sync::Cell;
use ecko_eval::{Argument, Error, List, Portable, Result, Value, Vm};

use super::exchange::Exchange;
use super::transcript::{self, Files};

/// One call's hold on a session.
pub(super) struct Session {
    cell: Arc<Cell>,
    /// The entries that the call has put there. A contract's retry replaces them.
    own: Portable<List>,
}

fn not_a_session(what: &Value) -> Error {
    Error::bug(format!("`with` expects a session: a cell with a list, got {}", what.type_name()))
        .hint("start one with `chat = session()`, or go on from its entries with `cell(entries)`")
}

impl Session {
    pub fn of(operand: &Value) -> Result<Session> {
        let cell = Arc::<Cell>::take(&mut operand.clone()).map_err(not_a_session)?;
        Ok(Session { cell, own: Portable::new(List::new()) })
    }

    /// Takes over the entries of the same call's earlier attempt, if that was in this session.
    pub fn continue_from(&mut self, earlier: Session) {
        if Arc::ptr_eq(&self.cell, &earlier.cell) {
            self.own = earlier.own;
        }
    }

    /// What was said before the call.
    pub fn history(&self, vm: &mut Vm) -> Result<Vec<Message>> {
        let entries = match self.cell.get(vm)? {
            Value::List(entries) => entries,
            other => return Err(not_a_session(&other)),
        };
        let own = self.find_own(&entries);
        let others = entries.iter().enumerate().filter(|(index, _)| !own.contains(index));
        transcript::turns(vm, others.map(|(_, entry)| entry))
    }

    /// Adds the call. Of one that failed, only the tools that ran are kept.
    pub fn store(&mut self, vm: &mut Vm, exchange: &Exchange) -> Result<()> {
        let opening = exchange.reply.as_ref().map(|_| exchange.opening());
        let turns = opening.iter().chain(exchange.rounds()).chain(&exchange.reply);
        self.replace_own(vm, transcript::entries(vm, turns, Files::Whole))
    }

    /// Takes the prompt and the reply of a stored call out again, as if it had failed.
    pub fn withdraw(&mut self, vm: &mut Vm) -> Result<()> {
        let rounds = self.own.iter().take(self.own.len().saturating_sub(1)).skip(1);
        self.replace_own(vm, rounds.cloned().collect())
    }

    fn replace_own(&mut self, vm: &mut Vm, new: List) -> Result<()> {
        let length = self.cell.update(vm, |_, entries| {
            let Value::List(entries) = entries else { return Err(not_a_session(entries)) };
            let own = self.find_own(entries);
            if !own.is_empty() {
                let others = entries.iter().enumerate().filter(|(index, _)| !own.contains(index));
                *entries = others.map(|(_, entry)| entry.clone()).collect();
            }
            new.iter().for_each(|entry| entries.push(entry.clone()));
            Ok(entries.len())
        })?;
        self.own = Portable::new(new);
        // Only afterwards, since this raises for a call that was stopped, whose tools must be kept.
        vm.runtime().reserve_items(length)
    }

    /// They are looked for, since other calls and the program may have changed the list meanwhile.
    fn find_own(&self, entries: &List) -> Range<usize> {
        let length = self.own.len();
        let starts = 0..(entries.len() + 1).saturating_sub(length);
        let is_own = |start: &usize| (0..length).all(|at| entries[start + at] == self.own[at]);
        starts.rev().find(is_own).map_or(0..0, |start| start..start + length)
    }
}
