//! Constants that `tools/coefficients.py` derives with mpmath. Run it, then rustfmt, to remake this.
//!
//! Each polynomial `P` is a minimax fit by Remez exchange, lowest power first. The errors are those
//! of the whole formula in `f32` and `f64`, before rounding, and relative unless they say otherwise.

use super::Coefficients;

/// `exp(r) - 1 = r + r² P(r)` for `|r| <= 0.347`. Errors 1.3e-08 and 2.7e-19.
pub(crate) const EXP: Coefficients = Coefficients {
    single: &[0.5, 0.16666541993618011, 0.04166628047823906, 0.008366659283638, 0.0013946573017165065],
    double: &[
        0.5,
        0.16666666666666677,
        0.0416666666666667,
        0.00833333333332151,
        0.0013888888888866583,
        0.00019841269886464223,
        2.4801587361051295e-05,
        2.755724384170391e-06,
        2.7557242343576687e-07,
        2.5109173822627952e-08,
        2.092457008710119e-09,
    ],
};

/// `2 atanh(s) = 2s + s³ P(s²)` for `|s| <= 0.172`. Errors 8.1e-10 and 1.2e-18.
pub(crate) const ATANH: Coefficients = Coefficients {
    single: &[0.6666677594184875, 0.3997754156589508, 0.29871729016304016],
    double: &[
        0.6666666666666734,
        0.3999999999941468,
        0.285714287423865,
        0.22222198573337001,
        0.18183564316966852,
        0.15314050806553206,
        0.14795947016138308,
    ],
};

/// `2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)` for `|s| <= 0.172`. Errors 8.4e-12 and 1.1e-20.
pub(crate) const WIDE_ATANH: Coefficients = Coefficients {
    single: &[0.40000152587890625, 0.2854713499546051, 0.23418571054935455],
    double: &[
        0.40000000000002256,
        0.2857142857010005,
        0.2222222251982614,
        0.18181784376520949,
        0.15386756860293718,
        0.13256829502117115,
        0.13196213020058703,
    ],
};

/// `sin(r) = r + r³ P(r²)` for `|r| <= 0.79`. Errors 3.8e-09 and 3.7e-18.
pub(crate) const SIN: Coefficients = Coefficients {
    single: &[-0.16666655242443085, 0.008332150988280773, -0.00019513521692715585],
    double: &[
        -0.1666666666666663,
        0.00833333333332177,
        -0.00019841269829270244,
        2.755731349853013e-06,
        -2.505072685168222e-08,
        1.5894931058267058e-10,
    ],
};

/// `cos(r) = 1 + r² P(r²)` for `|r| <= 0.79`. Errors 5.7e-11 and 3.6e-20.
pub(crate) const COS: Coefficients = Coefficients {
    single: &[-0.5, 0.04166662320494652, -0.0013886713422834873, 2.438565752527211e-05],
    double: &[
        -0.5,
        0.04166666666666648,
        -0.0013888888888862413,
        2.4801587284219365e-05,
        -2.7557313130100777e-07,
        2.0875581600397297e-09,
        -1.1353161775359835e-11,
    ],
};

/// `-2 log(1 + f) = -2f + f² P(f)` for `1 + f` from √½ to √2. Errors 1.9e-07 and 7.9e-18.
pub(crate) const RADIUS: Coefficients = Coefficients {
    single: &[
        1.0000057220458984,
        -0.6667017936706543,
        0.4994677007198334,
        -0.3978799283504486,
        0.34403112530708313,
        -0.3255796432495117,
        0.2069598287343979,
    ],
    double: &[
        1.0000000000000009,
        -0.6666666666666636,
        0.4999999999994555,
        -0.4000000000006967,
        0.33333333343235644,
        -0.28571428570863466,
        0.2499999918386364,
        -0.22222221539905074,
        0.20000036216786227,
        -0.1818187563219767,
        0.1666574021988771,
        -0.1538248724009158,
        0.14299335882356976,
        -0.1337576882227035,
        0.12397316068587057,
        -0.1129864303870264,
        0.1129238807870647,
        -0.1307391705357667,
        0.12197343220315045,
        -0.05385015812234563,
    ],
};

/// `sin(t) = t + t³ P(t²)` for `|t| <= π/2`, in absolute terms. Errors 4.6e-09 and 1.9e-19.
pub(crate) const HALF_TURN_SIN: Coefficients = Coefficients {
    single: &[-0.16666656732559204, 0.008333017118275166, -0.00019806614727713168, 2.6000548132287804e-06],
    double: &[
        -0.16666666666666666,
        0.008333333333333115,
        -0.00019841269841185962,
        2.7557319207786887e-06,
        -2.5052106606631562e-08,
        1.6058927836135248e-10,
        -7.642712919277075e-13,
        2.7184962851172963e-15,
    ],
};

/// `cos(t) = 1 + t² P(t²)` for `|t| <= π/2`, in absolute terms. Errors 5.3e-08 and 4.2e-18.
pub(crate) const HALF_TURN_COS: Coefficients = Coefficients {
    single: &[-0.4999993145465851, 0.041663989424705505, -0.001385592739097774, 2.31943868129747e-05],
    double: &[
        -0.49999999999999983,
        0.04166666666666437,
        -0.0013888888888785656,
        2.480158727914981e-05,
        -2.7557316525298335e-07,
        2.087656774448072e-09,
        -1.1463039456726421e-11,
        4.610295053540496e-14,
    ],
};

/// What rounding leaves of `log(2)`.
pub(crate) const LN_2_REST: Coefficients =
    Coefficients { single: &[-1.9046542121259336e-09], double: &[2.3190468138462996e-17] };

/// What rounding leaves of 2/3.
pub(crate) const TWO_THIRDS_REST: Coefficients =
    Coefficients { single: &[-1.9868215517249155e-08], double: &[3.700743415417188e-17] };

/// What rounding leaves of π/2, and what it leaves of that.
pub(crate) const HALF_PI_REST: Coefficients = Coefficients {
    single: &[-4.371138828673793e-08, -1.7151245100058819e-15],
    double: &[6.123233995736766e-17, -1.4973849048591698e-33],
};

/// The bits of 2/π, most significant first. The first word is its whole part.
pub(crate) const TWO_OVER_PI: [u64; 20] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];
