"""Writes protobuf without its library."""


def message(*fields):
    """Protobuf, from pairs of a field's number and an integer or bytes."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    return b"".join(
        (
            varint(number << 3) + varint(value)
            if isinstance(value, int)
            else varint(number << 3 | 2) + varint(len(value)) + value
        )
        for number, value in fields
    )
