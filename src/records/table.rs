//! A table's distinct records, their values, and the words of those.
//!
//! Everything is numbered in the order of its text, so the order of the rows changes nothing.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::dates;
use super::model_numbers::ModelNumbers;
use super::placeholders::is_placeholder;
use super::roles::Roles;
use super::spelling::Word;
use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::rows::{Str, Text};
use crate::text::shingles;
use crate::text::words::Splitter;

/// The value of a cell that is empty or holds a placeholder.
pub const MISSING: u32 = 0;
/// A value of more words is a long text, which is compared by its shingles.
pub const MOST_WORDS: usize = 48;
const WORDS_IN_SHINGLE: usize = 3;

/// A set of columns, as a bit each.
pub type Columns = u64;

pub fn contains(columns: Columns, column: usize) -> bool {
    columns >> column & 1 == 1
}

pub fn columns_where(width: usize, test: impl Fn(usize) -> bool) -> Columns {
    (0..width).filter(|&column| test(column)).fold(0, |all, column| all | 1 << column)
}

pub struct Table<'a> {
    /// One column after another.
    texts: &'a Text,
    pub width: usize,
    pub roles: Roles,
    pub model_numbers: ModelNumbers,
    /// For each row, its record. Equal rows are one record, unless they are nearly empty.
    pub record_of: Vec<u32>,
    /// For each record, its first row and its number of rows.
    pub first_rows: Vec<u32>,
    pub copies: Vec<u32>,
    /// For each record, the row that stands for it as typed: the one whose raw text sorts first.
    typed_rows: Vec<u32>,
    /// Record by record, the value of each cell.
    cells: Vec<u32>,
    pub words: Vec<Word>,
    /// For each value, its words, and its shingles if it could resemble a long text.
    value_words: Lists<u32>,
    value_shingles: Lists<u32>,
}

impl<'a> Table<'a> {
    /// The `headed` columns have the heading of a name. Rows of two `groups` are never one record.
    pub fn new(texts: &'a Text, width: usize, headed: Columns, groups: &[i64]) -> Self {
        let rows = groups.len();
        let tasks = pool::ranges(0..texts.count(), pool::task_size(texts.count(), 256, 1 << 14));
        let parts = pool::map(tasks, |cells| normalize(texts, cells));
        let (values, by_column) = number_in_order(parts.iter().flat_map(|part| part.lines()));
        let mut by_row = zeroed::<u32>(by_column.len());
        for (at, value) in by_column.into_iter().enumerate() {
            by_row[at % rows * width + at / rows] = value;
        }
        let (words, value_words) = split_values(&values);
        let mut table = Self {
            texts,
            width,
            roles: Roles::default(),
            model_numbers: ModelNumbers::default(),
            record_of: zeroed(rows),
            first_rows: Vec::new(),
            copies: Vec::new(),
            typed_rows: Vec::new(),
            cells: Vec::new(),
            words,
            value_shingles: shingle_values(&value_words),
            value_words,
        };
        table.add_records(&by_row, groups);
        table.roles = Roles::new(&table, headed);
        table.model_numbers = ModelNumbers::new(&table);
        table
    }

    fn add_records(&mut self, by_row: &[u32], groups: &[i64]) {
        let mut sorted = Vec::from_iter(by_row.chunks(self.width).zip(groups).zip(0..));
        pool::sort(&mut sorted);
        let mut previous = None;
        for (content @ (cells, _), row) in sorted {
            pool::checkpoint();
            if previous.replace(content) != Some(content) || is_nearly_empty(cells) {
                self.cells.extend(cells);
                self.first_rows.push(row);
                self.copies.push(0);
                self.typed_rows.push(row);
            }
            let record = self.len() - 1;
            if self.copies[record] > 0
                && self.raw_row(row).lt(self.raw_row(self.typed_rows[record]))
            {
                self.typed_rows[record] = row;
            }
            self.copies[record] += 1;
            self.record_of[row as usize] = record as u32;
        }
    }

