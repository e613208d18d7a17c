//! Putting probes in front of the points that a host wants to hear of.

use std::mem;

use ecko_syntax::visit::Visitor;
use foldhash::HashSet;

use super::Lowered;
use super::Lowerer;
use super::steps::Step;
use crate::Vm;
use crate::module::{Code, Origin};
use crate::probes::{Listener, Outline, Point, Probes};
use crate::tree::Boxed;
use crate::tree::probe::Probe;

/// The points of one function.
pub(crate) struct Probing {
    listener: Listener,
    /// Without those being lowered, since one expression can pass several hooks on its way down.
    points: HashSet<Point>,
}

impl Probing {
    pub(crate) fn of(code: &Code, origin: &Origin, vm: &Vm) -> Option<Probing> {
        let listener = vm.runtime.find_state::<Probes>()?.0(&code.module().source)?;
        let mut outline = Outline::default();
        match origin {
            Origin::File => outline.block(&code.module().linkage().file.body),
            Origin::Function(function) => outline.own(function),
            Origin::Variant { .. } => {
                origin.parameters().iter().for_each(|field| outline.parameter(field))
            }
        }
        let ways = outline.decisions.into_iter().flat_map(|(_, ways)| ways);
        let points = outline.starts.into_iter().map(Point::Start).chain(ways).collect();
        Some(Probing { listener, points })
    }
}

impl Lowerer<'_> {
    /// Runs `lower`, and gives the listener if what it made needs a probe at `point`.
    fn at_point<T>(
        &mut self,
        point: Point,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (T, Option<Listener>) {
        let point = self.probing.as_mut().and_then(|probing| probing.points.take(&point));
        let lowered = lower(self);
        let listener = self.probing.as_mut().zip(point).map(|(probing, point)| {
            probing.points.insert(point);
            probing.listener.clone()
        });
        (lowered, listener)
    }

    /// What `lower` gives, behind a probe if `point` is to have one.
    pub(crate) fn probed(
        &mut self,
        point: Point,
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        match self.at_point(point, lower) {
            (lowered, None) => lowered,
            (lowered, Some(listener)) => {
                let is_pure = lowered.is_pure();
                Lowered::new(Probe::new(point, listener, lowered.boxed()), is_pure)
            }
        }
    }

    /// As [`Lowerer::probed`], for statements.
    pub(crate) fn probed_steps(
        &mut self,
        point: Point,
        out: &mut Vec<Step>,
        lower: impl FnOnce(&mut Self, &mut Vec<Step>),
    ) {
        let start = out.len();
        let Some(listener) = self.at_point(point, |this| lower(this, out)).1 else { return };
        if out.len() == start {
            out.push(Lowered::NULL.boxed().into());
        }
        let node = out[start].start();
        let inner = mem::replace(node, Lowered::NULL.boxed());
        *node = Boxed::new(Probe::new(point, listener, inner));
    }
}
