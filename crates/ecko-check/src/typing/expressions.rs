//! The type of each kind of expression.

use std::sync::Arc;

use ecko_syntax::ast::{Ai, AiClause, Expr, ExprKind, Name, Try};
use ecko_syntax::visit::{Visitor, walk_expr};
use ecko_syntax::{CallParts, with_stack};
use foldhash::HashSet;

use super::want::Owner;
use super::{Typing, Want};
use crate::types::{Annotations, Known};
use crate::{BindingId, Export, FunctionType, Kinds, Meaning, Member, Type};

/// A longer list or map literal is data, and the type of each of its members is not kept.
const MOST_MEMBERS: usize = 64;

impl<'a> Typing<'a> {
    /// Walks `expr`, whose value has to fit `want`.
    pub(super) fn value(&mut self, expr: &'a Expr, want: Option<Want>) -> Known {
        let found = match &expr.kind {
            ExprKind::Literal(literal) => Known::of(Kinds::of_literal(literal)),
            ExprKind::Name(name) => self.read(name),
            _ => with_stack(|| self.compound(expr, want)),
        };
        if matches!(found.ty, Type::Task(_)) && self.needed_now.contains(&expr.span) {
            self.findings.missing_await(expr.span);
        }
        if let Some(recorded) = self.recorded.as_mut().filter(|_| !found.ty.is_any()) {
            recorded.insert(expr.span, found.ty.clone());
        }
        self.require(found, expr.span, want)
    }

    pub(super) fn read(&mut self, name: &'a Name) -> Known {
        match self.resolution.meaning(name) {
            // An editor still offers what the annotation says.
            Meaning::Uses(binding) if self.facts(binding).is_doubted && self.recorded.is_none() => {
                Known::ANY
            }
            Meaning::Uses(binding) => self.binding_value(binding),
            Meaning::Builtin => match self.host_global(&name.text) {
                Some(export) => export.value.clone(),
                None => self.builtin(&name.text),
            },
            Meaning::None | Meaning::Declares(_) => Known::ANY,
        }
    }

    pub(super) fn binding_value(&mut self, binding: BindingId) -> Known {
        if self.facts(binding).unwalked.is_some_and(|function| function.returns.is_none()) {
            with_stack(|| self.walk_named(binding));
        }
        self.facts(binding).value.clone()
    }

