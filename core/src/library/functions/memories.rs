//! Functions that store their inputs. An *entry* is all the input ports, one after another.

use super::{Function, MatrixOperation, random};
use crate::Numbers;
use crate::library::{Count, Noise};
use crate::schema::Domain::{Fraction, NonNegative};
use crate::schema::macros::{component, keywords};
use crate::schema::{Extent, boolean, choice, count, noise, optional_parameter, parameter};

macro_rules! episodic {
    ($(#[doc = $doc:literal])* $name:ident { $($fields:tt)* }) => {
        random! {
            $(#[doc = $doc])*
            $name() {
                /// The chance that a call retrieves. Otherwise it gives zeros. Default 1.
                retrieval_prob: Numbers = parameter(1.0).scalar().within(Fraction),
                /// The chance that a call stores. Default 1.
                storage_prob: Numbers = parameter(1.0).scalar().within(Fraction).multiplicative(),
                /// Beyond this many entries, the oldest is forgotten. Default 1000.
                max_entries: Count = count(),
                /// The entries that are stored at the start and after a reset, a row each. None by default.
                initializer: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
                /// Gives one number for two vectors. The cosine [`Distance`](super::Distance) by default.
                distance_function: Function,
                /// A [`OneHot`](super::OneHot) or a [`SoftMax`](super::SoftMax) of the distances, which
                /// selects the entries that it does not set to 0. By default, `MIN_INDICATOR`.
                selection_function: Function,
                $($fields)*
            }
        }
    };
}

component! {
    /// Makes each entry `rate * entry + noise`, and then stores `x`. It gives an item for each entry that it
    /// has room for: the oldest first, and zeros for those not yet stored.
    Buffer() {
        /// Default 1.
        rate: Numbers = parameter(1.0).multiplicative(),
        /// Default 0.
        noise: Noise = noise().additive(),
        /// Beyond this many entries, the oldest is forgotten. By default none is.
        history: Count = count(),
        /// Without a `history`, the most entries. A simulation that stores more is flagged. Default 1000.
        capacity: Count = count(),
        /// The entries at the start and after a reset, a row each. None by default.
        initializer: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
    }
}

episodic! {
    /// Takes a key and perhaps a value. It gives the entry whose key is nearest, or zeros if it has none,
    /// and then stores `rate * key + noise` with the value.
    DictionaryMemory {
        /// Default 1.
        rate: Numbers = parameter(1.0).extent(Extent::Free),
        /// It is drawn for the whole input, but only the key's is used. Default 0.
        noise: Noise = noise().additive(),
        /// What to do with a key that is stored already. By default it is not stored again.
        duplicate_keys: Duplicates = choice::<Duplicates>("FALSE"),
        /// Which of several selected entries to give. A random one by default.
        equidistant_keys_select: Equidistant = choice::<Equidistant>("RANDOM"),
    }
}

episodic! {
    /// Gives the entry that is nearest to `x`, or zeros if it has none, and then stores `x + noise`.
    ContentAddressableMemory {
        /// It is also added to the entries of `initializer`. Default 0.
        noise: Noise = noise().additive(),
        /// One number, or one for each input port. If all are equal, they scale the distance between whole
        /// entries. Otherwise it is the mean of `weight * distance` over the ports whose weight is not 0.
        /// If all are 0, nothing is retrieved. Default 1.
        distance_field_weights: Numbers = parameter(1.0).extent(Extent::Free),
        /// What to do with a duplicate. By default it is not stored.
        duplicate_entries_allowed: Duplicates = choice::<Duplicates>("FALSE"),
        /// Entries are duplicates at this distance or less. By default the epsilon of `f64`. In `f32` it is at
        /// least twice the epsilon of `f32`.
        duplicate_threshold: Numbers = parameter(f64::EPSILON).scalar().within(NonNegative),
        /// Which of several selected entries to give. A random one by default.
        equidistant_entries_select: Equidistant = choice::<Equidistant>("RANDOM"),
        /// Weighted by default if duplicates are not stored and `selection_function` gives all the shares of a
        /// softmax; otherwise single.
        selection_type: SelectionType = choice::<SelectionType>("SINGLE"),
    }
}

random! {
    /// A matrix with an entry in each row. It takes a query, a score for each row and the index of a row,
    /// and gives an entry, the scores and the rows' lengths.
    MatrixMemory() {
        /// The matrix at the start and after a reset. Zeros by default.
        memory: Numbers = optional_parameter().extent(Extent::Free).unmodulable(),
        /// By default it computes scores.
        operation: MemoryOperation = choice::<MemoryOperation>("COMPUTE_SCORES"),
        /// As the `operation` of a [`MatrixTransform`](super::MatrixTransform). The dot product by default.
        scores_metric: MatrixOperation = choice::<MatrixOperation>("DOT_PRODUCT"),
        /// As its `normalize`. Default true.
        normalize_memories: bool = boolean(true),
        /// Storing first multiplies the matrix by `1 - decay_rate`. Default 0.
        decay_rate: Numbers = parameter(0.0).scalar().within(Fraction),
        /// The chance of storing. Default 1.
        storage_prob: Numbers = parameter(1.0).scalar().within(Fraction).multiplicative(),
    }
}

keywords! {
    /// What a memory does with an entry that duplicates a stored one. A bool stands for the first two.
    Duplicates {
        /// It is not stored.
        Skip = "FALSE",
        /// It is stored like any other.
        Allow = "TRUE",
        /// It replaces the stored one.
        Overwrite = "OVERWRITE",
    }
}

impl From<bool> for Duplicates {
    fn from(allowed: bool) -> Duplicates {
        if allowed { Duplicates::Allow } else { Duplicates::Skip }
    }
}

keywords! {
    /// Which of several selected entries is retrieved.
    Equidistant {
        /// One drawn at random.
        Random = "RANDOM",
        /// The first that was stored.
        Oldest = "OLDEST",
        /// The last that was stored.
        Newest = "NEWEST",
    }
}

keywords! {
    /// What a memory makes of its selection.
    SelectionType {
        /// It gives one of the selected entries.
        Single = "SINGLE",
        /// It gives the sum of the entries, each times its selection.
        Weighted = "WEIGHTED",
    }
}

keywords! {
    /// What a call of a matrix memory does. All but the first give the scores back, and zeros for lengths.
    MemoryOperation {
        /// Gives the query, its score against each row, and the rows' lengths.
        ComputeScores = "COMPUTE_SCORES",
        /// Gives the sum of the rows, each times its score.
        Retrieve = "RETRIEVE",
        /// Stores the query in the indexed row, and gives it.
        Store = "STORE",
        /// Retrieves, and then stores.
        AccessMemory = "ACCESS_MEMORY",
    }
}
