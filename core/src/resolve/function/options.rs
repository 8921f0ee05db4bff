//! Settles the fields of a function that depend on its other fields.

use crate::Choice;
use crate::document::Setting;
use crate::error::Result;
use crate::expression::Shape;
use crate::library::{Count, Extreme, FunctionKind as Kind, InputSpace, OneHotMode, SoftMaxOutput, Tie};
use crate::schema::{Reader, Stated};

/// Fills in defaults, and gives the fields that have no effect. It refuses any of those that is stated.
pub(super) fn settle(kind: Kind, reader: &mut Reader, variable: &Shape) -> Result<Vec<&'static str>> {
    let mut options = Options { reader, idle: Vec::new() };
    match kind {
        Kind::BinomialDistort | Kind::Dropout => options.binomial_distort(variable)?,
        Kind::SoftMax => options.softmax(variable)?,
        Kind::OneHot => options.one_hot()?,
        Kind::DriftOnASphereIntegrator => options.sphere(variable)?,
        Kind::Buffer => options.buffer(variable)?,
        Kind::DictionaryMemory | Kind::ContentAddressableMemory => options.episodic_memory(variable)?,
        Kind::MatrixMemory => options.matrix_memory()?,
        _ => {}
    }
    Ok(options.idle)
}

pub(super) struct Options<'a> {
    pub reader: &'a mut Reader,
    idle: Vec<&'static str>,
}

impl Options<'_> {
    pub(super) fn idle_unless(&mut self, used: bool, names: &[&'static str], condition: &str) -> Result<()> {
        if !used {
            self.reader.refuse(names, &format!("has no effect unless {condition}"))?;
            self.idle.extend(names);
        }
        Ok(())
    }

    fn generator_if(&mut self, draws: bool) -> Result<()> {
        self.idle_unless(draws, &["seed", "random_state", "shared_stream"], "the function draws")
    }

    fn binomial_distort(&mut self, variable: &Shape) -> Result<()> {
        self.reader.preset("per_unit", !matches!(variable, Shape::Rows(_)));
        let is_column = variable.widths().iter().all(|&width| width == 1);
        let can_widen = is_column && !self.reader.bool_or("per_unit", false)?;
        self.idle_unless(can_widen, &["widen"], "each port has one unit and `per_unit` is false")?;
        match self.reader.get("p") {
            Some(p) if p.numbers()?.as_scalar().is_none() && !self.reader.bool_or("per_unit", false)? => {
                Err(p.error("must be one number unless `per_unit` is true"))
            }
            _ => Ok(()),
        }
    }

    fn softmax(&mut self, variable: &Shape) -> Result<()> {
        let adaptive = self.reader.get("gain").is_some_and(|gain| matches!(gain.setting, Setting::Text(_)));
        let names = ["adapt_scale", "adapt_base", "adapt_entropy_weighting", "adapt_length"];
        self.idle_unless(adaptive, &names, "`gain` is ADAPTIVE")?;
        let length = if let Shape::Rows(ports) = variable { ports.len() } else { variable.size() };
        self.reader.preset("adapt_length", Count::from(length));
        let output = self.reader.choice_or("output", SoftMaxOutput::All)?;
        self.generator_if(matches!(output, SoftMaxOutput::Prob | SoftMaxOutput::ProbIndicator))
    }

    fn sphere(&mut self, variable: &Shape) -> Result<()> {
        let len =
            |name| Ok(self.reader.get(name).map(Stated::numbers).transpose()?.map(|all| all.values().len()));
        let is_target = self.reader.choice_or("input_space", InputSpace::Auto)? == InputSpace::Target;
        let by_input = (variable.size() > 1).then(|| variable.size() + usize::from(!is_target));
        let by_noise = len("noise")?.filter(|&tangents| tangents > 1).map(|tangents| tangents + 1);
        let dimension = len("initializer")?.or(by_noise).or(by_input).unwrap_or(3);
        self.reader.preset("dimension", Count::from(dimension));
        Ok(())
    }

    fn one_hot(&mut self) -> Result<()> {
        const RULE: [&str; 4] = ["direction", "abs_val", "indicator", "tie"];
        const CONDITION: &str = "`mode` is DETERMINISTIC";
        match self.reader.choice_or("mode", OneHotMode::Deterministic)? {
            OneHotMode::Prob | OneHotMode::ProbIndicator => return self.idle_unless(false, &RULE, CONDITION),
            OneHotMode::Deterministic => {}
            // The name of each other mode spells out its rule.
            mode => {
                self.reader.refuse(&RULE, &format!("has no effect unless {CONDITION}"))?;
                let says = |word| mode.keyword().contains(word);
                self.reader.preset("direction", if says("MIN") { Extreme::Min } else { Extreme::Max });
                self.reader.preset("abs_val", says("ABS"));
                self.reader.preset("indicator", says("INDICATOR"));
                self.reader.preset("tie", if says("ARG") { Tie::First } else { Tie::All });
            }
        }
        self.generator_if(self.reader.choice_or("tie", Tie::All)? == Tie::Random)
    }
}
