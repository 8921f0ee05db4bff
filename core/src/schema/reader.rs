//! Reads one component of a document against its definition, with errors that know their place.

use indexmap::IndexMap;

use super::{Choice, Definition, Field};
use crate::document::{Location, NAME, Setting, TYPE, Table};
use crate::error::{ModelError, ModelErrorKind, Result};
use crate::path::suggest;
use crate::{Numbers, Path, limits};

/// A setting, with the place where it stands and the name that errors call it by.
#[derive(Clone, Debug)]
pub(crate) struct Stated {
    pub setting: Setting,
    pub location: Location,
    pub path: Path,
}

impl Stated {
    pub(crate) fn error(&self, message: impl Into<String>) -> ModelError {
        ModelError::new(message).about(&self.path, &self.location)
    }

    pub(crate) fn value_error(&self, message: impl Into<String>) -> ModelError {
        self.error(message).of_kind(ModelErrorKind::Value)
    }

    pub(crate) fn expression_error(&self, message: impl Into<String>) -> ModelError {
        self.error(message).of_kind(ModelErrorKind::Expression)
    }

    pub(crate) fn schedule_error(&self, message: impl Into<String>) -> ModelError {
        self.error(message).of_kind(ModelErrorKind::Schedule)
    }

    fn expected(&self, what: &str) -> ModelError {
        self.error(format!("must be {what}, not {}", self.setting.describe()))
    }

    pub(crate) fn text(&self) -> Result<&str> {
        match &self.setting {
            Setting::Text(text) => Ok(text),
            _ => Err(self.expected("text")),
        }
    }

    pub(crate) fn boolean(&self) -> Result<bool> {
        match self.setting {
            Setting::Bool(truth) => Ok(truth),
            _ => Err(self.expected("true or false")),
        }
    }

    pub(crate) fn numbers(&self) -> Result<Numbers> {
        let numbers =
            self.setting.as_numbers().ok_or_else(|| self.expected("a number or a list of numbers"))?;
        match numbers.values().iter().find(|number| !number.is_finite()) {
            Some(number) => Err(self.value_error(format!("must be finite, not {number}"))),
            None => Ok(numbers),
        }
    }

    pub(crate) fn count(&self, least: u64, most: u64) -> Result<u64> {
        let number = self.setting.as_numbers().and_then(|numbers| numbers.as_scalar());
        let allowed = |number: &f64| number.fract() == 0.0 && (least as f64..=most as f64).contains(number);
        let expected = || self.expected(&format!("a whole number from {least} to {most}"));
        number.filter(allowed).map(|number| number as u64).ok_or_else(expected)
    }

    /// A count of units or entries.
    pub(crate) fn size(&self) -> Result<usize> {
        Ok(self.count(1, limits::UNITS as u64)? as usize)
    }

    pub(crate) fn keyword(&self, keywords: &'static [&'static str]) -> Result<&'static str> {
        let text = match self.setting {
            Setting::Bool(truth) if keywords.contains(&"TRUE") => &truth.to_string(),
            _ => self.text()?,
        };
        let found = keywords.iter().copied().find(|keyword| keyword.eq_ignore_ascii_case(text));
        found.ok_or_else(|| self.error(format!("cannot be `{text}`{}", suggest(text, keywords))))
    }

    pub(crate) fn choice<C: Choice>(&self) -> Result<C> {
        C::from_keyword(self.keyword(C::KEYWORDS)?).ok_or_else(|| self.expected("a keyword"))
    }

    /// The items of a list. A list of one may be written as its only item.
    pub(crate) fn items(&self) -> Vec<Stated> {
        let settings = match &self.setting {
            Setting::List(items) => items.clone(),
            Setting::Numbers(numbers) if numbers.rank() == 1 => {
                numbers.values().iter().map(|&number| Numbers::from(number).into()).collect()
            }
            only => vec![only.clone()],
        };
        let item = |(index, setting)| Stated {
            setting,
            location: self.location.index(index),
            path: self.path.clone(),
        };
        settings.into_iter().enumerate().map(item).collect()
    }

    /// The entries of a table whose keys are the modeller's own, as things within `owner`.
    pub(crate) fn entries(&self, owner: &Path) -> Result<Vec<Stated>> {
        let Setting::Table(table) = &self.setting else { return Err(self.expected("a table")) };
        Ok(table.iter().map(|(key, setting)| self.entry(owner, key, setting.clone())).collect())
    }

    fn entry(&self, owner: &Path, key: &str, setting: Setting) -> Stated {
        Stated { setting, location: self.location.key(key), path: owner.join(key) }
    }

    fn table(&self) -> Result<Table> {
        self.setting.to_component(&self.location).ok_or_else(|| self.expected("a table"))
    }

    /// The same component, now known by its own name as something within `owner`.
    pub(crate) fn named_within(mut self, owner: &Path) -> Result<Stated> {
        if let Some(name) = self.table()?.shift_remove(NAME) {
            let name = self.entry(&self.path, NAME, name);
            // Scripts break long names into lines, for their drawings.
            if name.text()?.trim().is_empty() || name.text()?.contains(|c: char| c.is_control() && c != '\n')
            {
                return Err(name.error("cannot be blank or hold control characters other than a line break"));
            }
            if name.text()?.len() > limits::NAME_BYTES {
                return Err(name.error(format!("is longer than {} bytes", limits::NAME_BYTES)));
            }
            self.path = owner.join(name.text()?);
        }
        Ok(self)
    }

    /// Reads a component that has only one kind.
    pub(crate) fn open(&self, definition: &'static Definition) -> Result<Reader> {
        Reader::new(self, self.table()?, definition)
    }

    /// Reads a member of a family. Without a `type` it is of the default kind, if there is one.
    pub(crate) fn open_member<K: Copy + PartialEq>(
        &self,
        members: &'static [(K, &'static Definition)],
        default: Option<K>,
    ) -> Result<(K, Reader)> {
        // Bare text is the type even in a list, where it would otherwise be a port's name.
        let mut table = match &self.setting {
            Setting::Text(_) => Table::from([(TYPE.into(), self.setting.clone())]),
            _ => self.table()?,
        };
        let names = || members.iter().map(|(_, definition)| definition.name);
        let (kind, definition) = match table.shift_remove(TYPE) {
            Some(setting) => {
                let stated = self.entry(&self.path, TYPE, setting);
                let name = stated.text()?;
                let found = members.iter().find(|(_, definition)| definition.name == name);
                found.ok_or_else(|| {
                    stated.error(format!("there is no type `{name}`{}", suggest(name, names())))
                })?
            }
            None => members.iter().find(|(kind, _)| Some(*kind) == default).ok_or_else(|| {
                self.error(format!("needs a `type`, one of {}", names().collect::<Vec<_>>().join(", ")))
            })?,
        };
        Ok((*kind, Reader::new(self, table, definition)?))
    }
}

