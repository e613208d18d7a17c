//! Case, character classes and Unicode.

use ecko_eval::{Error, Native, Result, Str, Vm, native};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::builtins::text::{append, lossy_text, within_limit};
use crate::data;

pub(super) static NATIVES: &[&Native] = &[
    &CAPITALIZE,
    &CATEGORY,
    &CHR,
    &EQ_IGNORE_CASE,
    &FROM_UTF8,
    &FROM_UTF8_LOSSY,
    &IS_ALNUM,
    &IS_ALPHA,
    &IS_ASCII,
    &IS_BLANK,
    &IS_DIGIT,
    &IS_EMPTY,
    &IS_LOWER,
    &IS_SPACE,
    &IS_UPPER,
    &NORMALIZE,
    &ORD,
    &SWAPCASE,
    &TITLE,
];

#[inline]
fn is_all(text: &str, test: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(test)
}

#[inline]
fn first_letter(function: &str, text: &str) -> Result<char> {
    text.chars().next().ok_or_else(|| Error::bug(format!("{function}: the string is empty")))
}

fn capitalized(text: &str) -> String {
    let Some(first) = text.chars().next() else { return String::new() };
    // All of it is lowered together, since a final sigma depends on what comes before it.
    let lowered = text.to_lowercase();
    first.to_uppercase().chain(lowered.chars().skip(first.to_lowercase().len())).collect()
}

fn abbreviation(category: GeneralCategory) -> &'static str {
    match category {
        GeneralCategory::UppercaseLetter => "Lu",
        GeneralCategory::LowercaseLetter => "Ll",
        GeneralCategory::TitlecaseLetter => "Lt",
        GeneralCategory::ModifierLetter => "Lm",
        GeneralCategory::OtherLetter => "Lo",
        GeneralCategory::NonspacingMark => "Mn",
        GeneralCategory::SpacingMark => "Mc",
        GeneralCategory::EnclosingMark => "Me",
        GeneralCategory::DecimalNumber => "Nd",
        GeneralCategory::LetterNumber => "Nl",
        GeneralCategory::OtherNumber => "No",
        GeneralCategory::ConnectorPunctuation => "Pc",
        GeneralCategory::DashPunctuation => "Pd",
        GeneralCategory::OpenPunctuation => "Ps",
        GeneralCategory::ClosePunctuation => "Pe",
        GeneralCategory::InitialPunctuation => "Pi",
        GeneralCategory::FinalPunctuation => "Pf",
        GeneralCategory::OtherPunctuation => "Po",
        GeneralCategory::MathSymbol => "Sm",
        GeneralCategory::CurrencySymbol => "Sc",
        GeneralCategory::ModifierSymbol => "Sk",
        GeneralCategory::OtherSymbol => "So",
        GeneralCategory::SpaceSeparator => "Zs",
        GeneralCategory::LineSeparator => "Zl",
        GeneralCategory::ParagraphSeparator => "Zp",
        GeneralCategory::Control => "Cc",
        GeneralCategory::Format => "Cf",
        GeneralCategory::Surrogate => "Cs",
        GeneralCategory::PrivateUse => "Co",
        GeneralCategory::Unassigned => "Cn",
    }
}

/// The text with its first character in uppercase and the rest in lowercase.
///
/// ```ecko
/// import std.str
/// print(str.capitalize("hELLO wORLD"))  # => Hello world
/// ```
#[native(module = "str", bulk)]
fn capitalize(vm: &mut Vm, text: &str) -> Result<Str> {
    within_limit(vm, &capitalized(text))
}

/// The two-letter Unicode general category of the first character.
///
/// ```ecko
/// import std.str
/// print(str.category("A"), str.category("€"))  # => Lu Sc
/// ```
#[native(module = "str")]
fn category(text: &str) -> Result<&'static str> {
    first_letter("str.category", text).map(|letter| abbreviation(letter.general_category()))
}

/// The character with this code point.
///
/// ```ecko
/// import std.str
/// print(str.chr(233))  # => é
/// ```
#[native(module = "str", pure)]
fn chr(code: i64) -> Result<Str> {
    let letter = u32::try_from(code).ok().and_then(char::from_u32);
    letter
        .map(Str::from)
        .ok_or_else(|| Error::bug(format!("str.chr: {code} is not a Unicode scalar value")))
}

/// Whether two strings are equal once both are in lowercase.
///
/// ```ecko
/// import std.str
/// print(str.eq_ignore_case("Été", "éTÉ"))  # => true
/// ```
#[native(module = "str")]
fn eq_ignore_case(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
        || !(a.is_ascii() && b.is_ascii()) && a.to_lowercase() == b.to_lowercase()
}

/// The text that UTF-8 bytes stand for. Any other bytes raise `parse`.
///
/// ```ecko
/// import std.str
/// print(str.from_utf8(b"n\xc3\xa9"))  # => né
/// ```
#[native(module = "str")]
fn from_utf8(bytes: &[u8]) -> Result<Str> {
    data::utf8("str.from_utf8", bytes)
}

