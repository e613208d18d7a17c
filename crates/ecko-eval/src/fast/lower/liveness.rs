//! Finds the last use of each local, where its value can be moved and so stay unshared.
//!
//! The walk runs backwards, in the reverse of evaluation order. A variable has one bit for being
//! read whole and one for each field that is read by name, so a field can be moved out on its own.

use ecko_check::{BindingId, Meaning, Resolution};
use ecko_syntax::ast::*;
use ecko_syntax::with_stack;
use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::lower::syntax::{self, CallParts, address};

/// Beyond this many, a further field counts as the whole variable.
const MOST_FIELDS: usize = 32;

/// Beyond this many bits, a further variable is never moved. Every branch copies all the bits.
const MOST_BITS: usize = 4096;

type Bindings = SmallVec<[BindingId; 2]>;

#[derive(Default)]
pub(crate) struct Liveness {
    /// The names, by address, that are the last read of their variable.
    pub(crate) last: HashSet<usize>,
    /// The `q` of each `q.items` or `q[1]` that is the last read of that part.
    pub(crate) last_parts: HashSet<usize>,
    /// For a call or `+`: the direct operands that only a later operand still reads.
    pub(crate) dead_after_operands: HashMap<usize, Bindings>,
    /// The calls whose first argument is a field, such as `q.items`, that nothing after them reads.
    pub(crate) first_field_dies: HashSet<usize>,
    /// For a statement: the variables that it is the last to read.
    pub(crate) dead_after_statement: HashMap<usize, Bindings>,
    /// Variables that are indexed or passed on, and so may well be collections.
    pub(crate) collections: HashSet<BindingId>,
    /// The variables that are assigned in a way that gains from their value being unshared.
    pub(crate) edited: HashSet<BindingId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part<'a> {
    Field(&'a str),
    Item(i64),
}

struct Bits<'a> {
    whole: usize,
    parts: Vec<(Part<'a>, usize)>,
}

impl Bits<'_> {
    fn all(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().map(|(_, bit)| *bit).chain([self.whole])
    }
}

pub(crate) struct Walk<'a> {
    resolution: &'a Resolution,
    owner: Option<NodeId>,
    bits: HashMap<BindingId, Bits<'a>>,
    owners: Vec<BindingId>,
    live: FixedBitSet,
    /// What is read after an error here, by a `catch` or `finally` of this function.
    live_on_error: FixedBitSet,
    /// What is live after `break`, and after `continue`.
    exits: (FixedBitSet, FixedBitSet),
    /// Off during the first of a loop's two walks.
    marking: bool,
    found: Liveness,
}

