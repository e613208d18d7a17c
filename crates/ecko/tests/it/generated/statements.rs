//! Statements, blocks and functions. Every loop and every recursion is bounded.

use super::program::{Function, Kind, Variable, Writer};

/// The steps that lead into a value, and what each finds there.
fn parts(kind: Kind) -> &'static [(&'static str, Kind)] {
    match kind {
        Kind::List => &[("[0]", Kind::Int), ("[-1]", Kind::Int)],
        Kind::Grid => &[("[0]", Kind::List), ("[1]", Kind::List)],
        Kind::Counts => &[(".a", Kind::Int), (r#"["b"]"#, Kind::Int)],
        Kind::Groups => &[(".a", Kind::List), (r#"["b"]"#, Kind::List)],
        Kind::Record | Kind::Bag => {
            &[(".n", Kind::Int), (".items", Kind::List), (".name", Kind::Text)]
        }
        _ => &[],
    }
}

fn show(name: &str) -> String {
    format!("print(fmt.inspect(«{name}»))\n")
}

impl Writer {
    pub fn main(&mut self) -> String {
        let mut text: String = (0..3).map(|_| self.declaration() + "\n").collect();
        text.extend((0..self.random.u32(..3)).map(|_| self.function() + "\n"));
        text.extend((0..self.random.u32(3..10)).map(|_| self.statement() + "\n"));
        // A variable that is not shown has its last use further up.
        for variable in self.scope.variables.clone() {
            text.extend(self.chance(60).then(|| show(&variable.name)));
        }
        text
    }

    pub fn block(&mut self, value: Option<Kind>) -> String {
        self.scoped(|this| {
            let count = this.random.u32(u32::from(value.is_none())..4);
            let statements: String = (0..count).map(|_| this.statement() + "\n").collect();
            let last = value.map_or(String::new(), |kind| this.result(kind) + "\n");
            format!("{{\n{statements}{last}}}")
        })
    }

    /// What a block or function gives, which is often a change to one of its variables.
    fn result(&mut self, kind: Kind) -> String {
        match self.variable(|it| it.kind == kind).filter(|_| self.chance(50)) {
            Some(variable) => self.change(kind, Some(&format!("«{}»", variable.name))),
            None => self.expression(kind),
        }
    }

    fn statement(&mut self) -> String {
        let choices = if self.spend() { 28 } else { 13 };
        match self.random.u32(..choices) {
            0..7 => self.assignment().unwrap_or_else(|| self.declaration()),
            7..10 => self.declaration(),
            10..12 => self.variable(|_| true).map_or("print(0)".into(), |it| show(&it.name)),
            12..15 => format!("if {} {{\n{}\n}}", self.expression(Kind::Bool), self.jump()),
            15 => format!("unless {} {}", self.expression(Kind::Bool), self.block(None)),
            16 => {
                let condition = self.expression(Kind::Bool);
                format!("if {condition} {} else {}", self.block(None), self.block(None))
            }
            17..20 => self.repetition(),
            20..22 => self.attempt(None),
            22 => self.choice(None),
            23 => self.function(),
            25 | 26 => self.pure_function(),
            24 => self.function_group(),
            _ => {
                let kind = self.kind();
                format!("print(fmt.inspect({}))", self.expression(kind))
            }
        }
    }

    fn jump(&mut self) -> String {
        let before =
            if self.chance(30) { self.assignment().unwrap_or_default() } else { "".into() };
        let result = self.scope.result;
        let jump = match result {
            _ if self.scope.in_loop && self.chance(70) => self.pick(&["break", "continue"]).into(),
            Some(kind) if self.scope.depth > 0 && self.chance(80) => {
                format!("return {}", self.result(kind))
            }
            _ if self.scope.depth > 0 && self.chance(40) => r#"error("thrown")"#.into(),
            _ => "print(1)".into(),
        };
        format!("{before}\n{jump}")
    }

    pub fn annotation(&mut self, before: &str, kind: Kind) -> String {
        if self.chance(self.annotated) {
            format!("{before}{}", kind.annotation())
        } else {
            String::new()
        }
    }

    fn declaration(&mut self) -> String {
        let (mut kind, is_mutable) = (self.kind(), self.chance(70));
        let word = if is_mutable { "mut" } else { "let" };
        let value = match self.place(|_| true).filter(|_| self.chance(30)) {
            Some((root, path, found)) => {
                kind = found;
                format!("««{root}»{path}»")
            }
            None => self.result(kind),
        };
        if self.chance(8) {
            let other = self.expression(kind);
            let names = [self.bind(kind, is_mutable), self.bind(kind, is_mutable)].join(", ");
            return format!("{word} ({names}) = [{value}, {other}]");
        }
        let name = match self.variable(|it| it.kind == kind) {
            Some(Variable { name, .. })
                if is_mutable && self.scope.depth > 0 && self.chance(10) =>
            {
                name
            }
            _ => self.bind(kind, is_mutable),
        };
        format!("{word} {name}{} = {value}", self.annotation(": ", kind))
    }

    /// A variable, a path into it, and the kind that is there.
    fn place(&mut self, fits: impl Fn(&Variable) -> bool) -> Option<(String, String, Kind)> {
        let Variable { name, mut kind, .. } = self.variable(fits)?;
        let mut path = String::new();
        while !parts(kind).is_empty() && self.chance(45) {
            let (step, inner) = self.pick(parts(kind));
            match self.variable(|it| it.kind == Kind::Int) {
                Some(index) if step == "[0]" && self.chance(30) => {
                    path += &format!("[{}{}]", index.name, self.pick(&["", " % 2", " % 2"]))
                }
                Some(index) if step == "[0]" && index.is_mutable && self.chance(20) => {
                    path += &format!("[{{ {0} += 1; {0} % 2 }}]", index.name)
                }
                _ if step.starts_with('[') && self.chance(15) => {
                    path += &format!("[noted({})]", &step[1..step.len() - 1])
                }
                _ if self.chance(self.wildness) => path += self.pick(&["[99]", ".gone"]),
                _ => path += step,
            }
            kind = inner;
        }
        Some((name, path, kind))
    }

    fn assignment(&mut self) -> Option<String> {
        let (root, path, kind) = self.place(|it| it.is_mutable)?;
        let old = format!("««{root}»{path}»");
        let operators: &[&str] = match kind {
            Kind::Int | Kind::Float | Kind::Decimal => &["+", "+", "-", "*"],
            Kind::Text | Kind::List | Kind::Grid => &["+"],
            _ => &[],
        };
        let other = self.variable(|it| it.is_mutable && it.kind == kind);
        let assignment = match (self.random.u32(..10), self.random.choice(operators), other) {
            (0..3, Some(operator), _) if !path.contains("noted") => {
                let value = self.expression(kind);
                match path.is_empty() {
                    true => format!("{root} ⟨{operator}=⟩‹= {old} {operator}› {value}"),
                    false => format!("{root}{path} {operator}= {value}"),
                }
            }
            (3, _, Some(Variable { name, .. })) if path.is_empty() && name != root => {
                format!("({root}, {name}) = «[«{name}», {}]»", self.change(kind, Some(&old)))
            }
            (4, _, Some(Variable { name, .. })) if path.is_empty() && name != root => {
                format!("({root}, {name}) = [{}, {}]", self.expression(kind), self.expression(kind))
            }
            (4..6, ..) => format!("{root}{path} = «{}»", self.expression(kind)),
            _ => format!("{root}{path} = «{}»", self.change(kind, Some(&old))),
        };
        Some(format!("‹«{root}»; ›{assignment}"))
    }

    fn repetition(&mut self) -> String {
        self.scoped(|this| {
            let head = match this.random.u32(..7) {
                0 => {
                    let (count, condition) = (this.fresh("n"), this.expression(Kind::Bool));
                    this.scope.in_loop = true;
                    let head = format!("mut {count} = 0\nwhile {count} < 3 and {condition} {{");
                    return format!("{head}\n{count} += 1{}", &this.block(None)[1..]);
                }
                1 => this.each("$l", &[Kind::Int]),
                2 => this.each("$g", &[Kind::List]),
                3 => this.each("$m", &[Kind::Text, Kind::List]),
                4 => this.each("enumerate($g)", &[Kind::Int, Kind::List]),
                _ => this.each("0..3", &[Kind::Int]),
            };
            this.scope.in_loop = true;
            format!("{head} {}", this.block(None))
        })
    }

    fn each(&mut self, source: &str, kinds: &[Kind]) -> String {
        let source = self.fill(source, Kind::Int, None);
        match &Vec::from_iter(kinds.iter().map(|&kind| self.bind(kind, false)))[..] {
            [name] => format!("for {name} in {source}"),
            names => format!("for ({}) in {source}", names.join(", ")),
        }
    }

    pub fn attempt(&mut self, value: Option<Kind>) -> String {
        let wildness = self.wildness;
        self.wildness += 6;
        let mut text = format!("try {}", self.block(value));
        self.wildness = wildness;
        let catches = self.chance(85);
        if catches {
            let report = r#"print("caught", get(e, "kind"), get(e, "message") ?? e)"#;
            text += &format!(" catch (e) {{\n{report}{}", &self.block(value)[1..]);
        }
        if !catches || self.chance(25) {
            text += &format!(" finally {}", self.block(None));
        }
        text
    }

    pub fn choice(&mut self, value: Option<Kind>) -> String {
        use Kind::*;
        // Each `?` binds a name of the next kind.
        type Arm = (&'static str, &'static [Kind]);
        const MATCHES: &[(Kind, &[Arm])] = &[
            (Int, &[("0", &[]), ("1.0", &[]), ("2", &[]), ("?", &[Int])]),
            (Int, &[("1", &[]), ("0", &[]), ("1", &[]), ("?", &[Int])]),
            (
                Shape,
                &[("Line(1)", &[]), ("Path(?, _)", &[List]), ("Line(?)", &[Int]), ("?", &[Shape])],
            ),
            (Text, &[(r#""a""#, &[]), (r#""fourteen bytes""#, &[]), ("?", &[Text])]),
            (List, &[("[]", &[]), ("[?, ?]", &[Int, Int]), ("[1, ?, _]", &[Int]), ("?", &[List])]),
            (Grid, &[("[?, [_, ?]]", &[List, Int]), ("[?, ?]", &[List, List])]),
            (Record, &[("{ items: ?, n: 1 }", &[List]), ("{ name: ?, items: ? }", &[Text, List])]),
            (Bag, &[("Bag(?, ?, _)", &[Int, List]), ("Bag { items: ? }", &[List])]),
            (Shape, &[("Dot", &[]), ("Line(?)", &[Int]), ("Path(?, ?)", &[List, Text])]),
        ];
        let (kind, arms) = self.pick(MATCHES);
        let mut text = format!("match {} {{\n", self.expression(kind));
        for (pattern, kinds) in arms {
            self.scoped(|this| {
                let bind =
                    |pattern: String, &kind| pattern.replacen('?', &this.bind(kind, false), 1);
                text += &kinds.iter().fold(pattern.to_string(), bind);
                if this.chance(40) {
                    text += &this.fill(" when $b", Bool, None);
                }
                text += &format!(" => {},\n", this.block(value));
            });
        }
        format!("{text}_ => {}\n}}", self.block(value))
    }

    fn function(&mut self) -> String {
        let (name, result) = (self.fresh("f"), self.kind());
        let mut parameters = Vec::from_iter(self.chance(80).then_some(result));
        for _ in 0..self.random.u32(..3) {
            parameters.push(if self.chance(50) { Kind::Int } else { self.kind() });
        }
        let text = self.in_function(result, |this| {
            let mut list: Vec<_> = parameters
                .iter()
                .map(|&kind| this.bind(kind, false) + &this.annotation(": ", kind))
                .collect();
            if this.chance(10) {
                let default = this.scoped(|this| {
                    this.scope.result = None;
                    this.expression(result)
                });
                list.push(format!("{} = {default}", this.bind(result, false)));
            }
            let contract = match this.variable(|it| it.kind == result) {
                Some(old) if this.chance(8) => format!("@ensures(result != [{}])\n", old.name),
                _ => String::new(),
            };
            let returns = this.annotation(" -> ", result);
            let body = match this.chance(40) {
                true => format!("= {}", this.result(result)),
                false => this.block(Some(result)),
            };
            format!("{contract}fn {name}({}){returns} {body}", list.join(", "))
        });
        self.scope.functions.push(Function { name, parameters, result });
        text
    }

    /// Two functions that call each other.
    fn function_group(&mut self) -> String {
        let (names, kind) = ([self.fresh("f"), self.fresh("f")], self.kind());
        let mut text = String::new();
        for (own, other) in [(&names[0], &names[1]), (&names[1], &names[0])] {
            text += &self.in_function(kind, |this| {
                let (value, count) = (this.bind(kind, false), this.bind(Kind::Int, false));
                let (between, next) = (this.scoped(Writer::statement), this.result(kind));
                format!(
                    "fn {own}({value}, {count}) {{\nif {count} < 1 or {count} > 3 {{\nreturn «{value}»\n}}\n\
                     {{\n{between}\n}}\n««{other}»({next}, {count} - 1)»\n}}\n"
                )
            });
            text += &self
                .scoped(|this| this.assignment().filter(|_| this.chance(30)))
                .unwrap_or_default();
            text.push('\n');
        }
        let function = |name| Function { name, parameters: vec![kind, Kind::Int], result: kind };
        self.scope.functions.extend(names.map(function));
        text
    }
}
