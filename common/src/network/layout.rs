//! Where each of a network's parameters lies in its one flat tensor, and how it starts.

use tch::{Device, Kind, Tensor};

use crate::settings::{Convolutions, Design, Init};
use crate::view::View;

/// Filters, kernel side and stride.
pub const CONVOLUTIONS: [(i64, i64, i64); 3] = [(32, 8, 4), (64, 4, 2), (64, 3, 1)];

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// A dense weight is `[outputs, inputs]`, a convolution's `[outputs, height, width, inputs]`.
    pub shape: Vec<i64>,
    role: Role,
}

#[derive(Clone, Copy, Debug)]
enum Role {
    Weight { inputs: i64 },
    Bias { inputs: i64 },
    Constant(f64),
}

/// In the order in which the forward pass uses them. The last two are the head's.
pub fn parameters(design: &Design) -> Vec<Parameter> {
    let network = design.network;
    let mut parameters = Vec::new();
    let mut inputs = View::size(design);
    if network.convolutions != Convolutions::None {
        let mut channels = design.view.stack as i64;
        for (i, (filters, side, _)) in CONVOLUTIONS.into_iter().enumerate() {
            parameters.extend(layer(&format!("conv{i}"), vec![filters, side, side, channels]));
            channels = filters;
        }
        let side = if network.convolutions == Convolutions::Nature { 7 } else { 6 };
        inputs = side * side * channels;
    }
    let width = network.width as i64;
    for i in 0..network.depth {
        parameters.extend(layer(&format!("dense{i}"), vec![width, inputs]));
        if network.layer_norm {
            parameters.extend([("weight", 1.0), ("bias", 0.0)].map(|(part, value)| Parameter {
                name: format!("norm{i}.{part}"),
                shape: vec![width],
                role: Role::Constant(value),
            }));
        }
        inputs = width;
    }
    let outputs = design.game.actions.count() as i64 + i64::from(network.dueling);
    parameters.extend(layer("head", vec![outputs, width]));
    parameters
}

fn layer(name: &str, shape: Vec<i64>) -> [Parameter; 2] {
    let (outputs, inputs) = (shape[0], shape[1..].iter().product());
    [
        Parameter { name: format!("{name}.weight"), shape, role: Role::Weight { inputs } },
        Parameter { name: format!("{name}.bias"), shape: vec![outputs], role: Role::Bias { inputs } },
    ]
}

impl Parameter {
    pub fn size(&self) -> i64 {
        self.shape.iter().product()
    }

    /// Flat, drawn from libtorch's generator.
    pub(super) fn initial(&self, init: Init) -> Tensor {
        let mut values = Tensor::empty([self.size()], (Kind::Float, Device::Cpu));
        match (self.role, init) {
            (Role::Constant(value), _) => values.fill_(value),
            (Role::Bias { .. }, Init::ZeroBias) => values.zero_(),
            (Role::Weight { inputs } | Role::Bias { inputs }, Init::Uniform | Init::ZeroBias) => {
                let bound = (inputs as f64).sqrt().recip();
                values.uniform_(-bound, bound)
            }
            (Role::Bias { .. }, Init::TruncatedNormal) => values.fill_(0.01),
            (Role::Weight { .. }, Init::TruncatedNormal) => {
                // The inverse of the normal distribution, over the mass within two deviations.
                const WITHIN_TWO: f64 = 0.954_499_736;
                values.uniform_(-WITHIN_TWO, WITHIN_TWO).erfinv() * (0.01 * std::f64::consts::SQRT_2)
            }
        }
    }
}
