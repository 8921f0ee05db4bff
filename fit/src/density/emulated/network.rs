//! A small network of dense layers, in single precision, with its derivatives.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use crate::random::Draws;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Network {
    /// The units of each layer, from the inputs to the outputs.
    sizes: Vec<usize>,
    /// For each layer but the first, a row of weights for each unit of the layer before, and then a row of biases.
    pub weights: Vec<f32>,
}

/// What a network computed for some rows of inputs.
pub(super) struct Pass {
    /// Each layer's values, by row.
    layers: Vec<Array2<f32>>,
    /// The derivative of each hidden layer's values.
    slopes: Vec<Array2<f32>>,
}

impl Pass {
    pub(super) fn outputs(&self, row: usize) -> &[f32] {
        self.layers[self.layers.len() - 1].row(row).to_slice().unwrap_or_default()
    }
}

impl Network {
    /// At first its outputs are close to `outputs`, whatever the inputs.
    pub(super) fn new(inputs: usize, hidden: &[usize], outputs: &[f32], draws: &mut Draws) -> Network {
        let (sizes, mut weights) = ([&[inputs], hidden, &[outputs.len()]].concat(), Vec::new());
        for (layer, pair) in sizes.windows(2).enumerate() {
            let is_last = layer == hidden.len();
            let spread = if is_last { 0.05 } else { 1.0 } / (pair[0].max(1) as f64).sqrt();
            weights.extend((0..pair[0] * pair[1]).map(|_| (spread * draws.normal()) as f32));
            weights.extend(
                (0..pair[1]).map(|unit| if is_last { outputs[unit] } else { (0.5 * draws.normal()) as f32 }),
            );
        }
        Network { sizes, weights }
    }

    /// Where the weights into a layer start, counting from 0 for the first hidden one, and their shape with the biases.
    fn place(&self, layer: usize) -> (usize, [usize; 2]) {
        let start = self.sizes.windows(2).take(layer).map(|pair| (pair[0] + 1) * pair[1]).sum();
        (start, [self.sizes[layer] + 1, self.sizes[layer + 1]])
    }

    fn layer(&self, layer: usize) -> (ArrayView2<'_, f32>, ArrayView1<'_, f32>) {
        let (start, shape) = self.place(layer);
        let all = ArrayView2::from_shape(shape, &self.weights[start..])
            .expect("the sizes give the number of weights");
        let (weights, biases) = all.split_at(Axis(0), shape[0] - 1);
        (weights, biases.index_axis_move(Axis(0), 0))
    }

    fn layer_in<'w>(
        &self,
        numbers: &'w mut [f32],
        layer: usize,
    ) -> (ArrayViewMut2<'w, f32>, ArrayViewMut1<'w, f32>) {
        let (start, shape) = self.place(layer);
        let all = ArrayViewMut2::from_shape(shape, &mut numbers[start..])
            .expect("the sizes give the number of weights");
        let (weights, biases) = all.split_at(Axis(0), shape[0] - 1);
        (weights, biases.index_axis_move(Axis(0), 0))
    }

    /// Keeps what the network computes when each input `x` is from now on given as `(x - shift) / scale`.
    pub(super) fn rescale_inputs(&mut self, changes: impl Iterator<Item = [f64; 2]>) {
        let mut all = std::mem::take(&mut self.weights);
        let (mut weights, mut biases) = self.layer_in(&mut all, 0);
        for (mut row, [shift, scale]) in weights.outer_iter_mut().zip(changes) {
            biases.scaled_add(shift as f32, &row);
            row *= scale as f32;
        }
        self.weights = all;
    }

    pub(super) fn forward(&self, inputs: Array2<f32>) -> Pass {
        let (rows, mut pass) = (inputs.nrows(), Pass { layers: vec![inputs], slopes: Vec::new() });
        for layer in 0..self.sizes.len() - 1 {
            let (weights, biases) = self.layer(layer);
            let biases = biases.to_vec().repeat(rows);
            let mut values = Array2::from_shape_vec([rows, weights.ncols()], biases)
                .expect("there is a row of biases for each row");
            general_mat_mul(1.0, &pass.layers[layer], &weights, 1.0, &mut values);
            if layer + 2 < self.sizes.len() {
                let mut slopes = Array2::zeros(values.dim());
                activate(
                    values.as_slice_mut().unwrap_or_default(),
                    slopes.as_slice_mut().unwrap_or_default(),
                );
                pass.slopes.push(slopes);
            }
            pass.layers.push(values);
        }
        pass
    }

    /// Takes derivatives with respect to the outputs back to the inputs. `rows` has the row of the pass for each row of them.
    pub(super) fn backward(&self, pass: &Pass, mut slopes: Array2<f32>, rows: &[usize]) -> Array2<f32> {
        for layer in (0..self.sizes.len() - 1).rev() {
            slopes = times(&slopes, self.layer(layer).0.t());
            if let Some(hidden) = layer.checked_sub(1) {
                slopes
                    .outer_iter_mut()
                    .zip(rows)
                    .for_each(|(mut own, &row)| own *= &pass.slopes[hidden].row(row));
            }
        }
        slopes
    }

    /// The derivatives with respect to the weights, summed over the rows of a pass.
    pub(super) fn gradient(&self, pass: &Pass, mut slopes: Array2<f32>) -> Vec<f32> {
        let mut gradient = vec![0.0; self.weights.len()];
        for layer in (0..self.sizes.len() - 1).rev() {
            let (mut weights, mut biases) = self.layer_in(&mut gradient, layer);
            general_mat_mul(1.0, &pass.layers[layer].t(), &slopes, 0.0, &mut weights);
            biases.assign(&slopes.sum_axis(Axis(0)));
            if let Some(hidden) = layer.checked_sub(1) {
                slopes = times(&slopes, self.layer(layer).0.t()) * &pass.slopes[hidden];
            }
        }
        gradient
    }
}

/// A product whose rows lie together in memory, whatever its factors do.
fn times(left: &Array2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    let mut product = Array2::zeros([left.nrows(), right.ncols()]);
    general_mat_mul(1.0, left, &right, 0.0, &mut product);
    product
}

/// A smooth ramp: each value times a sigmoid of itself. That sigmoid needs no exponential, so the loop vectorises.
fn activate(values: &mut [f32], slopes: &mut [f32]) {
    for (value, slope) in values.iter_mut().zip(slopes) {
        let shrink = 1.0 / (1.0 + *value * *value).sqrt();
        let signed = *value * shrink;
        *slope = 0.5 + 0.5 * signed * (1.0 + shrink * shrink);
        *value *= 0.5 + 0.5 * signed;
    }
}
