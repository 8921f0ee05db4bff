//! Dotted names, and finding things by them.

use std::collections::HashMap;
use std::fmt;

/// The names that lead from the top composition to a component, port or parameter.
///
/// As text they are joined by dots. A name that holds a dot, a quote or a square bracket is put in
/// double quotes, and a double quote within it is written twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(Vec<String>);

impl Path {
    /// The names, outermost first.
    pub fn segments(&self) -> &[String] {
        &self.0
    }

    /// The innermost name.
    pub fn name(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// The path of something within this.
    pub fn join(&self, name: &str) -> Path {
        Path(self.0.iter().cloned().chain([name.to_owned()]).collect())
    }

    /// What is left after `prefix`, if the path starts with it.
    #[doc(hidden)]
    pub fn within(&self, prefix: &Path) -> Option<Path> {
        self.0.strip_prefix(prefix.0.as_slice()).map(|rest| Path(rest.to_vec()))
    }

    /// The 64-bit FNV-1a hash of the names in UTF-8, each followed by a zero byte.
    ///
    /// Random streams derive from it, so it can never change.
    #[doc(hidden)]
    pub fn stable_hash(&self) -> u64 {
        let bytes = self.0.iter().flat_map(|name| name.bytes().chain([0]));
        bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    }

    /// The path that a text spells, unless its quotes are wrong.
    #[doc(hidden)]
    pub fn parse(text: &str) -> Option<Path> {
        let mut segments = Vec::new();
        let mut chars = text.chars().peekable();
        loop {
            let mut name = String::new();
            if let Some(quote) = chars.next_if(|&c| c == '"' || c == '\'') {
                loop {
                    match chars.next()? {
                        c if c == quote && chars.next_if_eq(&quote).is_none() => break,
                        c => name.push(c),
                    }
                }
            } else {
                name.extend(std::iter::from_fn(|| chars.next_if(|&c| c != '.')));
            }
            segments.push(name);
            match chars.next() {
                None => return Some(Path(segments)),
                Some('.') => {}
                Some(_) => return None,
            }
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |name: &String| match name.contains(['.', '"', '\'', '[', ']']) {
            true => format!("\"{}\"", name.replace('"', "\"\"")),
            false => name.clone(),
        };
        f.pad(&self.0.iter().map(quoted).collect::<Vec<_>>().join("."))
    }
}

/// Whether `short` is `full` with some names left out, but not the last.
fn shortens(short: &[String], full: &[String]) -> bool {
    let mut rest = full.iter();
    short.last() == full.last() && short.iter().all(|name| rest.any(|other| other == name))
}

/// Whether `text` is the path without its quotes.
fn spells(text: &str, full: &[String]) -> bool {
    match full {
        [] => false,
        [name] => text == name,
        [name, rest @ ..] => text
            .strip_prefix(name.as_str())
            .and_then(|text| text.strip_prefix('.'))
            .is_some_and(|text| spells(text, rest)),
    }
}

/// Finds the one thing below `scope` that `text` names: by its full path, or else by a shortening.
///
/// A thing may be listed under several paths, its own first. `what` is its kind, for the message.
pub(crate) fn find<'a, T: Copy + PartialEq>(
    what: &str,
    text: &str,
    scope: &Path,
    candidates: impl Iterator<Item = (&'a Path, T)>,
) -> Result<T, String> {
    let visible = below(scope, candidates);
    let show = |full: &[String]| Path(full.to_vec()).to_string();
    match &matching(text, &visible)[..] {
        [] => {
            let names = visible.iter().map(|(full, _)| show(full));
            Err(format!("there is no {what} `{text}`{}", suggest(text, names)))
        }
        [(_, item)] => Ok(*item),
        several => {
            let names: Vec<_> = several.iter().map(|(full, _)| show(full)).collect();
            Err(format!("`{text}` is ambiguous: it could be {}", names.join(" or ")))
        }
    }
}

/// A thing with its path from some scope.
type Visible<'a, T> = (&'a [String], T);

fn below<'a, T>(scope: &Path, candidates: impl Iterator<Item = (&'a Path, T)>) -> Vec<Visible<'a, T>> {
    let within = candidates.filter_map(|(path, item)| Some((path.0.strip_prefix(scope.0.as_slice())?, item)));
    within.filter(|(full, _)| !full.is_empty()).collect()
}

