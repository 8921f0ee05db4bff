//! Functions that favour some units over the others.

use super::random;
use crate::Numbers;
use crate::library::{Count, Gain};
use crate::schema::Domain::Positive;
use crate::schema::macros::keywords;
use crate::schema::{boolean, choice, count, optional_parameter, parameter};

random! {
    /// The shares `exp(gain * x) / sum(exp(gain * x))`, or a unit chosen by them.
    SoftMax() {
        /// Default 1. `ADAPTIVE` means `adapt_scale * (adapt_base + adapt_entropy_weighting *
        /// log(adapt_length) * log(-sum(s * log(s))))`, where `s` is the logistic of the whole input.
        gain: Gain = parameter(1.0).scalar().within(Positive).multiplicative().or_keyword(&["ADAPTIVE"]),
        /// A unit gets no share unless `abs(gain * x)` is above this. If none is, all get 0.
        mask_threshold: Numbers = optional_parameter().scalar().within(Positive),
        /// Default 1.
        adapt_scale: Numbers = parameter(1.0).scalar().within(Positive),
        /// Default 1.
        adapt_base: Numbers = parameter(1.0).scalar().within(Positive),
        /// Default 0.95.
        adapt_entropy_weighting: Numbers = parameter(0.95).scalar().within(Positive),
        /// By default the number of a mechanism's input ports, or of a port's units.
        adapt_length: Count = count(),
        /// All the shares by default.
        output: SoftMaxOutput = choice::<SoftMaxOutput>("ALL"),
        /// Whether each input port is shared out by itself. Default true.
        per_item: bool = boolean(true),
        /// Lets a controller's simulations move the exact stream on, as PsyNeuLink's do. They then run in turn.
        shared_stream: bool,
    }
}

random! {
    /// Keeps the greatest or least unit of the whole input, or one drawn by chance, and sets the rest to 0.
    OneHot() {
        /// By default `DETERMINISTIC`, which the next four fields describe.
        mode: OneHotMode = choice::<OneHotMode>("DETERMINISTIC"),
        /// The greatest by default.
        direction: Extreme = choice::<Extreme>("MAX"),
        /// Whether to compare and give magnitudes. Default false.
        abs_val: bool = boolean(false),
        /// Whether to give 1 in place of the unit. Default false.
        indicator: bool = boolean(false),
        /// Which of several equal units to keep. All by default.
        tie: Tie = choice::<Tie>("ALL"),
    }
}

keywords! {
    /// What a softmax gives. The units that are not chosen are 0.
    SoftMaxOutput {
        /// Every share.
        All = "ALL",
        /// The first greatest share.
        ArgMax = "ARG_MAX",
        /// 1 at the first greatest share.
        ArgMaxIndicator = "ARG_MAX_INDICATOR",
        /// Every greatest share.
        MaxVal = "MAX_VAL",
        /// 1 at every greatest share.
        MaxIndicator = "MAX_INDICATOR",
        /// The input of one unit, drawn with the shares as chances.
        Prob = "PROB",
        /// 1 at such a unit.
        ProbIndicator = "PROB_INDICATOR",
    }
}

keywords! {
    /// What a one-hot function keeps.
    OneHotMode {
        /// What `direction`, `abs_val`, `indicator` and `tie` say.
        Deterministic = "DETERMINISTIC",
        /// One unit of the first input port, drawn with the second as chances; all, if those are all 0.
        Prob = "PROB",
        /// 1 at such a unit.
        ProbIndicator = "PROB_INDICATOR",
        /// The first greatest unit.
        ArgMax = "ARG_MAX",
        /// The first greatest magnitude.
        ArgMaxAbs = "ARG_MAX_ABS",
        /// 1 at the first greatest unit.
        ArgMaxIndicator = "ARG_MAX_INDICATOR",
        /// 1 at the first greatest magnitude.
        ArgMaxAbsIndicator = "ARG_MAX_ABS_INDICATOR",
        /// Every greatest unit.
        MaxVal = "MAX_VAL",
        /// Every greatest magnitude.
        MaxAbsVal = "MAX_ABS_VAL",
        /// 1 at every greatest unit.
        MaxIndicator = "MAX_INDICATOR",
        /// 1 at every greatest magnitude.
        MaxAbsIndicator = "MAX_ABS_INDICATOR",
        /// The first least unit.
        ArgMin = "ARG_MIN",
        /// The first least magnitude.
        ArgMinAbs = "ARG_MIN_ABS",
        /// 1 at the first least unit.
        ArgMinIndicator = "ARG_MIN_INDICATOR",
        /// 1 at the first least magnitude.
        ArgMinAbsIndicator = "ARG_MIN_ABS_INDICATOR",
        /// Every least unit.
        MinVal = "MIN_VAL",
        /// Every least magnitude.
        MinAbsVal = "MIN_ABS_VAL",
        /// 1 at every least unit.
        MinIndicator = "MIN_INDICATOR",
        /// 1 at every least magnitude.
        MinAbsIndicator = "MIN_ABS_INDICATOR",
    }
}

keywords! {
    /// An end of a range of numbers.
    Extreme {
        /// The greatest.
        Max = "MAX",
        /// The least.
        Min = "MIN",
    }
}

keywords! {
    /// Which of several equal units is kept.
    Tie {
        /// Every one.
        All = "ALL",
        /// The first.
        First = "FIRST",
        /// The last.
        Last = "LAST",
        /// One drawn at random.
        Random = "RANDOM",
    }
}
