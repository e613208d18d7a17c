//! What the host has said about one member, and the Ecko types of its Rust types.

use std::any::type_name;

use crate::HostFn;

/// The Rust types of a function's parameters and result, by their names. Empty if unknown.
#[derive(Default)]
pub struct RustTypes {
    pub(crate) parameters: Vec<&'static str>,
    pub(crate) result: &'static str,
}

impl RustTypes {
    pub(crate) fn of<R>(parameters: &[&'static str]) -> RustTypes {
        RustTypes { parameters: parameters.to_vec(), result: type_name::<R>() }
    }
}

/// Nothing in it is looked at until the definitions are written.
#[derive(Clone)]
pub(crate) struct Declaration {
    /// The name, and whatever parameters and annotations follow it.
    head: String,
    pub(crate) doc: String,
    pub(crate) rust_types: fn() -> RustTypes,
}

impl Declaration {
    pub(crate) fn new(head: &str) -> Declaration {
        Declaration { head: head.to_owned(), doc: String::new(), rust_types: RustTypes::default }
    }

    pub(crate) fn of_function<Kind, F: HostFn<Kind>>(head: &str, _: &F) -> Declaration {
        Declaration { rust_types: F::rust_types, ..Declaration::new(head) }
    }

    pub(crate) fn of_field<R>(head: &str) -> Declaration {
        Declaration { rust_types: || RustTypes::of::<R>(&[]), ..Declaration::new(head) }
    }

    pub(crate) fn name(&self) -> &str {
        self.split().0
    }

    /// The name, and the rest of the head.
    pub(crate) fn split(&self) -> (&str, &str) {
        self.head.split_at(self.head.find(['(', ':', ' ']).unwrap_or(self.head.len()))
    }
}

/// Finds the annotation for a Rust type, going by its name: serde tells the shape of a result only
/// when there is a value. A name that is not known here gives `Any`, which is never wrong.
pub(crate) struct Annotator {
    /// The Rust name and the Ecko name of each host type.
    pub(crate) host_types: Vec<(&'static str, &'static str)>,
}

impl Annotator {
    /// [`Annotator::annotation`] for what a function returns, where an `Err` is thrown.
    pub(crate) fn result(&self, rust: &str) -> String {
        match parts(rust) {
            ("core::result::Result", arguments) => self.result(arguments[0]),
            _ => self.annotation(rust),
        }
    }

    pub(crate) fn annotation(&self, rust: &str) -> String {
        let rust = rust.trim_start_matches('&');
        if let Some((_, name)) = self.host_types.iter().find(|(known, _)| *known == rust) {
            return (*name).to_owned();
        }
        let (path, arguments) = parts(rust);
        let (home, _) = path.split_once("::").unwrap_or(("core", ""));
        if !["alloc", "core", "std", "ecko", "rust_decimal"].contains(&home) {
            return "Any".to_owned();
        }
        let name = match (path.rsplit("::").next().unwrap_or_default(), &arguments[..]) {
            ("i8" | "i16" | "i32" | "i64" | "i128" | "isize", _) => "Int",
            ("u8" | "u16" | "u32" | "u64" | "u128" | "usize", _) => "Int",
            ("f32" | "f64", _) => "Float",
            ("bool", _) => "Bool",
            ("String" | "str" | "char", _) => "String",
            ("Decimal", _) => "Decimal",
            ("Callback" | "Function", _) => "Fn",
            ("Arc" | "Box" | "Cow" | "Instance" | "Rc", [.., inner]) => {
                return self.annotation(inner);
            }
            ("Option", [inner]) => match self.annotation(inner) {
                any if any == "Any" => "Any",
                inner => return format!("{}?", inner.trim_end_matches('?')),
            },
            ("[" | "BTreeSet" | "HashSet" | "Vec" | "VecDeque", [item, ..]) => {
                return format!("List<{}>", self.annotation(item));
            }
            ("(", [_, ..]) => "List",
            ("BTreeMap" | "HashMap", [_, value, ..]) => {
                return format!("Map<String, {}>", self.annotation(value));
            }
            _ => "Any",
        };
        name.to_owned()
    }
}

/// A type's path and arguments. The path of a tuple or an array is its opening bracket.
fn parts(rust: &str) -> (&str, Vec<&str>) {
    let Some(open) = rust.find(['<', '(', '[']) else { return (rust, Vec::new()) };
    let mut depth = 0;
    let ends_argument = |letter| {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        depth == 0 && matches!(letter, ',' | ';')
    };
    let arguments = rust[open + 1..rust.len() - 1].split(ends_argument).map(str::trim);
    (&rust[..open.max(1)], arguments.filter(|argument| !argument.is_empty()).collect())
}