    fn raw_cell(&self, row: u32, column: usize) -> Str<'a> {
        self.texts.row(column * self.row_count() + row as usize)
    }

    fn raw_row(&self, row: u32) -> impl Iterator<Item = Str<'a>> {
        (0..self.width).map(move |column| self.raw_cell(row, column))
    }

    pub fn row_count(&self) -> usize {
        self.record_of.len()
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.copies.len()
    }

    pub fn records(&self) -> Range<u32> {
        0..self.len() as u32
    }

    pub fn value_count(&self) -> usize {
        self.value_words.len()
    }

    pub fn cells(&self, record: u32) -> &[u32] {
        &self.cells[record as usize * self.width..][..self.width]
    }

    /// The column and the value of each cell that is not missing.
    pub fn filled(&self, record: u32) -> impl Iterator<Item = (usize, u32)> + Clone {
        self.cells(record).iter().copied().enumerate().filter(|&(_, value)| value != MISSING)
    }

    /// The cell with its case and punctuation.
    pub fn as_typed(&self, record: u32, column: usize) -> Str<'a> {
        self.raw_cell(self.typed_rows[record as usize], column)
    }

    pub fn word(&self, word: u32) -> &Word {
        &self.words[word as usize]
    }

    pub fn words_of(&self, value: u32) -> &[u32] {
        self.value_words.of(value as usize)
    }

    pub fn spelled(&self, value: u32) -> impl Iterator<Item = &Word> + Clone {
        self.words_of(value).iter().map(|&word| self.word(word))
    }

    pub fn shingles_of(&self, value: u32) -> &[u32] {
        self.value_shingles.of(value as usize)
    }
}

/// Whether over half of the cells are missing, or exactly half with the first among them.
pub fn is_nearly_empty(cells: &[u32]) -> bool {
    let missing = cells.iter().filter(|&&value| value == MISSING).count();
    2 * missing + usize::from(cells[0] == MISSING) > cells.len()
}

/// A line for each cell, with a space after each word.
fn normalize(texts: &Text, cells: Range<usize>) -> String {
    let mut splitter = Splitter::default();
    let mut lines = String::new();
    for cell in cells {
        pool::checkpoint();
        let start = lines.len();
        splitter.split(texts.row(cell), |word| lines.extend([word, " "]));
        let words = lines[start..].trim_end();
        if is_placeholder(words, texts.row(cell)) {
            lines.truncate(start);
        } else if let Some(date) = dates::in_numbers(words) {
            lines.truncate(start);
            lines.extend([&date, " "]);
        }
        lines.push('\n');
    }
    lines
}

/// The distinct texts in ascending order from the empty one, and the place of each text in them.
fn number_in_order<'a>(texts: impl Iterator<Item = &'a str>) -> (Vec<&'a str>, Vec<u32>) {
    let mut first_seen = FxHashMap::from_iter([("", MISSING)]);
    let mut numbers = Vec::from_iter(texts.map(|text| {
        pool::checkpoint();
        let next = first_seen.len() as u32;
        *first_seen.entry(text).or_insert(next)
    }));
    let mut sorted = Vec::from_iter(first_seen);
    pool::sort(&mut sorted);
    let mut places = zeroed::<u32>(sorted.len());
    (0..).zip(&sorted).for_each(|(place, &(_, number))| places[number as usize] = place);
    numbers.iter_mut().for_each(|number| *number = places[*number as usize]);
    (sorted.into_iter().map(|(text, _)| text).collect(), numbers)
}

fn split_values(values: &[&str]) -> (Vec<Word>, Lists<u32>) {
    let split = values.iter().map(|value| value.split_ascii_whitespace());
    let (texts, numbers) = number_in_order(split.clone().flatten());
    let mut lists = Lists::with_sizes(split.map(Iterator::count));
    lists.chunks_mut(values.len()).flatten().zip(numbers).for_each(|(slot, word)| *slot = word);
    (texts.into_iter().map(Word::new).collect(), lists)
}

fn shingle_values(words: &Lists<u32>) -> Lists<u32> {
    let long = (0..words.len()).filter(|&value| words.of(value).len() > MOST_WORDS / 2);
    let hashed =
        pool::map(long, |at| (at as u32, shingles::hashes(words.of(at), WORDS_IN_SHINGLE)));
    let entries = hashed.iter().flat_map(|(value, all)| all.iter().map(|&hash| (*value, hash)));
    Lists::group(words.len(), entries)
}
