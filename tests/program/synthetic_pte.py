"""Builds synthetic ExecuTorch programs, with a FlatBuffers writer that knows just enough."""

import struct

FLOAT32, TENSOR, KERNEL_CALL, DELEGATE_CALL = 6, 5, 1, 2


class Numbers(list):
    """A vector of 32-bit integers."""


def flatbuffer(root, identifier=b"\0\0\0\0"):
    """A dict is a table by field id, and an int a scalar field; bytes, text and lists are vectors."""
    out = bytearray(4) + identifier

    def align(size, remainder=0):
        out.extend(bytes((remainder - len(out)) % size))

    def point(at, value):
        struct.pack_into("<I", out, at, put(value) - at)

    def put(value):
        if isinstance(value, dict):
            fields = range(max(value, default=-1) + 1)
            align(8)
            vtable = len(out)
            offsets = [8 + 8 * field if field in value else 0 for field in fields]
            out.extend(struct.pack(f"<{len(fields) + 2}H", 4 + 2 * len(fields), 8 + 8 * len(fields), *offsets))
            align(8)
            start = len(out)
            out.extend(struct.pack("<i", start - vtable) + bytes(4 + 8 * len(fields)))
            for field, member in value.items():
                at = start + offsets[field]
                struct.pack_into("<q", out, at, member) if isinstance(member, int) else point(at, member)
            return start
        value = value.encode() if isinstance(value, str) else value
        align(16, 12)
        start = len(out)
        out.extend(struct.pack("<I", len(value)))
        if isinstance(value, bytes):
            out.extend(value + b"\0")
        elif isinstance(value, Numbers):
            out.extend(struct.pack(f"<{len(value)}i", *value))
        else:
            out.extend(bytes(4 * len(value)))
            for index, item in enumerate(value):
                point(start + 4 + 4 * index, item)
        return start

    point(0, root)
    return bytes(out)


def context_binary(graphs=("synthetic",)):
    """Each graph goes from `x`, uint8 with a scale of 0.5 and a zero point of 3, to `y`, float32; for an SM8650."""
    half = struct.unpack("<i", struct.pack("<f", 0.5))[0]
    x = {0: 1, 1: 0, 3: 0x408, 4: 1, 7: Numbers([1, 4]), 9: "x", 14: 1, 15: {0: half, 1: -3}}
    y = {0: 2, 1: 1, 3: 0x232, 7: Numbers([1, 2]), 9: "y"}
    listed = [{2: {0: {0: {0: name, 2: [x], 4: [y]}}}} for name in graphs]
    description = flatbuffer({0: {2: {0: 6, 1: "v2.99.0", 10: listed, 16: 57}}})
    return struct.pack(">II", 2, 3) + bytes(16) + struct.pack("<QQ", 40 + len(description), 0) + description


def wrapped(binary, header_bytes=20):
    return struct.pack("<IqQ", 0x5678ABCD, 0, len(binary)).ljust(header_bytes, b"\0") + binary


def split_program(blobs, profile_level=3, methods=("forward",), scalar_type=FLOAT32, widths=(4, 4)):
    """Each method takes a row of floats through the first blob, an operator on the CPU, and the second blob."""
    spec = flatbuffer({0: {0: 57, 1: {0: 75, 1: 8}}, 1: {0: 2}, 6: profile_level})

    def plan(name):
        calls = [(DELEGATE_CALL, 0, [0, 1]), (KERNEL_CALL, 0, [1, 2, 2]), (DELEGATE_CALL, 1, [2, 3])]
        width = widths[methods.index(name) % len(widths)]
        return {
            0: name,
            2: [{0: TENSOR, 1: {0: scalar_type, 2: Numbers([1, width])}} for _ in range(4)],
            3: Numbers([0]),
            4: Numbers([3]),
            5: [{2: [{0: kind, 1: {0: index, 1: Numbers(values)}} for kind, index, values in calls]}],
            6: [{0: "aten::erf", 1: "out"}],
            7: [{0: "QnnBackend", 1: {0: 0, 1: index}, 2: [{0: "qnn_compile_spec", 1: spec}]} for index in range(2)],
        }

    return flatbuffer({1: [plan(name) for name in methods], 3: [{0: blob} for blob in blobs]}, b"ET12")