    pub(super) fn host_global(&self, name: &str) -> Option<&'a Export> {
        self.environment.host()?.globals.get(name)
    }

    fn builtin(&mut self, name: &'a str) -> Known {
        let ty = self.natives.entry(name).or_insert_with(|| match self.environment.builtin(name) {
            Some(Member::Native(native)) => {
                Type::Function(Arc::new(FunctionType::of_native(native)))
            }
            _ => Type::ANY,
        });
        Known::evident(ty.clone())
    }

    fn compound(&mut self, expr: &'a Expr, want: Option<Want>) -> Known {
        if let Some(call) = CallParts::of(expr) {
            return self.call(expr, call, want);
        }
        match &expr.kind {
            ExprKind::List(items) => self.list(items, want),
            ExprKind::Map(entries) => self.map(entries, want),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(operator, left, right) => {
                self.binary(*operator, left, right, expr.span)
            }
            ExprKind::Pipe(input, ai) => {
                self.expr(input);
                self.value(ai, None)
            }
            ExprKind::Field(target, name) => match &target.kind {
                ExprKind::Name(core)
                    if core.text == "core" && self.resolution.meaning(core) == Meaning::Builtin =>
                {
                    self.builtin(&name.text)
                }
                _ => {
                    let target = self.value(target, None);
                    self.field(&target, &name.text, name.span)
                }
            },
            ExprKind::Index(target, index) => {
                let target = self.value(target, None);
                self.index(&target, index)
            }
            ExprKind::Slice(slice) => {
                let target = self.value(&slice.target, None);
                slice.start.iter().chain(&slice.end).for_each(|bound| self.expr(bound));
                target.gives(target.ty.part_of_sequence())
            }
            ExprKind::Lambda(function) => self.lambda(function, &[]),
            ExprKind::Ai(ai) => {
                walk_expr(self, expr);
                self.reply(ai)
            }
            ExprKind::Block(block) => self.block_value(block, want),
            ExprKind::If(branch) => {
                self.expr(&branch.condition);
                let then = self.value(&branch.then, want);
                // Without an `else`, the conditions may still cover every case.
                then.or(branch.otherwise.as_ref().map_or(Known::ANY, |it| self.value(it, want)))
            }
            ExprKind::Match(subject, arms) => self.matching(subject, arms, want),
            ExprKind::Try(attempt) => self.attempt(attempt, want),
            ExprKind::For(each) => {
                self.loop_over(&each.binder, &each.source);
                self.block(&each.body);
                Known::ANY
            }
            ExprKind::Return(value) => self.returning(value.as_deref(), expr),
            ExprKind::Text(_) => self.walked(expr, Known::of(Kinds::STRING)),
            ExprKind::Break(_) | ExprKind::Continue => self.walked(expr, Known::NEVER),
            // A loop may always be left by `return`, and so never give its `null`.
            _ => self.walked(expr, Known::ANY),
        }
    }

    fn walked(&mut self, expr: &'a Expr, value: Known) -> Known {
        walk_expr(self, expr);
        value
    }

    fn list(&mut self, items: &'a [Expr], want: Option<Want>) -> Known {
        let want = want.and_then(Want::item);
        let mut is_stated = false;
        let found = items.iter().map(|item| {
            let found = self.value(item, want);
            is_stated |= found.is_stated;
            found.ty.shallow()
        });
        let ty = match items.len() {
            1..=MOST_MEMBERS => Type::Tuple(found.collect()),
            _ => Type::list(found.reduce(Type::or).unwrap_or(Type::ANY)),
        };
        Known { ty, is_stated }
    }

    fn map(&mut self, entries: &'a [(Name, Expr)], want: Option<Want>) -> Known {
        let mut fields = Vec::new();
        let mut later_keys = HashSet::default();
        // The last of two equal keys counts.
        let mut is_kept: Vec<_> =
            entries.iter().rev().map(|(key, _)| later_keys.insert(&key.text)).collect();
        for (key, value) in entries {
            let is_kept = is_kept.pop().unwrap_or_default();
            let want = want.filter(|_| is_kept).and_then(|want| match want.ty.inner() {
                Type::Map(value) => want.part(value),
                Type::Shape { fields, .. } => {
                    want.part(&fields.iter().find(|it| it.0 == key.text)?.1)
                }
                _ => None,
            });
            let found = self.value(value, want);
            if is_kept && entries.len() <= MOST_MEMBERS {
                fields.push((key.text.clone(), found.ty.shallow()));
            }
        }
        if entries.len() > MOST_MEMBERS {
            return Known::of(Kinds::MAP);
        }
        Known::evident(Type::Shape { fields: fields.into(), is_closed: true })
    }

    fn reply(&self, ai: &Ai) -> Known {
        let is_stream = ai.clauses.iter().any(|clause| matches!(clause, AiClause::Stream));
        match &ai.output {
            Some(output) if !is_stream => Known::stated(closed(self.accepted_by(output))),
            _ => Known::ANY,
        }
    }

    fn attempt(&mut self, Try { body, catch, finally }: &'a Try, want: Option<Want>) -> Known {
        let value = self.block_value(body, want);
        let caught = catch.as_ref().map(|catch| self.block_value(&catch.body, want));
        finally.iter().for_each(|finally| self.block(finally));
        match caught {
            Some(caught) => value.or(caught),
            None if value.ty.kinds().is_empty() => Known::ANY,
            None => value.or(Known::of(Kinds::NULL)),
        }
    }

    fn returning(&mut self, value: Option<&'a Expr>, whole: &Expr) -> Known {
        let annotation = self.current.as_ref().and_then(|it| it.annotation.clone());
        let want = annotation.as_ref().and_then(|it| Want::new(it, Owner::Result));
        let value = match value {
            Some(value) => self.value(value, want),
            None => self.require(Known::of(Kinds::NULL), whole.span, want),
        };
        if let Some(current) = &mut self.current {
            current.returned = value.or(current.returned.clone());
        }
        Known::NEVER
    }
}

/// A reply is rebuilt from its type, so its shapes have no other fields.
fn closed(ty: Type) -> Type {
    let within = |inner: &Type| Arc::new(closed(inner.clone()));
    match &ty {
        Type::Optional(inner) => Type::Optional(within(inner)),
        Type::List(item) => Type::List(within(item)),
        Type::Map(value) => Type::Map(within(value)),
        Type::Shape { fields, .. } => {
            let fields = fields.iter().map(|(name, ty)| (name.clone(), closed(ty.clone())));
            Type::Shape { fields: fields.collect(), is_closed: true }
        }
        _ => ty,
    }
}
