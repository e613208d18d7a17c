//! Which parameter each argument of a call goes to. The checks and the evaluator both ask here.

use smallvec::SmallVec;

use crate::ParameterKind;

/// Why the arguments of a call do not match its callee's parameters. Labels and parameters are
/// counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The callee takes from `least` to `most` positional arguments, and got more.
    TooMany { least: usize, most: usize },
    /// No parameter has the name of this label.
    Unknown { label: usize },
    /// The parameter that this label names has a value already.
    Twice { label: usize },
    /// This parameter, one of `least` that are required, gets no value.
    Missing { parameter: usize, least: usize },
}

/// The parameter that each of `labels` names.
///
/// Positional arguments fill the parameters in order, up to the first that is
/// [`Named`](ParameterKind::Named) or [`Rest`](ParameterKind::Rest). Any others go to the rest.
pub fn bind<'p, 'l>(
    parameters: impl Iterator<Item = (&'p str, ParameterKind)> + Clone,
    positional: usize,
    labels: impl Iterator<Item = &'l str>,
) -> Result<SmallVec<[usize; 6]>, Misfit> {
    use ParameterKind::{Optional, Required, Rest};
    let kinds = parameters.clone().map(|(_, kind)| kind);
    let least = || kinds.clone().filter(|&kind| kind == Required).count();
    let most = kinds.clone().take_while(|kind| matches!(kind, Required | Optional)).count();
    if positional > most && !kinds.clone().any(|kind| kind == Rest) {
        return Err(Misfit::TooMany { least: least(), most });
    }

    let filled = positional.min(most);
    let mut places = SmallVec::new();
    for (label, text) in labels.enumerate() {
        let place = parameters.clone().position(|(name, kind)| name == text && kind != Rest);
        let place = place.ok_or(Misfit::Unknown { label })?;
        if place < filled || places.contains(&place) {
            return Err(Misfit::Twice { label });
        }
        places.push(place);
    }
    let mut open = kinds.clone().enumerate().skip(filled);
    match open.find(|(place, kind)| *kind == Required && !places.contains(place)) {
        Some((parameter, _)) => Err(Misfit::Missing { parameter, least: least() }),
        None => Ok(places),
    }
}
