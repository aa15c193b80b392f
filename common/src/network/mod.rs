//! The one definition of the Q-network, for actors, the learner, evaluation and export.

mod layout;

use anyhow::{Result, ensure};
pub use layout::Parameter;
use tch::{Device, Kind, Tensor};

use crate::hardware::has_avx512;
use crate::settings::{Convolutions, Design, NetworkSettings};

/// A network's shape. Its parameters live elsewhere, in one flat fp32 tensor.
#[derive(Clone, Debug)]
pub struct Network {
    settings: NetworkSettings,
    parameters: Vec<Parameter>,
}

/// Parameters ready to compute with: the hidden layers in the working precision, the head in fp32.
pub struct Weights {
    hidden: Tensor,
    head: Tensor,
    /// Views of those two, one for each of [`Network::parameters`].
    pub layers: Vec<Tensor>,
}

impl Network {
    pub fn new(design: &Design) -> Self {
        Self { settings: design.network, parameters: layout::parameters(design) }
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn size(&self) -> i64 {
        self.parameters.iter().map(Parameter::size).sum()
    }

    pub fn initial(&self) -> Tensor {
        Tensor::cat(&self.parameters.iter().map(|p| p.initial(self.settings.init)).collect::<Vec<_>>(), 0)
    }

    /// Views of `flat`, one for each of [`Self::parameters`].
    pub fn unflatten(&self, flat: &Tensor) -> Vec<Tensor> {
        shaped(flat, &self.parameters).collect()
    }

    /// Copies `flat` into the working precision.
    pub fn bind(&self, flat: &Tensor, kind: Kind) -> Weights {
        let (hidden_parameters, head_parameters) = self.parameters.split_at(self.parameters.len() - 2);
        let split = hidden_parameters.iter().map(Parameter::size).sum::<i64>();
        let hidden = flat.slice(0, 0, split, 1).to_dtype(kind, false, true);
        let head = flat.slice(0, split, None, 1).to_dtype(Kind::Float, false, true);
        let layers = shaped(&hidden, hidden_parameters).chain(shaped(&head, head_parameters)).collect();
        Weights { hidden, head, layers }
    }

    pub fn wire_size(&self) -> usize {
        2 * self.size() as usize
    }

    /// Reads the flat parameters as the learner sends them, in bf16.
    pub fn read_wire(&self, bytes: &[u8]) -> Result<Tensor> {
        let expected = self.wire_size();
        ensure!(bytes.len() == expected, "got {} bytes of weights, not {expected}", bytes.len());
        Ok(Tensor::f_from_data_size(bytes, &[self.size()], Kind::BFloat16)?)
    }

    /// Maps a view's output to Q-values, `[batch, actions]` in fp32.
    pub fn forward(&self, weights: &Weights, seen: &Tensor) -> Tensor {
        let mut tensors = weights.layers.iter();
        let mut next_layer = || [(); 2].map(|()| tensors.next().expect("the layout lists every layer"));

        let mut x = self.convolve(seen, &mut next_layer).flatten(1, -1);
        for i in 0..self.settings.depth {
            let mut y = dense(&x, next_layer());
            if self.settings.layer_norm {
                let [scale, shift] = next_layer();
                y = y.layer_norm([self.settings.width as i64], Some(scale), Some(shift), 1e-5, false);
            }
            x = if i == 0 { y.relu_() } else { x + y.relu_() };
        }
        let [weight, bias] = next_layer();
        let q = x.to_kind(Kind::Float).linear(weight, Some(bias));
        if !self.settings.dueling {
            return q;
        }
        let (value, advantages) = (q.slice(1, 0, 1, 1), q.slice(1, 1, None, 1));
        value - advantages.mean_dim([1].as_slice(), true, Kind::Float) + advantages
    }

    /// Takes and returns `[batch, height, width, channels]`, the order that is fastest on any device.
    fn convolve<'a>(&self, picture: &Tensor, next_layer: &mut impl FnMut() -> [&'a Tensor; 2]) -> Tensor {
        // TensorFlow's "SAME", which puts an odd pixel at the far end.
        const PADDING: [[i64; 2]; 3] = [[2, 2], [1, 2], [1, 1]];
        let pooled = match self.settings.convolutions {
            Convolutions::None => return picture.shallow_clone(),
            kind => kind == Convolutions::Pooled,
        };
        let mut x = picture.shallow_clone();
        for (i, (_, _, stride)) in layout::CONVOLUTIONS.into_iter().enumerate() {
            if pooled {
                let [before, after] = PADDING[i];
                x = x.constant_pad_nd([0, 0, before, after, before, after]);
            }
            x = convolution(&x, next_layer(), stride).relu();
            if pooled && i == 0 {
                x = x
                    .permute(CHANNELS_SECOND)
                    .max_pool2d([2; 2], [2; 2], [0; 2], [1; 2], true)
                    .permute(CHANNELS_LAST);
            }
        }
        x
    }
}

