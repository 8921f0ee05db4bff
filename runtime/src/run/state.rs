//! What a model carries from one trial to the next, by name.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use psyforge_backends::{Device, DeviceBuffer, zeros};
use psyforge_core::graph::{ComponentId, Graph};
use psyforge_core::{Domain, Path, limits, suggest};
use psyforge_ir::{Expr, Program, Stmt, Type};
use psyforge_lower::abi;
use psyforge_lower::{StateField, Streams};

use crate::launch::interpret_initial_state;
use crate::{Error, Result, Simulator};

/// A state buffer on the device. Nothing writes to it, so clones can share it.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub memory: Arc<DeviceBuffer>,
    fields: Arc<IndexMap<String, StateField>>,
}

/// The contents of a state buffer, on the host.
#[derive(Debug)]
pub(crate) struct StateImage {
    bytes: Vec<u8>,
    fields: Arc<IndexMap<String, StateField>>,
    /// Whether random draws may have gone into it.
    pub has_draws: bool,
}

/// The numbers of one field of the state, in their own type. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum StateValues {
    /// Real numbers, at either precision.
    Reals(Vec<f64>),
    /// Counts, seeds and the words of a generator.
    Words(Vec<u32>),
}

/// A simulator's state at some moment. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Snapshot(State);

impl Snapshot {
    /// The field at a position among the [paths](Simulator::state_paths).
    pub fn field(&self, position: usize) -> Result<StateValues> {
        let (_, field) = self
            .0
            .fields
            .get_index(position)
            .ok_or_else(|| Error::Internal(format!("no state field {position}")))?;
        let mut bytes = zeros(bytes_of(field).len(), "a copy of the state")?;
        self.0.memory.read(field.offset, &mut bytes)?;
        let numbers = abi::decode(shown_as(field), &bytes);
        Ok(match field.ty.is_float() {
            true => StateValues::Reals(numbers),
            false => StateValues::Words(numbers.into_iter().map(|word| word as u32).collect()),
        })
    }
}

fn bytes_of(field: &StateField) -> Range<usize> {
    field.offset..field.offset + field.len * field.ty.bytes()
}

/// A double cannot hold every 64-bit integer, so each is given as two words, the low one first.
fn shown_as(field: &StateField) -> Type {
    if field.ty.is_float() { field.ty } else { Type::I32 }
}

/// Whether a program has a random draw anywhere.
fn has_draws(program: &Program) -> bool {
    let mut found = false;
    for outer in program.functions.iter().flat_map(|function| &function.body).chain(&program.body) {
        outer.walk(&mut |stmt| found |= matches!(stmt, Stmt::Let(_, Expr::Draw(..))));
    }
    found
}

impl State {
    pub(crate) fn download(&self) -> Result<StateImage> {
        let mut bytes = zeros(self.memory.bytes(), "a copy of the state")?;
        self.memory.read(0, &mut bytes)?;
        Ok(StateImage { bytes, fields: self.fields.clone(), has_draws: true })
    }

    /// A later state of the same model.
    pub(super) fn followed_by(self, memory: Arc<DeviceBuffer>) -> State {
        State { memory, ..self }
    }
}

impl StateImage {
    pub(crate) fn upload(self, device: &Device) -> Result<State> {
        Ok(State { memory: device.upload(&self.bytes)?.into(), fields: self.fields })
    }

