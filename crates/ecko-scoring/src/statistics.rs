//! Intervals and tests over rows. Each value here is one row's mean over its repeats, since repeats
//! of a row are not independent (Miller, "Adding Error Bars to Evals", arXiv 2411.00640).

use distrs::{Normal, StudentsT};

/// The chance, over a whole run, of calling noise a change in either direction.
pub(crate) const ALPHA: f64 = 0.05;
/// How often a change of the size called detectable is found.
const POWER: f64 = 0.8;
/// The changed rows up to which every assignment of signs is tried, and up to which some are.
const ENUMERATED: usize = 16;
const SAMPLED: usize = 300;
const SAMPLES: usize = 19_999;

/// The ends of a 95% interval.
pub(crate) type Interval = [f64; 2];

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Of the mean. `None` if the values do not vary, which says nothing about those not seen.
fn standard_error(values: &[f64]) -> Option<f64> {
    let (count, mean) = (values.len() as f64, mean(values));
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    values.iter().any(|value| *value != values[0]).then(|| (squares / (count - 1.0) / count).sqrt())
}

/// Wilson's interval for values from 0 to 1. It holds near both ends, and for few rows.
pub(crate) fn wilson(values: &[f64]) -> Interval {
    let (count, share, z) =
        (values.len() as f64, mean(values), Normal::ppf(1.0 - ALPHA / 2.0, 0.0, 1.0));
    let centre = share + z * z / (2.0 * count);
    let reach = z * (share * (1.0 - share) / count + z * z / (4.0 * count * count)).sqrt();
    [centre - reach, centre + reach].map(|end| (end / (1.0 + z * z / count)).clamp(0.0, 1.0))
}

/// Student's interval for the mean.
pub(crate) fn student(values: &[f64]) -> Option<Interval> {
    let reach =
        standard_error(values)? * StudentsT::ppf(1.0 - ALPHA / 2.0, values.len() as f64 - 1.0);
    Some([mean(values) - reach, mean(values) + reach])
}

/// The two-sided p-value of the paired permutation test: how often differences of these sizes add
/// up to as much, if each is as likely to have the other sign. For bools it is McNemar's exact test.
pub(crate) fn sign_flip(differences: &[f64]) -> f64 {
    let changed: Vec<f64> = differences.iter().copied().filter(|it| *it != 0.0).collect();
    let (count, observed) = (changed.len(), changed.iter().sum::<f64>().abs());
    if changed.iter().all(|it| it.abs() == changed[0].abs()) {
        let rises = changed.iter().filter(|it| **it > 0.0).count();
        return (2.0 * binomial_tail(rises.min(count - rises), count)).min(1.0);
    }
    // Sums that are equal on paper differ by rounding.
    let slack = 1e-9 * changed.iter().map(|it| it.abs()).sum::<f64>();
    let is_as_far = |is_flipped: &mut dyn FnMut(usize) -> bool| {
        let signed =
            changed.iter().enumerate().map(|(at, it)| if is_flipped(at) { -it } else { *it });
        signed.sum::<f64>().abs() >= observed - slack
    };
    if count <= ENUMERATED {
        let as_far = (0..1u32 << count).filter(|signs| is_as_far(&mut |at| signs >> at & 1 == 1));
        as_far.count() as f64 / f64::from(1u32 << count)
    } else if count <= SAMPLED {
        // A fixed seed, so that the same scores get the same verdict.
        let mut random = fastrand::Rng::with_seed(0);
        let as_far = (0..SAMPLES).filter(|_| is_as_far(&mut |_| random.bool()));
        (as_far.count() + 1) as f64 / (SAMPLES + 1) as f64
    } else {
        let deviation = changed.iter().map(|it| it * it).sum::<f64>().sqrt();
        2.0 * Normal::cdf(-observed, 0.0, deviation)
    }
}

/// The chance of at most `most` heads in `tosses`. In logarithms, since 2^-tosses soon underflows.
fn binomial_tail(most: usize, tosses: usize) -> f64 {
    let mut log_chance = -(tosses as f64) * std::f64::consts::LN_2;
    let chance = |heads: usize| {
        let own = log_chance.exp();
        log_chance += ((tosses - heads) as f64 / (heads + 1) as f64).ln();
        own
    };
    (0..=most).map(chance).sum()
}

/// Holm's adjustment, after which all of `p_values` together err no more often than one would.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let (mut adjusted, mut highest) = (p_values.to_vec(), 0f64);
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64).min(1.0);
        adjusted[index] = highest;
    }
    adjusted
}

