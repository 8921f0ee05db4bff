//! `psyforge merge`

use psyforge_fit::Fit;
use psyforge_formats::Shards;

use super::{fit, sweep};
use crate::arguments::MergeArguments;
use crate::failure::{Failure, Result};
use crate::output::{check_files, check_format};
use crate::{messages, picture};

pub(super) fn merge(MergeArguments { shards: paths, out, plot, skip_flagged }: &MergeArguments) -> Result {
    check_format(out).and(picture::check_format(plot))?;
    check_files(paths, &[&out.file, plot])?;
    let shards = Shards::open(paths)?;
    shards.warning().into_iter().for_each(messages::warn);
    if shards.job() == "sweep" {
        let shards = if *skip_flagged { shards.skip_flagged() } else { shards };
        let (origin, outline) = shards.sweep()?;
        if *skip_flagged && !outline.is_reduced() && plot.is_none() {
            return Err(Failure::BadInput(
                "--skip-flagged is about means, and these shards hold none".into(),
            ));
        }
        outline.warnings().iter().for_each(messages::warn);
        return sweep::deliver(&outline, &origin, (out, plot), |sink| shards.stream(sink));
    } else if *skip_flagged {
        return Err(Failure::BadInput(
            "--skip-flagged is about a sweep's means, and these shards are of a fit".into(),
        ));
    } else if plot.is_some() {
        return Err(Failure::BadInput(
            "the shards of a fit do not hold its data; give --plot to `fit`".into(),
        ));
    }
    let fits = Fit::merge(&shards)?;
    fits.iter().for_each(|fit| fit::warn_of(fit, &[]));
    fit::deliver(&fits, out)
}
