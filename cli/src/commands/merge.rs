//! `psyforge merge`

use psyforge_fit::Fit;
use psyforge_formats::Shards;

use super::{fit, sweep};
use crate::arguments::MergeArguments;
use crate::failure::{Failure, Result};
use crate::output::{check_files, check_format};
use crate::{messages, picture};

pub(super) fn merge(MergeArguments { shards: paths, out, plot }: &MergeArguments) -> Result {
    check_format(out).and(picture::check_format(plot))?;
    check_files(paths, &[&out.file, plot])?;
    let shards = Shards::open(paths)?;
    if shards.job() == "sweep" {
        let (origin, outline) = shards.sweep()?;
        outline.warnings().iter().for_each(messages::warn);
        return sweep::deliver(&outline, &origin, (out, plot), |sink| shards.stream(sink));
    } else if plot.is_some() {
        return Err(Failure::BadInput(
            "the shards of a fit do not hold its data; give --plot to `fit`".into(),
        ));
    }
    let fits = Fit::merge(&shards)?;
    fits.iter().for_each(|fit| fit::warn_of(fit, &[]));
    fit::deliver(&fits, out)
}
