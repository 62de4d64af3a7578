//! What the differences between two names say of their writers.

use super::alignment::{Alignment, Places};
use super::model_numbers::ModelMatch;
use super::rarity::COMMON_BITS;
use super::shapes::IDENTIFYING_DIGITS;
use super::spelling::Word;
use crate::base::row_set::ones;

/// Cells that share so many spelled words are prose, which two writers word in two ways.
pub const LEAST_PROSE_WORDS: usize = 9;
/// Shorter prose may be a product's title, in which another number means another product.
const LEAST_WORDS_TO_RENUMBER: usize = 12;
/// A whole record in one cell tells this many times what it takes to identify one.
const RECORD_STRENGTH: f32 = 2.8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Wording {
    /// Each has at least so many uncommon words that the other lacks.
    pub own_words: u8,
    /// A word or a number stands in another's place, so they mean two things.
    pub is_replaced: bool,
    /// Several words are left out, so they may only have two styles.
    pub is_ragged: bool,
    /// A word is respelt or moved, or they are ragged, so neither is a copy of the other.
    pub is_retyped: bool,
    /// Each has a number or a model number that the other lacks.
    pub is_renumbered: bool,
    /// They start alike, and share an identifier: a model number, a telephone number or a date.
    pub is_keyed: bool,
    pub is_prose: bool,
}

impl Wording {
    pub fn of(alignment: &Alignment, models: ModelMatch, identifying_bits: f32) -> Self {
        let (_, omissions) = alignment.substitutions_and_omissions();
        let [first, second] = alignment.unpaired.map(Places::count_ones);
        let replaces_word =
            omissions == 0 && (first.max(second) <= 1 || alignment.shared_words == 0);
        let is_replaced = replaces_word || models != ModelMatch::Same && replaces_number(alignment);
        let is_ragged = !is_replaced && omissions > 0 && first + second >= 3;
        let is_respelt = alignment.has_typo || alignment.has_abbreviation || alignment.has_move;
        let own_words = own_words(alignment, 0).min(own_words(alignment, 1));
        // One word of its own in each, and no sign of retyping, is the mark of a relative.
        let is_one_record =
            (own_words != 1 || is_respelt) && is_one_record(alignment, own_words, identifying_bits);
        Self {
            own_words,
            is_replaced,
            is_ragged,
            is_retyped: is_respelt || is_ragged,
            is_renumbered: match models {
                ModelMatch::Same => false,
                ModelMatch::Different => true,
                ModelMatch::Unknown => alignment.unpaired_numbers() == [true, true],
            },
            is_keyed: is_one_record || !is_replaced && is_one_model(alignment, models, own_words),
            is_prose: alignment.prose_words() >= LEAST_PROSE_WORDS,
        }
    }
}

/// Two Han characters or Hangul syllables count as one word, since a given name may have two.
fn own_words(alignment: &Alignment, side: usize) -> u8 {
    let uncommon =
        ones(alignment.unpaired[side]).filter(|&at| alignment.bits(side, 1 << at) > COMMON_BITS);
    let words = uncommon.map(|at| alignment.word(side, at)).filter(|word| !word.is_number());
    words.map(|word| 1 + u8::from(word.is_spelled())).sum::<u8>().div_ceil(2)
}

/// Whether they share no number, and have two of one form: as long, and both whole or both not.
fn replaces_number(alignment: &Alignment) -> bool {
    let numbers = |side: usize| {
        alignment.words(side, alignment.unpaired[side]).filter(|word| word.is_number())
    };
    let shares_number = alignment.words(0, !alignment.unpaired[0]).any(Word::is_number);
    let form = |number: &Word| (number.letters, number.text.contains('.'));
    !shares_number && numbers(0).any(|a| numbers(1).any(|b| form(a) == form(b)))
}

/// Whether two titles share their first word, which is often the brand, and a model number.
fn is_one_model(alignment: &Alignment, models: ModelMatch, own_words: u8) -> bool {
    if models != ModelMatch::Same || alignment.unpaired.iter().any(|places| places & 1 == 1) {
        return false;
    }
    let unpaired = (0..2).flat_map(|side| alignment.words(side, alignment.unpaired[side]));
    let unshared_words = unpaired.filter(|word| !word.is_number()).count() as u32;
    // A postcode looks like a model number, and a household shares it and most other words.
    own_words == 0 || unshared_words >= alignment.shared_words
}

/// Whether two whole records start with one rare name, and share most of their long numbers. If
/// nothing is replaced they need share none, for a word that one lacks is like a missing cell.
fn is_one_record(alignment: &Alignment, own_words: u8, identifying_bits: f32) -> bool {
    if alignment.shared_bits < RECORD_STRENGTH * identifying_bits
        || alignment.bits(0, alignment.lead(0) & !alignment.unpaired[0]) < identifying_bits
        || alignment.is_renamed()
        || alignment.is_scrambled
    {
        return false;
    }
    let [first, second] = [0, 1].map(|side| long_numbers(alignment, side));
    let fewer = first.len().min(second.len());
    let shared = first.iter().filter(|&&places| places & alignment.unpaired[0] == 0).count();
    let (substitutions, _) = alignment.substitutions_and_omissions();
    let only_omits = substitutions == 0 && own_words == 0 && !alignment.has_move;
    fewer > 0 && (only_omits || 2 * shared > fewer)
}

/// The places of each long number. A run of short ones, as in a date, is one number.
fn long_numbers(alignment: &Alignment, side: usize) -> Vec<Places> {
    let digits = |at: usize| {
        let word = alignment.word(side, at);
        if word.is_number() { word.letters } else { 0 }
    };
    let is_short = |at: usize| (1..IDENTIFYING_DIGITS).contains(&digits(at));
    let all = Vec::from_iter(ones(alignment.all(side)));
    all.chunk_by(|&a, &b| is_short(a) && is_short(b))
        .filter(|run| run.iter().map(|&at| digits(at)).sum::<u32>() >= IDENTIFYING_DIGITS)
        .map(|run| run.iter().map(|at| 1 << at).sum())
        .collect()
}

/// Two writers leave out and move more than they replace. One writer who replaces a word, and
/// keeps all the rest, means another thing.
pub fn is_reworded(alignment: &Alignment, models: ModelMatch) -> bool {
    let (substitutions, omissions) = alignment.substitutions_and_omissions();
    let liberties =
        omissions + u32::from(alignment.has_move) + u32::from(alignment.has_abbreviation);
    let least_words = match alignment.unpaired_numbers() {
        [true, true] => LEAST_WORDS_TO_RENUMBER,
        _ => LEAST_PROSE_WORDS,
    };
    let unshared = [0, 1].map(|side| alignment.bits(side, alignment.unpaired[side]));
    liberties > substitutions.max(1)
        && alignment.prose_words() >= least_words
        && unshared.iter().sum::<f32>() <= alignment.shared_bits
        && models != ModelMatch::Different
        && !alignment.is_renamed()
}
