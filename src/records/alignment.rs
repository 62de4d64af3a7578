//! Pairing the words of two cells: equal words, then spacing, typos and abbreviations.

use std::mem::replace;

use super::dates::year;
use super::rarity::Rarity;
use super::spelling::{self, Word, most_typos, near_bits};
use super::table::{MOST_WORDS, Table};
use crate::base::row_set::ones;

/// A spelling that so many clusters hold, and at least a tenth as many as hold the other, is a word
/// of its own: `Mark` is no typo for `Mary`.
const LEAST_HOLDERS: u32 = 4;
const MOST_TYPOS_PER_USE: u32 = 10;
/// Shorter numbers do not join, so that `1 12` is not `11 2`.
const LEAST_JOINED_DIGITS: u32 = 5;
/// So many digits may be grouped in any way, as those of a telephone number are.
const LEAST_REGROUPED_DIGITS: u32 = 7;

/// A text has its name in so many first words, or before its first number.
const NAME_WORDS: usize = 4;

/// Some words of a cell, as a bit for each place.
pub type Places = u64;

pub struct Alignment<'a> {
    table: &'a Table<'a>,
    rarity: &'a Rarity,
    words: [&'a [u32]; 2],
    /// For each word of the first cell, its partners in the second.
    partners: [Places; MOST_WORDS],
    /// For each cell, the words that have no partner.
    pub unpaired: [Places; 2],
    /// What the pairs tell, and how many there are.
    pub shared_bits: f32,
    pub shared_words: u32,
    pub has_typo: bool,
    pub has_abbreviation: bool,
    /// Whether any words have changed places, and whether that may change the meaning.
    pub has_move: bool,
    pub is_scrambled: bool,
}

impl<'a> Alignment<'a> {
    /// Neither cell has over `MOST_WORDS`. `spare_edits` are allowed among the words left over.
    pub fn new(
        table: &'a Table<'a>,
        rarity: &'a Rarity,
        words: [&'a [u32]; 2],
        spare_edits: usize,
    ) -> Self {
        let mut alignment = Self {
            table,
            rarity,
            words,
            partners: [0; MOST_WORDS],
            unpaired: words.map(|words| (1 << words.len()) - 1),
            shared_bits: 0.0,
            shared_words: 0,
            has_typo: false,
            has_abbreviation: false,
            has_move: false,
            is_scrambled: false,
        };
        alignment.pair_equal_words();
        if let Some([first, last]) = alignment.exchange() {
            // `1961-03-02` is `02/03/1961`.
            let is_date = year((first..=last).map(|at| alignment.word(0, at))).is_some();
            alignment.is_scrambled = !is_date;
        }
        alignment.pair_joined_words(0);
        alignment.pair_joined_words(1);
        alignment.has_typo = alignment.pair_each(Self::typo_bits);
        // Before abbreviations, or the `ann` of `ann marie` would pass for one of `annmarye`.
        alignment.pair_the_rest(spare_edits);
        alignment.has_abbreviation = alignment.pair_each(Self::abbreviation_bits);
        alignment.pair_the_rest(spare_edits);
        alignment
    }

    pub fn all(&self, side: usize) -> Places {
        (1 << self.words[side].len()) - 1
    }

    pub fn word(&self, side: usize, at: usize) -> &'a Word {
        self.table.word(self.words[side][at])
    }

    pub fn words(
        &self,
        side: usize,
        places: Places,
    ) -> impl DoubleEndedIterator<Item = &'a Word> + Clone + use<'a> {
        let (table, words) = (self.table, self.words[side]);
        let chosen = (0..words.len()).filter(move |at| places >> at & 1 == 1);
        chosen.map(move |at| table.word(words[at]))
    }

    pub fn bits(&self, side: usize, places: Places) -> f32 {
        ones(places).map(|at| self.rarity.word_bits(self.words[side][at])).sum()
    }

    /// The letters in the shorter of two choices of words.
    pub fn letters(&self, places: [Places; 2]) -> u32 {
        let of =
            |side: usize| ones(places[side]).map(|at| self.word(side, at).letters).sum::<u32>();
        of(0).min(of(1))
    }

    pub fn edits(&self, places: [Places; 2], most: usize) -> Option<usize> {
        spelling::edits(self.words(0, places[0]), self.words(1, places[1]), most)
    }

    /// How many spelled words have a partner.
    pub fn prose_words(&self) -> usize {
        self.words(0, !self.unpaired[0]).filter(|word| word.is_spelled()).count()
    }

    /// For each cell, whether a number of it has no partner.
    pub fn unpaired_numbers(&self) -> [bool; 2] {
        [0, 1].map(|side| ones(self.unpaired[side]).any(|at| self.word(side, at).is_number()))
    }

    /// The first words, which hold the name if the cell is a whole record.
    pub fn lead(&self, side: usize) -> Places {
        let first = self.words(side, Places::MAX).take(NAME_WORDS);
        (1 << first.take_while(|word| !word.is_number()).count()) - 1
    }

    /// Whether each cell starts with a word that the other does not, as two people's records do.
    pub fn is_renamed(&self) -> bool {
        let mut own = [0, 1].map(|side| self.lead(side));
        // A title or an initial may move a name by a place or two.
        let reach = NAME_WORDS + 2;
        for at in ones(self.all(0) & !self.unpaired[0]).take_while(|&at| at < reach) {
            if (self.partners[at].trailing_zeros() as usize) < reach {
                own = [own[0] & !(1 << at), own[1] & !self.partners[at]];
            }
        }
        own.iter().all(|&places| places != 0)
    }

    pub fn is_unpaired_on_both_sides(&self) -> bool {
        self.unpaired.iter().all(|&places| places != 0)
    }

