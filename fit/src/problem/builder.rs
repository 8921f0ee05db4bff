//! The builder methods that take several values, or add to a list. The others come with their declarations.

use psyforge_formats::Checkpoint;

use super::{Problem, TimeWindow};

impl Problem {
    /// Nothing is said yet.
    pub fn new() -> Problem {
        Problem::default()
    }

    /// Feeds a node from a column for each of its units. One name stands for `name[0]`, `name[1]` and so on too.
    #[must_use]
    pub fn input(
        mut self,
        node: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Problem {
        self.inputs.push((node.into(), columns.into_iter().map(Into::into).collect()));
        self
    }

    /// The port that gives the model's choice, and the column of the observed ones.
    #[must_use]
    pub fn choice(self, output: impl Into<String>, column: impl Into<String>) -> Problem {
        Problem { choice: Some((output.into(), column.into())), ..self }
    }

    /// Every choice as the data spells it, with the number that the model gives for it.
    #[must_use]
    pub fn choices(self, choices: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Problem {
        Problem {
            choices: Some(choices.into_iter().map(|(label, code)| (label.into(), code)).collect()),
            ..self
        }
    }

    /// The port that gives the model's response time, and the column of the observed ones.
    #[must_use]
    pub fn rt(self, output: impl Into<String>, column: impl Into<String>) -> Problem {
        Problem { rt: Some((output.into(), column.into())), ..self }
    }

    /// Frees a parameter between two bounds. `lapse` is the share of lapses, unless the model has that name.
    #[must_use]
    pub fn free(mut self, path: impl Into<String>, low: f64, high: f64) -> Problem {
        self.free.push((path.into(), (low, high)));
        self
    }

    /// Gives a free parameter a value for each level of a column.
    #[must_use]
    pub fn depends_on(mut self, path: impl Into<String>, column: impl Into<String>) -> Problem {
        self.depends_on.push((path.into(), column.into()));
        self
    }

    /// Says how a free parameter follows from columns, as in `log(threshold) ~ theta + (1|subject)`; or ties a parameter
    /// to others, as in `v2 = 1 - v1`.
    #[must_use]
    pub fn formula(mut self, formula: impl Into<String>) -> Problem {
        self.formulas.push(formula.into());
        self
    }

    /// The levels of a column in a formula, of which the first is the reference. Even numbers are then a factor.
    #[must_use]
    pub fn levels(
        mut self,
        column: impl Into<String>,
        levels: impl IntoIterator<Item = impl Into<String>>,
    ) -> Problem {
        self.levels.push((column.into(), levels.into_iter().map(Into::into).collect()));
        self
    }

    /// Gives a parameter another value than the model's.
    #[must_use]
    pub fn fixed(mut self, path: impl Into<String>, value: f64) -> Problem {
        self.fixed.push((path.into(), value));
        self
    }

    /// Reads a parameter from a column, trial by trial.
    #[must_use]
    pub fn column(mut self, path: impl Into<String>, column: impl Into<String>) -> Problem {
        self.columns.push((path.into(), column.into()));
        self
    }

    /// The times of lapses, in seconds. By default from 0 to the deadline or, without one, to the slowest scored response.
    #[must_use]
    pub fn lapse_range(self, low: f64, high: f64) -> Problem {
        Problem { lapse_range: Some((low, high)), ..self }
    }

    /// Says that the rows in which a [condition](psyforge_formats::Condition) holds had no response, whatever their cells say, as in `rt == 999`.
    ///
    /// Times that look like such codes are refused unless a condition covers them, or `none` says that they are real.
    #[must_use]
    pub fn no_response(mut self, condition: impl Into<String>) -> Problem {
        self.no_response.push(condition.into());
        self
    }

    /// The choice to withhold the response in a go/no-go task, as the data spells it, or `none`.
    ///
    /// By default it is one that never has a time.
    #[must_use]
    pub fn no_go(self, choice: impl Into<String>) -> Problem {
        Problem { no_go: Some(choice.into()), ..self }
    }

    /// Says that the data was cut to these times beforehand. They are in seconds, and `high` may be infinite.
    #[must_use]
    pub fn window(self, low: f64, high: f64) -> Problem {
        Problem {
            window: Some(TimeWindow::Between(low, Some(high).filter(|high| *high != f64::INFINITY))),
            ..self
        }
    }

    /// Scores the trials that filters and masks keep as if no others had been left out, as some published fits do.
    #[must_use]
    pub fn ignore_window(self) -> Problem {
        Problem { window: Some(TimeWindow::Ignore), ..self }
    }

    /// Says how a column follows from a trial's response, for when the model gives the responses itself.
    ///
    /// The rule is an expression of columns, such as `uniform() < (p_right if choice == 1 else p_left)`. In it,
    /// `previous(choice)` is that column in the trial before.
    #[must_use]
    pub fn feedback(mut self, column: impl Into<String>, rule: impl Into<String>) -> Problem {
        self.feedback.push((column.into(), rule.into()));
        self
    }

    /// Keeps only the rows in which a [condition](psyforge_formats::Condition) holds. If that reads the response, the likelihood is renormalised.
    #[must_use]
    pub fn filter(mut self, condition: impl Into<String>) -> Problem {
        self.filters.push(condition.into());
        self
    }

    /// Leaves the rows in which a [condition](psyforge_formats::Condition) holds unscored. The model still goes through them.
    #[must_use]
    pub fn mask(mut self, condition: impl Into<String>) -> Problem {
        self.masks.push(condition.into());
        self
    }

    /// Starts the model afresh wherever a column changes, as between blocks or participants.
    #[must_use]
    pub fn restart(self, column: impl Into<String>) -> Problem {
        Problem { restart: Some(column.into()), ..self }
    }

    /// Takes the seed of the work in a checkpoint, if it has none of its own.
    #[must_use]
    pub fn resuming(self, checkpoint: &Checkpoint) -> Problem {
        Problem { seed: self.seed.or(checkpoint.seed()), ..self }
    }
}
