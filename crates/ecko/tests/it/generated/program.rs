//! A program in its two forms, and what the generator knows while it writes one.
//!
//! Both forms come from one text and have the same lines. `«e»` is `e` in the plain form and
//! `keep(e)` in the opaque one. Text in `⟨⟩` is only in the first, and text in `‹›` in the second.

use fastrand::Rng;

const PRELUDE: &str = "import std.fmt
type Bag { n: Int, items: List<Int> = [], name: String = \"unnamed bag\" }
type Shape = Dot | Line { n: Int } | Path { items: List, name: String }
fn noted(value) { print(type_of(value)); value }
fn worn(value, key) = reduce(0..5, fn(v, _) [v, set(v, key, v[key])][1], value)
template listed(items, last) = \"{for item in items}{if item}{last}{else}{items}{end}{end}{last}\"
";

pub struct Program(String);

impl Program {
    pub fn generate(seed: u64) -> Program {
        let mut random = Rng::with_seed(seed);
        let mut kinds = KINDS.to_vec();
        // With few kinds, variables meet each other more often.
        random.shuffle(&mut kinds);
        kinds.truncate(random.usize(1..5));
        kinds.extend(random.bool().then_some(Kind::List));
        let wildness = [0, 0, 1, 4][random.usize(..4)];
        let largeness = [0, 10, 60][random.usize(..3)];
        let annotated = [5, 15, 80][random.usize(..3)];
        let (scope, names, fuel) = (Scope::default(), 0, random.i32(30..200));
        let mut writer =
            Writer { random, kinds, wildness, largeness, annotated, scope, names, fuel };
        let is_global = writer.chance(35);
        writer.scope.result = (!is_global).then_some(Kind::Int);
        let body = writer.main();
        Program(match is_global {
            true => format!("{PRELUDE}{body}"),
            false => format!("{PRELUDE}fn main() {{\n{body}}}\nprint(main())\n"),
        })
    }

    pub fn plain(&self) -> String {
        self.without('‹', '›').replace(['«', '»', '⟨', '⟩'], "")
    }

    pub fn opaque(&self) -> String {
        self.without('⟨', '⟩').replace(['‹', '›'], "").replace('«', "keep(").replace('»', ")")
    }

    fn without(&self, open: char, close: char) -> String {
        let mut depth = 0;
        let is_outside = |&next: &char| {
            depth += i32::from(next == open) - i32::from(next == close);
            depth == 0 && next != close
        };
        self.0.chars().filter(is_outside).collect()
    }

    /// Takes out lines for as long as the program still `fails`.
    pub fn shrink(mut self, fails: impl Fn(&Program) -> bool) -> Program {
        let mut start = 0;
        let mut has_shrunk = false;
        while start < self.0.lines().count() {
            let lines: Vec<&str> = self.0.lines().collect();
            let balanced = (start + 1..=lines.len()).filter(|&end| {
                let cut = lines[start..end].concat();
                cut.matches('{').count() == cut.matches('}').count()
            });
            let cut = |end| Program([&lines[..start], &lines[end..]].concat().join("\n"));
            match balanced.take(2).map(cut).find(&fails) {
                Some(smaller) => (self, has_shrunk) = (smaller, true),
                None => start += 1,
            }
        }
        if has_shrunk { self.shrink(fails) } else { self }
    }
}

/// What a variable or expression is meant to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Int,
    Float,
    Decimal,
    Bool,
    Text,
    /// Of ints.
    List,
    /// A list of lists.
    Grid,
    /// From text to ints.
    Counts,
    /// From text to lists.
    Groups,
    /// A map with the fields of a `Bag`.
    Record,
    Bag,
    Shape,
    /// From an int to a list.
    Closure,
}

pub const KINDS: [Kind; 13] = {
    use Kind::*;
    [Int, Float, Decimal, Bool, Text, List, Grid, Counts, Groups, Record, Bag, Shape, Closure]
};

impl Kind {
    pub fn annotation(self) -> &'static str {
        match self {
            Kind::Int => "Int",
            Kind::Float => "Float",
            Kind::Decimal => "Decimal",
            Kind::Bool => "Bool",
            Kind::Text => "String",
            Kind::List => "List<Int>",
            Kind::Grid => "List<List<Int>>",
            Kind::Counts => "Map<String, Int>",
            Kind::Groups => "Map<String, List<Int?>>",
            Kind::Record => "{ n: Int, items: List<Int> }",
            Kind::Bag => "Bag",
            Kind::Shape => "Shape?",
            Kind::Closure => "Fn",
        }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: Kind,
    pub is_mutable: bool,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Kind>,
    pub result: Kind,
}

/// What can be named, and which jumps can be made.
#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub result: Option<Kind>,
    pub in_loop: bool,
    pub depth: usize,
}

pub struct Writer {
    pub random: Rng,
    /// The kinds of this program's variables.
    kinds: Vec<Kind>,
    /// The percentage of expressions that are of the wrong kind.
    pub wildness: u32,
    /// The percentage of new collections that are large.
    pub largeness: u32,
    /// The percentage of variables, parameters and results that have an annotation.
    pub annotated: u32,
    pub scope: Scope,
    names: usize,
    /// Roughly how many more compound parts there may be.
    fuel: i32,
}

impl Writer {
    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn kind(&mut self) -> Kind {
        self.pick(&self.kinds.clone())
    }

    /// Whether there is room for one more compound part.
    pub fn spend(&mut self) -> bool {
        self.fuel -= 1;
        self.fuel > 0 && self.scope.depth < 6
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn bind(&mut self, kind: Kind, is_mutable: bool) -> String {
        let name = self.fresh("v");
        self.scope.variables.push(Variable { name: name.clone(), kind, is_mutable });
        name
    }

    pub fn variable(&mut self, fits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let fitting: Vec<_> = self.scope.variables.iter().filter(|it| fits(it)).cloned().collect();
        let recent = if self.chance(50) { fitting.len().saturating_sub(2) } else { 0 };
        self.random.choice(&fitting[recent..]).cloned()
    }

    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Writer) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        let written = write(self);
        self.scope = outer;
        written
    }

    /// Writes the inside of a function that gives `result`.
    pub fn in_function<T>(&mut self, result: Kind, write: impl FnOnce(&mut Writer) -> T) -> T {
        self.scoped(|this| {
            (this.scope.result, this.scope.in_loop) = (Some(result), false);
            // Only a function that captures nothing can be called speculatively.
            if this.chance(35) {
                this.scope.variables.clear();
            }
            write(this)
        })
    }
}
