//! A checked model.

use std::path::Path as FilePath;
use std::sync::Arc;

use crate::document::{Location, Setting};
use crate::error::{ModelError, Result};
use crate::graph::{Graph, LEARNT_MATRIX, ParameterId, ParameterTarget};
use crate::library::{Composition, TransferMechanism};
use crate::{Domain, Numbers, Path, Syntax, dot, file, format_1, resolve, write_atomically};

/// A model that has passed validation. Cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Model {
    document: Arc<Setting>,
    graph: Arc<Graph>,
}

impl Model {
    /// Checks a composition. [`Composition::build`] does the same at the end of a chain.
    pub fn new(composition: Composition) -> Result<Model> {
        Model::from_document(composition.into())
    }

    fn from_document(document: Setting) -> Result<Model> {
        Ok(Model { graph: Arc::new(resolve::model(&document)?), document: Arc::new(document) })
    }

    fn from_file((document, format): (Setting, u32)) -> Result<Model> {
        let model = Model::from_document(document)?;
        let migrated = (format == 1).then(|| format_1::migrate(&model.document, &model.graph)).flatten();
        migrated.map_or(Ok(model), Model::from_document)
    }

    /// Checks the contents of a model file, given as a tree. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn from_contents(contents: Setting) -> Result<Model> {
        Model::from_file(file::without_format(contents)?)
    }

    /// The contents of the model's file, as a tree. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn to_contents(&self) -> Setting {
        file::with_format(&self.document, file::FORMAT)
    }

    /// What the model's hash is taken of. It is not part of the stable interface.
    ///
    /// These are its contents in format 1, so that a checkpoint still knows a model that has moved to a later format.
    #[doc(hidden)]
    pub fn hashed_contents(&self) -> Setting {
        file::with_format(&format_1::restate(&self.document, &self.graph), 1)
    }

    /// Reads the text of a model file.
    pub fn parse(text: &str, syntax: Syntax) -> Result<Model> {
        Model::from_file(syntax.parse(text)?).map_err(|error| syntax.place(error, text))
    }

    /// Reads a model file, in either syntax.
    pub fn load(path: impl AsRef<FilePath>) -> Result<Model> {
        let path = path.as_ref();
        let parse =
            |text: String| Model::parse(&text, Syntax::of_extension(path).unwrap_or(Syntax::of_text(&text)));
        file::read_text(path).and_then(parse).map_err(|error| error.in_file(path))
    }

    /// The text of the model's file.
    pub fn to_text(&self, syntax: Syntax) -> Result<String> {
        syntax.print(&self.document)
    }

    /// Writes a model file, whose name must end in `.toml` or `.json`.
    pub fn save(&self, path: impl AsRef<FilePath>) -> Result<()> {
        let path = path.as_ref();
        let failed = |message: String| ModelError::new(message).in_file(path);
        let syntax = Syntax::of_extension(path).ok_or_else(|| failed("must end in .toml or .json".into()))?;
        let text = self.to_text(syntax)?;
        write_atomically(path, |file| file.write_all(text.as_bytes()))
            .map_err(|error| failed(format!("cannot be written: {error}")))
    }

    /// The name of the top composition.
    pub fn name(&self) -> &str {
        &self.graph.top().name
    }

    /// Every parameter, by its full path.
    pub fn parameters(&self) -> impl Iterator<Item = (&Path, &Numbers)> {
        self.graph.parameters.iter().map(|parameter| (&parameter.path, &parameter.value))
    }

    /// The value of a parameter, or with `path[i]` of one of its elements.
    pub fn get(&self, path: &str) -> Result<Numbers> {
        let target = self.graph.find_parameter(path)?;
        let value = &self.graph[target.parameter].value;
        Ok(target.element.map_or_else(|| value.clone(), |element| value.values()[element].into()))
    }

    /// Changes a parameter, or with `path[i]` one of its elements. A refused value changes nothing.
    ///
    /// Setting a seed restarts its stream, so any position stated for that is dropped. Setting a matrix
    /// likewise replaces any weights that the model states to have learnt.
    pub fn set(&mut self, path: &str, value: impl Into<Numbers>) -> Result<()> {
        let target = self.graph.find_parameter(path)?;
        let parameter = &self.graph[target.parameter];
        let value = value.into();
        let changed = match (target.element, value.as_scalar()) {
            (None, _) => value,
            (Some(element), Some(number)) => parameter.value.with_element(element, number),
            (Some(_), None) => {
                return Err(ModelError::new(format!(
                    "`{path}` is one number, not {}",
                    value.describe_shape()
                )));
            }
        };
        if self.changes_nothing_else(target.parameter, &changed) {
            Arc::make_mut(&mut self.document).put(&parameter.location, changed.clone().into());
            Arc::make_mut(&mut self.graph).parameters[target.parameter.0].value = changed;
            return Ok(());
        }
        *self = Model::from_document(self.document_with(target, &changed))?;
        Ok(())
    }

    /// Whether a parameter's new value is valid, and leaves the rest of the graph as it is.
    ///
    /// Any parameter can be swept, so the graph's structure depends on shapes and never on values. That spares most
    /// changes the time of resolving the whole model again.
    fn changes_nothing_else(&self, id: ParameterId, value: &Numbers) -> bool {
        let (graph, parameter) = (&self.graph, &self.graph[id]);
        let is_valid = value.values().iter().all(|&number| parameter.domain.contains(number));
        let keeps_shape =
            (value.rank(), value.widths()) == (parameter.value.rank(), parameter.value.widths());
        // This is the one parameter whose numbers must also be in order.
        let is_clip = parameter.path.name() == TransferMechanism::FIELDS.clip.name();
        let owner = &graph[parameter.component];
        let drops_start = match &owner.generator {
            Some(own) if own.seed == id => {
                let stream = format!("{}.", owner.path.join("random_state"));
                (own.position, own.kept_normal, own.stream_of) != (0, None, None)
                    || graph.state.keys().any(|path| path.starts_with(&stream))
            }
            _ => {
                graph.plastic.contains(&id)
                    && graph.state.contains_key(&owner.path.join(LEARNT_MATRIX).to_string())
            }
        };
        is_valid && keeps_shape && !is_clip && !drops_start
    }

    /// The document with a parameter's whole new value, and without any stated start that the change replaces.
    fn document_with(&self, target: ParameterTarget, changed: &Numbers) -> Setting {
        let (parameter, mut document) = (&self.graph[target.parameter], Setting::clone(&self.document));
        document.put(&parameter.location, changed.clone().into());
        if parameter.domain == Domain::Seed {
            let stream = format!("{}.", self.graph[parameter.component].path.join("random_state"));
            if let Some(start) = document.table_at(&parameter.location.sibling("random_state")) {
                start.retain(|key, _| key == "algorithm");
            }
            if let Some(state) = document.table_at(&Location::default().key("state")) {
                state.retain(|path, _| !path.starts_with(&stream));
            }
        }
        if self.graph.plastic.contains(&target.parameter) {
            let learnt = self.graph[parameter.component].path.join(LEARNT_MATRIX).to_string();
            let start = target.element.zip(self.graph.state.get(&learnt));
            let start = start.filter(|(element, start)| *element < start.values().len());
            let start = start.map(|(element, start)| start.with_element(element, changed.values()[element]));
            if let Some(state) = document.table_at(&Location::default().key("state")) {
                match start {
                    Some(start) => state.insert(learnt, start.into()),
                    None => state.shift_remove(&learnt),
                };
            }
        }
        document
    }

    /// The graph in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        dot::draw(&self.graph)
    }

    /// The resolved form that the compiler reads. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}

/// Models are equal when they were written alike, whatever the order of their keys.
impl PartialEq for Model {
    fn eq(&self, other: &Model) -> bool {
        self.document == other.document
    }
}
