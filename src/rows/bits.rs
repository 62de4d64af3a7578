//! Rows of bits, in words of 64.

use super::{Buckets, gather};

/// Rows of `width` bits, each padded with zeros to whole words.
pub struct Bits {
    pub(super) words: Vec<u64>,
    pub len: usize,
    pub width: usize,
    pub(super) buckets: Option<Buckets>,
}

impl Bits {
    /// `packed` holds `len` rows of `width.div_ceil(8)` bytes, with zeros as padding.
    pub fn from_bytes(packed: &[u8], len: usize, width: usize) -> Self {
        let stride = width.div_ceil(64);
        let mut words = vec![0; len * stride];
        for (row, bytes) in words.chunks_mut(stride).zip(packed.chunks(width.div_ceil(8))) {
            bytemuck::cast_slice_mut(row)[..bytes.len()].copy_from_slice(bytes);
        }
        Self { words, len, width, buckets: None }
    }

    pub fn words_per_row(&self) -> usize {
        self.width.div_ceil(64)
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.words_per_row()..][..self.words_per_row()]
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(&*self.words)
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let stride = self.words_per_row();
        let spans = rows.iter().map(|&row| row as usize * stride..(row as usize + 1) * stride);
        Self {
            words: gather(&self.words, spans),
            len: rows.len(),
            width: self.width,
            buckets: None,
        }
    }
}
