"""Prints src/expand/maths/coefficients.rs: minimax polynomials and split constants, from mpmath."""

import struct
from collections.abc import Callable
from itertools import groupby

from mpmath import mp, mpf

Curve = Callable[[mpf], mpf]
mp.prec = 200

HEADER = """\
//! Constants that `tools/coefficients.py` derives with mpmath. Run it, then rustfmt, to remake this.
//!
//! Each polynomial `P` is a minimax fit by Remez exchange, lowest power first. The errors are those
//! of the whole formula in `f32` and `f64`, before rounding, and relative unless they say otherwise.

use super::Coefficients;"""


def minimax(target: Curve, weight: Curve, low: mpf, high: mpf, terms: int) -> tuple[list[mpf], mpf]:
    """The polynomial with the least weighted error, and that error, by Remez exchange on a grid."""
    grid = [low + (high - low) * (1 - mp.cospi((i + mpf(0.5)) / 600)) / 2 for i in range(600)]
    samples = [(x, target(x), abs(weight(x))) for x in grid]
    reference = [samples[int(600 * (i + 0.4) / (terms + 1))] for i in range(terms + 1)]
    for _ in range(12):
        rows = [[x**k for k in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(reference)]
        *polynomial, _ = mp.lu_solve(rows, [y for _, y, _ in reference])
        errors = [((mp.polyval(polynomial[::-1], x) - y) * w, (x, y, w)) for x, y, w in samples]
        peaks = [max((abs(e), s) for e, s in run) for _, run in groupby(errors, lambda pair: pair[0] > 0)]
        worst = max(peaks)[0]
        while len(peaks) > terms + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        reference = [sample for _, sample in peaks]
    return polynomial, worst


def single(x: mpf) -> float:
    return float(struct.unpack("f", struct.pack("f", float(x)))[0])


def table(name: str, doc: str, singles: list[float], doubles: list[float]) -> None:
    print(f"\n/// {doc}\npub(crate) const {name}: Coefficients = Coefficients {{")
    for field, numbers in ("single", singles), ("double", doubles):
        print(f"    {field}: &[{', '.join(map(repr, numbers))}],")
    print("};")


def fit(name: str, doc: str, target: Curve, weight: Curve, span: tuple[mpf, mpf], *terms: int) -> None:
    (singles, single_error), (doubles, double_error) = (minimax(target, weight, *span, n) for n in terms)
    errors = f"Errors {float(single_error):.1e} and {float(double_error):.1e}."
    table(name, f"{doc} {errors}", [single(c) for c in singles], [float(c) for c in doubles])


def remainders(name: str, doc: str, value: mpf, count: int) -> None:
    """What is left of a constant after rounding it, after rounding that, and so on."""

    def split(rounded: Callable[[mpf], float]) -> list[float]:
        parts: list[float] = []
        for _ in range(count + 1):
            parts.append(rounded(value - mp.fsum(parts)))
        return parts[1:]

    table(name, doc, split(single), split(float))


def exp_tail(r: mpf) -> mpf:
    return (mp.expm1(r) - r) / r**2


def log_tail(f: mpf) -> mpf:
    return (mp.log1p(f) - f) / f**2


def atanh_tail(z: mpf) -> mpf:
    return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def sin_tail(z: mpf) -> mpf:
    return (mp.sinc(mp.sqrt(z)) - 1) / z


def cos_tail(z: mpf) -> mpf:
    return (mp.cos(mp.sqrt(z)) - 1) / z


def mills(t: mpf) -> mpf:
    y = (1 - t) / 2
    z = 4 / y - 4
    return mp.ncdf(-z) / mp.npdf(z) / y


def main() -> None:
    print(HEADER)
    zero, root = mpf(0), mp.sqrt(2)
    octave, atanh = (1 / root - 1, root - 1), (zero, ((root - 1) / (root + 1)) ** 2)
    # The quadrant is chosen in working precision, so the angle can be a little beyond π/4.
    eighth, quarter = (zero, mpf(0.79) ** 2), (zero, (mp.pi / 2) ** 2)

    doc = "`exp(r) - 1 = r + r² P(r)` for `|r| <= 0.347`."
    fit("EXP", doc, exp_tail, lambda r: r, (mpf(-0.347), mpf(0.347)), 5, 11)
    doc = "`2 atanh(s) = 2s + s³ P(s²)` for `|s| <= 0.172`."
    fit("ATANH", doc, atanh_tail, lambda z: z / 2, atanh, 3, 7)
    doc = "`2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)` for `|s| <= 0.172`."
    fit("WIDE_ATANH", doc, lambda z: (atanh_tail(z) - mpf(2) / 3) / z, lambda z: z * z / 2, atanh, 3, 7)
    fit("SIN", "`sin(r) = r + r³ P(r²)` for `|r| <= 0.79`.", sin_tail, lambda z: z, eighth, 3, 6)
    fit("COS", "`cos(r) = 1 + r² P(r²)` for `|r| <= 0.79`.", cos_tail, lambda z: z, eighth, 4, 7)
    doc = "Mills's ratio at `z >= 0` is `y P(1 - 2y)`, where `y = 4 / (z + 4)`."
    fit("MILLS", doc, mills, lambda t: 1 / mills(t), (mpf(-1), mpf(1)), 10, 22)

    # These three define the bits of the fast stream's normals, so they must not change after a release.
    doc = "`-2 log(1 + f) = -2f + f² P(f)` for `1 + f` from √½ to √2."
    fit("RADIUS", doc, lambda f: -2 * log_tail(f), lambda f: f / 2, octave, 7, 20)
    doc = "`sin(t) = t + t³ P(t²)` for `|t| <= π/2`, in absolute terms."
    fit("HALF_TURN_SIN", doc, sin_tail, lambda z: z**1.5, quarter, 4, 8)
    doc = "`cos(t) = 1 + t² P(t²)` for `|t| <= π/2`, in absolute terms."
    fit("HALF_TURN_COS", doc, cos_tail, lambda z: z, quarter, 4, 8)

    remainders("LN_2_REST", "What rounding leaves of `log(2)`.", mp.log(2), 1)
    remainders("TWO_THIRDS_REST", "What rounding leaves of 2/3.", mpf(2) / 3, 1)
    remainders("HALF_PI_REST", "What rounding leaves of π/2, and what it leaves of that.", mp.pi / 2, 2)
    with mp.workprec(1400):
        words = [f"{int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64:#018x}" for i in range(20)]
    print("\n/// The bits of 2/π, most significant first. The first word is its whole part.")
    print(f"pub(crate) const TWO_OVER_PI: [u64; 20] = [{', '.join(words)}];")


if __name__ == "__main__":
    main()
