//! Text without the differences that carry no meaning: case, accents, width and white space.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;

use crate::rows::Str;
use crate::with_chars;

/// Writes `text` without case or accents, and with one space on each side of every word.
pub fn fold(text: Str, letters: &mut Vec<char>) {
    letters.clear();
    letters.push(' ');
    match text {
        Str::Narrow(bytes) if bytes.is_ascii() => {
            bytes.iter().for_each(|byte| {
                append(letters, plain_punctuation(byte.to_ascii_lowercase().into()))
            });
        }
        _ => with_chars!(text, |points| fold_unicode(points, letters)),
    }
    append(letters, ' ');
}

fn fold_unicode(points: &[impl Copy + Into<u32>], letters: &mut Vec<char>) {
    let chars = points.iter().map(|&point| char::from_u32(point.into()).unwrap_or('\u{FFFD}'));
    // NFKD takes some marks apart, such as the acute that stands for an apostrophe, and makes others.
    let plain = chars.map(plain_punctuation).nfkd().map(plain_punctuation);
    // The way through upper case joins ß with ss, ς with σ and ı with i.
    let lower = plain.flat_map(char::to_lowercase);
    for letter in lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
        match plain_spelling(letter) {
            Some(plain) => letters.extend(plain.chars()),
            None if is_accent(letter) || is_invisible(letter) => {}
            None => append(letters, letter),
        }
    }
}

/// Adds a letter to folded text. White space becomes one space, or none between the letters of a
/// script that needs no spaces.
#[inline]
pub(super) fn append(letters: &mut Vec<char>, letter: char) {
    match letters[..] {
        [.., ' '] if letter.is_whitespace() => {}
        _ if letter.is_whitespace() => letters.push(' '),
        [.., before, ref mut space @ ' '] if is_unspaced(letter) && is_unspaced(before) => {
            *space = letter;
        }
        _ => letters.push(letter),
    }
}

/// Marks that writers often leave out: nuktas, the vowel points of Hebrew, Arabic and Syriac, and
/// accents above and below. The other classes spell a word: the vowel signs of Indic scripts, Thai
/// tones, viramas, and the voicing of kana.
fn is_accent(letter: char) -> bool {
    matches!(canonical_combining_class(letter), 7 | 10..=36 | 200..)
}

/// Apostrophes, quotes and dashes, which word processors and keyboards swap for one another.
#[inline]
fn plain_punctuation(mark: char) -> char {
    match mark {
        '`' | '´' | 'ʹ' | 'ʻ' | 'ʼ' | '‘'..='‛' | '′' => '\'',
        '“'..='‟' | '«' | '»' => '"',
        '‐'..='―' | '−' => '-',
        _ => mark,
    }
}

/// Letters with a stroke, and ligatures, which Unicode does not take apart.
fn plain_spelling(letter: char) -> Option<&'static str> {
    Some(match letter {
        'æ' => "ae",
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ł' => "l",
        'ø' => "o",
        'œ' => "oe",
        'ŧ' => "t",
        _ => return None,
    })
}

/// Soft hyphens, Arabic's stretching stroke, joiners, direction marks and variation selectors.
fn is_invisible(letter: char) -> bool {
    matches!(
        u32::from(letter),
        0xAD | 0x34F | 0x61C | 0x640 | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x2069
            | 0xFE00..=0xFE0F | 0xFEFF | 0xE0100..=0xE01EF
    )
}

/// Thai, Lao, Myanmar, Khmer, kana and Han, where a space between words is optional.
fn is_unspaced(letter: char) -> bool {
    matches!(
        u32::from(letter),
        0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3001..=0x30FF | 0x3400..=0x9FFF
            | 0x20000..=0x3FFFF
    )
}
