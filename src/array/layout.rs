//! Which elements of several arrays make up each case: their order, and NumPy's broadcasting.

use super::Header;
use crate::number::Type;

/// An axis, with the number of elements from one index to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub size: u64,
    pub stride: u64,
}

/// The axes of values that are `stride` elements apart, with the last varying fastest.
fn in_c_order(shape: &[u64], mut stride: u64) -> Vec<Axis> {
    let mut axes = Vec::from_iter(shape.iter().rev().map(|&size| {
        let axis = Axis { size, stride };
        stride *= size;
        axis
    }));
    axes.reverse();
    axes
}

fn reversed<T>(mut items: Vec<T>) -> Vec<T> {
    items.reverse();
    items
}

/// An array as values of a type: the axes that count the values, and those within a vector or matrix.
#[derive(Clone, Debug)]
pub struct View {
    cases: Vec<Axis>,
    components: Vec<Axis>,
}

impl View {
    /// A vector is the last axis, and a matrix the last two or the last one. An array of one axis may
    /// also hold one value after another.
    pub fn new(header: &Header, ty: Type) -> Option<Self> {
        let (shape, components) = (&header.shape, ty.components() as u64);
        let mut cases = match header.is_fortran {
            true => reversed(in_c_order(&reversed(shape.clone()), 1)),
            false => in_c_order(shape, 1),
        };
        let inner_axes = match shape[..] {
            _ if components == 1 => 0,
            [.., last] if last == components => 1,
            [.., columns, rows] if [columns, rows] == [ty.columns() as u64, ty.rows() as u64] => 2,
            [flat] if flat.is_multiple_of(components) => {
                cases = in_c_order(&[flat / components, components], 1);
                1
            }
            _ => return None,
        };
        let components = cases.split_off(cases.len() - inner_axes);
        Some(Self { cases, components })
    }

    pub fn shape(&self) -> Vec<u64> {
        self.cases.iter().map(|axis| axis.size).collect()
    }

    /// With one value for each case of `shape`, if the two differ only in axes of length 1, or this is flat.
    fn reshaped(&self, shape: &[u64]) -> Option<Vec<Axis>> {
        let own = Vec::from_iter(self.cases.iter().copied().filter(|axis| axis.size != 1));
        match own[..] {
            [flat] if flat.size == shape.iter().product::<u64>() => Some(in_c_order(shape, flat.stride)),
            _ => own.iter().map(|axis| &axis.size).eq(shape.iter().filter(|&&size| size != 1)).then_some(own),
        }
    }

    /// Repeated along the axes of `shape` that it lacks, or has with length 1.
    pub fn broadcast(&self, shape: &[u64]) -> Option<Vec<Axis>> {
        let mut own = self.cases.iter().rev();
        let axes = shape.iter().rev().map(|&size| match own.next() {
            None | Some(Axis { size: 1, .. }) => Some(Axis { size, stride: 0 }),
            Some(&axis) => (axis.size == size).then_some(axis),
        });
        let axes = axes.collect::<Option<_>>()?;
        own.all(|axis| axis.size == 1).then(|| reversed(axes))
    }

    /// The same, as a view.
    pub fn repeated(&self, shape: &[u64]) -> Option<Self> {
        Some(Self { cases: self.broadcast(shape)?, components: self.components.clone() })
    }

    /// The axes along which its elements are visited, the fastest last. Those that can be are merged.
    pub fn route(&self, is_fortran: bool) -> Vec<Axis> {
        let cases = if is_fortran { reversed(self.cases.clone()) } else { self.cases.clone() };
        let mut route: Vec<Axis> = Vec::new();
        for &axis in cases.iter().chain(&self.components).filter(|axis| axis.size != 1) {
            match route.last_mut() {
                Some(outer) if outer.stride == axis.stride * axis.size => {
                    *outer = Axis { size: outer.size.saturating_mul(axis.size), stride: axis.stride };
                }
                _ => route.push(axis),
            }
        }
        route
    }
}

/// Whether a route visits the elements as the file has them.
pub fn is_sequential(route: &[Axis]) -> bool {
    matches!(route, [] | [Axis { stride: 1, .. }])
}

/// The shape that NumPy broadcasts these to, if they can be.
pub fn broadcast_shape<'a>(views: impl Iterator<Item = &'a View>) -> Option<Vec<u64>> {
    let mut shape = Vec::new();
    for view in views {
        shape.resize(shape.len().max(view.cases.len()), 1);
        for (size, axis) in shape.iter_mut().zip(view.cases.iter().rev()) {
            *size = if *size == 1 { axis.size } else { *size };
        }
    }
    shape.iter().try_fold(1u64, |count, &size| count.checked_mul(size))?;
    Some(reversed(shape))
}

/// The cases that some arrays make up, and the order in which they are read.
#[derive(Debug)]
pub struct Layout {
    shape: Vec<u64>,
    /// The number of cases, unless only the end of a raw array tells.
    pub count: Option<u64>,
    is_fortran: bool,
    /// For each operand and then each result. A raw array has none.
    views: Vec<Option<View>>,
}

impl Layout {
    /// Pairs arrays that are not empty, if their shapes agree. Only operands are broadcast.
    pub fn new(operands: &[Option<View>], results: &[Option<View>]) -> Option<Self> {
        let arrange = |shape: &[u64]| -> Option<Vec<_>> {
            let arrays =
                operands.iter().map(|view| (view, true)).chain(results.iter().map(|view| (view, false)));
            arrays
                .map(|(view, is_operand)| {
                    let Some(view) = view else { return Some(None) };
                    let cases =
                        view.reshaped(shape).or_else(|| view.broadcast(shape).filter(|_| is_operand))?;
                    Some(Some(View { cases, components: view.components.clone() }))
                })
                .collect()
        };
        let own_shapes = results.iter().chain(operands).flatten().map(View::shape);
        let mut shapes = own_shapes.chain(broadcast_shape(operands.iter().flatten()));
        let (mut views, shape) = shapes.find_map(|shape| Some((arrange(&shape)?, shape)))?;

        // Beside raw results, a single value is repeated for as long as they go on.
        let count =
            Some(shape.iter().product()).filter(|&count| count > 1 || results.iter().any(Option::is_some));
        if count.is_none() {
            views.iter_mut().flatten().for_each(|view| view.cases = vec![Axis { size: u64::MAX, stride: 0 }]);
        }
        let streamed =
            |is_fortran| views.iter().flatten().filter(|view| is_sequential(&view.route(is_fortran))).count();
        let is_fortran = views.iter().all(Option::is_some) && streamed(true) > streamed(false);
        Some(Self { shape, count, is_fortran, views })
    }

    /// The axes along which an array is read, unless it is raw.
    pub fn route(&self, array: usize) -> Option<Vec<Axis>> {
        self.views[array].as_ref().map(|view| view.route(self.is_fortran))
    }

    /// The index, in C order, of the case that is read after `position` others.
    pub fn index(&self, mut position: u64) -> u64 {
        if !self.is_fortran {
            return position;
        }
        self.shape.iter().fold(0, |index, &size| {
            let along = position % size;
            position /= size;
            index * size + along
        })
    }
}