/// A component whose keys are all fields of its definition.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub definition: &'static Definition,
    pub path: Path,
    location: Location,
    stated: IndexMap<&'static str, Stated>,
}

impl Reader {
    fn new(source: &Stated, table: Table, definition: &'static Definition) -> Result<Reader> {
        let Stated { path, location, .. } = source;
        let mut reader =
            Reader { definition, path: path.clone(), location: location.clone(), stated: IndexMap::new() };
        for (key, setting) in table {
            let stated = source.entry(path, &key, setting);
            let known = |(name, field): &&(&str, Field)| *name == key || field.alias == Some(&key);
            let Some((name, _)) = definition.fields.iter().find(known) else {
                let hint = suggest(&key, definition.fields.iter().map(|(name, _)| name));
                return Err(stated.error(format!("{} has no field `{key}`{hint}", definition.name)));
            };
            reader.state(name, stated)?;
        }
        match definition.fields.iter().find(|(name, field)| field.required && reader.get(name).is_none()) {
            Some((name, _)) => Err(source.error(format!("{} needs the field `{name}`", definition.name))),
            None => Ok(reader),
        }
    }

    /// Gives a field a setting from elsewhere in the document.
    pub(crate) fn state(&mut self, name: &'static str, stated: Stated) -> Result<()> {
        match self.stated.insert(name, stated) {
            Some(first) => Err(self.stated[name].error(format!("is also given as `{}`", first.path))),
            None => Ok(()),
        }
    }

    /// Gives a field a default that differs from its definition's.
    pub(crate) fn preset(&mut self, name: &'static str, setting: impl Into<Setting>) {
        let stated = self.get_or(name, setting);
        self.stated.insert(name, stated);
    }

    pub(crate) fn field(&self, name: &str) -> Option<&'static Field> {
        self.definition.fields.iter().find(|(known, _)| *known == name).map(|(_, field)| field)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Stated> {
        self.stated.get(name)
    }

    /// Removes a field, so that it is not read again.
    pub(crate) fn take(&mut self, name: &str) -> Option<Stated> {
        self.stated.shift_remove(name)
    }

    /// A field, or `default` in the place where the field would stand.
    pub(crate) fn get_or(&self, name: &str, default: impl Into<Setting>) -> Stated {
        let unstated = || Stated {
            setting: default.into(),
            location: self.location.key(name),
            path: self.path.join(name),
        };
        self.get(name).cloned().unwrap_or_else(unstated)
    }

    /// A required field, or one that holds a component with nothing but defaults if it is absent.
    pub(crate) fn part(&self, name: &str) -> Stated {
        self.get_or(name, Setting::Table(Table::new()))
    }

    pub(crate) fn items(&self, name: &str) -> Vec<Stated> {
        self.get(name).map(Stated::items).unwrap_or_default()
    }

    pub(crate) fn choice_or<C: Choice>(&self, name: &str, default: C) -> Result<C> {
        self.get(name).map_or(Ok(default), Stated::choice)
    }

    pub(crate) fn bool_or(&self, name: &str, default: bool) -> Result<bool> {
        self.get(name).map_or(Ok(default), Stated::boolean)
    }

    /// Refuses fields that would have no effect.
    pub(crate) fn refuse(&self, names: &[&str], reason: &str) -> Result<()> {
        names.iter().find_map(|name| self.get(name)).map_or(Ok(()), |stated| Err(stated.error(reason)))
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> ModelError {
        ModelError::new(message).about(&self.path, &self.location)
    }
}
