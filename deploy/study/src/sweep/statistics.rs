//! Means with their uncertainty, and t-tests of the difference between two.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A sample of at least one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sample {
    pub size: usize,
    pub mean: f64,
    /// The sample standard deviation, which takes two values.
    pub sd: Option<f64>,
}

/// How a mean differs from a baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TTest {
    /// The mean, less the baseline's.
    pub difference: f64,
    /// Half the width of the difference's 95% interval.
    pub ci95: f64,
    /// The statistic. There is none if nothing varies.
    pub t: Option<f64>,
    /// Its degrees of freedom.
    pub df: Option<f64>,
    /// The two-sided p-value.
    pub p: f64,
}

impl TTest {
    fn new(difference: f64, variance: f64, df: f64) -> Option<Self> {
        if variance == 0.0 {
            let p = if difference == 0.0 { 1.0 } else { 0.0 };
            return Some(Self { difference, ci95: 0.0, t: None, df: None, p });
        }
        let (t, student) = (difference / variance.sqrt(), student(df)?);
        let ci95 = variance.sqrt() * student.inverse_cdf(0.975);
        Some(Self { difference, ci95, t: Some(t), df: Some(df), p: 2.0 * student.sf(t.abs()) })
    }
}

impl Sample {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        // Welford's method, under which equal values have exactly their own mean and no spread.
        let (mut size, mut mean, mut squares) = (0, 0.0, 0.0);
        for value in values {
            size += 1;
            let step = value - mean;
            mean += step / size as f64;
            squares += step * (value - mean);
        }
        let sd = (size > 1).then(|| f64::sqrt(squares / (size - 1) as f64));
        (size > 0).then_some(Self { size, mean, sd })
    }

    /// Half the width of the mean's 95% interval, by Student's t.
    pub fn ci95(&self) -> Option<f64> {
        Some(self.variance_of_mean()?.sqrt() * student(self.df())?.inverse_cdf(0.975))
    }

    /// Tests the mean of differences that were taken seed by seed. It takes two or more.
    pub fn paired(&self) -> Option<TTest> {
        TTest::new(self.mean, self.variance_of_mean()?, self.df())
    }

    /// Welch's test, which takes the samples as independent. Each must have two values or more.
    pub fn against(&self, baseline: &Self) -> Option<TTest> {
        let (ours, theirs) = (self.variance_of_mean()?, baseline.variance_of_mean()?);
        let share = |part: f64| (part / (ours + theirs)).powi(2);
        let df = 1.0 / (share(ours) / self.df() + share(theirs) / baseline.df());
        TTest::new(self.mean - baseline.mean, ours + theirs, df)
    }

    fn variance_of_mean(&self) -> Option<f64> {
        Some(self.sd?.powi(2) / self.size as f64)
    }

    fn df(&self) -> f64 {
        (self.size - 1) as f64
    }
}

fn student(df: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, df).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(found: &[f64], expected: &[f64]) {
        let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(near, "{found:?} is not {expected:?}");
    }

    /// The expected figures are SciPy's.
    #[test]
    fn intervals_and_tests_agree_with_another_implementation() {
        let a = Sample::of([2.0, 4.0, 4.5, 7.0, 9.0]).unwrap();
        let b = Sample::of([1.0, 1.5, 2.5]).unwrap();
        assert_near(
            &[a.mean, a.sd.unwrap(), a.ci95().unwrap()],
            &[5.3000000, 2.7294688, 3.3890832],
        );
        let TTest { t, df, p, ci95, .. } = a.against(&b).unwrap();
        assert_near(
            &[t.unwrap(), df.unwrap(), p, ci95],
            &[2.7994770, 4.9437326, 0.0384960, 3.3477127],
        );
        let TTest { t, p, ci95, .. } = a.paired().unwrap();
        assert_near(&[t.unwrap(), p, ci95], &[4.3419292, 0.0122344, 3.3890832]);
        let ci95 =
            |size| Sample { size, mean: 0.0, sd: Some(f64::sqrt(size as f64)) }.ci95().unwrap();
        assert_near(&[2, 300, 1_000_000].map(ci95), &[12.7062047, 1.9679297, 1.9599664]);
    }

    #[test]
    fn small_and_constant_samples_claim_no_more_than_they_show() {
        assert_eq!(Sample::of([]), None);
        let (one, same) = (Sample::of([0.1]).unwrap(), Sample::of([0.1; 7]).unwrap());
        assert_eq!((one.sd, one.ci95(), one.against(&same)), (None, None, None));
        assert_eq!((same.mean, same.ci95()), (0.1, Some(0.0)));
        assert_eq!(same.against(&same).unwrap().p, 1.0);
        assert_eq!(same.against(&Sample::of([0.2; 2]).unwrap()).unwrap().p, 0.0);
    }
}