    /// The state before the first trial.
    ///
    /// It is computed by the interpreter: that is the same code as on any device, with nothing to compile.
    pub(crate) fn initial(
        graph: &Graph,
        options: &psyforge_lower::Options,
        seed: Option<u64>,
    ) -> Result<StateImage> {
        let kernel = psyforge_lower::kernels::initial_state(graph, options)?;
        if kernel.state_bytes > limits::STATE_BYTES {
            let (needed, limit) = (kernel.state_bytes >> 20, limits::STATE_BYTES >> 20);
            return Err(Error::Argument(format!(
                "the model's state takes {needed} MiB; the limit is {limit} MiB"
            )));
        }
        let mut state = StateImage {
            has_draws: has_draws(&kernel.program),
            bytes: interpret_initial_state(&kernel, graph, options.real, seed)?,
            fields: Arc::new(
                kernel.state_fields.into_iter().map(|field| (field.path.clone(), field)).collect(),
            ),
        };

        // A seed or the fast generator replaces the model's own streams, wherever they had got to.
        let streams = graph
            .components
            .iter()
            .filter(|component| options.streams != Streams::Own && component.generator.is_some());
        let replaced: Vec<String> =
            streams.map(|component| format!("{}.", component.path.join("random_state"))).collect();
        for (path, value) in
            graph.state.iter().filter(|(path, _)| !replaced.iter().any(|stream| path.starts_with(stream)))
        {
            state.set(path, value.values())?;
        }
        Ok(state)
    }

    fn set(&mut self, path: &str, numbers: &[f64]) -> Result<()> {
        let refuse = |message: String| Err(Error::Argument(message));
        let Some(field) = self.fields.get(path) else {
            return refuse(format!("the model has no state `{path}`{}", suggest(path, self.fields.keys())));
        };
        let (range, ty) = (bytes_of(field), shown_as(field));
        if numbers.len() * ty.bytes() != range.len() {
            return refuse(format!(
                "the state `{path}` has {} numbers, not {}",
                range.len() / ty.bytes(),
                numbers.len()
            ));
        }
        if let Some(number) = numbers.iter().find(|&&number| ty.is_int() && !Domain::Seed.contains(number)) {
            return refuse(format!("the state `{path}` must be {}, not {number}", Domain::Seed));
        }
        self.bytes[range].copy_from_slice(&abi::encode(ty, numbers));
        Ok(())
    }

    /// Takes one component's exact stream from another state of the same model.
    pub(crate) fn copy_generator(&mut self, component: ComponentId, from: &StateImage) {
        for field in from.fields.values().filter(|field| field.generator == Some(component)) {
            self.bytes[bytes_of(field)].copy_from_slice(&from.bytes[bytes_of(field)]);
        }
    }
}

impl Simulator {
    /// Everything that the next run starts from, by path. `docs/reference/model-file.md` lists the fields.
    pub fn state(&self) -> Result<IndexMap<String, Vec<f64>>> {
        let StateImage { bytes, fields, .. } = self.current_state()?.download()?;
        Ok(fields
            .iter()
            .map(|(path, field)| (path.clone(), abi::decode(shown_as(field), &bytes[bytes_of(field)])))
            .collect())
    }

    /// The path of each field of the state, for language bindings. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn state_paths(&self) -> Result<Vec<Path>> {
        let parse = |text: &String| {
            Path::parse(text).ok_or_else(|| Error::Internal(format!("`{text}` is not a path")))
        };
        self.current_state()?.fields.keys().map(parse).collect()
    }

    /// The state as it is now, without a copy. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.current_state().map(Snapshot)
    }

    /// Goes back to a state that this simulator had. It is not part of the stable interface.
    #[doc(hidden)]
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.replace_state(Some(snapshot.0.clone()));
    }

    /// Each field of a component's own state, with its path and its length. That leaves out ports and generators.
    pub(super) fn state_fields(&self) -> Result<Vec<(ComponentId, Path, usize)>> {
        let fields = self.current_state()?.fields;
        let own =
            fields.values().filter_map(|field| Some((field.owner?, Path::parse(&field.path)?, field.len)));
        Ok(own.collect())
    }

    /// Replaces some of the state. If any field is refused, none changes.
    pub fn set_state(
        &mut self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[f64]>)>,
    ) -> Result<()> {
        let mut state = self.current_state()?.download()?;
        fields.into_iter().try_for_each(|(path, numbers)| state.set(path.as_ref(), numbers.as_ref()))?;
        self.replace_state(Some(state.upload(&self.kernels.device)?));
        Ok(())
    }

    pub(crate) fn current_state(&self) -> Result<State> {
        self.state.clone().map_or_else(|| self.run_start(), Ok)
    }
}