/// `from_utf8`, with U+FFFD in place of what is not UTF-8.
///
/// ```ecko
/// import std.str
/// print(str.from_utf8_lossy(b"a\xff") == "a\u{fffd}")  # => true
/// ```
#[native(module = "str")]
fn from_utf8_lossy(vm: &mut Vm, bytes: &[u8]) -> Result<Str> {
    lossy_text(vm, bytes)
}

/// Whether the text is not empty, and all of it is letters and digits.
///
/// ```ecko
/// import std.str
/// print(str.is_alnum("é1"), str.is_alnum("a b"))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_alnum(text: &str) -> bool {
    is_all(text, char::is_alphanumeric)
}

/// Whether the text is not empty, and all of it is letters.
///
/// ```ecko
/// import std.str
/// print(str.is_alpha("été"), str.is_alpha("a1"))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_alpha(text: &str) -> bool {
    is_all(text, char::is_alphabetic)
}

/// Whether the text is not empty, and all of it is ASCII.
///
/// ```ecko
/// import std.str
/// print(str.is_ascii("plain"), str.is_ascii("é"))  # => true false
/// ```
#[native(module = "str")]
fn is_ascii(text: &Str) -> bool {
    !text.is_empty() && text.is_ascii()
}

/// Whether the text has nothing but whitespace, or nothing at all.
///
/// ```ecko
/// import std.str
/// print(str.is_blank(" \t"), str.is_blank(""))  # => true true
/// ```
#[native(module = "str")]
fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

/// Whether the text is not empty, and all of it is numeric characters, of any script.
///
/// ```ecko
/// import std.str
/// print(str.is_digit("42"), str.is_digit("-1"))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_digit(text: &str) -> bool {
    is_all(text, char::is_numeric)
}

/// Whether the text has no characters.
///
/// ```ecko
/// import std.str
/// print(str.is_empty(""), str.is_empty(" "))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_empty(text: &str) -> bool {
    text.is_empty()
}

/// Whether the text has a lowercase character and no uppercase one.
///
/// ```ecko
/// import std.str
/// print(str.is_lower("a1"), str.is_lower("1"))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

/// Whether the text is not empty, and all of it is whitespace.
///
/// ```ecko
/// import std.str
/// print(str.is_space(" \n"), str.is_space(""))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_space(text: &str) -> bool {
    is_all(text, char::is_whitespace)
}

/// Whether the text has an uppercase character and no lowercase one.
///
/// ```ecko
/// import std.str
/// print(str.is_upper("A1"), str.is_upper("Ab"))  # => true false
/// ```
#[native(module = "str", pure)]
fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

/// The text in a Unicode normal form: `"NFC"` (the default), `"NFD"`, `"NFKC"` or `"NFKD"`.
///
/// ```ecko
/// import std.str
/// print(len(str.normalize("e\u{301}")), str.normalize("ﬁ", "NFKC"))  # => 1 fi
/// ```
#[native(module = "str")]
fn normalize(vm: &mut Vm, text: &str, form: Option<&str>) -> Result<Str> {
    let form = form.unwrap_or("NFC");
    let letters: &mut dyn Iterator<Item = char> = match form.to_ascii_uppercase().as_str() {
        "NFC" => &mut text.nfc(),
        "NFD" => &mut text.nfd(),
        "NFKC" => &mut text.nfkc(),
        "NFKD" => &mut text.nfkd(),
        _ => {
            return Err(Error::bug(format!(
                "str.normalize: unknown form '{form}' - use NFC, NFD, NFKC or NFKD"
            )));
        }
    };
    vm.build_text(|vm, out| {
        for letter in letters {
            append(vm, out, letter.encode_utf8(&mut [0; 4]))?;
        }
        Ok(())
    })
}

/// The code point of the first character.
///
/// ```ecko
/// import std.str
/// print(str.ord("é"))  # => 233
/// ```
#[native(module = "str", pure)]
fn ord(text: &str) -> Result<i64> {
    first_letter("str.ord", text).map(|letter| u32::from(letter).into())
}

/// The text with uppercase and lowercase exchanged.
///
/// ```ecko
/// import std.str
/// print(str.swapcase("Été 1"))  # => éTÉ 1
/// ```
#[native(module = "str", bulk)]
fn swapcase(vm: &mut Vm, text: &str) -> Result<Str> {
    let mut swapped = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_uppercase() {
            swapped.extend(letter.to_lowercase())
        } else {
            swapped.extend(letter.to_uppercase())
        }
    }
    within_limit(vm, &swapped)
}

/// `capitalize` for each word. Whitespace separates words, and is kept.
///
/// ```ecko
/// import std.str
/// print(str.title("the o'neil STORY"))  # => The O'neil Story
/// ```
#[native(module = "str", bulk)]
fn title(vm: &mut Vm, text: &str) -> Result<Str> {
    within_limit(
        vm,
        &text.split_inclusive(char::is_whitespace).map(capitalized).collect::<String>(),
    )
}
