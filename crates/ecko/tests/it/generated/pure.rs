//! Functions that have no effects and build nothing, so that their calls can be speculative.

use super::program::{Function, Kind, Writer};

/// Each `?` and a letter is a smaller expression of this sort, with the letters of other patterns.
fn patterns(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Int => &[
            "(?i + ?i)",
            "(?i * ?i)",
            "(?i - 1)",
            "(?i // ?i)",
            "(?i % ?i)",
            "(-?i)",
            "(?i shl ?i)",
            "««len»(?l)»",
            "?l[?i % 2]",
            "?r.n",
            "?s.n",
            "(««get»(?l, ?i)» ?? -1)",
            "««max»(?i, ?i)»",
            "««abs»(?i)»",
            "««len»(?t)»",
            "4611686018427387904",
            "(match ?l { [a, _] => a, [_, b, _] when b > ?i => b, _ => ?i })",
            "(match ?s { Bag(0, _, _) => ?i, Bag { n } => n, _ => 0 })",
        ],
        Kind::Float => {
            &["(?f * ?f)", "(?f - ?i)", "(?i / ?i)", "(?f % ?f)", "««sqrt»(?f)»", "1e308"]
        }
        Kind::Bool => &[
            "(?i < ?i)",
            "(?f >= ?f)",
            "(not ?f < ?i)",
            "(?t == ?t)",
            "(?b and ?b)",
            "(?l or ?b)",
            "(?i in ?l)",
            "(?d > ?i)",
        ],
        Kind::Text => &["?r.name", "?s.name", "?t[?i]", "««type_of»(?f)»"],
        Kind::List => &["?r.items", "?s.items", "?g[?i % 2]", "««last»(?g)»", "?m.a"],
        _ => &[],
    }
}

impl Writer {
    /// Declares one, and calls it more than once, since the first call is never speculative.
    pub fn pure_function(&mut self) -> String {
        use Kind::*;
        let (name, result) = (self.fresh("pure"), self.pick(&[Int, Int, Float, Bool, Text, List]));
        let parameters = vec![Int, result, self.pick(&[List, Record, Bag, Grid, Float])];
        let declaration = self.in_function(result, |this| {
            let names: Vec<_> = parameters
                .iter()
                .map(|&kind| this.bind(kind, false) + &this.annotation(": ", kind))
                .collect();
            let returns = this.annotation(" -> ", result);
            let mut body = String::new();
            for _ in 0..this.random.u32(..4) {
                let (test, value) = (this.pure(Bool, 1), this.pure(result, 2));
                body += &match this.random.u32(..3) {
                    0 => format!("if {test} {{\nreturn {value}\n}}\n"),
                    1 => format!("let {} = {value}\n", this.bind(result, false)),
                    _ => {
                        let (local, other) = (this.bind(result, true), this.pure(result, 1));
                        format!("mut {local} = {value}\nif {test} {{\n{local} = {other}\n}}\n")
                    }
                };
            }
            format!(
                "fn {name}({}){returns} {{\n{body}{}\n}}",
                names.join(", "),
                this.pure(result, 3)
            )
        });
        let arguments = format!("{}, {}", self.expression(result), self.expression(parameters[2]));
        self.scope.functions.push(Function { name: name.clone(), parameters, result });
        let call = format!("print(fmt.inspect(«{name}»(n, {arguments})))");
        let report = r#"print("caught", get(e, "kind"), get(e, "message"))"#;
        format!(
            "{declaration}\nfor n in [1, 2, 0, -3] {{\ntry {{\n{call}\n}} catch (e) {{\n{report}\n}}\n}}"
        )
    }

    fn pure(&mut self, kind: Kind, depth: u32) -> String {
        let is_callable = |it: &&Function| it.result == kind && it.name.starts_with("pure");
        let callee = self.scope.functions.iter().rfind(is_callable).cloned();
        match (self.random.u32(..10), callee, self.random.choice(patterns(kind))) {
            (choice, ..) if depth == 0 || choice < 2 => self.leaf(kind),
            (2..=4, Some(Function { name, parameters, .. }), _) => {
                let arguments = parameters.iter().map(|&kind| self.pure(kind, depth - 1));
                format!("««{name}»({})»", Vec::from_iter(arguments).join(", "))
            }
            (3.., _, Some(pattern)) => {
                let mut pieces = pattern.split('?');
                let mut text = pieces.next().unwrap().to_owned();
                for piece in pieces {
                    text += &match piece.chars().next().and_then(super::expressions::kind_of) {
                        Some(kind) => self.pure(kind, depth - 1) + &piece[1..],
                        None => format!("?{piece}"),
                    };
                }
                text
            }
            _ => {
                let [test, yes, no] =
                    [Kind::Bool, kind, kind].map(|kind| self.pure(kind, depth - 1));
                format!("(if {test} {{ {yes} }} else {{ {no} }})")
            }
        }
    }
}