/// The things that `text` names in the strictest way that names any.
fn matching<'a, T: Copy + PartialEq>(text: &str, visible: &[Visible<'a, T>]) -> Vec<Visible<'a, T>> {
    let wanted = Path::parse(text).unwrap_or_default().0;
    type Test<'t> = &'t dyn Fn(&[String]) -> bool;
    let tests: [Test; 3] =
        [&|full| full == wanted, &|full| spells(text, full), &|full| shortens(&wanted, full)];
    let passing = |test: Test| visible.iter().copied().filter(|(full, _)| test(full)).collect::<Vec<_>>();
    let mut found = tests.into_iter().map(passing).find(|found| !found.is_empty()).unwrap_or_default();
    found.dedup_by_key(|(_, item)| *item);
    found
}

/// Things by path, for lookups so many that each must not go through them all.
#[derive(Clone, Debug)]
pub(crate) struct Names<T> {
    listed: Vec<(Path, T)>,
    /// Nothing where several things share a path.
    by_path: HashMap<Path, Option<T>>,
}

impl<T> Default for Names<T> {
    fn default() -> Self {
        Names { listed: Vec::new(), by_path: HashMap::new() }
    }
}

impl<T: Copy + PartialEq> Names<T> {
    pub(crate) fn add(&mut self, path: Path, item: T) {
        let only = self.by_path.entry(path.clone()).or_insert(Some(item));
        *only = only.filter(|other| *other == item);
        self.listed.push((path, item));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Path, T)> {
        self.listed.iter().map(|(path, item)| (path, *item))
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.by_path.contains_key(path)
    }

    /// The one thing that has this path.
    pub(crate) fn at(&self, path: &Path) -> Option<T> {
        *self.by_path.get(path)?
    }

    /// The thing of which `text` is the full path within `scope`.
    fn exactly(&self, text: &str, scope: &Path) -> Option<T> {
        self.at(&Path([scope.0.clone(), Path::parse(text)?.0].concat()))
    }

    /// As [`Self::find`], without the work of a message.
    pub(crate) fn get(&self, text: &str, scope: &Path) -> Option<T> {
        self.exactly(text, scope).or_else(|| match matching(text, &below(scope, self.iter()))[..] {
            [(_, item)] => Some(item),
            _ => None,
        })
    }

    /// As [`find`], but at once for a full path.
    pub(crate) fn find(&self, what: &str, text: &str, scope: &Path) -> Result<T, String> {
        self.exactly(text, scope).map_or_else(|| find(what, text, scope, self.iter()), Ok)
    }
}

/// `; did you mean ...?` with the nearest name, or else a list of the names if they are few.
pub fn suggest<S: AsRef<str>>(text: &str, names: impl IntoIterator<Item = S>) -> String {
    // Comparing two texts takes time and memory in the product of their lengths.
    const LONGEST: usize = 200;
    if text.len() > LONGEST {
        return String::new();
    }
    let names: Vec<S> = names.into_iter().filter(|name| name.as_ref().len() <= LONGEST).collect();
    let lower = text.to_lowercase();
    let last = |path: &str| path.rsplit('.').next().unwrap_or_default().to_owned();
    let likeness = |name: &S| {
        let name = name.as_ref().to_lowercase();
        let whole = strsim::normalized_damerau_levenshtein(&lower, &name);
        (whole + strsim::normalized_damerau_levenshtein(&last(&lower), &last(&name))) / 2.0
    };
    let scored = names.iter().map(|name| (likeness(name), name.as_ref()));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score >= 0.6 => format!("; did you mean `{name}`?"),
        Some(_) if names.len() <= 30 => {
            format!("; the choices are {}", names.iter().map(S::as_ref).collect::<Vec<_>>().join(", "))
        }
        _ => String::new(),
    }
}
