//! The syntax tree.
//!
//! It keeps what was written (pipes, `unless`, compound assignment), so the formatter and the
//! evaluator read the same tree. Parentheses are dropped, and the spelling of a literal is the
//! source text under its span. Operator and postfix chains can be of any depth: a pass that
//! recurses over expressions goes through [`visit`](crate::visit) or [`with_stack`].

use std::sync::Arc;

use ecow::EcoString;
use rust_decimal::Decimal;

use crate::{Span, with_stack};

/// Numbers the names and functions of one file, so that later passes can keep tables about them.
/// Ids are unique and below [`File::id_count`]; there may be gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

#[derive(Debug, Default)]
pub struct File {
    pub body: Block,
    /// Every `#` comment, in order.
    pub comments: Vec<Span>,
    pub id_count: u32,
}

impl File {
    /// What each `import` and each re-export names.
    pub fn imports(&self) -> impl Iterator<Item = &ImportSource> {
        self.body.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Import(Import { source, .. })
            | StatementKind::Reexport { source, .. } => Some(source),
            _ => None,
        })
    }
}

/// A variable, field, label or key as written.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: EcoString,
    pub span: Span,
    pub id: NodeId,
}

#[derive(Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// Written after `export`.
    pub exported: bool,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Let(Let),
    Assign(Assign),
    /// A named `fn` or a `template`.
    Function(Arc<Function>),
    Type(Arc<TypeDeclaration>),
    Import(Import),
    /// `export * from S` (no items) or `export { a as b } from S`.
    Reexport {
        source: ImportSource,
        items: Option<Vec<ImportItem>>,
    },
    Expr(Expr),
}

#[derive(Debug)]
pub struct Let {
    pub binder: Binder,
    pub mutable: bool,
    pub untrusted: bool,
    pub annotation: Option<Type>,
    pub value: Option<Expr>,
}

/// What a `let` or `for` binds. The name `_` discards.
#[derive(Debug)]
pub enum Binder {
    One(Name),
    Several(Vec<Name>),
}

impl Binder {
    pub fn names(&self) -> &[Name] {
        match self {
            Binder::One(name) => std::slice::from_ref(name),
            Binder::Several(names) => names,
        }
    }
}

#[derive(Debug)]
pub struct Assign {
    pub target: Target,
    /// The operator of `+=` and its like.
    pub operator: Option<BinaryOp>,
    pub value: Expr,
}

#[derive(Debug)]
pub enum Target {
    Place { root: Name, steps: Vec<Step> },
    Several(Vec<Name>),
}

impl Target {
    /// The variables that the assignment writes to or declares.
    pub fn names(&self) -> &[Name] {
        match self {
            Target::Place { root, .. } => std::slice::from_ref(root),
            Target::Several(names) => names,
        }
    }

    /// The fields and indexes after the variable.
    pub fn steps(&self) -> &[Step] {
        match self {
            Target::Place { steps, .. } => steps,
            Target::Several(_) => &[],
        }
    }
}

#[derive(Debug)]
pub enum Step {
    Field(Name),
    Index(Expr),
}

#[derive(Debug)]
pub struct Import {
    pub source: ImportSource,
    pub binds: ImportBinds,
}

#[derive(Debug)]
pub enum ImportBinds {
    /// The alias; without one, the last segment or the file's stem, with the span of the source.
    Module {
        name: Name,
        aliased: bool,
    },
    Items(Vec<ImportItem>),
}

#[derive(Clone, Debug)]
pub struct ImportSource {
    pub path: ImportPath,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImportPath {
    /// `std.re` or `pkg`, with its dots.
    Named(EcoString),
    /// `"../lib/net.ecko"`.
    File(EcoString),
}

impl ImportPath {
    /// The name or path, without quotes.
    pub fn written(&self) -> &str {
        let (ImportPath::Named(written) | ImportPath::File(written)) = self;
        written
    }

