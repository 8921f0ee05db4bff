//! A model as it was written: a tree of settings, the same for the Rust API and for both syntaxes.

mod locate;
mod serial;

use indexmap::IndexMap;

pub(crate) use locate::Locator;

use crate::Numbers;

/// Settings by key, in the order written.
pub(crate) type Table = IndexMap<String, Setting>;

/// The key that says which kind of component a table is.
pub(crate) const TYPE: &str = "type";
/// The key that names a node, a port or a projection.
pub(crate) const NAME: &str = "name";

/// One value in a document. It is public for language bindings, and not part of the stable interface.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// True or false.
    Bool(bool),
    /// A number written as a whole one.
    Integer(i64),
    /// A number, a vector or a matrix.
    Numbers(Numbers),
    /// A name, a keyword or an expression.
    Text(String),
    /// Items that make no vector or matrix. [`Setting::list`] decides.
    List(Vec<Setting>),
    /// A component, or the modeller's own names.
    Table(Table),
}

impl Setting {
    pub(crate) fn as_numbers(&self) -> Option<Numbers> {
        match self {
            Setting::Integer(integer) => Some((*integer as f64).into()),
            Setting::Numbers(numbers) => Some(numbers.clone()),
            Setting::List(items) if items.is_empty() => Some(Vec::<f64>::new().into()),
            _ => None,
        }
    }

    /// A list of numbers is a vector, and a list of vectors a matrix.
    pub fn list(items: Vec<Setting>) -> Setting {
        let numbers: Option<Vec<Numbers>> = items.iter().map(Setting::as_numbers).collect();
        let Some(numbers) = numbers.filter(|numbers| !numbers.is_empty()) else {
            return Setting::List(items);
        };
        let rows: Vec<&[f64]> = numbers.iter().map(Numbers::values).collect();
        match numbers[0].rank() {
            rank if numbers.iter().any(|item| item.rank() != rank) => Setting::List(items),
            0 => Setting::Numbers(rows.concat().into()),
            1 => Setting::Numbers(Numbers::from_rows(&rows)),
            _ => Setting::List(items),
        }
    }

    /// The setting as an error message quotes it.
    pub(crate) fn describe(&self) -> String {
        match self {
            Setting::Bool(truth) => truth.to_string(),
            Setting::Integer(integer) => integer.to_string(),
            Setting::Numbers(numbers) if numbers.rank() == 0 => numbers.to_string(),
            Setting::Numbers(numbers) => numbers.describe_shape(),
            Setting::Text(text) => format!("the text {text:?}"),
            Setting::List(_) => "a list".into(),
            Setting::Table(_) => "a table".into(),
        }
    }

    /// The table of a component, for which a bare string stands in: it is the name of a port in a
    /// list, and elsewhere the type.
    pub(crate) fn to_component(&self, location: &Location) -> Option<Table> {
        match (self, location.0.last()) {
            (Setting::Table(table), _) => Some(table.clone()),
            (Setting::Text(_), Some(Step::Index(_))) => Some([(NAME.into(), self.clone())].into()),
            (Setting::Text(_), _) => Some([(TYPE.into(), self.clone())].into()),
            _ => None,
        }
    }

    /// The table at `location`, if one is written there.
    pub(crate) fn table_at(&mut self, location: &Location) -> Option<&mut Table> {
        let found = location.0.iter().try_fold(self, |setting, step| match (step, setting) {
            (Step::Index(index), Setting::List(items)) => items.get_mut(*index),
            (Step::Index(_), only) => Some(only),
            (Step::Key(key), Setting::Table(table)) => table.get_mut(key),
            (Step::Key(_), _) => None,
        });
        if let Some(Setting::Table(table)) = found { Some(table) } else { None }
    }

    /// Puts `value` at `location`, writing out the defaults and shorthands on the way to it.
    pub(crate) fn put(&mut self, location: &Location, value: Setting) {
        let mut here = Location::default();
        let mut setting = self;
        for step in &location.0 {
            if matches!(step, Step::Key(_)) && !matches!(setting, Setting::Table(_)) {
                *setting = Setting::Table(setting.to_component(&here).unwrap_or_default());
            }
            setting = match (step, setting) {
                (Step::Index(index), Setting::List(items)) => &mut items[*index],
                (Step::Key(key), Setting::Table(table)) => {
                    table.entry(key.clone()).or_insert(Setting::Table(Table::new()))
                }
                // A list of one may be written as its only item.
                (_, only) => only,
            };
            here.0.push(step.clone());
        }
        *setting = value;
    }
}

/// The way from the top of a document to one of its settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Location(Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Key(String),
    Index(usize),
}

impl Location {
    pub(crate) fn key(&self, key: &str) -> Location {
        self.with(Step::Key(key.into()))
    }

    /// Another key of the same table.
    pub(crate) fn sibling(&self, key: &str) -> Location {
        self.parent().key(key)
    }

    /// The table or the list that this is in.
    pub(crate) fn parent(&self) -> Location {
        Location(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    pub(crate) fn index(&self, index: usize) -> Location {
        self.with(Step::Index(index))
    }

    fn with(&self, step: Step) -> Location {
        Location(self.0.iter().cloned().chain([step]).collect())
    }
}

impl From<bool> for Setting {
    fn from(truth: bool) -> Setting {
        Setting::Bool(truth)
    }
}

impl From<String> for Setting {
    fn from(text: String) -> Setting {
        Setting::Text(text)
    }
}

impl From<Numbers> for Setting {
    fn from(numbers: Numbers) -> Setting {
        Setting::Numbers(numbers)
    }
}
