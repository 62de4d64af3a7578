//! The model numbers in names, such as `PS-LX350H`.

use super::sorted::visit_union;
use super::spelling::Word;
use super::table::Table;
use crate::base::lists::Lists;
use crate::base::pool;
use crate::base::row_set::ones;
use crate::text::fold::fold;
use crate::text::shingles::hash;

const LEAST_MODEL_LETTERS: usize = 5;

#[derive(Default)]
pub struct ModelNumbers {
    /// The hashes of each value's models, or `None` if no value has any.
    of_value: Option<Lists<u32>>,
    /// Ascending, with one entry for each value that holds it.
    all: Vec<u32>,
}

/// How the model numbers of two values compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelMatch {
    /// They share one that no other value has.
    Same,
    /// Each has one of its own, which is rarer than any that they share.
    Different,
    Unknown,
}

impl ModelNumbers {
    pub fn new(table: &Table) -> Self {
        let parts = pool::map(pool::ranges(0..table.len(), 4096), |records| {
            let mut found = Vec::new();
            let mut letters = Vec::new();
            for record in records.map(|record| record as u32) {
                pool::checkpoint();
                for column in ones(table.roles.names) {
                    let value = table.cells(record)[column];
                    if !table.spelled(value).any(Word::is_number) {
                        continue;
                    }
                    fold(table.as_typed(record, column), &mut letters);
                    // Its `@` keeps an email address from passing for a model.
                    letters.retain(|&letter| letter == '@' || !letter.is_ascii_punctuation());
                    let words = letters.split(|&letter| letter == ' ');
                    let models = words.filter(|word| is_model(word)).map(hash);
                    found.extend(models.map(|model| (model, value)));
                }
            }
            found
        });
        let mut found = parts.concat();
        pool::sort(&mut found);
        found.dedup();
        let by_value = found.iter().map(|&(model, value)| (value, model));
        Self {
            of_value: (!found.is_empty()).then(|| Lists::group(table.value_count(), by_value)),
            all: found.iter().map(|&(model, _)| model).collect(),
        }
    }

    fn holders(&self, model: u32) -> usize {
        let start = self.all.partition_point(|&other| other < model);
        self.all[start..].partition_point(|&other| other == model)
    }

    pub fn compare(&self, values: [u32; 2]) -> ModelMatch {
        let Some(of_value) = &self.of_value else { return ModelMatch::Unknown };
        let models = values.map(|value| of_value.of(value as usize));
        if models.iter().any(|all| all.is_empty()) {
            return ModelMatch::Unknown;
        }
        // The fewest holders of a model that the first has alone, the second has, and both have.
        let mut fewest = [usize::MAX; 3];
        visit_union(models, |model, side| {
            let slot = &mut fewest[side.unwrap_or(2)];
            *slot = self.holders(model).min(*slot);
        });
        let [first, second, shared] = fewest;
        if first.max(second) < shared {
            ModelMatch::Different
        } else if shared == 2 {
            ModelMatch::Same
        } else {
            ModelMatch::Unknown
        }
    }
}

/// Such as `PSLX350H`, and unlike `1080p` or `19610302`, which are numbers.
fn is_model(word: &[char]) -> bool {
    let digits = word.iter().take_while(|letter| letter.is_ascii_digit()).count();
    word.len() >= LEAST_MODEL_LETTERS
        && word.iter().all(char::is_ascii_alphanumeric)
        && word[digits..].iter().any(char::is_ascii_digit)
}
