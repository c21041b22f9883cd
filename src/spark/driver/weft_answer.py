"""Writes the records that src/spark/answer.c reads. answer.h describes them."""
import decimal
import json
import struct
import threading
from typing import BinaryIO, Iterable, Iterator, Optional, Sequence

CHUNK_BYTES = 64 << 10
INTEGERS = range(-1 << 63, 1 << 63)


class Failure(Exception):
    """Ends the query with one error.

    Spark hands on only the text of what a task raised, so the text is easy to find and to parse.
    """

    MARK = "weft failure "

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(self.MARK + json.dumps([message, remedy]))
        self.message, self.remedy = message, remedy

    @classmethod
    def within(cls, text: str) -> Optional["Failure"]:
        _, found, rest = text.partition(cls.MARK + '["')
        return cls(*json.JSONDecoder().raw_decode('["' + rest)[0]) if found else None


def sized(kind: bytes, data: bytes) -> bytes:
    return struct.pack("<cI", kind, len(data)) + data


def strings(*texts: str) -> bytes:
    return b"".join(text.replace("\0", " ").encode(errors="surrogateescape") + b"\0"
                    for text in texts)


def encode_cell(value: object) -> bytes:
    if value is None:
        return b"n"
    if isinstance(value, int):
        return struct.pack("<cq", b"i", value)
    if isinstance(value, float):
        return struct.pack("<cd", b"r", value)
    if isinstance(value, (bytes, bytearray)):
        return sized(b"b", bytes(value)) + b"\0"
    if isinstance(value, decimal.Decimal):
        if value.as_tuple().exponent != 0:
            return encode_cell(float(value))
        if int(value) in INTEGERS:
            return encode_cell(int(value))
    return sized(b"t", str(value).encode(errors="replace")) + b"\0"


def encode_rows(rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Yield chunks of whole rows."""
    chunk = bytearray()
    for row in rows:
        chunk += b"".join(map(encode_cell, row))
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


class Answer:
    """Any thread may write to it."""

    def __init__(self, pipe: BinaryIO) -> None:
        self.pipe = pipe
        self.lock = threading.Lock()

    def send(self, kind: bytes, body: bytes = b"") -> None:
        with self.lock:
            self.pipe.write(sized(kind, body))
            self.pipe.flush()

    def columns(self, names: Sequence[str]) -> None:
        self.send(b"C", strings(*names))

    def rows(self, chunk: bytes) -> None:
        self.send(b"R", chunk)

    def problem(self, message: str, is_unreadable: bool = False) -> None:
        self.send(b"U" if is_unreadable else b"W", strings(message))

    def fail(self, failure: Failure) -> None:
        self.send(b"F", strings(failure.message, failure.remedy))

    def end(self) -> None:
        self.send(b"E")
