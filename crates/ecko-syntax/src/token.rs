//! The tokens that the lexer hands to the parser.

use logos::Logos;

use crate::Span;
use crate::ast::BinaryOp;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Span,
    /// For a literal, a piece of text or an SQL block: its place in the table of literals.
    pub literal: u32,
}

/// Makes [`Kind`] and [`RESERVED_WORDS`] from one list of those words.
macro_rules! tokens {
    (reserved { $($word:tt $keyword:ident,)* } $($others:tt)*) => {
        /// The words that cannot name a variable.
        pub const RESERVED_WORDS: &[&str] = &[$($word),*];

        /// Variants without a pattern are made by the lexer from their context.
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[logos(skip r"[ \t\f]+")]
        pub(crate) enum Kind {
            // Words come first, so that one comparison finds them.
            #[regex("[a-zA-Z_][a-zA-Z0-9_]*")]
            Name,
            $(#[token($word)] $keyword,)*
            $($others)*
        }
    };
}

/// The words that are syntax in one place, and ordinary names anywhere else.
pub const CONTEXTUAL_WORDS: &[&str] = &["as", "from", "on", "using", "via", "votes", "with"];

tokens! {
    reserved {
        "ai" Ai, "and" And, "async" Async, "await" Await, "band" BitAnd, "bnot" BitNot, "bor" BitOr,
        "break" Break, "bxor" BitXor, "catch" Catch, "const" Const, "continue" Continue,
        "else" Else, "export" Export, "false" False, "finally" Finally, "fn" Fn, "for" For, "if" If,
        "import" Import, "in" In, "let" Let, "loop" Loop, "match" Match, "mut" Mut, "not" Not,
        "null" Null, "or" Or, "py" Py, "return" Return, "shl" ShiftLeft, "shr" ShiftRight,
        "template" Template, "true" True, "try" Try, "type" Type, "unless" Unless, "when" When,
        "while" While,
    }

    /// Takes in any letters that follow, so that `0xff` is one mistake.
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([eE][+-][0-9])?[a-zA-Z0-9_]*")] Number,
    /// A text literal without holes.
    String,
    Bytes,
    /// Starts a string with holes: pieces of text and holes follow, then `TextClose`.
    TextOpen,
    /// Starts an SQL block: holes follow, then `TextClose`.
    SqlOpen,
    Text,
    TextClose,
    HoleOpen,
    HoleClose,
    // In a template body, these replace the first token of a hole.
    ForDirective,
    IfDirective,
    ElseDirective,
    EndDirective,
    InputDirective,

    #[token("(")] ParenOpen,
    #[token(")")] ParenClose,
    #[token("[")] BracketOpen,
    #[token("]")] BracketClose,
    #[token("{")] BlockOpen,
    /// A `{` that is followed by a key and a colon.
    MapOpen,
    #[token("}")] BraceClose,

    #[token("\n")] Newline,
    #[token(";")] Semicolon,
    #[token(",")] Comma,
    #[token(":")] Colon,
    #[token("::")] ColonColon,
    #[token(".")] Dot,
    #[token("@")] At,
    #[token("?")] Question,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("|>")] Pipe,
    #[token("|")] Bar,

    #[token("=")] Assign,
    #[token("+=")] PlusAssign,
    #[token("-=")] MinusAssign,
    #[token("*=")] StarAssign,
    #[token("/=")] SlashAssign,
    #[token("//=")] SlashSlashAssign,
    #[token("%=")] PercentAssign,

    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterEqual,
    #[token("??")] Coalesce,
    #[token("..")] Range,
    #[token("..=")] RangeInclusive,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("//")] SlashSlash,
    #[token("%")] Percent,

    // Operators of other languages, which are parsed so that the error can name Ecko's.
    #[token("||")] BarBar,
    #[token("&&")] AmpersandAmpersand,
    #[token("&")] Ampersand,
    #[token("^")] Caret,
    #[token("!")] Bang,

    // These start something that the lexer scans by hand. The parser never sees them.
    #[token("#")] Hash,
    #[regex(r#"["']"#)] Quote,
    #[token("r\"")] RawQuote,
    #[token("b\"")] BytesQuote,
    #[regex(r#"\\["']"#)] EscapedQuote,

    /// A mistake that the lexer has already reported.
    Error,
    End,
}

impl Kind {
    /// A name or a reserved word.
    pub fn is_word(self) -> bool {
        self < Kind::Number
    }

    pub fn is_opener(self) -> bool {
        use Kind::*;
        matches!(
            self,
            ParenOpen | BracketOpen | BlockOpen | MapOpen | TextOpen | SqlOpen | HoleOpen
        )
    }

    /// Includes the end of the file, which closes the outermost list of statements.
    pub fn is_closer(self) -> bool {
        use Kind::*;
        matches!(self, ParenClose | BracketClose | BraceClose | TextClose | HoleClose | End)
    }

    pub fn is_separator(self) -> bool {
        matches!(self, Kind::Newline | Kind::Semicolon)
    }

    pub fn starts_expression(self) -> bool {
        use Kind::*;
        self.is_opener()
            || matches!(self, Name | Number | String | Bytes | True | False | Null | Error)
            || matches!(self, Minus | Not | BitNot | Await | Bang | Fn | Async | Ai | Py)
            || matches!(self, If | Unless | Match | Try | Loop | While | For)
    }

    #[inline]
    pub fn binary_operator(self) -> Option<BinaryOp> {
        Some(match self {
            Kind::Or | Kind::BarBar => BinaryOp::Or,
            Kind::And | Kind::AmpersandAmpersand => BinaryOp::And,
            Kind::Equal => BinaryOp::Equal,
            Kind::NotEqual => BinaryOp::NotEqual,
            Kind::Less => BinaryOp::Less,
            Kind::LessEqual => BinaryOp::LessEqual,
            Kind::Greater => BinaryOp::Greater,
            Kind::GreaterEqual => BinaryOp::GreaterEqual,
            Kind::In => BinaryOp::In,
            Kind::Coalesce => BinaryOp::Coalesce,
            Kind::BitOr | Kind::Bar => BinaryOp::BitOr,
            Kind::BitXor | Kind::Caret => BinaryOp::BitXor,
            Kind::BitAnd | Kind::Ampersand => BinaryOp::BitAnd,
            Kind::ShiftLeft => BinaryOp::ShiftLeft,
            Kind::ShiftRight => BinaryOp::ShiftRight,
            Kind::Range => BinaryOp::Range,
            Kind::RangeInclusive => BinaryOp::RangeInclusive,
            Kind::Plus => BinaryOp::Add,
            Kind::Minus => BinaryOp::Subtract,
            Kind::Star => BinaryOp::Multiply,
            Kind::Slash => BinaryOp::Divide,
            Kind::SlashSlash => BinaryOp::FloorDivide,
            Kind::Percent => BinaryOp::Remainder,
            _ => return None,
        })
    }

    /// The operator of `+=` and its like.
    pub fn compound_operator(self) -> Option<BinaryOp> {
        Some(match self {
            Kind::PlusAssign => BinaryOp::Add,
            Kind::MinusAssign => BinaryOp::Subtract,
            Kind::StarAssign => BinaryOp::Multiply,
            Kind::SlashAssign => BinaryOp::Divide,
            Kind::SlashSlashAssign => BinaryOp::FloorDivide,
            Kind::PercentAssign => BinaryOp::Remainder,
            _ => return None,
        })
    }
}

/// Whether `text` is a name or a reserved word, and so needs no quotes as a key.
pub fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(continues_word)
}

/// Whether `character` can be part of a name.
pub fn continues_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
