//! Cells that only say that there is nothing to say. Those not listed here are common wherever
//! they matter, and so count for little.

use crate::rows::Str;

const PHRASES: [&str; 38] = [
    "anonymous",
    "blank",
    "desconocido",
    "empty",
    "inconnu",
    "missing",
    "n a",
    "na",
    "nan",
    "nat",
    "nil",
    "no address",
    "no data",
    "no email",
    "no fixed abode",
    "no fixed address",
    "no name",
    "no phone",
    "none",
    "not applicable",
    "not available",
    "not given",
    "not known",
    "not provided",
    "not specified",
    "null",
    "redacted",
    "tba",
    "tbc",
    "tbd",
    "unbekannt",
    "undefined",
    "unknown",
    "unspecified",
    "不 明",
    "不 详",
    "无",
    "未 知",
];

/// Given names that only their case tells from `NA`, `NaN`, `NaT` and `nil`.
const NAMES: [&[u8]; 4] = [b"Na", b"Nan", b"Nat", b"Nil"];

/// `words` are those of the `typed` cell, folded, with one space between them.
pub fn is_placeholder(words: &str, typed: Str) -> bool {
    if matches!(typed, Str::Narrow(letters) if NAMES.contains(&letters.trim_ascii())) {
        return false;
    }
    let filler = |least: usize, letter: u8| {
        let mut letters = words.bytes().filter(|&byte| byte != b' ');
        letters.clone().all(|byte| byte == letter) && letters.nth(least - 1).is_some()
    };
    PHRASES.contains(&words) || filler(4, b'0') || filler(6, b'9') || filler(4, b'x')
}
