//! Functions that cannot be what they say are refused, by field.

use psyforge_core::library::*;
use psyforge_core::{Model, ModelError};

use crate::{assert_mentions, parse};

fn with_function(shapes: &str, function: &str) -> Result<Model, ModelError> {
    parse(&format!(
        "nodes = [{{ type = 'ProcessingMechanism', name = 'node', input_shapes = {shapes}, function = {{ {function} }} }}]"
    ))
}

#[test]
fn a_field_without_effect_is_refused() {
    for (function, field) in [
        ("type = 'SoftMax', adapt_base = 2", "adapt_base"),
        ("type = 'SoftMax', seed = 2", "seed"),
        ("type = 'OneHot', mode = 'ARG_MAX', tie = 'LAST'", "tie"),
        ("type = 'OneHot', seed = 1", "seed"),
        ("type = 'Buffer', history = 2, capacity = 3", "capacity"),
        ("type = 'TransferWithCosts', duration_cost_fct = 'Linear'", "duration_cost_fct"),
    ] {
        let error = with_function("2", function).unwrap_err();
        assert_mentions(error, &[&format!("node.function.{field}"), "has no effect"]);
    }
}

#[test]
fn a_shape_that_does_not_fit_is_refused() {
    for (shapes, function, complaint) in [
        ("[2, 2]", "type = 'Reduce', weights = [1, 2, 3]", "weights: must be one number"),
        ("[2, 2]", "type = 'Rearrange', arrangement = [0, 2]", "from 0 to 1, not 2"),
        ("[2, 2]", "type = 'Rearrange', arrangement = []", "empty"),
        ("[2, 2]", "type = 'CombineMeans', weights = [1, 2, 3]", "each of 2 input ports"),
        ("[2, 3]", "type = 'LossFunction'", "two vectors of one size"),
        ("2", "type = 'OneHot', mode = 'PROB'", "two vectors of one size"),
        ("2", "type = 'MatrixTransform', matrix = [[1, 2]]", "2x2 matrix"),
        ("2", "type = 'MatrixTransform', matrix = [[1, 2, 3], [4, 5, 6]], operation = 'L0'", "square"),
        ("5000", "type = 'MatrixTransform'", "at most 2048 units"),
        ("2", "type = 'Energy', transfer_fct = 'Reduce'", "transfer_fct: must give items of sizes [2]"),
        ("2", "type = 'SimpleIntegrator', noise = [{ type = 'NormalDist' }, 1, 2]", "each of 2 units, not 3"),
        ("2", "type = 'DriftOnASphereIntegrator', initializer = [0, 0, 0]", "not all 0"),
        ("2", "type = 'DriftOnASphereIntegrator', dimension = 5", "one of the sizes [1, 4, 5]"),
        ("[2, 2]", "type = 'DictionaryMemory', initializer = [[1, 2, 3]]", "a row of 4 numbers"),
        ("[2, 2, 2]", "type = 'DictionaryMemory'", "a key and a value"),
        ("[2, 2]", "type = 'DictionaryMemory', max_entries = 0", "max_entries: must be a whole number"),
        ("100", "type = 'ContentAddressableMemory', max_entries = 1000000", "can be at most"),
        ("2", "type = 'ContentAddressableMemory', selection_function = 'Linear'", "a OneHot or a SoftMax"),
        ("[2, 3, 1]", "type = 'MatrixMemory', memory = [[1, 2]]", "3x2 matrix"),
    ] {
        assert_mentions(with_function(shapes, function).unwrap_err(), &["node.function", complaint]);
    }
}

#[test]
fn builders_write_what_a_file_says() {
    let built = |function: Function| {
        let node = ProcessingMechanism::new("node").input_shapes([2, 2]).function(function);
        let model = Composition::new("model").node(node).build().unwrap();
        format!("{:?}", model.graph().components)
    };
    for (function, text) in [
        (Function::from(LinearTimer::new().r#final(2)), "type = 'LinearTimer', final = 2"),
        (SoftMax::new().gain(Gain::adaptive()).into(), "type = 'SoftMax', gain = 'adaptive'"),
        (
            DictionaryMemory::new().duplicate_keys(true).into(),
            "type = 'DictionaryMemory', duplicate_keys = true",
        ),
        (
            Rearrange::new().arrangement([[1, 0], [0, 0]]).into(),
            "type = 'Rearrange', arrangement = [[1, 0], [0, 0]]",
        ),
    ] {
        assert_eq!(
            built(function),
            format!("{:?}", with_function("[2, 2]", text).unwrap().graph().components)
        );
    }
}