const CHANNELS_SECOND: [i64; 4] = [0, 3, 1, 2];
const CHANNELS_LAST: [i64; 4] = [0, 2, 3, 1];

/// `x` and the result are `[batch, height, width, channels]`.
fn convolution(x: &Tensor, [weight, bias]: [&Tensor; 2], stride: i64) -> Tensor {
    // Treating `stride` neighbouring pixels as one with more channels gives the same sums, in a
    // shape whose gradient oneDNN computes a third faster.
    let fold = |pixels: &Tensor| pixels.unflatten(2, [-1, stride]).flatten(3, 4).permute(CHANNELS_SECOND);
    fold(x).conv2d(&fold(weight), Some(bias), [stride, 1], [0; 2], [1; 2], 1).permute(CHANNELS_LAST)
}

fn dense(x: &Tensor, [weight, bias]: [&Tensor; 2]) -> Tensor {
    let (rows, inputs) = (x.size()[0], x.size()[1]);
    if !(has_avx512() && x.kind() == Kind::Float && x.device() == Device::Cpu && rows % 16 == 0) {
        return x.linear(weight, Some(bias));
    }
    // libtorch gives an fp32 product to MKL, which leaves an AMD processor's AVX-512 unused, but a
    // 1x1 convolution of 16 or more images to oneDNN. Without AVX-512, MKL is the faster.
    convolution(&x.reshape([16, -1, 1, inputs]), [&weight.view([-1, 1, 1, inputs]), bias], 1)
        .reshape([rows, -1])
}

fn shaped<'a>(flat: &Tensor, parameters: &'a [Parameter]) -> impl Iterator<Item = Tensor> + use<'a> {
    let sizes: Vec<i64> = parameters.iter().map(Parameter::size).collect();
    let parts = flat.split_with_sizes(sizes.as_slice(), 0);
    parts.into_iter().zip(parameters).map(|(part, parameter)| part.view(parameter.shape.as_slice()))
}

impl Weights {
    /// Another handle on the same memory.
    pub fn share(&self) -> Self {
        let layers = self.layers.iter().map(Tensor::detach).collect();
        Self { hidden: self.hidden.detach(), head: self.head.detach(), layers }
    }

    /// The working precision.
    pub fn kind(&self) -> Kind {
        self.hidden.kind()
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.hidden.copy_(&other.hidden);
        self.head.copy_(&other.head);
    }

    pub fn flat(&self, kind: Kind) -> Tensor {
        Tensor::cat(&[self.hidden.to_kind(kind), self.head.to_kind(kind)], 0)
    }

    pub fn copy_from_flat(&mut self, flat: &Tensor) {
        let hidden = self.hidden.size()[0];
        self.hidden.copy_(&flat.slice(0, 0, hidden, 1));
        self.head.copy_(&flat.slice(0, hidden, None, 1));
    }

    pub fn size(&self) -> i64 {
        self.hidden.size()[0] + self.head.size()[0]
    }
}
