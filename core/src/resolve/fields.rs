//! Turns the fields that any component may have into parameters, options and generators.

use indexmap::IndexMap;

use super::Resolver;
use super::references::Reference;
use crate::document::Setting;
use crate::error::Result;
use crate::graph::{Component, ComponentId, Entry, Generator, Parameter, ParameterId};
use crate::library::{Algorithm, RandomState};
use crate::schema::{Content, Extent, Field, Reader, Stated};
use crate::{Numbers, Path, limits};

impl Resolver {
    /// Adds a component with no fields yet.
    pub(super) fn declare(&mut self, reader: &Reader, parent: Option<ComponentId>) -> ComponentId {
        self.declare_at(reader.path.clone(), reader.definition.name, parent)
    }

    fn declare_at(
        &mut self,
        path: Path,
        type_name: &'static str,
        parent: Option<ComponentId>,
    ) -> ComponentId {
        self.graph.components.push(Component {
            path,
            type_name,
            parent,
            fields: IndexMap::new(),
            function: None,
            generator: None,
        });
        ComponentId(self.graph.components.len() - 1)
    }

    pub(super) fn enter(&mut self, id: ComponentId, name: &str, entry: Entry) {
        self.graph.components[id.0].fields.insert(name.into(), entry);
    }

    /// Resolves every field that is not structure, but for those in `skip`. `units` is the input's shape.
    pub(super) fn fields(
        &mut self,
        id: ComponentId,
        reader: &Reader,
        units: &[usize],
        skip: &[&str],
    ) -> Result<()> {
        for (name, field) in
            reader.definition.fields.iter().filter(|(name, _)| !skip.contains(name) && *name != "seed")
        {
            let stated = reader.get(name);
            let entry = match (field.content, stated.map(|stated| (stated, &stated.setting))) {
                (Content::Structure, _) | (Content::Parameter(None) | Content::Count, None) => continue,
                (Content::Bool(default), _) => Entry::Bool(reader.bool_or(name, default)?),
                (Content::Count, Some((stated, _))) => Entry::Count(stated.size()?),
                (Content::Choice(keywords, default), _) => {
                    Entry::Keyword(stated.map_or(Ok(default), |stated| stated.keyword(keywords))?)
                }
                (Content::Parameter(_), Some((stated, Setting::Text(_)))) if !field.keywords.is_empty() => {
                    Entry::Keyword(stated.keyword(field.keywords)?)
                }
                (Content::Noise, Some((_, Setting::Text(_) | Setting::Table(_)))) => {
                    let stated = Stated { path: reader.path.join(name), ..reader.part(name) };
                    Entry::Function(self.distribution(&stated, id, units)?)
                }
                (Content::Noise, Some((_, Setting::List(items)))) if !items.is_empty() => {
                    let stated = Stated { path: reader.path.join(name), ..reader.part(name) };
                    Entry::List(self.noise_of_each(&stated, field, id, units)?)
                }
                (Content::Parameter(_) | Content::Noise, _) => {
                    let default =
                        if let Content::Parameter(Some(default)) = field.content { default } else { 0.0 };
                    self.parameter(id, name, field, &reader.get_or(name, Numbers::from(default)), units)?;
                    continue;
                }
            };
            self.enter(id, name, entry);
        }
        Ok(())
    }

    /// Resolves a list with a number or a distribution for each unit. Each is named by its index.
    fn noise_of_each(
        &mut self,
        stated: &Stated,
        field: &Field,
        parent: ComponentId,
        units: &[usize],
    ) -> Result<ComponentId> {
        let (items, total) = (stated.items(), units.iter().sum::<usize>());
        if items.len() != total {
            return Err(
                stated.error(format!("must list one item for each of {total} units, not {}", items.len()))
            );
        }
        let id = self.declare_at(stated.path.clone(), "Noise", Some(parent));
        for (index, item) in items.into_iter().enumerate() {
            let name = index.to_string();
            let item = Stated { path: stated.path.join(&name), ..item };
            if let Setting::Table(_) = item.setting {
                let distribution = self.distribution(&item, id, &[1])?;
                self.enter(id, &name, Entry::Function(distribution));
            } else {
                self.parameter(id, &name, field, &item, &[1])?;
            }
        }
        Ok(id)
    }

