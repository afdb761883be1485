//! Decides what a sweep's plots show: value and metrics against a varied key, and learning curves.

use sepset_model::Failure;

use super::Summary;
use super::SweepRun;
use super::chart::{Chart, Panel, Point, Scale, Style};
use super::grid::Grid;
use super::statistics::Sample;
use super::summary::{metric_names, metric_sample};

/// With more learning curves than this, each level of the horizontal key gets a panel.
const MOST_TOGETHER: usize = 8;

/// Past these a plot could not be read, and is not drawn.
const MOST_SERIES: usize = 24;
const MOST_PANELS: usize = 36;

/// The plots of one sweep.
pub(super) struct Plots<'a> {
    grid: &'a Grid,
    /// The axis that runs along the bottom of the plot of values.
    across: Option<usize>,
    /// Why a plot was left out.
    pub notes: Vec<String>,
}

impl<'a> Plots<'a> {
    /// Without `across`, it is the numeric key with the most values, or else the last key.
    pub fn new(grid: &'a Grid, across: Option<usize>) -> Self {
        let varied = (0..grid.axes.len()).filter(|&axis| grid.axes[axis].levels.len() > 1);
        let merit = |&axis: &usize| grid.axes[axis].numbers().map(|numbers| numbers.len());
        Self { grid, across: across.or_else(|| varied.max_by_key(merit)), notes: vec![] }
    }

    /// The mean value against the horizontal key, with a series for each setting of the others.
    pub fn values(
        &mut self,
        summaries: &[Summary],
        meaning: &str,
    ) -> Result<Option<String>, Failure> {
        self.means(summaries, meaning, |cell| Some((summaries[cell].mean?, summaries[cell].ci95)))
    }

