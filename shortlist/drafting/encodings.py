"""A likely encoding for a file that isn't UTF-8. The reader never guesses one, but a draft may."""

import codecs
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from charset_normalizer import from_bytes

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.drafting.document import Guess, Keys

# What spreadsheets save in, by region. Of those that fit equally well, the first is taken.
LIKELY = ["cp1252", "cp932", "gb18030", "cp950", "cp949", "cp1251", "cp1250", "cp1253", "cp1256"]
ANY_BYTES = "latin-1"
CHUNK = 2**20  # bytes
ENOUGH_EVIDENCE = 2**16  # bytes
CLOSE_FIT = 0.05  # in charset-normalizer's share of characters that look out of place
SHOWN = 60  # characters


def guess_encodings(files: Mapping[str, DataFile]) -> dict[str, Keys]:
    """For those of the text `files` that need `encoding`.

    Files that were saved together share one, so the file with the most evidence decides.
    """
    evidence = {name: _foreign_lines(file) for name, file in files.items()}
    guesses, shared = {}, ""
    for name in sorted(filter(evidence.get, files), key=lambda name: -len(evidence[name])):
        fitting = _fitting(evidence[name])
        encoding = shared if shared in fitting else fitting[0]
        shared = shared or encoding
        example = evidence[name].decode(encoding, "replace").splitlines()[0][:SHOWN]
        reason = f"The file isn't UTF-8. If this doesn't read as it should, try another: {example}"
        guesses[name] = {"encoding": Guess(encoding, reason)}
    return guesses


def _fitting(text: bytes) -> list[str]:
    """The encodings in which `text` reads about as well as it can, the best first."""
    matches = from_bytes(text, threshold=math.inf, cp_isolation=LIKELY, preemptive_behaviour=False)
    least = min((match.chaos for match in matches), default=0)
    close = [match for match in matches if match.chaos <= least + CLOSE_FIT]
    fitting = [name for match in close for name in LIKELY if name in match.could_be_from_charset]
    # Accents can't tell one Latin alphabet from another, and the western one is commonest.
    # They mostly stand alone, while other scripts' bytes beyond ASCII come in runs.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", text)]
    if LIKELY[0] in fitting and runs.count(1) > len(runs) / 2:
        fitting.insert(0, LIKELY[0])
    return fitting or [ANY_BYTES]


def _foreign_lines(file: DataFile) -> bytes:
    """Lines that aren't UTF-8. None count in a UTF-8 file with a few damaged bytes."""
    foreign, sound = bytearray(), 0
    with suppress(InputError):  # the reader will say what is wrong with the file
        for line in _lines_beyond_ascii(file):
            try:
                sound += len(line) * bool(line.decode())
            except UnicodeDecodeError:
                foreign += line
            if len(foreign) + sound > ENOUGH_EVIDENCE:
                break
    return bytes(foreign) if len(foreign) > sound else b""


def _lines_beyond_ascii(file: DataFile) -> Iterator[bytes]:
    size = 0
    with file.unwrapped().open() as stream:
        while chunk := stream.read(CHUNK) + stream.readline(CHUNK):
            if size == 0 and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                return
            size += len(chunk)
            file.check_size(size)
            if not chunk.isascii():
                yield from (line for line in chunk.splitlines(True) if not line.isascii())
