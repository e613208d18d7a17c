//! Strings with holes, and templates.

use ecko_syntax::Span;
use ecko_syntax::ast::BinaryOp;

use super::loops::each;
use super::statement::Binder;
use super::{Boxed, Flow, Frame, Node, Operand};
use crate::value::Owned;
use crate::{Str, Value, Vm, ops};

/// Text that starts with a string this long is appended to it, in place if it is not shared. Text
/// before a string that dwarfs it is put in front of that.
const LONG: usize = 64;

pub(crate) enum Part {
    Plain(Str),
    Hole(Operand),
    Input(Operand),
    For { source: Operand, binder: Binder, body: Box<[Part]> },
    If { condition: Boxed, then: Box<[Part]>, otherwise: Box<[Part]> },
}

pub(crate) struct Text {
    pub(crate) parts: Box<[Part]>,
    pub(crate) span: Span,
}

impl Text {
    #[inline(always)]
    fn show(&self, value: &Value, out: &mut String, vm: &mut Vm) -> Flow<()> {
        let shown = vm.display(value, out);
        vm.at(self.span, shown)
    }

    fn write(&self, parts: &[Part], out: &mut String, vm: &mut Vm, frame: Frame) -> Flow<()> {
        for part in parts {
            match part {
                Part::Plain(text) => text.append_to(out),
                Part::Hole(hole) => self.show(&hole.eval(vm, frame)?.held(), out, vm)?,
                Part::Input(input) => {
                    let mut text = String::new();
                    self.show(&input.eval(vm, frame)?, &mut text, vm)?;
                    fence(&text, out);
                }
                Part::For { source, binder, body } => {
                    each(&source.eval(vm, frame)?, binder, self.span, vm, frame, |vm| {
                        vm.tick(&self.span)?;
                        let reserved = vm.runtime.reserve(out.len());
                        vm.at(self.span, reserved)?;
                        self.write(body, out, vm, frame).map(|()| true)
                    })?;
                }
                Part::If { condition, then, otherwise } => {
                    self.write(
                        if condition.test(vm, frame)? { then } else { otherwise },
                        out,
                        vm,
                        frame,
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// Writes `text` between input tags that it cannot close or open itself.
fn fence(text: &str, out: &mut String) {
    let mut pieces = text.split('<');
    out.push_str("<input>");
    out.extend(pieces.next());
    for piece in pieces {
        let name = piece.strip_prefix('/').unwrap_or(piece);
        let is_tag = name.get(..5).is_some_and(|word| word.eq_ignore_ascii_case("input"))
            && name[5..].trim_start().starts_with('>');
        out.push_str(if is_tag { "&lt;" } else { "<" });
        out.push_str(piece);
    }
    out.push_str("</input>");
}

impl Text {
    /// What is in `out`, then the string `long`, and then the `rest`, without a copy of that string.
    #[inline(never)]
    fn around(
        &self,
        mut long: Owned,
        rest: &[Part],
        out: &mut String,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        if !out.is_empty() {
            let joined = ops::binary(BinaryOp::Add, out.as_str().into(), &long, &vm.runtime);
            long = vm.at(self.span, joined)?.held();
            out.clear();
        }
        self.write(rest, out, vm, frame)?;
        let appended = ops::add_to(&mut long, &out.as_str().into(), &vm.runtime);
        vm.at(self.span, appended).map(|()| long.into_inner())
    }
}

impl Node for Text {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        vm.with_buffer(|vm, out| {
            let mut parts = self.parts.iter();
            while let Some(part) = parts.next() {
                match part {
                    Part::Plain(text) => text.append_to(out),
                    Part::Hole(hole) => {
                        let value = hole.eval(vm, frame)?.held();
                        if let Value::Str(text) = &*value
                            && text.len() >= LONG
                            && (out.is_empty() || text.dwarfs(out.len()))
                        {
                            return self.around(value, parts.as_slice(), out, vm, frame);
                        }
                        self.show(&value, out, vm)?;
                    }
                    other => self.write(std::slice::from_ref(other), out, vm, frame)?,
                }
            }
            Ok(out.as_str().into())
        })
    }
}
