//! Turns the fields that any component may have into parameters, options and generators.

use indexmap::IndexMap;

use super::Resolver;
use crate::document::Setting;
use crate::error::Result;
use crate::graph::{Component, ComponentId, Entry, Generator, Parameter, ParameterId};
use crate::library::{Algorithm, RandomState};
use crate::schema::{Content, Extent, Field, Reader, Stated};
use crate::{Numbers, Path, limits};

impl Resolver {
    /// Adds a component with no fields yet.
    pub(super) fn declare(&mut self, reader: &Reader, parent: Option<ComponentId>) -> ComponentId {
        self.graph.components.push(Component {
            path: reader.path.clone(),
            type_name: reader.definition.name,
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
            let entry = match field.content {
                Content::Structure => continue,
                Content::Flag(default) => Entry::Flag(reader.flag_or(name, default)?),
                Content::Choice(keywords, default) => {
                    Entry::Keyword(stated.map_or(Ok(default), |stated| stated.keyword(keywords))?)
                }
                Content::Parameter(None) if stated.is_none() => continue,
                Content::Noise
                    if stated.is_some_and(|stated| {
                        matches!(stated.setting, Setting::Text(_) | Setting::Table(_))
                    }) =>
                {
                    let stated = Stated { path: reader.path.join(name), ..reader.part(name) };
                    Entry::Function(self.distribution(&stated, id, units)?)
                }
                Content::Parameter(_) | Content::Noise => {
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
            return Err(stated.error(format!("must be {}, not {number}", field.domain)));
        }
        if let Some(expected) = misfit(&value, field.extent, units) {
            return Err(stated.error(format!("must be {expected}, not {}", value.describe_shape())));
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
        Err(stated
            .error(format!("must be a {rows}x{columns} matrix {purpose}, not {}", value.describe_shape())))
    }

    /// Gives a component its own stream, from which each call draws `draws` numbers.
    pub(super) fn generator(&mut self, id: ComponentId, reader: &Reader, draws: usize) -> Result<()> {
        let Some(field) = reader.field("seed") else { return Ok(()) };
        let stated = reader.get_or("seed", Setting::Integer(default_seed(&reader.path).into()));
        let seed = self.parameter(id, "seed", field, &stated, &[])?;

        let state = reader.part("random_state").open(RandomState::DEFINITION)?;
        let algorithm = state.choice_or("algorithm", Algorithm::Mt19937)?;
        if algorithm != Algorithm::Mt19937 {
            state.refuse(&["kept_normal"], "has no effect: only MT19937 keeps a normal variate")?;
        }
        let position =
            state.get("position").map_or(Ok(0), |stated| stated.count(0, limits::GENERATOR_POSITION))?;
        let one_number =
            |stated: &Stated| stated.numbers()?.as_scalar().ok_or_else(|| stated.error("must be one number"));
        let kept_normal = state.get("kept_normal").map(one_number).transpose()?;
        self.graph.components[id.0].generator =
            Some(Generator { algorithm, seed, position, kept_normal, draws });
        Ok(())
    }
}

/// What a parameter's shape should have been, if it does not fit.
fn misfit(value: &Numbers, extent: Extent, units: &[usize]) -> Option<String> {
    let (len, widths) = (value.values().len(), value.widths());
    let (fits, expected) = match extent {
        Extent::Free => (len > 0 && !widths.contains(&0), "at least one number".into()),
        Extent::One => (len == 1, "one number".into()),
        Extent::PerUnit => {
            let every_port = widths.len() == 1 && units.iter().all(|width| *width == len);
            (
                len == 1 || every_port || widths == units,
                format!("one number, or one for each unit of {units:?}"),
            )
        }
        Extent::PerPort => {
            let one_each = len == units.len() && (widths.len() == 1 || widths.len() == len);
            (
                one_each || widths == units,
                format!("one number or one row for each of {} input ports", units.len()),
            )
        }
    };
    (!fits).then_some(expected)
}

/// The same in every process, and different for each component.
fn default_seed(path: &Path) -> u32 {
    (path.stable_hash() >> 32) as u32
}
