//! The ports whose values a job records.

use std::collections::BTreeMap;
use std::ops::Range;

use psyforge_core::Model;
use psyforge_core::graph::{DECISION_OUTCOME, OMISSION, Omitter, PortId};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A recorded output port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// Its path, `node.port`.
    pub name: String,
    /// Where its units lie in a row of results.
    pub columns: Range<usize>,
}

/// The recorded ports, with the model in which to look up their names.
#[derive(Clone, Debug)]
pub(crate) struct Outputs {
    model: Model,
    pub ports: Vec<PortId>,
    pub list: Vec<Output>,
}

impl Outputs {
    /// The named ports, or by default the model's results.
    pub(crate) fn select(model: &Model, names: Option<&[String]>) -> Result<Outputs> {
        let graph = model.graph();
        let mut ports = Vec::new();
        for name in names.unwrap_or_default() {
            let port = graph.find_port(name)?;
            if ports.contains(&port) {
                return Err(Error::Argument(format!("the output `{}` is asked for twice", graph[port].path)));
            }
            ports.push(port);
        }
        match names {
            None => ports.clone_from(&graph.top().outputs),
            Some([]) => return Err(Error::Argument("the list of outputs is empty".into())),
            Some(_) => {}
        }
        let list = ports.iter().scan(0, |end, &port| {
            let start = std::mem::replace(end, *end + graph[port].width);
            Some(Output { name: graph[port].path.to_string(), columns: start..*end })
        });
        Ok(Outputs { model: model.clone(), list: list.collect(), ports })
    }

    /// The numbers in one trial's results.
    pub(crate) fn width(&self) -> usize {
        self.list.last().map_or(0, |last| last.columns.end)
    }

    /// For each recorded port that can hold a stand-in, a port of each decision that tells its omissions.
    pub(crate) fn stand_ins(&self) -> BTreeMap<String, Vec<String>> {
        let graph = self.model.graph();
        let sign = |&Omitter { mechanism, .. }: &Omitter| {
            // The choice tells an omission too, if the decision has a code for one.
            let has_code =
                graph[mechanism].decision.as_ref().is_some_and(|decision| decision.no_choice.is_some());
            let names = &[OMISSION, DECISION_OUTCOME][..if has_code { 2 } else { 1 }];
            let is_recorded = |name: &&&str| {
                let mut ports = self.ports.iter().map(|&port| &graph[port]);
                ports.any(|port| {
                    port.owner == mechanism && port.path.name() == **name && port.plain_part().is_some()
                })
            };
            graph.path_of(mechanism).join(names.iter().find(is_recorded).unwrap_or(&OMISSION)).to_string()
        };
        let stand_ins = graph.stand_ins().into_iter().filter(|(port, _)| self.ports.contains(port));
        stand_ins
            .map(|(port, omitters)| (graph[port].path.to_string(), omitters.iter().map(sign).collect()))
            .collect()
    }

    /// The columns of the port that `name` names. A node's name stands for its first recorded port.
    pub(crate) fn columns(&self, name: &str) -> Result<Range<usize>> {
        let graph = self.model.graph();
        let wanted = graph.find_port(name)?;
        let names_node = !name.trim_end_matches(['"', '\'']).ends_with(graph[wanted].path.name());
        let of_node =
            || self.ports.iter().position(|&port| names_node && graph[port].owner == graph[wanted].owner);
        let index = self.ports.iter().position(|&port| port == wanted).or_else(of_node).ok_or_else(|| {
            let recorded: Vec<&str> = self.list.iter().map(|output| output.name.as_str()).collect();
            Error::Argument(format!(
                "`{}` was not recorded; the outputs are {}",
                graph[wanted].path,
                recorded.join(", ")
            ))
        })?;
        Ok(self.list[index].columns.clone())
    }
}

/// Names as the builders' methods take them.
pub(crate) fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Option<Vec<String>> {
    Some(names.into_iter().map(Into::into).collect())
}
