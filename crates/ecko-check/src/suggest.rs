//! Did-you-mean.

/// The candidate that `word` is most likely a slip for, if any is close enough.
pub fn nearest<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    let length = word.chars().count();
    let most = if length <= 4 { 1 } else { 2 };
    let lowercase = word.to_lowercase();
    let scored = candidates.into_iter().filter_map(|candidate| {
        let candidate = candidate.as_ref();
        let edits = edits_within(&lowercase, &candidate.to_lowercase(), most)?;
        // Any one-letter name is one edit from any other.
        (candidate != word && edits < length).then(|| (edits, candidate.to_owned()))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// Ecko's name for a type that other languages call `name`.
pub fn type_meant(name: &str) -> Option<&'static str> {
    Some(match name {
        "int" | "integer" | "Integer" | "i32" | "i64" | "u32" | "u64" | "usize" => "Int",
        "float" | "double" | "number" | "Number" | "f32" | "f64" => "Float",
        "decimal" => "Decimal",
        "str" | "string" | "Str" => "String",
        "bool" | "boolean" | "Boolean" => "Bool",
        "list" | "array" | "Array" | "Vec" => "List",
        "map" | "dict" | "object" | "Dict" | "HashMap" => "Map",
        "any" => "Any",
        _ => return None,
    })
}

/// The number of edits between two names, if it is at most `most`. A swap is one edit.
pub(crate) fn edits_within(a: &str, b: &str, most: usize) -> Option<usize> {
    // What they start with in common never needs an edit.
    let same =
        a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let (a, b) = (&a[same..], &b[same..]);
    if a.is_empty() && b.is_empty() {
        return Some(0);
    }
    let most = most.checked_sub(1)?;
    let (mut after_a, mut after_b) = (a.chars(), b.chars());
    let firsts = (after_a.next(), after_b.next());
    let (rest_a, rest_b) = (after_a.as_str(), after_b.as_str());
    let is_swap = firsts == (after_b.next(), after_a.next());
    let swapped = is_swap.then_some((after_a.as_str(), after_b.as_str()));
    let ways = [(rest_a, rest_b), (a, rest_b), (rest_a, b)].into_iter().chain(swapped);
    ways.filter_map(|(a, b)| edits_within(a, b, most)).min().map(|edits| edits + 1)
}

#[test]
fn edits_are_the_optimal_string_alignment_distance() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || (0..random.usize(..6)).map(|_| ['a', 'b', 'é'][random.usize(..3)]).collect();
    for _ in 0..5000 {
        let [a, b]: [String; 2] = [word(), word()];
        let expected = Some(strsim::osa_distance(&a, &b)).filter(|&edits| edits <= 2);
        assert_eq!(edits_within(&a, &b, 2), expected, "{a} {b}");
    }
}
