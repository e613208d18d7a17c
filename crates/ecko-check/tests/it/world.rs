//! A small environment: a few builtins, some standard modules, and the files of a case.

use std::collections::HashMap;
use std::sync::Arc;

use ecko_check::ParameterKind::{Named, Optional, Required, Rest};
use ecko_check::{Environment, Interface, Member, ParameterInfo, Signature, resolve};
use ecko_syntax::ast::ImportPath;
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source, parse};

macro_rules! native {
    ($name:literal ($($kind:ident $parameter:ident: $accepts:literal),*) -> $returns:literal) => {
        Member::Native(Signature {
            name: $name,
            parameters: &[$(ParameterInfo { name: stringify!($parameter), kind: $kind, accepts: $accepts }),*],
            returns: $returns,
            doc: "",
        })
    };
}

const BUILTINS: &[(&str, Member)] = &[
    ("print", native!("print"(Rest values: "Any") -> "Null")),
    ("error", native!("error"(Required value: "Any") -> "Null")),
    ("len", native!("len"(Required value: "Any") -> "Int")),
    ("take", native!("take"(Required items: "Seq", Required count: "Int") -> "List")),
    ("map", native!("map"(Required items: "Seq", Required f: "Fn") -> "List")),
    ("pmap", native!("pmap"(Required items: "Seq", Required f: "Fn") -> "List")),
    ("filter", native!("filter"(Required items: "Seq", Required f: "Fn") -> "List")),
    ("first", native!("first"(Required items: "Any") -> "Any")),
    ("enumerate", native!("enumerate"(Required items: "Any") -> "List")),
    ("push", native!("push"(Required list: "Any", Required item: "Any") -> "Any")),
    ("has", native!("has"(Required map: "Any", Required key: "Any") -> "Bool")),
    ("secret", native!("secret"(Required value: "Any") -> "Secret")),
    ("core", Member::Value),
    ("Ok", Member::Value),
    ("earlier", Member::Mutable),
];
const OS: &[(&str, Member)] = &[("env", native!("os.env"(Required name: "String") -> "String?"))];
const JSON: &[(&str, Member)] = &[
    (
        "encode",
        native!("json.encode"(Required value: "Any", Optional depth: "Int", Named indent: "Int") -> "String"),
    ),
    ("decode", native!("json.decode"(Required text: "String", Named into: "Any") -> "Any")),
];
const TEST: &[(&str, Member)] = &[
    ("err", native!("test.err"(Required f: "Fn") -> "Any")),
    ("eq", native!("test.eq"(Required actual: "Any", Required expected: "Any") -> "Null")),
];
const GEO: &[(&str, Member)] = &[("Pin", Member::Value), ("near", Member::Value)];

pub struct World(HashMap<String, Arc<Interface>>);

impl World {
    pub fn new() -> World {
        let modules = [
            ("std.os", OS),
            ("std.json", JSON),
            ("std.test", TEST),
            ("geo.ecko", GEO),
            ("std.defaults", GEO),
        ];
        let module = |(name, members): (&str, &[(&str, Member)])| {
            (name.to_owned(), Arc::new(members.iter().copied().collect()))
        };
        World(modules.into_iter().map(module).collect())
    }

    /// Adds the files that `text` starts with, each between `# file NAME` and `# end`, and gives
    /// what follows them.
    pub fn with_files(mut text: &str) -> (World, &str) {
        let mut world = World::new();
        while let Some((name, rest)) =
            text.strip_prefix("# file ").and_then(|it| it.split_once('\n'))
            && let Some((code, rest)) = rest.split_once("# end\n")
        {
            let source = Source::new(name, code);
            let (file, _) = parse(&source, DEFAULT_MAX_DEPTH);
            let (resolution, _) = resolve(&source, &file, &world, false);
            let interface = Interface::of(&source, &file, &resolution, &world);
            world.0.insert(name.to_owned(), Arc::new(interface));
            text = rest;
        }
        (world, text)
    }
}

impl Environment for World {
    fn builtin(&self, name: &str) -> Option<Member> {
        BUILTINS.iter().find(|(known, _)| *known == name).map(|(_, member)| *member)
    }

    fn builtin_names(&self) -> Vec<String> {
        BUILTINS.iter().map(|(name, _)| name.to_string()).collect()
    }

    fn interface(&self, path: &ImportPath) -> Option<&Arc<Interface>> {
        self.0.get(path.written())
    }

    fn offers_module(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }
}
