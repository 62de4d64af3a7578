//! Comparing cells that are too long to pair word by word.

use super::alignment::Alignment;
use super::cells::{Agreement, LEAST_BITS_PER_WORD, Level, SPARE_EDITS};
use super::rarity::Rarity;
use super::sorted::visit_union;
use super::table::{MOST_WORDS, Table};
use super::wording::Wording;
use crate::base::row_set::ones;

/// Texts resemble each other from this Jaccard similarity of their shingles.
const LEAST_RESEMBLANCE: f32 = 0.5;
/// A text is an excerpt of another that has this share of its shingles.
const LEAST_CONTAINMENT: f32 = 0.8;

pub fn compare(table: &Table, rarity: &Rarity, values: [u32; 2]) -> Agreement {
    let shingles = values.map(|value| table.shingles_of(value));
    let mut shared = 0.0;
    visit_union(shingles, |_, side| shared += f32::from(side.is_none()));
    let [first, second] = shingles.map(|all| all.len() as f32);
    let least_bits = shared * LEAST_BITS_PER_WORD;
    if shared < LEAST_RESEMBLANCE * (first + second - shared) {
        let is_excerpt = shared > LEAST_CONTAINMENT * first.min(second);
        return match is_excerpt {
            true => Agreement::new(Level::Partial, least_bits),
            false => Agreement::new(Level::Conflict, 0.0),
        };
    }
    let (common, unshared) = subtract(table, rarity, values);
    let bits = common.iter().map(|&word| rarity.word_bits(word)).sum::<f32>().max(least_bits);
    // Two texts may be one form, such as a letter, with its blanks filled in two ways. Over a
    // quarter of the words that differ are then numbers, or over three quarters are rare among the
    // texts on that form. Those texts all have the rarest word that these two share.
    let on_form = common.iter().map(|&word| rarity.word_holders(word)).min().unwrap_or(0);
    let is_form = |words: &Vec<u32>| {
        let numbers = words.iter().filter(|&&word| table.word(word).is_number());
        let rare = words.iter().filter(|&&word| 4 * rarity.word_holders(word) <= on_form);
        4 * numbers.count() > words.len() || 4 * rare.count() > 3 * words.len()
    };
    if unshared.iter().all(is_form) {
        return Agreement {
            wording: Wording { is_replaced: true, ..Wording::default() },
            ..Agreement::new(Level::Conflict, bits)
        };
    }
    Agreement::new(Level::Reworded, bits)
}

/// The words that the texts share, and the other words of each text that are no typos.
fn subtract(table: &Table, rarity: &Rarity, values: [u32; 2]) -> (Vec<u32>, [Vec<u32>; 2]) {
    let words = values.map(|value| table.words_of(value));
    let sorted = words.map(|words| {
        let mut sorted = words.to_vec();
        sorted.sort_unstable();
        sorted
    });
    let mut common = Vec::new();
    let mut unshared = [Vec::new(), Vec::new()];
    visit_union([&sorted[0], &sorted[1]], |word, side| match side {
        Some(side) => unshared[side].push(word),
        None => common.push(word),
    });
    if unshared.iter().all(|words| words.len() <= MOST_WORDS) {
        // The pieces of a typo that hit a space must be in order. Each is looked for from the first
        // place where the texts differ.
        let start = words[0].iter().zip(words[1]).take_while(|(a, b)| a == b).count();
        for (unshared, words) in unshared.iter_mut().zip(words) {
            unshared
                .sort_by_cached_key(|word| words[start..].iter().position(|other| other == word));
        }
        let rest = Alignment::new(table, rarity, [&unshared[0], &unshared[1]], SPARE_EDITS);
        let unpaired = rest.unpaired;
        unshared = [0, 1].map(|side| ones(unpaired[side]).map(|at| unshared[side][at]).collect());
    }
    (common, unshared)
}