    /// How many runs of unpaired words stand in the place of the other cell's, and how many do not.
    pub fn substitutions_and_omissions(&self) -> (u32, u32) {
        let starts = self.unpaired.map(|places| places & !(places << 1));
        let after_partner = |at: usize| Places::BITS - self.partners[at].leading_zeros();
        let facing = |at: usize| at.checked_sub(1).map_or(0, after_partner);
        let faced = ones(starts[0]).fold(0, |places, at| places | 1 << facing(at));
        let substitutions = (faced & starts[1]).count_ones();
        (substitutions, starts[0].count_ones() + starts[1].count_ones() - 2 * substitutions)
    }

    /// Two words that have changed places around others, as in `Oslo to Rome`, if no other has.
    fn exchange(&self) -> Option<[usize; 2]> {
        let mut moved = ones(self.all(0)).filter(|&at| self.partners[at] != 1 << at);
        let [a, b] = [moved.next()?, moved.next()?];
        let are_crossed = self.partners[a] == 1 << b && self.partners[b] == 1 << a;
        (are_crossed && b > a + 1 && moved.next().is_none()).then_some([a, b])
    }

    /// The words tell as much as the commoner side does, and at most `most_bits`.
    fn pair(&mut self, places: [Places; 2], most_bits: f32) {
        ones(places[0]).for_each(|at| self.partners[at] = places[1]);
        self.unpaired = [0, 1].map(|side| self.unpaired[side] & !places[side]);
        self.shared_bits += self.bits(0, places[0]).min(self.bits(1, places[1])).min(most_bits);
        self.shared_words += 1;
    }

    fn pair_equal_words(&mut self) {
        // Places in the second cell: after the last partner, and of the last whose order matters.
        let mut next = 0;
        let mut last_ordered = 0;
        for (i, &id) in self.words[0].iter().enumerate() {
            let word = self.table.word(id);
            let is_equal = |&j: &usize| {
                self.words[1][j] == id || word.is_number() && word.is_padded(self.word(1, j))
            };
            let ahead = self.unpaired[1] & Places::MAX << next;
            let mut in_turn = ones(ahead).chain(ones(self.unpaired[1] & !ahead));
            let Some(j) = in_turn.find(is_equal) else { continue };
            self.pair([1 << i, 1 << j], f32::MAX);
            self.has_move |= replace(&mut next, j + 1) > j;
            // The order of small numbers and of symbols matters.
            if !word.is_spelled() && word.letters <= 3 {
                self.is_scrambled |= replace(&mut last_ordered, j) > j;
            }
        }
    }

    /// Pairs a word of `side` with a run of the other cell's words that spells it.
    fn pair_joined_words(&mut self, side: usize) {
        let other = 1 - side;
        for at in ones(self.unpaired[side]) {
            let whole = self.word(side, at);
            if whole.is_number() && whole.letters < LEAST_JOINED_DIGITS {
                continue;
            }
            let free = self.unpaired[other];
            let run_from = |start: usize| {
                let mut rest = &*whole.text;
                for end in (start..).take_while(|end| free >> end & 1 == 1) {
                    rest = rest.strip_prefix(&*self.word(other, end).text)?;
                    if rest.is_empty() {
                        return Some((2 << end) - (1 << start));
                    }
                }
                None
            };
            if let Some(run) = ones(free & free >> 1).find_map(run_from) {
                self.pair(if side == 0 { [1 << at, run] } else { [run, 1 << at] }, f32::MAX);
            }
        }
    }

    /// Pairs the words for which `bits_of` has an answer, and tells whether there were any.
    fn pair_each(&mut self, bits_of: impl Fn(&Self, [u32; 2]) -> Option<f32>) -> bool {
        let before = self.shared_words;
        for i in ones(self.unpaired[0]) {
            let offer = |j: usize| Some((j, bits_of(self, [self.words[0][i], self.words[1][j]])?));
            if let Some((j, bits)) = ones(self.unpaired[1]).find_map(offer) {
                self.pair([1 << i, 1 << j], bits);
            }
        }
        self.shared_words > before
    }

    fn typo_bits(&self, ids: [u32; 2]) -> Option<f32> {
        let [first, second] = ids.map(|id| self.table.word(id));
        let typos = first.typos(second)?;
        let [a, b] = ids.map(|id| self.rarity.word_holders(id));
        let both_are_words = a.min(b) >= LEAST_HOLDERS.max(a.max(b) / MOST_TYPOS_PER_USE);
        (!both_are_words).then(|| near_bits(first.letters.max(second.letters), typos))
    }

    fn abbreviation_bits(&self, ids: [u32; 2]) -> Option<f32> {
        let [first, second] = ids.map(|id| self.table.word(id));
        (first.abbreviates(second) || second.abbreviates(first))
            .then(|| near_bits(first.letters.min(second.letters), 0))
    }

    /// Reads what is left of each cell as one word, for a typo may have hit a space.
    fn pair_the_rest(&mut self, spare_edits: usize) {
        let pieces = self.unpaired[0].count_ones() + self.unpaired[1].count_ones();
        if !self.is_unpaired_on_both_sides() || pieces == 2 && spare_edits == 0 {
            return;
        }
        let letters = self.letters(self.unpaired);
        let is_spelled = |side| self.words(side, self.unpaired[side]).all(Word::is_spelled);
        let most = match self.unpaired_numbers() {
            [true, true] if letters >= LEAST_REGROUPED_DIGITS => 0,
            _ if is_spelled(0) || is_spelled(1) => most_typos(letters) + spare_edits,
            [false, false] => spare_edits,
            _ => return,
        };
        if let Some(edits) = self.edits(self.unpaired, most) {
            self.pair(self.unpaired, near_bits(letters, edits));
            self.has_typo |= edits > 0;
        }
    }
}
