//! Expressions, from patterns.
//!
//! In a pattern, `$` and a letter stand for an expression of some kind (see [`kind_of`]), `$_` for
//! one of the pattern's own kind, `$@` for the value that is being changed, `$#` for an index, `$k`
//! for a key, and `$h` for something that fits in a string's hole.

use super::program::{Function, KINDS, Kind, Writer};

pub fn kind_of(letter: char) -> Option<Kind> {
    "ifdbtlgcmrsex".find(letter).map(|position| KINDS[position])
}

fn literals(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Int => &["0", "1", "2", "3", "7", "(-1)", "(-5)", "100"],
        Kind::Float => &["0.5", "2.0", "(-0.0)", "1e308", "3", "«sqrt(-1.0)»", "(1e308 * 10.0)"],
        Kind::Decimal => &["1.50m", "0.1m", "3m", "2", "(-7.25m)", "99999999999999.9m"],
        Kind::Bool => &["true", "false"],
        Kind::Text => &[
            r#""""#,
            r#""a""#,
            r#""seven77""#,
            r#""fourteen bytes""#,
            r#""naïve ✓""#,
            r#""long enough to be stored in a block""#,
            r#"("ab" * 12)"#,
        ],
        Kind::List => &["[1, 2, 3]", "[$i, $i]", "«range(0, 4)»", "[4, 5, $i]", "«push([8], 9)»"],
        Kind::Grid => &["[[1, 2], [3, 4]]", "[$l, $l]", "([$l] * 2)"],
        Kind::Counts => &[
            "({ a: 1, b: 2 })",
            "({ b: $i, a: $i })",
            "({ h: 1, g: 2, f: 3, e: 4, d: 5, c: 6, b: 7, a: 8 })",
            r#"«merge(frequencies(range(0, 20)), { a: 1, b: $i })»"#,
        ],
        Kind::Groups => &["({ a: [1, 2], b: [3, 4] })", "({ b: $l, a: $l })"],
        Kind::Record => &["({ n: $i, items: $l, name: $t })", "({ name: $t, items: $l, n: $i })"],
        Kind::Bag => &[
            "«Bag($i, $l, $t)»",
            "(Bag { name: $t, n: $i, items: $l })",
            "«Bag($i, name: $t)»",
            "«Bag(n: $i, items: $l)»",
        ],
        Kind::Shape => &["Dot", "«Line($i)»", "«Path($l, $t)»"],
        Kind::Closure => &["(fn(n) [n, 1])"],
    }
}

/// On both sides of the sizes at which a collection gains an index, a summary, pages or a window.
const SIZES: &[usize] = &[8, 9, 16, 17, 32, 33, 63, 64, 65, 66, 130, 511, 513, 515];

/// Values of `N` members. `worn` makes a version that has been changed while it was shared.
fn large(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Text => &[r#"("x" * N)"#, r#"("é" * N)[1..]"#, r#"(("y" * N) + "z")"#],
        Kind::List => &["«range(0, N)»", "«worn(range(0, N), 0)»", "«worn(range(0, N), 0)»"],
        Kind::Grid => &["([[1, 2]] * N)", "«worn([[3, 4]] * N, 0)»"],
        Kind::Counts => &[
            "«merge(frequencies(range(2, N)), { a: 1, b: 2 })»",
            r#"«worn(merge(frequencies(range(2, N)), { a: 1, b: 2 }), "a")»"#,
        ],
        _ => &[],
    }
}

const EXTREME_INTS: &[&str] =
    &["9223372036854775807", "(-9223372036854775807 - 1)", "4294967296", "9007199254740993"];

