//! Coordinates for a layered graph: `rust-sugiyama` places each component, and they are packed in rows.

use std::cmp::Reverse;

use foldhash::HashMap;
use rust_sugiyama::configure::Config;

use super::{Size, Spot};

const NODE_GAP: f64 = 20.0;
const LAYER_GAP: f64 = 34.0;
const COMPONENT_GAP: f64 = 28.0;
/// The width over the height that packing aims at.
const ASPECT: f64 = 2.5;
/// Swapping neighbours removes more crossings, but is too slow for more nodes than this.
const MAX_TRANSPOSED: usize = 120;

/// The spot of each node, and the width and height of the whole.
pub(super) fn all(sizes: &[Size], links: &[(usize, usize)]) -> (Vec<Spot>, f64, f64) {
    let mut components = components(sizes, links);
    components.sort_by_key(|it| (Reverse(it.spots.len()), it.spots.iter().map(|at| at.0).min()));
    let padded = |it: &Component| (it.width + COMPONENT_GAP) * (it.height + COMPONENT_GAP);
    let row_width = (components.iter().map(padded).sum::<f64>() * ASPECT).sqrt();
    let row_width = components.iter().map(|it| it.width).fold(row_width, f64::max);

    let mut spots = vec![Spot::default(); sizes.len()];
    let (mut left, mut top, mut width, mut height) = (0.0, 0.0, 0.0_f64, 0.0_f64);
    for component in components {
        if left + component.width > row_width {
            (left, top) = (0.0, height + COMPONENT_GAP);
        }
        for (node, spot) in component.spots {
            spots[node] = Spot { x: spot.x + left, y: spot.y + top, ..spot };
        }
        (width, height) = (width.max(left + component.width), height.max(top + component.height));
        left += component.width + COMPONENT_GAP;
    }
    (spots, width, height)
}

/// Connected nodes, with their top left corner at the origin.
struct Component {
    spots: Vec<(usize, Spot)>,
    width: f64,
    height: f64,
}

fn components(sizes: &[Size], links: &[(usize, usize)]) -> Vec<Component> {
    // The library's layers run downwards, so the axes are swapped on the way in and out.
    let turned =
        |size: &Size| (f64::from(size.height) + NODE_GAP, f64::from(size.width) + LAYER_GAP);
    let nodes = Vec::from_iter((0..).zip(sizes.iter().map(turned)));
    let links = Vec::from_iter(links.iter().map(|&(from, to)| (from as u32, to as u32)));
    let transpose = sizes.len() <= MAX_TRANSPOSED;
    let config = Config { vertex_spacing: 0.0, transpose, ..Config::default() };
    let placed = rust_sugiyama::from_vertices_and_edges(&nodes, &links, &config);
    placed.into_iter().map(|(centres, ..)| Component::new(&centres, sizes)).collect()
}

impl Component {
    fn new(centres: &[(usize, (f64, f64))], sizes: &[Size]) -> Self {
        let mut spans = HashMap::<u64, u16>::default();
        let (mut left, mut right, mut top, mut bottom) = (f64::MAX, f64::MIN, f64::MAX, f64::MIN);
        for &(node, (y, x)) in centres {
            let Size { width, height } = sizes[node];
            let span = spans.entry(x.to_bits()).or_default();
            *span = width.max(*span);
            let (across, down) = (f64::from(width) / 2.0, f64::from(height) / 2.0);
            (left, right) = (left.min(x - across), right.max(x + across));
            (top, bottom) = (top.min(y - down), bottom.max(y + down));
        }
        let spot = |&(node, (y, x)): &(usize, (f64, f64))| {
            (node, Spot { x: x - left, y: y - top, span: spans[&x.to_bits()].into() })
        };
        Self {
            spots: centres.iter().map(spot).collect(),
            width: right - left,
            height: bottom - top,
        }
    }
}
