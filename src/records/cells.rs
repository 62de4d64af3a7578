//! How well two cells agree, and how much that tells.

use super::alignment::Alignment;
use super::long_text;
use super::model_numbers::ModelMatch;
use super::rarity::{COMMON_BITS, Rarity};
use super::spelling::{Word, near_bits};
use super::table::{MISSING, MOST_WORDS, Table, contains};
use super::wording::{LEAST_PROSE_WORDS, Wording, is_reworded};
use crate::base::row_set::ones;

/// Cells of so many words may hold stray edits, even in short words.
const LEAST_WORDS_TO_SPARE: usize = 32;
pub const SPARE_EDITS: usize = 2;
/// However common the words of prose are, each tells this much.
pub const LEAST_BITS_PER_WORD: f32 = 0.5;
/// Two dates or codes that are an edit apart tell this much less than equal ones.
const BITS_PER_SLIP: f32 = 4.0;
/// A common word may be left out, and so may a last word that tells no more than this, like `Ltd`.
const OPTIONAL_SUFFIX_BITS: f32 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// But for case, accents, spacing and punctuation.
    Equal,
    /// The same prose in other words.
    Reworded,
    /// Misspelt, or in another order.
    Typo,
    /// Abbreviated, without a common word, or in other words around one identifier.
    Shortened,
    /// One has words that the other lacks.
    Partial,
    /// Near, but it could be meant: `Mark` for `Mary`, a digit of a date, or the wrong column.
    Slip,
    Conflict,
}

impl Level {
    pub const COUNT: usize = Self::Conflict as usize + 1;
}

#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    pub level: Level,
    /// The surprise that strangers agree so well.
    pub bits: f32,
    /// Only a name has any, and only if it differs by more than spelling.
    pub wording: Wording,
}

impl Agreement {
    pub fn new(level: Level, bits: f32) -> Self {
        Self { level, bits: bits.max(0.0), wording: Wording::default() }
    }
}

/// `None` if either value is missing.
pub fn compare(
    table: &Table,
    rarity: &Rarity,
    column: usize,
    values: [u32; 2],
) -> Option<Agreement> {
    let values = [values[0].min(values[1]), values[0].max(values[1])];
    if values[0] == MISSING {
        return None;
    }
    let words = values.map(|value| table.words_of(value));
    let bits = rarity.value_bits(table, column, values[0]);
    let is_name = contains(table.roles.names, column);
    Some(if values[0] == values[1] {
        let is_initial =
            is_name && words[0].len() <= 2 && table.spelled(values[0]).any(Word::is_initial);
        Agreement::new(if is_initial { Level::Shortened } else { Level::Equal }, bits)
    } else if words.iter().any(|words| words.len() > MOST_WORDS) {
        long_text::compare(table, rarity, values)
    } else {
        let has_spare = words.iter().all(|words| words.len() >= LEAST_WORDS_TO_SPARE);
        let spare_edits = if has_spare { SPARE_EDITS } else { 0 };
        let alignment = Alignment::new(table, rarity, words, spare_edits);
        let models = table.model_numbers.compare(values);
        let value_bits = bits.min(rarity.value_bits(table, column, values[1]));
        let mut agreement = grade(&alignment, models, value_bits);
        if is_name
            && matches!(
                agreement.level,
                Level::Reworded | Level::Partial | Level::Slip | Level::Conflict
            )
        {
            agreement.wording = Wording::of(&alignment, models, rarity.identifying_bits);
            if agreement.wording.is_keyed {
                agreement.bits = alignment.shared_bits;
            }
        }
        agreement
    })
}

/// `value_bits` is what equality with the commoner of the two values would tell.
fn grade(alignment: &Alignment, models: ModelMatch, value_bits: f32) -> Agreement {
    let is_complete = alignment.unpaired == [0, 0];
    let is_prose = alignment.prose_words() >= LEAST_PROSE_WORDS;
    let bits = if is_prose {
        alignment.shared_bits.max(alignment.shared_words as f32 * LEAST_BITS_PER_WORD)
    } else {
        alignment.shared_bits.min(value_bits)
    };
    let is_scrambled = alignment.is_scrambled && alignment.unpaired_numbers() == [false, false];
    if is_prose && !is_complete && is_reworded(alignment, models) {
        Agreement::new(Level::Reworded, bits)
    } else if alignment.is_unpaired_on_both_sides() || is_scrambled {
        let unshared =
            alignment.bits(0, alignment.unpaired[0]).min(alignment.bits(1, alignment.unpaired[1]));
        let conflict = Agreement::new(Level::Conflict, bits - unshared / 2.0);
        slip(alignment, value_bits).unwrap_or(conflict)
    } else if models == ModelMatch::Different && (alignment.has_typo || alignment.has_abbreviation)
    {
        // A letter of a model number is as telling as a digit.
        Agreement::new(Level::Slip, bits)
    } else if !omits_only_optional_words(alignment) {
        Agreement::new(Level::Partial, bits)
    } else if alignment.has_abbreviation || !is_complete {
        Agreement::new(Level::Shortened, bits)
    } else if alignment.has_typo || alignment.has_move {
        Agreement::new(Level::Typo, bits)
    } else {
        Agreement::new(Level::Equal, bits)
    }
}

/// Two cells that conflict, if they are a few edits apart in short words or in digits.
fn slip(alignment: &Alignment, value_bits: f32) -> Option<Agreement> {
    let all = [0, 1].map(|side| alignment.all(side));
    let every = |places: [u64; 2], test: fn(&Word) -> bool| {
        (0..2).all(|side| ones(places[side]).all(|at| test(alignment.word(side, at))))
    };
    let bits = if !alignment.is_scrambled
        && every(alignment.unpaired, |word| word.is_spelled() && word.letters > 1)
    {
        let letters = alignment.letters(alignment.unpaired);
        let most = usize::from(letters >= 3) + usize::from(letters >= 5);
        let edits = alignment.edits(alignment.unpaired, most)?;
        value_bits.min(alignment.shared_bits + near_bits(letters, edits))
    } else if every(all, |word| word.is_number() || word.is_spelled() && word.letters <= 3) {
        let most = (alignment.letters(all) as usize / 4).min(2);
        value_bits - alignment.edits(all, most).filter(|&edits| edits > 0)? as f32 * BITS_PER_SLIP
    } else {
        return None;
    };
    Some(Agreement::new(Level::Slip, bits))
}

fn omits_only_optional_words(alignment: &Alignment) -> bool {
    (0..2).all(|side| {
        let last = alignment.all(side).count_ones() as usize - 1;
        ones(alignment.unpaired[side]).all(|at| {
            let word = alignment.word(side, at);
            let is_suffix = at == last && alignment.words(side, u64::MAX).all(Word::is_spelled);
            let most_bits = if is_suffix { OPTIONAL_SUFFIX_BITS } else { COMMON_BITS };
            let is_middle_initial = word.is_initial() && at == 1 && last == 2;
            is_middle_initial
                || matches!(&*word.text, "and" | "the")
                || word.is_spelled()
                    && word.letters > 1
                    && alignment.bits(side, 1 << at) <= most_bits
        })
    })
}