/// Ways to make a value out of another of its kind.
fn changes(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Int => &[
            "($@ + $i)",
            "($@ + 1)",
            "($@ - $i)",
            "($@ * $i)",
            "($@ // 2)",
            "($@ % 3)",
            "($@ % -4)",
            "($@ // ($i bor 1))",
            "($@ % ($i bor 1))",
            "(-$@)",
            "($@ bxor $i)",
            "($@ shl 31)",
            "($@ shr 1)",
            "««abs»($@)»",
            "««max»($@, $i)»",
            "««min»($@, $i)»",
            "($@ + $i + $i)",
        ],
        Kind::Float => &[
            "($@ + $f)",
            "($@ - $i)",
            "($@ * $f)",
            "($@ / 4)",
            "($@ // 0.5)",
            "($@ % 1.5)",
            "(-$@)",
            "««min»($@, $f)»",
            "««max»($f, $@)»",
            "««abs»($@)»",
            "««sqrt»($@)»",
            "($i * $@)",
        ],
        Kind::Decimal => &["($@ + $d)", "($@ * $d)", "($@ - $i)", "($@ % 0.7m)", "($@ / 4m)"],
        Kind::Bool => &["(not $@)", "($@ and $b)", "($@ or $b)"],
        Kind::Text => &[
            "($@ + $t)",
            "($@ + $t + $t)",
            "($t + $@)",
            r#"($@ + "-" + $t)"#,
            r#"($@ + "z")"#,
            "««take»($@, 15)»",
            "««drop»($@, 1)»",
            "($@[1..])",
            "««upper»($@)»",
        ],
        Kind::List => &[
            "««push»($@, $i)»",
            "««push»($@, $i)»",
            "«($@ |> «push»($i))»",
            "««set»($@, $#, $i)»",
            "««insert»($@, $#, $i)»",
            "««pop»($@)»",
            "««take»($@, 3)»",
            "««drop»($@, 1)»",
            "««remove»($@, $#)»",
            "($@ + [$i])",
            "($@ + $l)",
            "($@ + [$i] + $l)",
            "($@ + $l + $l + [$i])",
            "($@[1..])",
            "($l + $@)",
            "««push»($@, «len»($@))»",
            "««set»($@, 0, $@[-1] + 1)»",
            "««reverse»($@)»",
            "««sort»($@)»",
            "««push»(««push»($@, $i)», $i)»",
        ],
        Kind::Grid => &[
            "««push»($@, $l)»",
            "««set»($@, $#, $l)»",
            "««set»($@, 0, ««push»($@[0], $i)»)»",
            "««insert»($@, 0, ««push»($@[0], $i)»)»",
            "($@ + [$@[0]])",
            "««reverse»($@)»",
            "««set»($@, 1, $@[0] + [$i])»",
        ],
        Kind::Counts => &[
            "««insert»($@, $k, $i)»",
            "««set»($@, $t, $i)»",
            "««remove»($@, $k)»",
            "««merge»($@, $c)»",
            "««merge»($@, { a: $i, z: $i })»",
            r#"««set»($@, "a", (««get»($@, $k)» ?? 0) + 1)»"#,
        ],
        Kind::Groups => &[
            "««insert»($@, $k, $l)»",
            "««merge»($@, { a: ««push»($@.a, $i)», b: $@.a })»",
            r#"««set»($@, "a", ««push»(««get»($@, $k)» ?? [], $i)»)»"#,
            r#"««insert»($@, "b", (««get»($@, "b")» ?? []) + [$i])»"#,
        ],
        Kind::Record => &[
            "««merge»($@, { n: $i })»",
            "««merge»($@, { items: ««push»($@.items, $i)», n: $i })»",
            "««merge»($@, { name: $@.name + $t + $t, items: ««set»($@.items, $#, $i)», n: $i })»",
            r#"««merge»($@, { n: $@.n + 1, name: $@.name + "s" })»"#,
            "({ items: ««push»($@.items, $i)», n: «len»($@.items), name: $@.name })",
            "({ n: $@.n, name: $@.name + $t, items: $@.items + $l })",
            r#"««set»($@, "items", ««pop»($@.items)» + [$i])»"#,
        ],
        Kind::Bag => &[
            r#"««set»($@, "n", $i)»"#,
            r#"««set»($@, "items", ««push»($@.items, $i)»)»"#,
            "«Bag($@.n, ««push»($@.items, $i)», $@.name)»",
        ],
        Kind::Shape | Kind::Closure => &["($@ ?? $_)"],
    }
}

