"""Reads protocol buffers, so that exports can be checked on a machine that has none of the tools they are for."""

import io
import re

VARINT, LENGTH_DELIMITED = 0, 2


def read_varint(stream):
    value = shift = 0
    while True:
        (byte,) = stream.read(1)
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value


def packed(data):
    """The numbers of a packed repeated field."""
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield read_varint(stream)


def fields(data):
    """Each field's number, with its integer or its bytes."""
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        number, wire_type = divmod(read_varint(stream), 8)
        assert wire_type in (VARINT, LENGTH_DELIMITED)
        value = read_varint(stream)
        if wire_type == LENGTH_DELIMITED:
            assert stream.tell() + value <= len(data), "a field runs past the end of its message"
            value = stream.read(value)
        yield number, value


class Schema:
    """A .proto file of flat messages, whose fields are integers, strings, enums or other messages."""

    def __init__(self, path):
        text = path.read_text()
        self._enums = {name: {int(number): value for value, number in re.findall(r"(\w+) = (\d+);", body)}
                       for name, body in re.findall(r"enum (\w+) \{(.*?)\}", text, re.S)}
        self._messages = {
            name: {int(number): field for *field, number in re.findall(r"(\w+) (\w+) (\w+) = (\d+);", body)}
            for name, body in re.findall(r"^message (\w+) \{(.*?)^\}", text, re.M | re.S)}

    def decode(self, kind, encoded):
        """A message becomes a dictionary, and a repeated field a list."""
        if kind in self._enums:
            return self._enums[kind][encoded]
        if kind not in self._messages:
            assert isinstance(encoded, bytes if kind == "string" else int)
            return encoded.decode() if kind == "string" else encoded
        message = {}
        for number, value in fields(encoded):
            assert number in self._messages[kind], f"the schema's {kind} lacks field {number}"
            label, field_kind, name = self._messages[kind][number]
            if label == "repeated":
                message.setdefault(name, []).append(self.decode(field_kind, value))
            else:
                message[name] = self.decode(field_kind, value)
        return message