    /// Adds a parameter as the field `name` of a component.
    pub(super) fn parameter(
        &mut self,
        id: ComponentId,
        name: &str,
        field: &Field,
        stated: &Stated,
        units: &[usize],
    ) -> Result<ParameterId> {
        let value = stated.numbers()?;
        if let Some(number) = value.values().iter().find(|number| !field.domain.contains(**number)) {
            return Err(stated.value_error(format!("must be {}, not {number}", field.domain)));
        }
        if let Some(expected) = misfit(&value, field.extent, units) {
            return Err(stated.value_error(format!("must be {expected}, not {}", value.describe_shape())));
        }
        let owner = &self.graph[id].path;
        let parameter = ParameterId(self.graph.parameters.len());
        self.graph.parameters.push(Parameter {
            path: owner.join(name),
            aliases: field.alias.iter().map(|alias| owner.join(alias)).collect(),
            value,
            domain: field.domain,
            component: id,
            modulators: Vec::new(),
            modulable: field.modulable,
            gated_by: field.gated_by,
            location: stated.location.clone(),
        });
        self.enter(id, name, Entry::Parameter(parameter));
        Ok(parameter)
    }

    /// Refuses a parameter that is not a matrix of this shape. `purpose` says where the shape comes from.
    pub(super) fn require_matrix(reader: &Reader, rows: usize, columns: usize, purpose: &str) -> Result<()> {
        let Some(stated) = reader.get("matrix") else { return Ok(()) };
        let value = stated.numbers()?;
        if value.widths() == vec![columns; rows] {
            return Ok(());
        }
        Err(stated.value_error(format!(
            "must be a {rows}x{columns} matrix {purpose}, not {}",
            value.describe_shape()
        )))
    }

    /// Gives a component its own stream, from which each call draws `draws` numbers.
    pub(super) fn generator(&mut self, id: ComponentId, reader: &Reader, draws: usize) -> Result<()> {
        let Some(field) = reader.field("seed") else { return Ok(()) };
        let stated = reader.get_or("seed", Setting::Integer(default_seed(&reader.path).into()));
        let seed = self.parameter(id, "seed", field, &stated, &[])?;

        let state = reader.part("random_state").open(RandomState::DEFINITION)?;
        if let Some(stated) = state.get("stream_of") {
            state.refuse(&["algorithm", "position", "kept_normal"], "has no effect with `stream_of`")?;
            self.references.push(Reference::Stream(id, stated.clone()));
        }
        let algorithm = state.choice_or("algorithm", Algorithm::Mt19937)?;
        if algorithm != Algorithm::Mt19937 {
            state.refuse(&["kept_normal"], "has no effect: only MT19937 keeps a normal variate")?;
        }
        let position =
            state.get("position").map_or(Ok(0), |stated| stated.count(0, limits::GENERATOR_POSITION))?;
        let one_number =
            |stated: &Stated| stated.numbers()?.as_scalar().ok_or_else(|| stated.error("must be one number"));
        let kept_normal = state.get("kept_normal").map(one_number).transpose()?;
        let is_shared = reader.bool_or("shared_stream", false)?;
        self.graph.components[id.0].generator =
            Some(Generator { algorithm, seed, position, kept_normal, draws, is_shared, stream_of: None });
        Ok(())
    }
}

/// What a parameter's shape should have been, if it does not fit.
fn misfit(value: &Numbers, extent: Extent, units: &[usize]) -> Option<String> {
    let (len, widths) = (value.values().len(), value.widths());
    let one_row = widths.len() == 1;
    let every_port = one_row && units.iter().all(|width| *width == len);
    let column = len == units.len() && widths.len() == len;
    let (fits, expected) = match extent {
        Extent::Free => (len > 0 && !widths.contains(&0), "at least one number".into()),
        Extent::One => (len == 1, "one number".into()),
        Extent::PerUnit => (
            len == 1 || every_port || widths == units,
            format!("one number, or one for each unit of {units:?}"),
        ),
        Extent::PerPort => (
            len == 1 || one_row && len == units.len() || column || widths == units,
            format!("one number or one row for each of {} input ports", units.len()),
        ),
        Extent::Broadcast => (
            len == 1 || every_port || column || widths == units,
            format!("one number, one for each unit of {units:?}, or a row of one for each input port"),
        ),
    };
    (!fits).then_some(expected)
}

/// The same in every process, and different for each component.
fn default_seed(path: &Path) -> u32 {
    (path.stable_hash() >> 32) as u32
}