/// About the smallest change that this many rows would show, at the level `alpha`. `None` if no
/// change would do, or if nothing is known of the noise.
pub(crate) fn detectable(differences: &[f64], is_share: bool, alpha: f64) -> Option<f64> {
    // Even if all move the same way, the test needs this many rows to move.
    let fewest = (2.0 / alpha).log2().ceil() / differences.len() as f64;
    let z = Normal::ppf(1.0 - alpha / 2.0, 0.0, 1.0) + Normal::ppf(POWER, 0.0, 1.0);
    let from_noise = standard_error(differences).map(|error| z * error);
    let size = if is_share {
        Some(from_noise.unwrap_or(0.0).clamp(fewest.min(1.0), 1.0))
    } else {
        from_noise
    };
    size.filter(|_| fewest <= 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(parts: &[(f64, usize)]) -> Vec<f64> {
        parts.iter().flat_map(|&(value, count)| vec![value; count]).collect()
    }

    #[track_caller]
    fn assert_near<const N: usize>(actual: [f64; N], expected: [f64; N], within: f64) {
        let is_near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within);
        assert!(is_near, "{actual:?} is not {expected:?}");
    }

    /// The figures are from statsmodels' `proportion_confint` and `multipletests`, and from scipy's
    /// `ttest_1samp`, `binomtest` and `permutation_test`.
    #[test]
    fn figures_agree_with_scipy_and_statsmodels() {
        assert_near(wilson(&runs(&[(0.0, 30)])), [0.0000000, 0.1135134], 1e-6);
        assert_near(wilson(&runs(&[(1.0, 30)])), [0.8864866, 1.0000000], 1e-6);
        assert_near(wilson(&runs(&[(1.0, 1)])), [0.2065493, 1.0000000], 1e-6);
        assert_near(wilson(&runs(&[(1.0, 104), (0.0, 16)])), [0.7943520, 0.9162339], 1e-6);
        assert_near(
            wilson(&runs(&[(1.0, 20), (0.75, 5), (0.25, 5)])),
            [0.6643565, 0.9266346],
            1e-6,
        );
        assert_near(student(&runs(&[(1.0, 1), (2.5, 1)])).unwrap(), [-7.7796536, 11.2796536], 1e-5);
        assert_near(
            student(&runs(&[(0.2, 2), (3.0, 2), (-1.5, 1)])).unwrap(),
            [-1.4664247, 3.4264247],
            1e-5,
        );
        assert_near(
            student(&runs(&[(1.0, 15), (-1.0, 5), (0.0, 100)])).unwrap(),
            [0.0107902, 0.1558765],
            1e-5,
        );
        assert_eq!([student(&[3.0]), student(&[3.0, 3.0])], [None, None]);
        assert_near([sign_flip(&runs(&[(1.0, 15), (-1.0, 5), (0.0, 9)]))], [0.0413895], 1e-6);
        assert_near([sign_flip(&runs(&[(1.0, 0), (-1.0, 6), (0.0, 9)]))], [0.0312500], 1e-6);
        assert_near([sign_flip(&runs(&[(1.0, 1), (-1.0, 0), (0.0, 9)]))], [1.0000000], 1e-6);
        assert_near([sign_flip(&runs(&[(1.0, 1050), (-1.0, 950), (0.0, 9)]))], [0.0268241], 1e-6);
        assert_eq!(sign_flip(&[0.0; 30]), 1.0);
        assert_near(
            [sign_flip(&runs(&[(0.25, 5), (0.5, 3), (-0.75, 1), (1.1, 2)]))],
            [0.0439453],
            1e-6,
        );
        assert_near([sign_flip(&runs(&[(0.5, 20), (-0.25, 12), (-1.0, 2)]))], [0.0868191], 5e-3);
        assert_near([sign_flip(&runs(&[(0.5, 200), (-0.25, 190), (-1.0, 32)]))], [0.0348793], 1e-2);
        assert_near(
            holm(&[0.04, 0.01, 0.03, 0.6]).try_into().unwrap(),
            [0.0900000, 0.0400000, 0.0900000, 0.6000000],
            1e-9,
        );
    }

    /// The share of runs that say `worse`, where rows are right with these chances before and after.
    fn rate_of_worse(rows: usize, scores: usize, before: f64, after: f64) -> f64 {
        let mut random = fastrand::Rng::with_seed(rows as u64);
        let mut is_worse = |_: &usize| {
            let mut right = |chance| f64::from(random.f64() < chance);
            let mut score = |_| (0..rows).map(|_| right(after) - right(before)).collect::<Vec<_>>();
            let all: Vec<_> = (0..scores).map(&mut score).collect();
            let adjusted = holm(&all.iter().map(|it| sign_flip(it)).collect::<Vec<_>>());
            all.iter().zip(adjusted).any(|(it, p)| p <= ALPHA && mean(it) < 0.0)
        };
        (0..400).filter(&mut is_worse).count() as f64 / 400.0
    }

    #[test]
    fn noise_is_seldom_worse_and_a_real_drop_nearly_always() {
        for (rows, scores) in [(30, 1), (100, 1), (1000, 1), (100, 8)] {
            assert!(rate_of_worse(rows, scores, 0.8, 0.8) <= 0.05, "{rows} rows");
        }
        assert!(rate_of_worse(200, 1, 0.9, 0.75) >= 0.9);
    }
}