    /// Whether it is one of `std.*`.
    pub fn is_standard(&self) -> bool {
        matches!(self, ImportPath::Named(name) if name.starts_with("std."))
    }
}

#[derive(Debug)]
pub struct ImportItem {
    pub name: Name,
    pub alias: Option<Name>,
}

impl ImportItem {
    /// The name that the item gets in this file.
    pub fn bound(&self) -> &Name {
        self.alias.as_ref().unwrap_or(&self.name)
    }
}

/// A named function, a template or a lambda.
#[derive(Debug)]
pub struct Function {
    pub id: NodeId,
    pub name: Option<Name>,
    pub is_async: bool,
    pub is_template: bool,
    pub attributes: Vec<Attribute>,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Type>,
    /// An [`ExprKind::Block`] when the body has braces.
    pub body: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub struct Attribute {
    pub kind: AttributeKind,
    pub value: Expr,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeKind {
    Requires,
    Ensures,
    Tool,
}

/// A parameter of a function, or a field of a variant.
#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub untrusted: bool,
    pub annotation: Option<Type>,
    pub default: Option<Expr>,
}

/// `type R { .. }` is stored as one variant named `R`, whose name has an id of its own.
#[derive(Debug)]
pub struct TypeDeclaration {
    pub name: Name,
    pub variants: Vec<Variant>,
}

#[derive(Debug)]
pub struct Variant {
    /// Identifies the constructor, which is a function whose parameters are the fields.
    pub id: NodeId,
    pub name: Name,
    pub fields: Vec<Parameter>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    Named {
        path: Vec<Name>,
        arguments: Vec<Type>,
    },
    Shape(Vec<(Name, Type)>),
    /// Never directly nested: `T??` is `T?`.
    Optional(Box<Type>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Drop for Expr {
    fn drop(&mut self) {
        if !matches!(self.kind, ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Invalid) {
            let kind = std::mem::replace(&mut self.kind, ExprKind::Invalid);
            with_stack(|| drop(kind));
        }
    }
}

#[derive(Debug)]
pub enum ExprKind {
    /// Includes every string without holes.
    Literal(Literal),
    /// A string with holes, or a template body with holes or directives.
    Text(Vec<TextPart>),
    /// `query` is trimmed and has a `?` for each hole.
    Sql {
        query: EcoString,
        holes: Vec<Expr>,
    },
    Name(Name),
    List(Vec<Expr>),
    /// A quoted key is stored unescaped.
    Map(Vec<(Name, Expr)>),
    /// `Pin { x: 3 }` or `geo.Pin { x: 3 }`: a call in which every argument has a label.
    Record {
        constructor: Box<Expr>,
        fields: Vec<Argument>,
    },
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Pipe(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Argument>),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Slice(Box<Slice>),
    Lambda(Arc<Function>),
    Ai(Box<Ai>),
    Block(Block),
    /// An `else if` is an `If` in `otherwise`.
    If(Box<If>),
    Match(Box<Expr>, Vec<Arm>),
    Try(Box<Try>),
    Loop(Block),
    While(Box<Expr>, Block),
    For(Box<For>),
    Return(Option<Box<Expr>>),
    Break(Option<Box<Expr>>),
    Continue,
    /// Stands where the parser reported an error.
    Invalid,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    String(EcoString),
    Bytes(Vec<u8>),
}

#[derive(Debug)]
pub enum TextPart {
    /// Dedented and unescaped.
    Plain(EcoString),
    Hole(Expr),
    Input(Expr),
    For {
        binder: Binder,
        source: Expr,
        body: Vec<TextPart>,
    },
    If {
        condition: Expr,
        then: Vec<TextPart>,
        otherwise: Vec<TextPart>,
    },
}

#[derive(Debug)]
pub struct Argument {
    pub label: Option<Name>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Slice {
    pub target: Expr,
    pub start: Option<Expr>,
    pub end: Option<Expr>,
    pub inclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    BitNot,
    Not,
    Await,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    In,
    Coalesce,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Range,
    RangeInclusive,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
}

#[derive(Debug)]
pub struct Ai {
    pub output: Option<Type>,
    pub prompt: Expr,
    /// In written order, each kind at most once.
    pub clauses: Vec<AiClause>,
}

#[derive(Debug)]
pub enum AiClause {
    Votes(u32),
    Using(Expr),
    With(Expr),
    On(Expr),
    Via(Expr),
    Stream,
}

impl AiClause {
    /// The expression after the keyword.
    pub fn operand(&self) -> Option<&Expr> {
        match self {
            AiClause::Using(operand)
            | AiClause::With(operand)
            | AiClause::On(operand)
            | AiClause::Via(operand) => Some(operand),
            AiClause::Votes(_) | AiClause::Stream => None,
        }
    }
}

#[derive(Debug)]
pub struct If {
    /// Written `unless`.
    pub negated: bool,
    pub condition: Expr,
    pub then: Expr,
    pub otherwise: Option<Expr>,
}

#[derive(Debug)]
pub struct Try {
    pub body: Block,
    pub catch: Option<Catch>,
    pub finally: Option<Block>,
}

#[derive(Debug)]
pub struct Catch {
    pub name: Option<Name>,
    pub body: Block,
}

#[derive(Debug)]
pub struct For {
    pub binder: Binder,
    pub source: Expr,
    pub body: Block,
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PatternKind {
    Wildcard,
    Bind(Name),
    /// A leading `-` is folded in.
    Literal(Literal),
    List(Vec<Pattern>),
    /// `V` (no items) or `V(p, q)`. The last name of the path is the variant.
    Variant {
        path: Vec<Name>,
        items: Option<Vec<Pattern>>,
    },
    /// `V { a, b: p }`, or `{ a, b: p }` with an empty path. `a` alone is stored as `a: a`.
    Fields {
        path: Vec<Name>,
        fields: Vec<(Name, Pattern)>,
        rest: bool,
    },
}
