"""Usage: python3 decode_recording.py FILE

Reads a recording with the stock msgpack library, as docs/recordings.md describes it, and prints a
JSON line for each value in the order and the units of `clrwatch export --format jsonl`.
"""
import json
import struct
import sys
import zlib
from collections import defaultdict

import msgpack

RESTART, VITALS, POLL, SERIES, SAMPLES = 1, 2, 3, 5, 6
INCREASE = 1


def checked_values(data):
    unpacker = msgpack.Unpacker()
    unpacker.feed(data)
    start, checksum = 0, 1
    for value in unpacker:
        end = unpacker.tell()
        checksum = zlib.adler32(data[start:end - 5], checksum)
        if data[end - 5:end] != struct.pack(">BI", 0xCE, checksum):
            sys.exit(f"wrong checksum at byte {start}")
        start = end
        yield value
    if start != len(data):
        sys.exit(f"cut short at byte {start}")


def samples(header, entries):
    last, series, unix_ms = defaultdict(float), [], 0

    def change(key, field):
        if field is None:
            return None
        last[key] = last[key] + field if isinstance(field, int) else field
        return last[key]

    for kind, _steady_ns, more_ms, *fields in entries:
        if kind == RESTART:
            last, series, unix_ms = defaultdict(float), [], 0
        unix_ms += more_ms
        if kind in (VITALS, POLL):
            for name, field in zip(header["vitals"][fields[0]:], fields[1]):
                value = change(name, field)
                if kind == VITALS and value is not None and name in header["shown_vitals"]:
                    yield unix_ms, name, value
        elif kind == SERIES:
            series.append((fields[1], fields[3]))
        elif kind == SAMPLES:
            span, number = change(("span",), fields[0]), fields[2]
            for item in fields[3]:
                if isinstance(item, list) and len(item) == 1:
                    number = item[0]
                    continue
                value = change(number, item[0] if isinstance(item, list) else item)
                series_kind, name = series[number]
                yield unix_ms, name, value / span if series_kind == INCREASE else value
                number += 1


def main():
    with open(sys.argv[1], "rb") as file:
        header, *records = checked_values(file.read())
    if (header["format"], header["version"]) != ("clrwatch recording", 1):
        sys.exit("not a recording of version 1")
    entries = (entry for _size, body, _checksum in records for entry in body)
    for unix_ms, name, value in samples(header, entries):
        print(json.dumps({"unix_ms": unix_ms, "name": name, "value": value}))


main()
