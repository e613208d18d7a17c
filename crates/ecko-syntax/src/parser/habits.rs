//! Recognises the syntax of other languages at the point of an error, to say what Ecko has instead.
//!
//! Only hints come from here, so a wrong guess costs little.

use crate::lexer::LITERAL_BRACE;
use crate::token::{Kind, Token};

const LOOP: &str = "loop with `for item in items { ... }`, or `for i in 0..n { ... }`";
const LAMBDA: &str = "write a function as `fn(x) x + 1`";
const CHOICE: &str = "choose between values with `if test { a } else { b }`";

/// For a statement that stopped making sense after its first word.
pub(super) fn after_word(word: &str) -> Option<&'static str> {
    Some(match word {
        "def" | "function" | "func" | "fun" => "declare a function with `fn name(x) { ... }`",
        "var" | "val" | "local" => "declare a variable with `let` or `mut`",
        "class" | "struct" | "interface" => "declare a record with `type Name { field: Int }`",
        "enum" => "declare variants with `type Name = First | Second`",
        "pub" | "public" => "publish a declaration with `export`",
        "throw" | "raise" => "throw a value with `error(value)`",
        "from" | "use" => "import chosen names with `import module { a, b }`",
        "switch" => "write `match value { pattern => result }`",
        "elif" | "elsif" => "write `else if`",
        "print" => "a call needs parentheses: `print(value)`",
        "assert" => "a call needs parentheses: `assert(condition)`",
        _ => return None,
    })
}

/// For an unexpected `token` in a string's hole.
pub(super) fn in_hole(text: &str, token: Token) -> &'static str {
    let is_format = [":.", ":,", ":>", ":<", ":0"]
        .iter()
        .any(|it| text[token.span.start as usize..].starts_with(it));
    if is_format {
        "a hole takes no format; `std.fmt` has functions such as `fmt.fixed(x, 2)`"
    } else {
        LITERAL_BRACE
    }
}

/// For an unexpected `tokens[at]`, in the source `text`.
pub(super) fn at_token(text: &str, tokens: &[Token], at: usize) -> Option<&'static str> {
    use Kind::*;

    let (token, previous) = (tokens[at], tokens[at.checked_sub(1)?]);
    let between = text.get(previous.span.end as usize..token.span.start as usize)?;
    // In brackets, a token on a later line more likely follows a missing comma.
    if between.contains('\n') {
        return None;
    }
    let touches = between.is_empty();
    let before = |distance| at.checked_sub(distance).map_or(End, |at: usize| tokens[at].kind);
    let next = tokens.get(at + 1).map_or(End, |token| token.kind);
    let written = |token: Token| &text[token.span.range()];

    Some(match (written(previous), token.kind, written(token)) {
        (_, Let | Const, _) if (before(2), before(1)) == (For, ParenOpen) => LOOP,
        (_, In | Name, _) if (before(3), before(2)) == (For, ParenOpen) => LOOP,
        (_, Name, _) if (before(2), before(1)) == (SlashSlash, Name) => {
            "a comment starts with `#`; `//` divides"
        }
        ("lambda", ..) => LAMBDA,
        (_, FatArrow, _) if matches!(previous.kind, Name | ParenClose) => LAMBDA,
        ("f", String | TextOpen, _) if touches => "every string has holes, so leave out the `f`",
        ("\"{\"", Name, _) if touches => LITERAL_BRACE,
        ("List" | "Map", BracketOpen, _) => "write `List<T>` or `Map<K, V>`",
        ("ai", Less, _) => "the type goes in square brackets: `ai[Int] \"prompt\"`",
        ("import", BlockOpen | Star, _) => "the module comes first: `import \"./a.ecko\" { b, c }`",
        (_, Bang, _) if touches && next == ParenOpen => "there are no macros; call `print(value)`",
        (_, Colon, _) if (before(2), before(1)) == (BlockOpen, Number) => {
            "a map's keys are strings: `{ \"1\": value }`"
        }
        (_, Colon, _) if next == Newline => "a block goes in braces: `{ ... }`",
        (_, Comma, _) if (next, tokens.get(at + 2).map(|it| it.kind)) == (Name, Some(Assign)) => {
            "assign several names with `(a, b) = [1, 2]`"
        }
        (_, ColonColon, _) => "write `.`, as in `std.fs`",
        (_, Not, _) if next == In => "write `not item in collection`",
        (_, Question, _) if next == Dot => "`get(value, \"key\")` gives `null` for what is missing",
        (_, Question, _) => CHOICE,
        (_, If, _) if previous.kind != BraceClose => CHOICE,
        (_, For, _) if previous.kind != BraceClose => {
            "there are no comprehensions; write `map(items, fn(x) x * 2)`, or use `filter`"
        }
        (_, Range, _) if next == Dot => "join lists with `a + b`, and maps with `merge(a, b)`",
        (_, Name, "is") => "compare with `==` or `!=`",
        (_, Name, "except") => "write `catch (e)`",
        (_, Name, word @ ("elif" | "elsif")) => return after_word(word),
        _ => return None,
    })
}
