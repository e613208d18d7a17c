//! Files, declarations, assignments and imports.

use ecko_syntax::Span;
use ecko_syntax::ast::*;

use crate::Formatter;
use crate::comments::Sequence;
use crate::doc::Doc;

impl<'a> Formatter<'a> {
    pub(crate) fn file(&mut self, file: &'a File) -> Doc<'a> {
        let Block { statements, span } = &file.body;
        let (first, rest) = match (
            self.heading(statements.first().map_or(span.end, |it| it.span.start)),
            &statements[..],
        ) {
            (Some(heading), all) => (heading, all),
            (None, [first, rest @ ..]) => (self.statement(first), rest),
            (None, []) => return self.docs.nil(),
        };
        let rest = self.sequence_from(true, rest, span.end, |it| it.span.start, Self::statement);
        first + self.lines(rest) + self.docs.hard_line()
    }

    pub(crate) fn statements(&mut self, block: &'a Block) -> Sequence<'a> {
        self.sequence(&block.statements, block.span.end, |it| it.span.start, Self::statement)
    }

    fn statement(&mut self, statement: &'a Statement) -> Doc<'a> {
        let docs = self.docs;
        let doc = match &statement.kind {
            StatementKind::Let(binding) => {
                let keyword = docs.text(untrusted(binding.untrusted))
                    + if binding.mutable { "mut " } else { "let " };
                keyword
                    + self.binder(binding.binder.names())
                    + self.typed(&binding.annotation, &binding.value)
            }
            StatementKind::Assign(Assign { target, operator, value }) => {
                self.target(target)
                    + " "
                    + operator.map_or("", BinaryOp::symbol)
                    + "= "
                    + self.expression(value)
            }
            StatementKind::Function(function) => self.function(function),
            StatementKind::Type(declaration) => self.type_declaration(declaration),
            StatementKind::Import(Import { source, binds }) => {
                let import = docs.text("import ") + self.import_source(source);
                match binds {
                    ImportBinds::Module { aliased: false, .. } => import,
                    ImportBinds::Module { name, .. } => import + " as " + self.name(name),
                    ImportBinds::Items(items) => {
                        import + " " + self.import_items(items, statement.span)
                    }
                }
            }
            StatementKind::Reexport { source, items } => {
                let items = items.as_ref().map_or(docs.text("*"), |items| {
                    self.import_items(items, Span { end: source.span.start, ..statement.span })
                });
                items + " from " + self.import_source(source)
            }
            StatementKind::Expr(expr) => self.expression(expr),
        };
        if statement.exported { docs.text("export ") + doc } else { doc }
    }

    pub(crate) fn name(&self, name: &'a Name) -> Doc<'a> {
        self.docs.text(name.text.as_str())
    }

    pub(crate) fn binder(&self, names: &'a [Name]) -> Doc<'a> {
        match names {
            [only] => self.name(only),
            _ => {
                self.docs.text("(")
                    + self.docs.join(names.iter().map(|name| self.name(name)), ", ")
                    + ")"
            }
        }
    }

    fn target(&mut self, target: &'a Target) -> Doc<'a> {
        match target {
            Target::Several(names) => self.binder(names),
            Target::Place { root, steps } => {
                steps.iter().fold(self.name(root), |doc, step| match step {
                    Step::Field(field) => doc + "." + self.name(field),
                    Step::Index(index) => doc + "[" + self.expression(index) + "]",
                })
            }
        }
    }

    /// `: Type = value`, where either half may be missing.
    fn typed(&mut self, annotation: &Option<Type>, value: &'a Option<Expr>) -> Doc<'a> {
        let docs = self.docs;
        let annotation = annotation.as_ref().map(|annotation| docs.text(format!(": {annotation}")));
        docs.nil()
            + annotation
            + value.as_ref().map(|value| docs.text(" = ") + self.expression(value))
    }

    fn parameter(&mut self, parameter: &'a Parameter) -> Doc<'a> {
        let Parameter { name, annotation, default, .. } = parameter;
        self.docs.text(untrusted(parameter.untrusted))
            + self.name(name)
            + self.typed(annotation, default)
    }

    /// A function from its first keyword to the end of its parameters and result.
    pub(crate) fn signature(&mut self, function: &'a Function) -> Doc<'a> {
        let docs = self.docs;
        let mut doc = docs.text(if function.is_async { "async " } else { "" });
        doc += if function.is_template { "template" } else { "fn" };
        doc += function.name.as_ref().map(|name| docs.text(" ") + self.name(name));
        // A parameter list breaks only to keep its comments beside what they describe.
        let last =
            function.parameters.last().map_or(function.span.start, |last| last.name.span.start);
        let is_commented = self
            .comments
            .first()
            .is_some_and(|comment| (function.span.start..last).contains(&comment.start));
        if is_commented {
            let parameters = self.sequence(
                &function.parameters,
                function.body.span.start,
                |it| it.name.span.start,
                Self::parameter,
            );
            doc += self.list(["(", ")"], "", &parameters);
        } else {
            doc = doc
                + "("
                + docs.join(function.parameters.iter().map(|it| self.parameter(it)), ", ")
                + ")";
        }
        doc + function.returns.as_ref().map(|returns| docs.text(format!(" -> {returns}")))
    }

    fn function(&mut self, function: &'a Function) -> Doc<'a> {
        let docs = self.docs;
        let mut doc = docs.nil();
        let name = function.name.iter().map(|name| name.span.start);
        let next_starts =
            function.attributes.iter().skip(1).map(|next| next.span.start).chain(name);
        for (attribute, next_start) in function.attributes.iter().zip(next_starts) {
            doc = doc
                + "@"
                + attribute.kind.keyword()
                + "("
                + self.expression(&attribute.value)
                + ")";
            doc = doc + self.comments_before(next_start) + docs.hard_line();
        }
        doc += self.signature(function);
        match &function.body.kind {
            ExprKind::Block(body) => doc + " " + self.block(body),
            _ => doc + " = " + self.expression(&function.body),
        }
    }

    fn variant(&mut self, variant: &'a Variant) -> Doc<'a> {
        if variant.fields.is_empty() {
            return self.name(&variant.name);
        }
        let fields = self.sequence(
            &variant.fields,
            variant.span.end,
            |it| it.name.span.start,
            Self::parameter,
        );
        self.name(&variant.name) + " " + self.list(["{", "}"], " ", &fields)
    }

    fn type_declaration(&mut self, declaration: &'a TypeDeclaration) -> Doc<'a> {
        let docs = self.docs;
        let TypeDeclaration { name, variants } = declaration;
        if let [only] = &variants[..]
            && only.name.text == name.text
            && !only.fields.is_empty()
        {
            return docs.text("type ") + self.variant(only);
        }
        let has_fields = variants.iter().any(|variant| !variant.fields.is_empty());
        let line = if has_fields { docs.hard_line() } else { docs.line_or(" ") };
        let mut doc = docs.text("type ") + self.name(name) + " =";
        for (index, variant) in variants.iter().enumerate() {
            let comments = self.comments_before(variant.span.start);
            doc += match index {
                0 if !comments.is_tall() => docs.text(" ") + self.variant(variant),
                _ => (comments + line.clone() + "| " + self.variant(variant)).indent(),
            };
        }
        doc.group()
    }

    fn import_source(&self, source: &'a ImportSource) -> Doc<'a> {
        match &source.path {
            ImportPath::Named(path) => self.docs.text(path.as_str()),
            ImportPath::File(_) => self.written(source.span),
        }
    }

    fn import_items(&mut self, items: &'a [ImportItem], span: Span) -> Doc<'a> {
        self.unbroken(span, |formatter| formatter.item_list(items, span.end))
    }

    fn item_list(&mut self, items: &'a [ImportItem], end: u32) -> Doc<'a> {
        let items = self.sequence(
            items,
            end,
            |it| it.name.span.start,
            |formatter, item| {
                formatter.name(&item.name)
                    + item
                        .alias
                        .as_ref()
                        .map(|alias| formatter.docs.text(" as ") + formatter.name(alias))
            },
        );
        self.list(["{", "}"], " ", &items)
    }
}

fn untrusted(is_untrusted: bool) -> &'static str {
    if is_untrusted { "@untrusted " } else { "" }
}