impl<'a> Walk<'a> {
    pub(crate) fn run(
        resolution: &'a Resolution,
        owner: Option<NodeId>,
        visit: impl FnOnce(&mut Walk<'a>),
    ) -> Liveness {
        let (bits, owners, live, live_on_error, exits, found) = Default::default();
        let mut walk = Walk {
            resolution,
            owner,
            bits,
            owners,
            live,
            live_on_error,
            exits,
            marking: true,
            found,
        };
        visit(&mut walk);
        walk.found
    }

    fn local(&self, name: &Name) -> Option<BindingId> {
        self.resolution
            .binding_of(name)
            .filter(|&id| self.resolution.binding(id).owner == self.owner)
    }

    fn is_live(&self, bit: usize) -> bool {
        self.live.contains(bit) || self.live_on_error.contains(bit)
    }

    fn is_dead(&self, binding: BindingId) -> bool {
        let is_dead = |bits: &Bits| !bits.all().any(|bit| self.is_live(bit));
        self.bits.get(&binding).map_or(self.owners.len() < MOST_BITS, is_dead)
    }

    fn is_dead_field(&self, expr: &Expr) -> bool {
        let ExprKind::Field(target, field) = &expr.kind else { return false };
        let ExprKind::Name(name) = &target.kind else { return false };
        let is_read = |bits: &Bits| {
            let part = bits.parts.iter().find(|(part, _)| *part == Part::Field(&field.text));
            self.is_live(bits.whole) || part.is_some_and(|(_, bit)| self.is_live(*bit))
        };
        self.local(name).is_some_and(|binding| !self.bits.get(&binding).is_some_and(is_read))
    }

    /// Makes the variable or its part live, and tells whether it was not before.
    fn touch(&mut self, binding: BindingId, part: Option<Part<'a>>) -> bool {
        let has_room = self.owners.len() < MOST_BITS;
        if !has_room && !self.bits.contains_key(&binding) {
            return false;
        }
        let owners = &mut self.owners;
        let mut new_bit = || {
            owners.push(binding);
            owners.len() - 1
        };
        let bits = self
            .bits
            .entry(binding)
            .or_insert_with(|| Bits { whole: new_bit(), parts: Vec::new() });
        let whole = bits.whole;
        let own = part.and_then(|part| {
            let known = bits.parts.iter().position(|(other, _)| *other == part);
            if known.is_none() && has_room && bits.parts.len() < MOST_FIELDS {
                bits.parts.push((part, new_bit()));
                return bits.parts.last().map(|(_, bit)| *bit);
            }
            known.map(|at| bits.parts[at].1)
        });
        let was_dead = own.map_or_else(
            || self.is_dead(binding),
            |bit| !self.is_live(bit) && !self.is_live(whole),
        );
        self.live.grow_and_insert(own.unwrap_or(whole));
        was_dead
    }

    fn read(&mut self, name: &Name) {
        if self.local(name).is_some_and(|binding| self.touch(binding, None)) && self.marking {
            self.found.last.insert(address(name));
        }
    }

    fn overwrite(&mut self, name: &Name) {
        let Some(bits) = self.local(name).and_then(|binding| self.bits.get(&binding)) else {
            return;
        };
        let len = self.live.len();
        bits.all().filter(|&bit| bit < len).for_each(|bit| self.live.remove(bit));
    }

    fn capture(&mut self, function: NodeId) {
        for &binding in &self.resolution.functions[&function].captures {
            self.touch(binding, None);
        }
    }

    fn note_collection(&mut self, expr: &Expr) {
        if let ExprKind::Name(name) = &expr.kind {
            self.found.collections.extend(self.local(name));
        }
    }

    /// Walks something that may be skipped.
    fn maybe(&mut self, visit: impl FnOnce(&mut Self)) {
        let after = self.live.clone();
        visit(self);
        self.live.union_with(&after);
    }

    fn either(&mut self, first: impl FnOnce(&mut Self), second: impl FnOnce(&mut Self)) {
        let after = self.live.clone();
        second(self);
        let before_second = std::mem::replace(&mut self.live, after);
        first(self);
        self.live.union_with(&before_second);
    }

    /// Walks one iteration, which comes after the test for whether to go on.
    fn repeat(&mut self, condition: Option<&'a Expr>, iteration: impl Fn(&mut Self)) {
        let after = self.live.clone();
        let outer = (std::mem::take(&mut self.exits), self.marking);
        // The first walk finds what an iteration reads before writing, which the second needs.
        for marking in [false, true].into_iter().take(1 + usize::from(outer.1)) {
            self.marking = marking;
            self.exits = (after.clone(), self.live.clone());
            iteration(self);
            self.live.union_with(&after);
            if let Some(condition) = condition {
                // A jump in the condition belongs to the loop around this one.
                self.exits.0.union_with(&outer.0.0);
                self.exits.1.union_with(&outer.0.1);
                self.expr(condition);
            }
        }
        (self.exits, self.marking) = outer;
    }

    pub(crate) fn block(&mut self, block: &'a Block) {
        // Any nested function may be made with the captures of all the others.
        let functions = block.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Function(function) => {
                Some(&self.resolution.functions[&function.id].captures)
            }
            _ => None,
        });
        let at_end = std::mem::take(&mut self.live);
        functions.flatten().for_each(|&binding| _ = self.touch(binding, None));
        let captured = std::mem::replace(&mut self.live, at_end);
        for statement in block.statements.iter().rev() {
            let after = (self.marking && !self.found.edited.is_empty()).then(|| self.live.clone());
            if let StatementKind::Function(_) = statement.kind {
                self.live.union_with(&captured);
            }
            self.statement(statement);
            if let Some(after) = after {
                self.note_deaths(statement, after);
            }
        }
    }

    fn note_deaths(&mut self, statement: &Statement, after: FixedBitSet) {
        let mut dying: Bindings =
            self.live.difference(&after).map(|bit| self.owners[bit]).collect();
        let before = std::mem::replace(&mut self.live, after);
        dying.dedup();
        dying.retain(|binding| self.found.collections.contains(binding) && self.is_dead(*binding));
        self.live = before;
        if !dying.is_empty() {
            self.found.dead_after_statement.insert(address(statement), dying);
        }
    }

    fn statement(&mut self, statement: &'a Statement) {
        match &statement.kind {
            StatementKind::Let(declaration) => {
                declaration.binder.names().iter().for_each(|name| self.overwrite(name));
                declaration.value.iter().for_each(|value| self.expr(value));
            }
            StatementKind::Assign(Assign { target: Target::Several(names), value, .. }) => {
                names.iter().for_each(|name| self.overwrite(name));
                self.expr(value);
            }
            StatementKind::Assign(Assign {
                target: Target::Place { root, steps },
                operator,
                value,
            }) => {
                let reassigns = matches!(self.resolution.meaning(root), Meaning::Uses(_));
                if !steps.is_empty() || reassigns && CallParts::of(value).is_some() {
                    self.found.edited.extend(self.resolution.binding_of(root));
                }
                if steps.is_empty() {
                    self.overwrite(root)
                } else {
                    self.read(root)
                }
                self.expr(value);
                for step in steps.iter().rev() {
                    if let Step::Index(index) = step {
                        self.expr(index);
                    }
                }
                if operator.is_some() {
                    self.read(root);
                }
            }
            StatementKind::Type(declaration) => {
                declaration.variants.iter().for_each(|variant| self.capture(variant.id))
            }
            StatementKind::Expr(expr) => self.expr(expr),
            StatementKind::Function(_)
            | StatementKind::Import(_)
            | StatementKind::Reexport { .. } => {}
        }
    }

    fn operands(&mut self, whole: &Expr, operands: &[&'a Expr]) {
        let names = operands.iter().filter_map(|operand| match &operand.kind {
            ExprKind::Name(name) => self.local(name).filter(|&binding| self.is_dead(binding)),
            _ => None,
        });
        let dead_afterwards: Bindings = names.collect();
        let mut read_later = Bindings::new();
        for operand in operands.iter().rev() {
            if let ExprKind::Name(name) = &operand.kind {
                let is_read_later =
                    |id: &BindingId| dead_afterwards.contains(id) && !self.is_dead(*id);
                read_later.extend(
                    self.local(name)
                        .filter(|id| is_read_later(id) && self.found.collections.contains(id)),
                );
            }
            self.expr(operand);
        }
        if self.marking && !read_later.is_empty() {
            self.found.dead_after_operands.insert(address(whole), read_later);
        }
    }

    fn parts(&mut self, parts: &'a [TextPart]) {
        for part in parts.iter().rev() {
            match part {
                TextPart::Plain(_) => {}
                TextPart::Hole(value) | TextPart::Input(value) => self.expr(value),
                TextPart::For { source, body, .. } => {
                    self.repeat(None, |walk| walk.parts(body));
                    self.expr(source);
                }
                TextPart::If { condition, then, otherwise } => {
                    self.either(|walk| walk.parts(then), |walk| walk.parts(otherwise));
                    self.expr(condition);
                }
            }
        }
    }

    fn attempt(&mut self, attempt: &'a Try) {
        let outer = self.live_on_error.clone();
        if let Some(finally) = &attempt.finally {
            // It can be left by any of the ways that it was entered.
            self.live.union_with(&self.exits.0);
            self.live.union_with(&self.exits.1);
            self.block(finally);
            self.live_on_error.union_with(&self.live);
        }
        let after = self.live.clone();
        if let Some(catch) = &attempt.catch {
            self.block(&catch.body);
        }
        self.live_on_error.union_with(&self.live);
        self.live = after;
        self.block(&attempt.body);
        self.live.union_with(&self.live_on_error);
        self.live_on_error = outer;
    }

    pub(crate) fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Name(name) => self.read(name),
            _ => with_stack(|| self.compound(expr)),
        }
    }

    fn compound(&mut self, expr: &'a Expr) {
        if let Some(call) = CallParts::of(expr) {
            let arguments: SmallVec<[&Expr; 4]> = call.values().collect();
            let (early, late) =
                arguments.split_at(syntax::pipes_first(&call, self.resolution).into());
            if self.marking && arguments.first().is_some_and(|first| self.is_dead_field(first)) {
                self.found.first_field_dies.insert(address(expr));
            }
            self.operands(expr, late);
            self.expr(call.callee);
            early.iter().for_each(|argument| self.expr(argument));
            return arguments.first().into_iter().for_each(|first| self.note_collection(first));
        }
        match &expr.kind {
            ExprKind::Field(target, field) => self.part(target, Part::Field(&field.text)),
            ExprKind::Index(target, index) => match &index.kind {
                ExprKind::Literal(Literal::String(key)) => self.part(target, Part::Field(key)),
                ExprKind::Literal(Literal::Int(position)) if *position >= 0 => {
                    self.part(target, Part::Item(*position))
                }
                _ => {
                    self.note_collection(target);
                    self.expr(index);
                    self.expr(target);
                }
            },
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce, left, right) => {
                self.maybe(|walk| walk.expr(right));
                self.expr(left);
            }
            ExprKind::Binary(BinaryOp::Add, left, right) => self.operands(expr, &[left, right]),
            ExprKind::Text(parts) => self.parts(parts),
            ExprKind::Lambda(function) => self.capture(function.id),
            ExprKind::Block(block) => self.block(block),
            ExprKind::If(branch) => {
                self.either(
                    |walk| walk.expr(&branch.then),
                    |walk| branch.otherwise.iter().for_each(|it| walk.expr(it)),
                );
                self.expr(&branch.condition);
            }
            ExprKind::Match(subject, arms) => {
                let after = std::mem::take(&mut self.live);
                for arm in arms.iter().rev() {
                    let next_arms = std::mem::replace(&mut self.live, after.clone());
                    self.expr(&arm.body);
                    self.live.union_with(&next_arms);
                    // The guard is skipped if the pattern does not fit.
                    arm.guard.iter().for_each(|guard| self.maybe(|walk| walk.expr(guard)));
                    arm.pattern.for_each_binding(|name| self.overwrite(name));
                }
                self.expr(subject);
            }
            ExprKind::Try(attempt) => self.attempt(attempt),
            ExprKind::Loop(body) => self.repeat(None, |walk| walk.block(body)),
            ExprKind::While(condition, body) => {
                self.repeat(Some(condition), |walk| walk.block(body))
            }
            ExprKind::For(each) => {
                self.repeat(None, |walk| {
                    walk.block(&each.body);
                    each.binder.names().iter().for_each(|name| walk.overwrite(name));
                });
                self.note_collection(&each.source);
                self.expr(&each.source);
            }
            _ => {
                match expr.kind {
                    ExprKind::Return(_) => self.live.clear(),
                    ExprKind::Break(_) => self.live = self.exits.0.clone(),
                    ExprKind::Continue => self.live = self.exits.1.clone(),
                    _ => {}
                }
                let mut children = SmallVec::<[&Expr; 4]>::new();
                expr.for_each_child(|child| children.push(child));
                children.into_iter().rev().for_each(|child| self.expr(child));
            }
        }
    }

    fn part(&mut self, target: &'a Expr, part: Part<'a>) {
        self.note_collection(target);
        let ExprKind::Name(name) = &target.kind else { return self.expr(target) };
        if self.local(name).is_some_and(|binding| self.touch(binding, Some(part))) && self.marking {
            self.found.last_parts.insert(address(name));
        }
    }
}
