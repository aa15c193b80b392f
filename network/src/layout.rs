//! Where each of a network's parameters lies in its one flat slice, and how it starts.

use std::ops::Range;

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use snakepit_common::settings::{Convolutions, Design, Init};
use snakepit_game::view::picture;

/// Filters, kernel side and stride, and the padding before and after of the pooled network. That
/// is TensorFlow's "SAME", which puts an odd pixel at the far end.
const CONVOLUTIONS: [(usize, usize, usize, [usize; 2]); 3] =
    [(32, 8, 4, [2, 2]), (64, 4, 2, [1, 2]), (64, 3, 1, [1, 1])];

pub(crate) const NORM_EPSILON: f32 = 1e-5;

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// A dense weight is `[outputs, inputs]`, a convolution's `[outputs, height, width, inputs]`.
    pub shape: Vec<usize>,
    pub range: Range<usize>,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Weight { inputs: usize, decays: bool },
    Bias { inputs: usize },
    Lookups,
    Constant(f32),
}

/// Indices into [`Layout::parameters`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Affine {
    pub weight: usize,
    pub bias: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Convolution {
    pub affine: Affine,
    pub kernel: usize,
    pub stride: usize,
    pub padding: [usize; 2],
    /// The side of its output.
    pub side: usize,
    /// Whether a 2x2 max-pool follows, which rounds the side up.
    pub is_pooled: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dense {
    pub affine: Affine,
    pub norm: Option<Affine>,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub design: Design,
    /// The last two are the head's.
    pub parameters: Vec<Parameter>,
    pub(crate) convolutions: Vec<Convolution>,
    pub(crate) lookups: Option<usize>,
    pub(crate) dense: Vec<Dense>,
    pub(crate) head: Affine,
}

impl Layout {
    pub fn new(design: &Design) -> Self {
        let (network, sizes, mut list) = (design.network, design.sizes(), List::default());
        let (mut convolutions, mut inputs) = (Vec::new(), sizes.inputs);
        if network.convolutions != Convolutions::None {
            let (mut side, mut channels) = (picture::SIDE, design.view.stack);
            let is_padded = network.convolutions == Convolutions::Pooled;
            for (i, (filters, kernel, stride, padding)) in CONVOLUTIONS.into_iter().enumerate() {
                let (padding, is_pooled) = (if is_padded { padding } else { [0; 2] }, is_padded && i == 0);
                let affine = list.affine(&format!("conv{i}"), vec![filters, kernel, kernel, channels], true);
                side = (side + padding[0] + padding[1] - kernel) / stride + 1;
                convolutions.push(Convolution { affine, kernel, stride, padding, side, is_pooled });
                (side, channels) = (if is_pooled { side.div_ceil(2) } else { side }, filters);
            }
            inputs = side * side * channels;
        }
        let width = network.width;
        let lookups = (sizes.lookups > 0)
            .then(|| list.add("lookups.weight", vec![sizes.lookup_rows, width], Role::Lookups));
        let layer = |i| Dense {
            affine: list.affine(&format!("dense{i}"), vec![width, if i == 0 { inputs } else { width }], true),
            norm: network.layer_norm.then(|| Affine {
                weight: list.add(&format!("norm{i}.weight"), vec![width], Role::Constant(1.0)),
                bias: list.add(&format!("norm{i}.bias"), vec![width], Role::Constant(0.0)),
            }),
        };
        let dense = (0..network.depth).map(layer).collect();
        let outputs = design.game.actions.count() + usize::from(network.dueling);
        let head = list.affine("head", vec![outputs, width], false);
        Self { design: *design, parameters: list.0, convolutions, lookups, dense, head }
    }

    pub fn size(&self) -> usize {
        self.parameters[self.head.bias].range.end
    }

    pub fn initial(&self, seed: u64) -> Vec<f32> {
        let (mut rng, init) = (Pcg64Mcg::seed_from_u64(seed), self.design.network.init);
        self.each(|parameter| parameter.role.draw(init, &mut rng))
    }

    /// A flat slice with `number` called once for each place.
    pub(crate) fn each(&self, mut number: impl FnMut(&Parameter) -> f32) -> Vec<f32> {
        let places =
            self.parameters.iter().flat_map(|parameter| parameter.range.clone().map(move |_| parameter));
        places.map(&mut number).collect()
    }
}

#[derive(Default)]
struct List(Vec<Parameter>);

impl List {
    fn add(&mut self, name: &str, shape: Vec<usize>, role: Role) -> usize {
        let start = self.0.last().map_or(0, |last| last.range.end);
        let range = start..start + shape.iter().product::<usize>();
        self.0.push(Parameter { name: name.into(), shape, range, role });
        self.0.len() - 1
    }

    fn affine(&mut self, name: &str, shape: Vec<usize>, decays: bool) -> Affine {
        let (outputs, inputs) = (shape[0], shape[1..].iter().product());
        Affine {
            weight: self.add(&format!("{name}.weight"), shape, Role::Weight { inputs, decays }),
            bias: self.add(&format!("{name}.bias"), vec![outputs], Role::Bias { inputs }),
        }
    }
}

impl Role {
    pub fn decays(self) -> bool {
        matches!(self, Self::Weight { decays: true, .. } | Self::Lookups)
    }

    /// Its share of Adam's rate. One looked-up row has to do the work of many inputs' weights.
    pub fn pace(self) -> f32 {
        if self == Self::Lookups { 4.0 } else { 1.0 }
    }

    fn draw(self, init: Init, rng: &mut impl Rng) -> f32 {
        let mut uniform = |inputs: usize| rng.random_range(-1.0..1.0) / (inputs as f32).sqrt();
        match (self, init) {
            (Self::Constant(value), _) => value,
            (Self::Lookups, _) => uniform(3),
            (Self::Bias { .. }, Init::ZeroBias) => 0.0,
            (Self::Weight { inputs, .. } | Self::Bias { inputs }, Init::Uniform | Init::ZeroBias) => {
                uniform(inputs)
            }
            (Self::Bias { .. }, Init::TruncatedNormal) => 0.01,
            (Self::Weight { .. }, Init::TruncatedNormal) => loop {
                let deviations: f32 = rng.sample(StandardNormal);
                if deviations.abs() <= 2.0 {
                    break 0.01 * deviations;
                }
            },
        }
    }
}
