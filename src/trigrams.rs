//! Character trigrams.
