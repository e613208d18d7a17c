//! The programs in `programs/`, which several suites run. To add one, add its Ecko and Lua files.
//!
//! Each is written once in Ecko, with annotations. The other forms are derived from that source.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ecko_syntax::ast::{File, StatementKind, Type, Variant};
use ecko_syntax::visit::Visitor;
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source, parse};

use crate::job::{Job, Tool};
use crate::race::Bench;

/// The least number of lines in an application.
const APPLICATION_LINES: usize = 100;

pub struct Program {
    pub name: String,
    source: Arc<Source>,
    tree: File,
}

fn directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs")
}

impl Program {
    /// The kernels and then the applications, each by name.
    pub fn all() -> Result<Vec<Program>> {
        let mut programs = Vec::new();
        for entry in directory().read_dir()? {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".ecko") {
                programs.push(Program::new(name, &fs::read_to_string(entry.path())?)?);
            }
        }
        programs.sort_by_cached_key(|program| (program.is_application(), program.name.clone()));
        Ok(programs)
    }

    pub fn selected(bench: &Bench) -> Result<Vec<Program>> {
        Ok(Program::all()?.into_iter().filter(|program| bench.selects(&program.name)).collect())
    }

    fn new(name: &str, text: &str) -> Result<Program> {
        let source = Source::new(name, text);
        let (tree, problems) = parse(&source, DEFAULT_MAX_DEPTH);
        ensure!(problems.is_empty(), "{name} does not parse: run `ecko check` on it");
        Ok(Program { name: name.to_owned(), source, tree })
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// An application does a whole job in a hundred lines or more. The rest are kernels: a few
    /// loops or functions that each stress one thing.
    pub fn is_application(&self) -> bool {
        self.text().lines().count() >= APPLICATION_LINES
    }

    /// Runs the program, or its twin in the tool's language if it has one.
    pub fn job(&self, tool: Tool) -> Option<Job> {
        let (options, extensions): (&[&str], &[&str]) = match tool {
            Tool::LuaJit => (&["-joff"], &["jit.lua", "lua"]),
            Tool::Lua => (&[], &["lua"]),
            Tool::Luau => (&["-O2"], &["lua"]),
            Tool::Python => (&[], &["py"]),
            Tool::Rhai => (&["--run-rhai"], &["rhai"]),
            _ => (&[], &["ecko"]),
        };
        let mut files = extensions.iter().map(|extension| format!("{}.{extension}", self.name));
        let file = files.find(|file| directory().join(file).exists())?;
        Some(Job::new(tool, &directory(), &[options, &[&file]].concat()))
    }

    /// The source with no annotation on any variable, parameter or result. Declared types stay whole.
    pub fn without_annotations(&self) -> Result<String> {
        let mut found = Annotations(Vec::new());
        found.block(&self.tree.body);
        found.0.sort_by_key(|range| range.start);
        let (mut plain, mut from) = (String::new(), 0);
        for annotation in found.0 {
            let before = self.text()[from..annotation.start].trim_end();
            let kept = before.strip_suffix(':').or(before.strip_suffix(" ->"));
            plain += kept.with_context(|| format!("{}: a type follows `{before}`", self.name))?;
            from = annotation.end;
        }
        Ok(plain + &self.text()[from..])
    }

    /// The source with all that follows its last declaration made the body of a function, `name`.
    pub fn with_work_in(&self, name: &str) -> String {
        let last_declaration = self.tree.body.statements.iter().rfind(|statement| {
            use StatementKind::{Function, Import, Type};
            matches!(statement.kind, Function(_) | Import(_) | Type(_))
        });
        let end = last_declaration.map_or(0, |statement| statement.span.range().end);
        let (declarations, work) = self.text().split_at(end);
        format!("{declarations}\nfn {name}() {{\n{work}}}\n")
    }
}

/// Where the outermost types stand, outside `type` declarations.
struct Annotations(Vec<Range<usize>>);

impl<'a> Visitor<'a> for Annotations {
    fn annotation(&mut self, annotation: &'a Type) {
        self.0.push(annotation.span.range());
    }

    fn variant(&mut self, _: &'a Variant) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotations_are_removed_everywhere_but_in_declared_types() {
        let annotated = "type Pin { x: Int, note: String? }\n\
            fn f(a: List<Int>?, b: { n: Int } = { n: 1 }) -> Pin = Pin(1)\n\
            mut m: Map<String, Int> = { k: 1 }\n\
            print(\"{map([1], fn(n: Int) n)}\")\n";
        let plain = "type Pin { x: Int, note: String? }\n\
            fn f(a, b = { n: 1 }) = Pin(1)\n\
            mut m = { k: 1 }\n\
            print(\"{map([1], fn(n) n)}\")\n";
        assert_eq!(Program::new("p", annotated).unwrap().without_annotations().unwrap(), plain);
    }

    #[test]
    fn every_program_has_its_lua_twin_and_its_derived_forms() {
        for program in Program::all().unwrap() {
            let name = &program.name;
            assert!(program.job(Tool::Lua).is_some(), "{name} has no Lua twin");
            let plain = program.without_annotations().unwrap();
            assert_ne!(plain, program.text(), "{name} has no annotations");
            Program::new(name, &plain).unwrap();
            Program::new(name, &program.with_work_in("work")).unwrap();
        }
    }
}
