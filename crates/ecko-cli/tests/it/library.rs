//! The book's library reference, which is made from the declarations of the natives and from the
//! exports of the modules' Ecko parts. `UPDATE=1` rewrites it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ecko::native::{Native, NativeModule};
use ecko_stdlib::{BUILTINS, MODULES};
use ecko_syntax::ast::StatementKind;
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source};

const INTRODUCTION: &str = "\
The builtins are in scope everywhere. A module is imported by name: `import std.json`.

In a signature, `name?` may be left out and `...name` takes any number of arguments. What follows a
`;` is an option, which is passed by name: `json.encode(value, pretty: true)`. A wrong type or count
raises `bug`.

| Type | Accepts |
|---|---|
| `Seq` | A list or a range |
| `Data` | A string, as UTF-8, or bytes |
| `Count` | An int of 0 or more |
| `Millis` | An int of 0 or more, in milliseconds |
| `Float` | A float or an int |
| `Number` | An int, a float or a decimal |
";

const ABOUT_BUILTINS: &str = "\
These are in scope everywhere. A file may declare the same name, and the builtin is then still
`core.name`. None changes its arguments: `push`, `sort` and the like return the new collection.";

/// The builtins, or a module.
pub struct Page {
    pub title: &'static str,
    pub doc: &'static str,
    pub functions: Vec<Function>,
}

pub struct Function {
    pub name: String,
    signature: String,
    pub doc: String,
}

pub fn book() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../book/src")
}

/// Whether scripts can call it, and not only its module's Ecko part.
pub fn is_public(native: &Native) -> bool {
    !native.short_name().starts_with('_')
}

pub fn pages() -> Vec<Page> {
    let page = |title, doc, mut functions: Vec<Function>| {
        functions.sort_by(|a, b| a.name.cmp(&b.name));
        Page { title, doc, functions }
    };
    let mut pages = vec![page("Builtins", ABOUT_BUILTINS, BUILTINS.iter().map(describe).collect())];
    pages.extend(MODULES.iter().chain([&&ecko_test::MODULE]).map(|module| {
        let natives = module.all_natives().filter(|native| is_public(native)).map(describe);
        page(module.name, module.doc, natives.chain(exports(module)).collect())
    }));
    pages.sort_by_key(|page| page.title);
    pages
}

fn describe(native: &Native) -> Function {
    let needs =
        native.needs.map(|capability| format!("\nNeeds `{capability}`.\n")).unwrap_or_default();
    Function {
        name: native.signature.name.to_owned(),
        signature: native.signature.to_string(),
        doc: format!("{}{needs}", native.signature.doc),
    }
}

fn exports(module: &NativeModule) -> Vec<Function> {
    let source = Source::new(module.name, module.source.unwrap_or_default());
    let (file, errors) = ecko_syntax::parse(&source, DEFAULT_MAX_DEPTH);
    assert!(errors.is_empty(), "{} does not parse", module.name);
    let exported = file.body.statements.iter().filter(|statement| statement.exported);
    let functions = exported.filter_map(|statement| {
        let StatementKind::Function(function) = &statement.kind else { return None };
        let name = function.name.as_ref()?;
        let head = &source.text()[name.span.end as usize..function.body.span.start as usize];
        let name = format!("{}.{}", module.name.trim_start_matches("std."), name.text);
        let doc = file.doc(&source, statement).unwrap_or_default() + "\n";
        Some(Function {
            signature: format!("{name}{}", head.trim_end_matches([' ', '=', '\n'])),
            name,
            doc,
        })
    });
    functions.collect()
}

impl Page {
    fn file(&self) -> String {
        format!("{}.md", self.title.trim_start_matches("std.").to_lowercase())
    }

    fn markdown(&self) -> String {
        let mut text = format!("# {}\n\n{}\n", self.title, self.doc.trim());
        for Function { name, signature, doc } in &self.functions {
            text += &format!("\n## {name}\n\n`{signature}`\n\n{doc}");
        }
        text
    }
}

/// What each file should hold, by its path in the book.
fn reference(summary: &str) -> BTreeMap<String, String> {
    const NOTE: &str = "<!-- Made from the doc comments in stdlib. To refresh it: UPDATE=1 cargo test -p ecko-cli library -->";
    let (mut files, mut index) = (
        BTreeMap::new(),
        format!("# The library\n\n{INTRODUCTION}\n| Page | About |\n|---|---|\n"),
    );
    let mut contents = "- [The library](library/index.md)\n".to_owned();
    for page in pages() {
        let (title, file) = (page.title, page.file());
        let doc = page.doc.split_whitespace().collect::<Vec<_>>().join(" ");
        index += &format!(
            "| [{title}]({file}) | {} |\n",
            doc.split_inclusive(". ").next().unwrap_or_default().trim()
        );
        contents += &format!("  - [{title}](library/{file})\n");
        files.insert(format!("library/{file}"), format!("{NOTE}\n\n{}", page.markdown()));
    }
    files.insert("library/index.md".to_owned(), format!("{NOTE}\n\n{index}"));

    let is_other = |line: &&str| !line.contains("](library/");
    let lines: Vec<_> = summary.split_inclusive('\n').collect();
    let (before, after) = lines.split_at(lines.iter().copied().take_while(is_other).count());
    let after: String = after.iter().copied().filter(is_other).collect();
    files.insert("SUMMARY.md".to_owned(), before.concat() + &contents + &after);
    files
}

#[test]
fn the_reference_is_up_to_date() {
    let read = |file: &str| {
        fs::read_to_string(book().join(file)).unwrap_or_default().replace("\r\n", "\n")
    };
    let wanted = reference(&read("SUMMARY.md"));
    let directory = book().join("library");
    if std::env::var_os("UPDATE").is_some_and(|value| value == "1") {
        _ = fs::remove_dir_all(&directory);
        fs::create_dir(&directory).unwrap();
        wanted.iter().for_each(|(file, text)| fs::write(book().join(file), text).unwrap());
    }
    let present = fs::read_dir(directory).unwrap();
    let present = present.map(|entry| format!("library/{}", entry.unwrap().file_name().display()));
    let mut stale: Vec<_> = present.filter(|file| !wanted.contains_key(file)).collect();
    stale.extend(
        wanted.iter().filter(|(file, text)| read(file) != **text).map(|(file, _)| file.clone()),
    );
    assert!(
        stale.is_empty(),
        "stale pages: {stale:?}\nrun: UPDATE=1 cargo test -p ecko-cli library"
    );
}