/// Ways to make a value out of other kinds.
fn conversions(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Int => &[
            "««len»($l)»",
            "««len»($t)»",
            "««len»($c)»",
            "$l[$i % 2]",
            "««len»(«listed($l, last: $t)»)»",
            "$l[$#]",
            "$g[$#][$#]",
            "$r.n",
            "$s.n",
            "$c.a",
            "(««get»($c, $k)» ?? 0)",
            "««sum»($l)»",
            "(««last»($l)» ?? 0)",
        ],
        Kind::Float => &["($i / 3)", "««float»($i)»"],
        Kind::Decimal => &["($i * 0.5m)"],
        Kind::Bool => &[
            "($i < $i)",
            "($i == $i)",
            "($i >= 2)",
            "($f <= $f)",
            "($f != $f)",
            "(not $f > $i)",
            "($i == $f)",
            "($d < $i)",
            "($d == $f)",
            "($t < $t)",
            "($t == $t)",
            "($l == $l)",
            "($i in $l)",
            "($k in $c)",
            "««has»($c, $k)»",
            "($r == $r)",
            "(not $l)",
            "($i % 2 == 0)",
        ],
        Kind::Text => &[
            "$r.name",
            "«listed(last: $t, items: $l)»",
            "$s.name",
            r#""{$h}""#,
            r#""{$h}, {$h}""#,
            r#"($t + "é")[$#]"#,
        ],
        Kind::List => &[
            "$g[$#]",
            "$r.items",
            "$s.items",
            "$m.a",
            "(««get»($m, $k)» ?? [0])",
            "«$x($i)»",
            "««values»($c)»",
            "$l[0..2]",
            "$l[$i..$i]",
            "$g[$i % 2]",
            "({ a: $l, b: $l, a: $l }).a",
        ],
        _ => literals(kind),
    }
}

