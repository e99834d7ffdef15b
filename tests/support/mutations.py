"""Seeded damage to a file's bytes."""


def mutated(data, chance, reach=400):
    """Up to four changes, half of them within `reach` of either end, where the headers lie."""
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        size = len(data) or 1
        near = chance.randrange(min(reach, size))
        place = chance.choice([near, near, size - 1 - near, *[chance.randrange(size)] * 3])
        count = chance.choice([1, 1, 2, 4, 8, 64])
        old, new = chance.choice(
            [
                (count, chance.randbytes(count)),
                (count, bytes(count)),
                (count, b"\xff" * count),
                (1, bytes([data[place] ^ 1 << chance.randrange(8)]) if data else b""),
                (1, bytes([chance.choice(b"\0\1\2\x7f\x80")])),
                chance.choice([(count, b""), (size, b""), (0, data[place : place + 4 * count])]),
            ]
        )
        data[place : place + old] = new
    return bytes(data)
