//! The assignment step: what `Index::nearest` gives, for less.

use super::centroids::Centroids;
use super::{Matrix, hamerly, yinyang};
use crate::base::memory::zeroed;
use crate::metric::{EUCLIDEAN, Space};
use crate::refine::frame::Frame;
use crate::refine::matrix::fast_square;
use crate::refine::sketch::WIDEST;
use crate::rows::Float;
use crate::search::settings::{Forced, Settings};
use crate::search::{Index, TopK};

pub struct Assignment<'a, T> {
    matrix: Matrix<'a, T>,
    pub centroids: Centroids,
    pub labels: Vec<u32>,
    method: Method,
}

/// It decides only speed.
enum Method {
    Hamerly(hamerly::Bounds),
    Yinyang(yinyang::Bounds),
    /// A search at each step, where bounds would cost more than they save.
    Search(Settings),
}

impl Method {
    fn choose<T: Float>(
        matrix: Matrix<T>,
        labels: &mut [u32],
        centroids: &Centroids,
        settings: Settings,
    ) -> Self {
        let search = Self::Search(settings);
        let yinyang = |frame| yinyang::Bounds::new(matrix, centroids, frame).map(Self::Yinyang);
        match settings.search {
            _ if matrix.width > WIDEST => search,
            Some(Forced::Sketch) => yinyang(Frame::around(matrix)).unwrap_or(search),
            Some(Forced::Tree) => Self::Hamerly(hamerly::Bounds::new(matrix, labels, centroids)),
            Some(_) => search,
            None => match yinyang::frame_if_suited(matrix, centroids) {
                Some(frame) => yinyang(frame).unwrap_or(search),
                None if hamerly::Bounds::pay(matrix, centroids.len()) => {
                    Self::Hamerly(hamerly::Bounds::new(matrix, labels, centroids))
                }
                None => search,
            },
        }
    }
}

impl<'a, T: Float> Assignment<'a, T> {
    pub fn new(matrix: Matrix<'a, T>, centroids: Centroids, settings: Settings) -> Self {
        let mut labels = zeroed(matrix.len());
        let method = Method::choose(matrix, &mut labels, &centroids, settings);
        let drifts = vec![0.0; centroids.len()];
        let mut assignment = Self { matrix, centroids, labels, method };
        assignment.relabel(&drifts, 0.0);
        assignment
    }

    /// No row is longer. `None` if there are no bounds.
    pub fn longest_row(&self) -> Option<f64> {
        let farthest = match &self.method {
            Method::Hamerly(bounds) => bounds.farthest(),
            Method::Yinyang(bounds) => bounds.farthest(),
            Method::Search(_) => return None,
        };
        let origin = vec![0.0; self.matrix.width];
        let squares = self.centroids.values.chunks(origin.len()).map(|c| fast_square(c, &origin));
        Some(self.centroids.rounding().up(squares.fold(0.0, f64::max).sqrt() + farthest))
    }

    /// Follows the centroids. Returns whether each row is known to be nearer to its own than to
    /// any other by more than `margin`.
    pub fn update(&mut self, centroids: Centroids, margin: f64) -> bool {
        let old = std::mem::replace(&mut self.centroids, centroids);
        if old.values == self.centroids.values {
            return false;
        }
        let mut drifts = self.centroids.squared_shifts(&old);
        drifts.iter_mut().for_each(|drift| *drift = old.rounding().up(drift.sqrt()));
        self.relabel(&drifts, margin)
    }

    /// No centroid has moved farther than its drift.
    fn relabel(&mut self, drifts: &[f64], margin: f64) -> bool {
        let Self { matrix, centroids, labels, method } = self;
        match method {
            Method::Hamerly(bounds) => bounds.update(*matrix, labels, centroids, drifts, margin),
            Method::Yinyang(bounds) => bounds.update(*matrix, labels, centroids, drifts, margin),
            Method::Search(settings) => {
                *labels = search(*matrix, centroids, *settings);
                false
            }
        }
    }
}

/// Each row's nearest centroid, with no bounds for a later step.
pub fn search<T: Float>(matrix: Matrix<T>, centroids: &Centroids, settings: Settings) -> Vec<u32> {
    let space = Space { metric: &EUCLIDEAN, rows: &centroids.matrix().as_rows() };
    let nearest = Index::new(settings).nearest(space, &matrix.as_rows(), TopK::new(1));
    nearest.iter().map(|near| near.row).collect()
}
