"""Splits texts into words, in any language and with no dictionary.

A word is a run of letters and digits, which may hold an apostrophe, a hyphen or a decimal point. In a script
that is written without spaces each character counts as one, and real words are found by how often characters
go together. Only Japanese gives a hint: a run of katakana is a word, and a run of hiragana is mostly grammar.
It is all done on arrays, since a loop in Python would hold the GIL, which puts need.
"""

import unicodedata
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedback_core.analysis.arrays import Ints, Mask

_CHUNK_BYTES = 1 << 18
_SHORT = 3  # In most alphabets the words of grammar, such as "it" and "the", have at most this many letters.
# How the Unicode names of their characters begin.
_UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "YI ", "TAI ")
_LEADING_VOWELS = "เแโใไເແໂໃໄ"  # Thai and Lao write these before the consonant that they follow in speech,
_TRAILING_VOWELS = "ะาำະາຳ"  # and these after it. None can stand alone.
_MULTIPLIERS = np.random.default_rng(0).integers(1 << 32, size=64, dtype=np.uint32) | np.uint32(1)


class _Kind(IntEnum):
    GAP = 0
    CONNECTOR = 1  # Part of a word if it has letters on both sides.
    POINT = 2  # Part of a number if it has digits on both sides.
    MARK = 3  # Part of whatever it follows.
    LETTER = 4
    DIGIT = 5
    KATAKANA = 6
    HIRAGANA = 7
    UNSPACED = 8
    LEADING = 9


class Words(NamedTuple):
    """Each array has an entry for each word of the texts, in order."""

    starts: Ints  # In bytes.
    ends: Ints
    hashes: Ints
    is_character: Mask  # One character of an unspaced script.
    is_slight: Mask  # Likely to be grammar, and so to mean little by itself.


def split(data: bytes, text_ends: Ints) -> Words:
    """`data` is texts in UTF-8, each of which ends with a line break."""
    cuts = [0, *text_ends[np.flatnonzero(np.diff(text_ends // _CHUNK_BYTES))].tolist(), len(data)]
    chunks = [_split_chunk(data[start:end], start) for start, end in pairwise(cuts)]
    return Words(*map(np.concatenate, zip(*chunks, strict=True)))


def _split_chunk(chunk: bytes, offset: int) -> Words:
    text = "\n" + chunk.decode(errors="surrogateescape")  # A text may have been cut inside a character.
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    own_kinds = _look_up_kinds(points)
    kinds = _kinds_in_context(own_kinds)
    is_in_word = kinds >= _Kind.LETTER
    before, after = kinds[:-1], kinds[1:]
    continues = np.append(False, (before == after) & (after != _Kind.UNSPACED))
    continues[1:] |= (before == _Kind.LEADING) & (after == _Kind.UNSPACED)
    continues = (continues | (own_kinds == _Kind.MARK)) & is_in_word
    starts: Ints = np.flatnonzero(is_in_word & ~continues)
    ends: Ints = np.flatnonzero(is_in_word[:-1] & ~continues[1:]) + 1

    lengths = ends - starts
    firsts = np.cumsum(lengths) - lengths
    places = np.arange(lengths.sum()) - np.repeat(firsts, lengths)
    hashes = np.add.reduceat(points[is_in_word] * _MULTIPLIERS[places & 63], firsts, dtype=np.uint32)
    is_character = kinds[starts] >= _Kind.UNSPACED
    # The scripts from U+0900 on write syllables.
    is_alphabetic = (own_kinds[starts] == _Kind.LETTER) & (points[starts] < 0x900)
    is_slight = is_alphabetic & (lengths <= _SHORT) | (kinds[starts] == _Kind.HIRAGANA)
    if not chunk.isascii():
        is_escaped = (points >= 0xDC80) & (points <= 0xDCFF)
        widths = np.where(is_escaped, 1, 1 + np.searchsorted([0x7F, 0x7FF, 0xFFFF], points))
        positions = np.cumsum(widths) - widths
        starts, ends = positions[starts], positions[ends]
    starts, ends = ((each + offset - 1).astype(np.int32) for each in (starts, ends))
    return Words(starts, ends, hashes.view(np.int32), is_character, is_slight)


def _kinds_in_context(own_kinds: Ints) -> Ints:
    """Each character's kind, with marks, digits and what joins them turned into the letters around them."""
    kinds = own_kinds.copy()
    if (is_mark := kinds == _Kind.MARK).any():
        kinds = kinds[np.maximum.accumulate(np.where(is_mark, 0, np.arange(len(kinds))))]
    before, middle, after = kinds[:-2], kinds[1:-1], kinds[2:]
    middle[(middle == _Kind.POINT) & (before == _Kind.DIGIT) & (after == _Kind.DIGIT)] = _Kind.LETTER
    kinds[kinds == _Kind.DIGIT] = _Kind.LETTER
    middle[(middle == _Kind.CONNECTOR) & (before == _Kind.LETTER) & (after == _Kind.LETTER)] = _Kind.LETTER
    return kinds


def _look_up_kinds(points: NDArray[np.uint32]) -> Ints:
    counts = np.bincount(points)
    table = np.zeros(len(counts), np.int8)
    present = np.flatnonzero(counts)
    table[present] = [_kind_of(chr(point)) for point in present.tolist()]
    return table[points]


@lru_cache(maxsize=1 << 14)
def _kind_of(character: str) -> _Kind:
    if character in "'’-_\u200c\u200d":
        return _Kind.CONNECTOR
    if character in ".,:":
        return _Kind.POINT
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "M" or character in _TRAILING_VOWELS:
        return _Kind.MARK
    if category[0] == "N":
        return _Kind.DIGIT
    if category[0] != "L":
        return _Kind.GAP
    if character in _LEADING_VOWELS:
        return _Kind.LEADING
    if "KATAKANA" in name:
        return _Kind.KATAKANA
    if "HIRAGANA" in name:
        return _Kind.HIRAGANA
    return _Kind.UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else _Kind.LETTER
