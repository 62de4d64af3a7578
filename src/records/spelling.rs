//! Words, and when two spellings may be one word.

use rapidfuzz::distance::osa;

use crate::text::words::Kind;

/// What a letter tells, in a word that nobody else has.
const BITS_PER_LETTER: f32 = 3.0;
const BITS_PER_SYMBOL: f32 = 9.0;
/// Two words that are an edit apart tell this much less than equal ones.
const BITS_PER_EDIT: f32 = 5.0;
/// Anything longer is data and no spelling, and would take quadratic time to compare.
const MOST_LETTERS: u32 = 1000;

pub struct Word {
    pub text: Box<str>,
    pub kind: Kind,
    pub letters: u32,
    /// A bit for each letter that it holds, to rule out most typos at a glance.
    alphabet: u64,
}

impl Word {
    pub fn new(text: &str) -> Self {
        let is_roman = text.len() > 1 && text.chars().all(|letter| "ivx".contains(letter));
        let kind = text.chars().next_back().and_then(Kind::of).unwrap_or(Kind::Letters);
        Self {
            text: text.into(),
            kind: if is_roman { Kind::Number } else { kind },
            letters: text.chars().count() as u32,
            alphabet: text.chars().fold(0, |set, letter| set | 1 << (u32::from(letter) % 64)),
        }
    }

    pub fn is_number(&self) -> bool {
        self.kind == Kind::Number
    }

    pub fn is_spelled(&self) -> bool {
        self.kind == Kind::Letters
    }

    pub fn is_initial(&self) -> bool {
        self.is_spelled() && self.letters == 1
    }

    /// The surprise that a stranger spells the same word by chance.
    pub fn spelling_bits(&self) -> f32 {
        if self.kind == Kind::Symbol { BITS_PER_SYMBOL } else { near_bits(self.letters, 0) }
    }

    /// Whether the two are one number, with and without leading zeros.
    pub fn is_padded(&self, other: &Self) -> bool {
        self.is_number()
            && self.letters != other.letters
            && self.text.trim_start_matches('0') == other.text.trim_start_matches('0')
    }

    /// The number of typos between the two, if they are few enough.
    pub fn typos(&self, other: &Self) -> Option<usize> {
        if !(self.is_spelled() && other.is_spelled()) {
            return None;
        }
        // Two edits turn many a word into another, so they need two long words that start alike.
        let starts_alike = self.text.chars().next() == other.text.chars().next();
        let most_in_both =
            if starts_alike { most_typos(self.letters.min(other.letters)) } else { 0 };
        let most = most_typos(self.letters.max(other.letters)).min(1).max(most_in_both);
        let found = edits([self].into_iter(), [other].into_iter(), most)?;
        (!self.is_feminine_of(other) && !other.is_feminine_of(self)).then_some(found)
    }

    /// `Paula` and `Maria` are no typos for `Paul` and `Mario`, in Latin or in Cyrillic letters.
    fn is_feminine_of(&self, other: &Self) -> bool {
        let stem = self.text.strip_suffix(['a', 'а']);
        matches!(stem.and_then(|stem| other.text.strip_prefix(stem)), Some("" | "o"))
    }

    /// As `J` and `Jon` do `Jonathan`, and `Ltd` does `Limited`.
    pub fn abbreviates(&self, long: &Self) -> bool {
        let may_be_part = self.letters + 2 <= long.letters && self.alphabet & !long.alphabet == 0;
        if !(may_be_part && self.is_spelled() && long.is_spelled()) {
            return false;
        }
        // To save as little as `Brian` does on `Brianna` is no reason to cut a word.
        let is_short = 5 * self.letters <= 3 * long.letters;
        is_short && long.text.starts_with(&*self.text) || self.contracts(long)
    }

    /// A contraction keeps both ends and runs short of vowels, unlike `Dale` for `Danielle`.
    fn contracts(&self, long: &Self) -> bool {
        let ends = |word: &Self| (word.text.chars().next(), word.text.chars().next_back());
        let is_clipped = !self.text.contains(['a', 'e', 'i', 'o', 'u'])
            || self.text.chars().rev().take(2).all(|letter| !"aeiouy".contains(letter));
        let mut rest = long.text.chars();
        self.letters <= 4
            && is_clipped
            && ends(self) == ends(long)
            && self.text.chars().all(|letter| rest.any(|other| other == letter))
    }
}

pub fn most_typos(letters: u32) -> usize {
    (letters as usize / 4).min(2)
}

/// The surprise that a stranger's word is within `edits` of a given one.
pub fn near_bits(letters: u32, edits: usize) -> f32 {
    (letters as f32 * BITS_PER_LETTER - edits as f32 * BITS_PER_EDIT).max(0.0)
}

/// The edits between two runs of words without their spaces, if at most `most`. A swap is one edit.
pub fn edits<'a, Words>(first: Words, second: Words, most: usize) -> Option<usize>
where
    Words: DoubleEndedIterator<Item = &'a Word> + Clone,
{
    let outline = |words: Words| {
        words.fold((0, 0), |(letters, all), word| (letters + word.letters, all | word.alphabet))
    };
    let (first_len, first_alphabet) = outline(first.clone());
    let (second_len, second_alphabet) = outline(second.clone());
    // An edit changes the length by at most one, and the alphabet by at most two letters.
    if first_len > MOST_LETTERS
        || first_len.abs_diff(second_len) as usize > most
        || (first_alphabet ^ second_alphabet).count_ones() as usize > 2 * most
    {
        return None;
    }
    let letters = |words: Words| words.flat_map(|word| word.text.chars());
    osa::distance_with_args(
        letters(first),
        letters(second),
        &osa::Args::default().score_cutoff(most),
    )
}
