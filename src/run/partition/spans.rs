//! Where a partition's rows lie among those of the whole run.

use std::ops::Range;

/// Ascending ranges of the whole run's rows. The partition numbers them from 0, without gaps.
pub struct Spans {
    global_starts: Vec<u32>,
    /// One longer than `global_starts`.
    local_starts: Vec<u32>,
}

impl Spans {
    pub fn new(spans: &[(u32, u32)]) -> Self {
        let mut local_starts = vec![0];
        for (at, (start, end)) in spans.iter().enumerate() {
            local_starts.push(local_starts[at] + (end - start));
        }
        Self { global_starts: spans.iter().map(|span| span.0).collect(), local_starts }
    }

    pub fn len(&self) -> usize {
        self.local_starts[self.global_starts.len()] as usize
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        let lengths = self.local_starts.windows(2).map(|ends| ends[1] - ends[0]);
        let range = |(&start, len): (&u32, u32)| start as usize..(start + len) as usize;
        self.global_starts.iter().zip(lengths).map(range)
    }

    pub fn global(&self, local: u32) -> u32 {
        local + self.span_of(local).1
    }

    /// Cuts ascending `rows` at the ends of the spans. With each piece comes what makes it global.
    pub fn split<'a>(&self, mut rows: &'a [u32]) -> impl Iterator<Item = (&'a [u32], u32)> {
        std::iter::from_fn(move || {
            let (end, shift) = self.span_of(*rows.first()?);
            Some((rows.split_off(..rows.partition_point(|&row| row < end))?, shift))
        })
    }

    /// Where the span that holds a row ends, and how much higher its global numbers are.
    fn span_of(&self, local: u32) -> (u32, u32) {
        let span = self.local_starts.partition_point(|&start| start <= local) - 1;
        (self.local_starts[span + 1], self.global_starts[span] - self.local_starts[span])
    }

    /// `None` for a row of another partition.
    pub fn local(&self, global: u32) -> Option<u32> {
        let span = self.global_starts.partition_point(|&start| start <= global).checked_sub(1)?;
        let local = self.local_starts[span] + (global - self.global_starts[span]);
        (local < self.local_starts[span + 1]).then_some(local)
    }
}
