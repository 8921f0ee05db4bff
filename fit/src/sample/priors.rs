//! Gives every coordinate and every grouping its priors: those that are stated, and else defaults from the ranges.

use std::collections::HashSet;

use psyforge_core::Domain;
use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use super::distribution::{Distribution, bind, parse_call};
use crate::formula::Parsed;
use crate::likelihood::Coordinates;
use crate::problem::Named;
use crate::refuse;

/// Gives correlations near 1 and -1 a little less weight than the others.
const DEFAULT_CORRELATIONS: &str = "LKJ(2)";
/// A prior is cut at the edge of its parameter's domain, unless less than this share of it would be left.
const LEAST_INSIDE: f64 = 0.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Priors {
    /// For each common coordinate.
    pub common: Vec<Distribution>,
    pub groupings: Vec<GroupPriors>,
    /// Each name with its prior, as text.
    pub listed: Vec<Named<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct GroupPriors {
    /// For the standard deviation of each effect.
    pub sigmas: Vec<Distribution>,
    /// The shape of the LKJ distribution of each block's correlations.
    pub shapes: Vec<f64>,
}

/// The priors that are stated, and those that have been settled so far.
struct Chooser<'a> {
    stated: &'a [Named<String>],
    used: HashSet<&'a str>,
    listed: Vec<Named<String>>,
}

impl Priors {
    pub(super) fn new(coordinates: &Coordinates, stated: &[Named<String>]) -> Result<Priors> {
        let mut chooser = Chooser { stated, used: HashSet::new(), listed: Vec::new() };
        let (mut common, mut groupings) = (Vec::new(), Vec::new());
        for (free, own) in coordinates.free.iter().zip(&coordinates.common) {
            let (low, high) = free.bounds;
            let default = own.spread.map_or(format!("Uniform({low}, {high})"), |spread| {
                format!("Normal({}, {})", rounded(low.midpoint(high), spread), rounded(spread, spread))
            });
            common.push(chooser.choose([&free.name, &free.path], default, |text| within(text, own.domain))?);
        }
        for grouping in &coordinates.groupings {
            let (mut sigmas, mut shapes) = (Vec::new(), Vec::new());
            for effect in &grouping.effects {
                let names = [&effect.name("_sigma"), &format!("{}_sigma", effect.variable)];
                let default = format!("HalfNormal({})", rounded(effect.spread / 2.0, effect.spread / 2.0));
                sigmas.push(chooser.choose(names, default, |text| within(text, Domain::NonNegative))?);
            }
            for (name, _) in &grouping.blocks {
                shapes.push(
                    chooser.choose([name; 2], DEFAULT_CORRELATIONS.into(), |text| Ok((shape(text)?, "")))?,
                );
            }
            groupings.push(GroupPriors { sigmas, shapes });
        }
        let mut names = HashSet::new();
        match stated.iter().find(|(name, _)| !chooser.used.contains(&**name) || !names.insert(name)) {
            Some((name, _)) if names.contains(name) => refuse(format!("`{name}` is given two priors")),
            Some((name, _)) => {
                let known: Vec<&str> = chooser.listed.iter().map(|(name, _)| &**name).collect();
                refuse(format!(
                    "`{name}` has a prior, but nothing that takes one has that name; the names are {}",
                    known.join(", ")
                ))
            }
            None => Ok(Priors { common, groupings, listed: chooser.listed }),
        }
    }
}

impl<'a> Chooser<'a> {
    /// The prior of one number, under its own name or else under that of its variable. `read` also gives a remark to print.
    fn choose<T>(
        &mut self,
        names: [&String; 2],
        default: String,
        read: impl Fn(&str) -> Parsed<(T, &'static str)>,
    ) -> Result<T> {
        let found: Vec<&'a Named<String>> =
            names.into_iter().filter_map(|name| self.stated.iter().find(|(own, _)| own == name)).collect();
        self.used.extend(found.iter().map(|(name, _)| &**name));
        let (name, text) = found.first().map_or((names[0], &*default), |(name, text)| (name, text.trim()));
        let (prior, remark) = read(text)
            .map_err(|fault| Error::Argument(format!("the prior `{text}` of `{name}`: {fault}")))?;
        self.listed.push((names[0].clone(), format!("{text}{remark}")));
        Ok(prior)
    }
}

/// A distribution, cut to a domain where it has no end of its own.
fn within(text: &str, domain: Domain) -> Parsed<(Distribution, &'static str)> {
    let (whole, (least, most, _)) = (Distribution::parse(text)?, domain.bounds());
    let mut cut = whole;
    cut.ends = [
        whole.ends[0].or((least > f64::MIN).then_some(least)),
        whole.ends[1].or((most < f64::MAX).then_some(most)),
    ];
    if whole.ends.into_iter().flatten().any(|end| !(least..=most).contains(&end))
        || cut.mass() < LEAST_INSIDE * whole.mass()
    {
        return Err(format!("it lies outside the domain, which is {domain}"));
    }
    Ok((cut, if cut.mass() < 0.999 * whole.mass() { ", cut to the domain" } else { "" }))
}

/// The shape of an LKJ distribution.
fn shape(text: &str) -> Parsed<f64> {
    match parse_call(text)? {
        ("LKJ" | "LKJCorr", given) => Some(bind(&[("eta", 1.0)], &given)?[0])
            .filter(|shape| *shape > 0.0 && shape.is_finite())
            .ok_or("its shape must be above 0".into()),
        _ => Err("correlations take `LKJ(eta)`".into()),
    }
}

/// A number to the second digit of another, so that the prior which is printed is the one in use.
fn rounded(number: f64, size: f64) -> f64 {
    let digit = libm::log10(size).floor() as i32 - 1;
    let whole = (number / 10_f64.powi(digit)).round();
    format!("{whole}e{digit}").parse().unwrap_or(number) + 0.0
}
