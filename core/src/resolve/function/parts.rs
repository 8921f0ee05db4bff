//! Resolves the functions that are fields of other functions.

use super::{Opened, memories, open};
use crate::document::Setting;
use crate::error::Result;
use crate::expression::Shape;
use crate::graph::{ComponentId, Entry, Function};
use crate::library::{CostFunctions, Duplicates, FunctionKind as Kind, SelectionType, SoftMaxOutput};
use crate::limits;
use crate::resolve::Resolver;
use crate::schema::{Reader, Stated};

const COSTS: [(CostFunctions, &str, Kind); 3] = [
    (CostFunctions::Intensity, "intensity_cost_fct", Kind::Exponential),
    (CostFunctions::Adjustment, "adjustment_cost_fct", Kind::Linear),
    (CostFunctions::Duration, "duration_cost_fct", Kind::SimpleIntegrator),
];

impl Resolver {
    pub(super) fn parts(
        &mut self,
        id: ComponentId,
        reader: &mut Reader,
        function: &Function,
        variable: &Shape,
    ) -> Result<()> {
        match function.kind {
            Kind::Stability | Kind::Energy | Kind::Entropy if reader.get("transfer_fct").is_some() => {
                let opened = stateless(reader, "transfer_fct", None)?;
                self.part(id, opened, Shape::Vector(variable.size()), Some(&function.input))
            }
            Kind::TransferWithCosts => self.costs(id, reader, variable),
            Kind::DictionaryMemory => self.retrieval(id, reader, function.input[0], variable.size()),
            Kind::ContentAddressableMemory => self.retrieval(id, reader, variable.size(), variable.size()),
            _ => Ok(()),
        }
    }

    fn costs(&mut self, id: ComponentId, reader: &Reader, variable: &Shape) -> Result<()> {
        let items = variable.widths();
        self.part(
            id,
            stateless(reader, "transfer_fct", Some(Kind::Linear))?,
            variable.clone(),
            Some(&items),
        )?;
        let enabled: Vec<CostFunctions> =
            reader.items("enabled_cost_functions").iter().map(Stated::choice).collect::<Result<_>>()?;
        let mut costs = Vec::new();
        for (cost, name, default) in COSTS {
            if enabled.contains(&cost) {
                self.part(id, open(&reader.part(name), Some(default))?, variable.clone(), Some(&items))?;
                costs.push(variable.size());
            } else {
                reader.refuse(&[name], "has no effect unless its cost is in `enabled_cost_functions`")?;
            }
        }
        if costs.is_empty() {
            return reader.refuse(&["combine_costs_fct"], "has no effect without `enabled_cost_functions`");
        }
        let combination = stateless(reader, "combine_costs_fct", Some(Kind::LinearCombination))?;
        self.part(id, combination, Shape::Rows(costs), None)
    }

    /// Resolves how a memory finds an entry, of whose `width` numbers it compares `compared`.
    fn retrieval(
        &mut self,
        id: ComponentId,
        reader: &mut Reader,
        compared: usize,
        width: usize,
    ) -> Result<()> {
        let mut distance = stateless(reader, "distance_function", Some(Kind::Distance))?;
        if let Some(weights) = reader.get("distance_field_weights")
            && weights.numbers()?.as_scalar().is_none()
        {
            distance =
                distance.require(|kind| kind == Kind::Distance, "a Distance if each port has a weight")?;
        }
        self.part(id, distance, Shape::Rows(vec![compared; 2]), Some(&[1]))?;

        let selection = open(&reader.part("selection_function"), Some(Kind::OneHot))?
            .require(|kind| matches!(kind, Kind::OneHot | Kind::SoftMax), "a OneHot or a SoftMax")?;
        if let Some(gain @ Stated { setting: Setting::Text(_), .. }) = selection.reader.get("gain") {
            return Err(gain.error("must be a number in a memory"));
        }
        if selection.kind == Kind::SoftMax
            && selection.reader.choice_or("output", SoftMaxOutput::All)? == SoftMaxOutput::All
            && reader.choice_or("duplicate_entries_allowed", Duplicates::Skip)? == Duplicates::Skip
        {
            reader.preset("selection_type", SelectionType::Weighted);
        }
        let capacity = memories::capacity(reader, width)?;
        self.part(id, selection, Shape::Vector(capacity), Some(&[capacity]))
    }

    /// Resolves a function as a field of `whole`. It must give items of the sizes `output`, if any.
    fn part(
        &mut self,
        whole: ComponentId,
        opened: Opened,
        variable: Shape,
        output: Option<&[usize]>,
    ) -> Result<()> {
        let wholes = std::iter::successors(Some(whole), |&id| self.graph[id].parent);
        if wholes.count() > 2 * limits::NESTING {
            return Err(opened.reader.error("is nested too deeply"));
        }
        let name = opened.reader.path.name().to_owned();
        let misfit =
            output.map(|sizes| (sizes, opened.reader.error(format!("must give items of sizes {sizes:?}"))));
        let id = self.function(opened, whole, variable)?;
        self.enter(whole, &name, Entry::Function(id));
        misfit.filter(|(sizes, _)| self.output_of(id) != *sizes).map_or(Ok(()), |(_, error)| Err(error))
    }
}

fn stateless(reader: &Reader, name: &str, default: Option<Kind>) -> Result<Opened> {
    open(&reader.part(name), default)?.require(|kind| !kind.keeps_state(), "a function without state")
}
