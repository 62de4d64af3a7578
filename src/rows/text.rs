//! Strings as code points.

/// The code points of one string.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Str<'a> {
    /// All are under 256.
    Narrow(&'a [u8]),
    Wide(&'a [u32]),
}

/// Evaluates `$body` with `$chars` bound to the slice inside a [`Str`].
#[macro_export]
macro_rules! with_chars {
    ($string:expr, |$chars:ident| $body:expr) => {
        match $string {
            $crate::rows::Str::Narrow($chars) => $body,
            $crate::rows::Str::Wide($chars) => $body,
        }
    };
}

impl Str<'_> {
    pub fn count(self) -> usize {
        with_chars!(self, |chars| chars.len())
    }
}

/// Strings, at one byte a code point where that is enough.
pub struct Text {
    /// Where each string starts in `narrow` and in `wide`. It is empty in one of them.
    pub(super) starts: Vec<[usize; 2]>,
    pub(super) narrow: Vec<u8>,
    pub(super) wide: Vec<u32>,
}

impl Default for Text {
    fn default() -> Self {
        Self { starts: vec![[0, 0]], narrow: Vec::new(), wide: Vec::new() }
    }
}

impl Text {
    pub fn push(&mut self, string: Str) {
        match string {
            Str::Narrow(chars) => self.narrow.extend_from_slice(chars),
            Str::Wide(chars) if chars.iter().all(|&c| c < 256) => {
                self.narrow.extend(chars.iter().map(|&c| c as u8));
            }
            Str::Wide(chars) => self.wide.extend_from_slice(chars),
        }
        self.starts.push([self.narrow.len(), self.wide.len()]);
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> Str<'_> {
        let (start, end) = (self.starts[row], self.starts[row + 1]);
        if start[1] == end[1] {
            Str::Narrow(&self.narrow[start[0]..end[0]])
        } else {
            Str::Wide(&self.wide[start[1]..end[1]])
        }
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(&*self.starts) + self.narrow.len() + size_of_val(&*self.wide)
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let mut taken = Self::default();
        rows.iter().for_each(|&row| taken.push(self.row(row as usize)));
        taken
    }
}
