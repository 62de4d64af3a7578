//! Text as words, in any script.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::fold::fold;
use crate::rows::Str;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Letters,
    Number,
    /// One character that says as much as a word: Han, a Hangul syllable, the end of `C++`, or a
    /// currency. `$` is left out, as it often is by writers; that still tells it from the others.
    Symbol,
}

impl Kind {
    /// The kind of the words that end in `letter`, or `None` for spaces and punctuation.
    pub fn of(letter: char) -> Option<Self> {
        match letter {
            'a'..='z' => Some(Self::Letters),
            '0'..='9' => Some(Self::Number),
            '+' | '#' => Some(Self::Symbol),
            '\0'..='\x7F' => None,
            '¢' | '£' | '¥' | '฿' | '\u{20A0}'..='\u{20CF}' => Some(Self::Symbol),
            '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}' | '\u{20000}'..='\u{3FFFF}' => {
                Some(Self::Symbol)
            }
            _ if letter.is_numeric() => Some(Self::Number),
            _ if letter.is_alphabetic() || is_combining_mark(letter) => Some(Self::Letters),
            _ => None,
        }
    }
}

/// Buffers that serve one text after another.
#[derive(Default)]
pub struct Splitter {
    letters: Vec<char>,
    word: String,
}

impl Splitter {
    /// Visits the words of `text`, without case, accents or punctuation. `256GB` is two words,
    /// and `O'Dea`, `-2.5`, `.5`, `2,5` and `1,000` are one each.
    pub fn split(&mut self, text: Str, mut visit: impl FnMut(&str)) {
        fold(text, &mut self.letters);
        if !self.letters.iter().all(char::is_ascii) {
            // Folding takes Hangul syllables apart.
            self.letters = self.letters.iter().copied().nfc().collect();
        }
        // The folded text starts and ends with a space, so every word has a letter on each side.
        let mut at = 1;
        while at < self.letters.len() {
            self.word.clear();
            let before = self.letters[at - 1];
            let rest = &self.letters[at..];
            at += match (rest, Kind::of(rest[0])) {
                (['-' | '.', '0'..='9', ..] | ['-', '.', '0'..='9', ..], _)
                    if matches!(before, ' ' | '(' | '[' | '=') =>
                {
                    read_number(before, rest, &mut self.word)
                }
                (['+' | '#', next, ..], _) if before == ' ' || next.is_alphanumeric() => 1,
                (_, Some(Kind::Number)) => read_number(before, rest, &mut self.word),
                (_, Some(Kind::Letters)) => read_letters(rest, &mut self.word),
                (_, Some(Kind::Symbol)) => {
                    self.word.push(rest[0]);
                    1
                }
                (['&', ..], _) => {
                    self.word.push_str("and");
                    1
                }
                (_, None) => 1,
            };
            if !self.word.is_empty() {
                visit(&self.word);
            }
        }
    }
}

/// Writes the word that `text` starts with, and returns how much of `text` that took.
fn read_letters(text: &[char], word: &mut String) -> usize {
    let is_letter = |letter: &char| Kind::of(*letter) == Some(Kind::Letters);
    let len = text.iter().take_while(|c| is_letter(c) || **c == '\'').count();
    word.extend(text[..len].iter().copied().filter(is_letter));
    len
}

/// Like `read_letters`. A number keeps its sign and its fraction, so that 2.5 is not 25 or 5.2.
fn read_number(before: char, text: &[char], word: &mut String) -> usize {
    let is_digit = |letter: &char| Kind::of(*letter) == Some(Kind::Number);
    let digits_from = |at: usize| text[at..].iter().copied().take_while(is_digit).count();
    let sign = usize::from(text[0] == '-');
    let mut len = sign + digits_from(sign);
    word.extend(&text[..len]);
    if len == sign {
        // `.5` is `0.5`.
        word.push('0');
    }
    while text[len] == ',' && digits_from(len + 1) == 3 {
        word.extend(&text[len + 1..len + 4]);
        len += 4;
    }
    let has_fraction = match text[len] {
        '.' => digits_from(len + 1) > 0,
        // A decimal comma, unless the number is one of a list.
        ',' => {
            before == ' ' && matches!(digits_from(len + 1), n @ 1..=2 if text[len + 1 + n] == ' ')
        }
        _ => false,
    };
    if has_fraction {
        let end = len + 1 + digits_from(len + 1);
        let has_more_dots = text[end] == '.' && digits_from(end + 1) > 0;
        if has_more_dots || before == '.' {
            // A date, a telephone number or a version, whose parts are words of their own.
            return len + 1;
        }
        word.push('.');
        word.extend(&text[len + 1..end]);
        word.truncate(word.trim_end_matches('0').trim_end_matches('.').len());
        len = end;
    }
    len
}
