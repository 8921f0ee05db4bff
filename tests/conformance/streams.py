"""Prints the draws that `noise.rs` expects, by following `docs/reference/randomness.md` with NumPy alone."""

import numpy as np

SEED, PATH = 2026, ("layer", "noise")
POINT, ESTIMATE, TRIAL, UNITS = 1, 2, 1, 5
WORD, LONG = 2**32 - 1, 2**64 - 1


def split_mix(state: int) -> int:
    z = (state + 0x9E3779B97F4A7C15) & LONG
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & LONG
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & LONG
    return z ^ (z >> 31)


def component_key() -> list[int]:
    digest = 0xCBF29CE484222325
    for byte in b"".join(name.encode() + b"\0" for name in PATH):
        digest = ((digest ^ byte) * 0x100000001B3) & LONG
    key = split_mix(split_mix(SEED) ^ digest)
    return [key & WORD, key >> 32]


def philox(key: list[int], counter: list[int]) -> list[int]:
    (k0, k1), (c0, c1, c2, c3) = key, counter
    for _ in range(10):
        left, right = 0xD2511F53 * c0, 0xCD9E8D57 * c2
        c0, c1, c2, c3 = (right >> 32) ^ c1 ^ k0, right & WORD, (left >> 32) ^ c3 ^ k1, left & WORD
        k0, k1 = (k0 + 0x9E3779B9) & WORD, (k1 + 0xBB67AE85) & WORD
    return [c0, c1, c2, c3]


def normal_pair(a: int, b: int) -> list[float]:
    uniform = float(np.float32(a >> 1) + np.float32(0.5)) / 2**31
    radius = np.sqrt(-2 * np.log(uniform)) * (-1 if b >> 31 else 1)
    angle = np.pi * (((b << 1) & WORD ^ 2**31) - 2**31) / 2**32
    return [float(radius * np.cos(angle)), float(radius * np.sin(angle))]


def main() -> None:
    words = [word for block in (0, 1) for word in philox(component_key(), [POINT, ESTIMATE, TRIAL, block])]
    print("FAST", [z for at in range(0, 8, 2) for z in normal_pair(*words[at : at + 2])][:UNITS])

    seed = philox(component_key(), [POINT, ESTIMATE, WORD, WORD])[:2]
    print("TWISTER", np.random.RandomState(seed).normal(size=(2, UNITS))[TRIAL].tolist())
    print("PHILOX", np.random.Generator(np.random.Philox(seed)).normal(size=(2, UNITS))[TRIAL].tolist())


if __name__ == "__main__":
    main()