impl Writer {
    /// Fills in `pattern`. The value that is changed is `subject`, or else any of its kind.
    pub fn fill(&mut self, pattern: &str, own: Kind, subject: Option<&str>) -> String {
        let mut pieces = pattern.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        let is_repeated = pattern.matches("$@").count() > 1;
        let mut subject = subject.map(String::from).or_else(|| is_repeated.then(|| self.leaf(own)));
        for piece in pieces {
            text += &match piece.chars().next().unwrap() {
                '@' => subject.get_or_insert_with(|| self.expression(own)).clone(),
                '_' => self.expression(own),
                '#' if self.chance(10) => self.pick(&["noted(0)", "noted(-1)", "noted(40)"]).into(),
                '#' => self.pick(&["0", "0", "-1", "1"]).into(),
                'k' => self
                    .pick(&[r#""a""#, r#""c""#, r#""a key that is too long to be inline""#])
                    .into(),
                'h' => self.variable(|_| true).map_or("null".into(), |it| format!("«{}»", it.name)),
                letter => self.expression(kind_of(letter).unwrap()),
            };
            text += &piece[1..];
        }
        text
    }

    fn one_of(&mut self, patterns: &[&str], kind: Kind, subject: Option<&str>) -> String {
        let pattern = self.pick(patterns);
        self.fill(pattern, kind, subject)
    }

    pub fn expression(&mut self, kind: Kind) -> String {
        if self.chance(self.wildness) {
            // The checker would refuse a wrong literal.
            let wrong = self.pick(&KINDS);
            return format!("(null ?? {})", self.expression(wrong));
        }
        if self.chance(8) {
            return format!("noted({})", self.expression(kind));
        }
        if self.chance(55) || !self.spend() {
            return self.simple(kind);
        }
        self.scoped(|this| match this.random.u32(..22) {
            0..5 => this.change(kind, None),
            5..9 => this.one_of(conversions(kind), kind, None),
            9..13 => this.call(kind, None).unwrap_or_else(|| this.simple(kind)),
            13 => this.fill("(if $b {\n$_\n} else {\n$_\n})", kind, None),
            14 => format!("({})", this.block(Some(kind))),
            15 => format!("({})", this.attempt(Some(kind))),
            16 => format!("({})", this.choice(Some(kind))),
            17 | 20 | 21 => this.fold(kind, None),
            18 => this.looped(kind),
            _ => format!("[{}, {}][0]", this.expression(kind), this.expression(Kind::Int)),
        })
    }

    pub fn leaf(&mut self, kind: Kind) -> String {
        let variable = self.variable(|it| it.kind == kind);
        let literal =
            || literals(kind)[0].replace("$i", "1").replace("$l", "[1, 2]").replace("$t", r#""a""#);
        variable.map_or_else(literal, |it| format!("«{}»", it.name))
    }

    fn simple(&mut self, kind: Kind) -> String {
        match self.variable(|it| it.kind == kind) {
            Some(variable) if self.chance(80) => format!("«{}»", variable.name),
            _ if kind == Kind::Int && self.chance(3) => self.pick(EXTREME_INTS).into(),
            _ if self.chance(self.largeness) && !large(kind).is_empty() => {
                let size = self.pick(SIZES).to_string();
                let pattern = self.pick(large(kind)).replace('N', &size);
                self.fill(&pattern, kind, None)
            }
            _ if kind == Kind::Closure && self.spend() => self.lambda(&[Kind::Int], Kind::List),
            _ => self.one_of(literals(kind), kind, None),
        }
    }

    /// A new value made from `subject`.
    pub fn change(&mut self, kind: Kind, subject: Option<&str>) -> String {
        let call = self.chance(30).then(|| self.call(kind, subject)).flatten();
        match subject {
            Some(_) if self.chance(5) && self.spend() => self.fold(kind, subject),
            Some(text) if kind == Kind::Text && !text.contains('"') && self.chance(25) => {
                self.fill(r#""{$@}+{$h}""#, kind, subject)
            }
            _ => call.unwrap_or_else(|| self.one_of(changes(kind), kind, subject)),
        }
    }

    /// A call of one of the program's functions, with `subject` among the arguments if it fits.
    pub fn call(&mut self, kind: Kind, subject: Option<&str>) -> Option<String> {
        let fitting = self.scope.functions.iter().filter(|it| it.result == kind);
        let Function { name, parameters, .. } =
            self.random.choice(Vec::from_iter(fitting.cloned()))?;
        let argument = |&parameter: &Kind| match subject {
            Some(subject) if parameter == kind && self.chance(85) => subject.to_owned(),
            _ => self.expression(parameter),
        };
        let arguments: Vec<_> = parameters.iter().map(argument).collect();
        Some(match &arguments[..] {
            [first, rest @ ..] if self.chance(15) => {
                format!("«({first} |> «{name}»({}))»", rest.join(", "))
            }
            _ => format!("««{name}»({})»", arguments.join(", ")),
        })
    }

    fn lambda(&mut self, parameters: &[Kind], result: Kind) -> String {
        self.in_function(result, |this| {
            let names: Vec<_> = parameters.iter().map(|&kind| this.bind(kind, false)).collect();
            let subject = (parameters[0] == result).then(|| format!("«{}»", names[0]));
            let annotate = |(name, &kind)| {
                let kind = if this.chance(3) { this.kind() } else { kind };
                format!("{name}{}", this.annotation(": ", kind))
            };
            let names: Vec<_> = names.iter().zip(parameters).map(annotate).collect();
            let body = match this.chance(50) {
                true => this.change(result, subject.as_deref()),
                false => this.block(Some(result)),
            };
            format!("(fn({}) {body})", names.join(", "))
        })
    }

    /// A builtin that hands a value to a callback.
    fn fold(&mut self, kind: Kind, subject: Option<&str>) -> String {
        let (pattern, count, result) = self.pick(&[
            ("««reduce»(0..3, CALLBACK, $@)»", 2, kind),
            ("««reduce»($l, CALLBACK, $@)»", 2, kind),
            ("««cell_update»(«cell»($@), CALLBACK)»", 1, kind),
            ("««pmap»([$@], CALLBACK)»[0]", 1, kind),
            ("««map»([$@, $_], CALLBACK)»[$#]", 1, kind),
            ("««push»(««filter»([$@, $_], CALLBACK)», $_)»[0]", 1, Kind::Bool),
            ("(««find»([$_, $@], CALLBACK)» ?? $_)", 1, Kind::Bool),
            ("[$@, $_][««count»([$_], CALLBACK)»]", 1, Kind::Bool),
            ("(if ««any»([$_, $_], CALLBACK)» { $@ } else { $_ })", 1, Kind::Bool),
            ("(if ««all»([$_, $_], CALLBACK)» { $@ } else { $_ })", 1, Kind::Bool),
        ]);
        let (before, after) = pattern.split_once("CALLBACK").unwrap();
        let callback = self.lambda(&[kind, Kind::Int][..count], result);
        self.fill(before, kind, subject) + &callback + &self.fill(after, kind, subject)
    }

    fn looped(&mut self, kind: Kind) -> String {
        let count = self.fresh("n");
        self.scope.in_loop = true;
        let (value, body) = (self.simple(kind), self.block(None));
        format!(
            "({{\nmut {count} = 0\nloop {{\n{count} += 1\nif {count} > 2 {{\nbreak {value}\n}}\n{body}\n}}\n}})"
        )
    }
}