    /// The same plot for each of the world's metrics, with its name.
    pub fn metrics<'r>(
        &mut self,
        summaries: &[Summary],
        runs: &'r [Vec<SweepRun>],
    ) -> Result<Vec<(&'r str, String)>, Failure> {
        let names = metric_names(runs);
        if names.len() > MOST_PANELS {
            self.notes.push(format!("only the first {MOST_PANELS} metrics are plotted"));
        }
        let mut plots = vec![];
        for name in names.into_iter().take(MOST_PANELS) {
            let mean = |cell: usize| metric_sample(&runs[cell], name).map(|s| (s.mean, s.ci95()));
            plots.extend(self.means(summaries, name, mean)?.map(|plot| (name, plot)));
        }
        Ok(plots)
    }

    /// Plots each cell's mean, with half the width of its interval, against the horizontal key.
    fn means(
        &mut self,
        summaries: &[Summary],
        meaning: &str,
        mean: impl Fn(usize) -> Option<(f64, Option<f64>)>,
    ) -> Result<Option<String>, Failure> {
        let Some(across) = self.across else { return Ok(None) };
        let axis = &self.grid.axes[across];
        let (scale, xs) = match axis.numbers() {
            Some(numbers) => (Scale::fitting(&numbers), numbers),
            None => {
                let names: Vec<_> = axis.levels.iter().map(|level| level.label()).collect();
                (Scale::Names(names), (0..axis.levels.len()).map(|x| x as f64).collect())
            }
        };
        let series = |&first: &usize| {
            let point = |(level, &x)| {
                let (y, margin) = mean(self.grid.moved(first, across, level))?;
                Some(Point { x, y, margin: margin.unwrap_or(0.0) })
            };
            let mut points: Vec<_> = xs.iter().enumerate().filter_map(point).collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            points
        };
        let firsts = self.firsts(Some(across));
        let panels = vec![Panel { title: None, series: firsts.iter().map(series).collect() }];
        self.draw(Chart {
            caption: self.caption(summaries, "bars", Some(across)),
            labels: [axis.key.clone(), meaning.into()],
            legend: self.legend(&firsts, Some(across)),
            style: Style::Marks,
            scale,
            panels,
        })
    }

    /// The mean world utility against the step, for worlds of many steps.
    pub fn curves(
        &mut self,
        summaries: &[Summary],
        runs: &[Vec<SweepRun>],
    ) -> Result<Option<String>, Failure> {
        let valued = || runs.iter().flatten().filter(|run| run.value.is_some());
        if valued().all(|run| run.curve.len() < 2) {
            return Ok(None);
        }
        let apart =
            |&axis: &usize| runs.len() > MOST_TOGETHER.max(self.grid.axes[axis].levels.len());
        let apart = self.across.filter(apart);
        let firsts = self.firsts(apart);
        let panel = |level| {
            let cell = |&first| apart.map_or(first, |axis| self.grid.moved(first, axis, level));
            let title = apart.map(|axis| &self.grid.axes[axis]);
            Panel {
                title: title.map(|axis| format!("{} = {}", axis.key, axis.levels[level].label())),
                series: firsts.iter().map(|first| curve(&runs[cell(first)])).collect(),
            }
        };
        let relative = valued().all(|run| run.relative);
        let meaning = if relative { "world utility / optimum" } else { "world utility" };
        self.draw(Chart {
            caption: self.caption(summaries, "bands", None),
            labels: ["step".into(), meaning.into()],
            legend: self.legend(&firsts, apart),
            style: Style::Bands,
            scale: Scale::Linear,
            panels: (0..runs.len() / firsts.len()).map(panel).collect(),
        })
    }

    fn draw(&mut self, chart: Chart) -> Result<Option<String>, Failure> {
        let series = || chart.panels.iter().flat_map(|panel| &panel.series);
        if chart.panels.len() > MOST_PANELS || chart.panels[0].series.len() > MOST_SERIES {
            let [x, y] = &chart.labels;
            self.notes.push(format!("there are too many combinations to plot {y} against {x}"));
            return Ok(None);
        }
        series()
            .any(|points| !points.is_empty())
            .then(|| chart.svg().map_err(Failure::from_error))
            .transpose()
    }

    /// One cell for each series: those at the first level of the axis that a series runs along.
    fn firsts(&self, along: Option<usize>) -> Vec<usize> {
        let is_first = |&cell: &usize| along.is_none_or(|axis| self.grid.position(cell, axis) == 0);
        (0..self.grid.cells()).filter(is_first).collect()
    }

    /// The keys that tell the series apart, then each series' values of them.
    fn legend(&self, firsts: &[usize], along: Option<usize>) -> Vec<String> {
        let axes = self.grid.axes.iter().enumerate();
        let axes: Vec<_> =
            axes.filter(|&(i, axis)| Some(i) != along && axis.levels.len() > 1).collect();
        let keys = axes.iter().map(|(_, axis)| axis.key.clone()).collect();
        let levels = |&cell: &usize| {
            axes.iter().map(|&(i, axis)| axis.levels[self.grid.position(cell, i)].label()).collect()
        };
        let lines = std::iter::once(keys).chain(firsts.iter().map(levels));
        lines.map(|words: Vec<String>| words.join(", ")).filter(|_| !axes.is_empty()).collect()
    }

    /// Says what is drawn, which settings all of it shares, and what is left out.
    fn caption(&self, summaries: &[Summary], marks: &str, along: Option<usize>) -> String {
        let axes = self.grid.axes.iter().enumerate();
        let fixed = axes.filter(|&(i, axis)| Some(i) != along && axis.levels.len() == 1);
        let mut sentences: Vec<_> =
            fixed.map(|(_, axis)| format!("{} = {}.", axis.key, axis.levels[0].label())).collect();
        sentences.push(match summaries[0].runs {
            1 => "One run each.".into(),
            runs => format!("Means of {runs} runs; {marks} are 95% intervals."),
        });
        match summaries.iter().flat_map(|row| row.without_value.values()).sum() {
            0_usize => {}
            missing => sentences.push(format!("Runs left out for lack of a value: {missing}.")),
        }
        sentences.join(" ")
    }
}

/// The mean curve of the runs that have a value. A point is over the runs that lasted that long.
pub(super) fn curve(runs: &[SweepRun]) -> Vec<Point> {
    let runs: Vec<_> = runs.iter().filter(|run| run.value.is_some()).collect();
    let Some(longest) = runs.iter().max_by_key(|run| run.steps) else { return vec![] };
    let span = longest.span();
    // The t quantile is slow to find, and changes only when a run has ended.
    let mut margin_per_sd = (0, 0.0);
    let point = |index: usize| {
        let height = |run: &&SweepRun| {
            let finer = run.curve.chunks(span / run.span()).nth(index)?;
            Some(f64::from(finer.iter().sum::<f32>()) / finer.len() as f64)
        };
        let sample = Sample::of(runs.iter().filter_map(height))?;
        if margin_per_sd.0 != sample.size {
            let unit = Sample { sd: sample.sd.map(|_| 1.0), ..sample };
            margin_per_sd = (sample.size, unit.ci95().unwrap_or(0.0));
        }
        let (first, last) = (index * span, longest.steps.min((index + 1) * span) - 1);
        let margin = margin_per_sd.1 * sample.sd.unwrap_or(0.0);
        Some(Point { x: (first + last) as f64 / 2.0, y: sample.mean, margin })
    };
    (0..longest.curve.len()).filter_map(point).collect()
}
