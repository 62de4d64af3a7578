"""What `trigrams` returns. It is apart because it needs SciPy as soon as it is imported.

Users' pickles name this module and its class.
"""

from __future__ import annotations

from typing import Any

from scipy.sparse import csr_array


class TrigramArray(csr_array):  # type: ignore[misc]
    """A CSR array that knows which trigrams and weights its columns stand for.

    Two vocabularies can be equally wide by chance, so the shape does not tell them apart.
    """

    #: None in what SciPy derives by arithmetic, whose columns may mean anything.
    vocabulary_checksum: int | None = None

    def with_same_vocabulary(self, other: Any) -> Any:
        """`other`, marked as having these columns if it is a CSR array that is as wide."""
        if not isinstance(other, csr_array) or other.shape[1:] != self.shape[1:]:
            return other
        marked = TrigramArray(other)
        marked.vocabulary_checksum = self.vocabulary_checksum
        return marked

    def __getitem__(self, key: Any) -> Any:
        return self.with_same_vocabulary(super().__getitem__(key))

    def copy(self) -> Any:
        return self.with_same_vocabulary(super().copy())

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return self.with_same_vocabulary(super().astype(*arguments, **options))
