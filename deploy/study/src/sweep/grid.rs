//! The combinations of the varied settings.

use std::collections::BTreeSet;

use sepset_scenario::{Document, Input, Refusal, suggest};
use serde_json::{Map, Value};

const MOST_CELLS: usize = 10_000;

/// One varied key and its values.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) key: String,
    pub(super) levels: Vec<Level>,
}

/// One value of a varied key.
#[derive(Clone, Debug)]
pub(super) struct Level {
    /// As it was typed, for the scenario to read.
    yaml: String,
    /// With its type, for results.
    pub value: Value,
}

impl Axis {
    /// A key with the values to try.
    pub fn new(key: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { key: key.into(), levels: values.into_iter().map(Level::new).collect() }
    }

    /// Reads `KEY=A,B,…`, where each value is YAML.
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let Some((key, list)) = text.split_once('=') else {
            return Err(Refusal::new("write it as KEY=A,B,…"));
        };
        let levels = split(list).map(Level::parse).collect::<Result<_, _>>()?;
        Ok(Self { key: key.trim().into(), levels })
    }

    fn check(&self) -> Result<(), Refusal> {
        let mut seen = BTreeSet::new();
        match self.levels.iter().find(|level| !seen.insert(level.identity())) {
            Some(twice) => Err(Refusal::new(format_args!("`{}` is listed twice", twice.label()))),
            None if self.levels.is_empty() => Err(Refusal::new("it has no values")),
            None => Ok(()),
        }
    }

    /// The values, if they are all numbers.
    pub(super) fn numbers(&self) -> Option<Vec<f64>> {
        self.levels.iter().map(|level| level.value.as_f64()).collect()
    }
}

impl Level {
    fn new(value: impl Into<Value>) -> Self {
        let value = value.into();
        Self { yaml: value.to_string(), value }
    }

    fn parse(yaml: &str) -> Result<Self, Refusal> {
        let yaml = yaml.trim();
        if yaml.is_empty() {
            return Err(Refusal::new("a value is empty").hint("put one comma between values"));
        }
        Ok(Self { yaml: yaml.into(), value: Document::parse("value", yaml)?.root().read()? })
    }

    /// The value as people read it, on one line.
    pub fn label(&self) -> String {
        self.value.as_str().unwrap_or(&self.yaml).replace(char::is_control, " ")
    }

    /// Equal for `1` and `1.0`.
    fn identity(&self) -> String {
        self.value.as_f64().map_or_else(|| self.value.to_string(), |number| number.to_string())
    }
}

/// Splits at the commas that stand outside brackets and quotes.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote, mut last) = (0, None, ' ');
    let is_separator = move |c| {
        let before = std::mem::replace(&mut last, c);
        match (quote, c) {
            (Some('"'), '"') if before == '\\' => {}
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') if !before.is_alphanumeric() => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth -= 1,
            (None, ',') => return depth == 0,
            _ => {}
        }
        false
    };
    list.split(is_separator)
}

/// Every combination of levels. Each is a cell, and the last key changes fastest.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub axes: Vec<Axis>,
}

/// The levels that make a cell a baseline, by the positions of axis and level.
#[derive(Clone, Debug, Default)]
pub(super) struct Baseline(Vec<(usize, usize)>);

impl Grid {
    pub fn new(axes: Vec<Axis>) -> Result<Self, Refusal> {
        let mut keys = BTreeSet::new();
        if let Some(axis) = axes.iter().find(|axis| !keys.insert(&axis.key)) {
            let cause = format!("`{}` is varied twice", axis.key);
            return Err(Refusal::new(cause).hint("list its values in one --vary"));
        }
        for axis in &axes {
            axis.check().map_err(|refusal| refusal.within(format_args!("--vary {}", axis.key)))?;
        }
        let grid = Self { axes };
        match grid.cells() {
            ..=MOST_CELLS => Ok(grid),
            _ => {
                Err(Refusal::new(format_args!("--vary makes more than {MOST_CELLS} combinations")))
            }
        }
    }

    pub fn cells(&self) -> usize {
        self.stride(0)
    }

    /// How many combinations the axes from this one on make.
    fn stride(&self, axis: usize) -> usize {
        self.axes[axis..].iter().fold(1, |cells, axis| cells.saturating_mul(axis.levels.len()))
    }

    /// The position of a cell's level on one axis.
    pub fn position(&self, cell: usize, axis: usize) -> usize {
        cell / self.stride(axis + 1) % self.axes[axis].levels.len()
    }

    /// The cell that differs from this one only by having `level` on `axis`.
    pub fn moved(&self, cell: usize, axis: usize, level: usize) -> usize {
        let stride = self.stride(axis + 1);
        cell - self.position(cell, axis) * stride + level * stride
    }

    /// Each varied key with its level in a cell.
    pub fn settings(&self, cell: usize) -> impl Iterator<Item = (&str, &Level)> {
        let axes = self.axes.iter().enumerate();
        axes.map(move |(i, axis)| (axis.key.as_str(), &axis.levels[self.position(cell, i)]))
    }

    /// Each varied key with its value in a cell.
    pub fn values(&self, cell: usize) -> Map<String, Value> {
        self.settings(cell).map(|(key, level)| (key.into(), level.value.clone())).collect()
    }

    /// What `make` makes of each cell. A refusal says which cell it is about.
    pub fn try_each<T>(
        &self,
        make: impl Fn(usize) -> Result<T, Refusal>,
    ) -> Result<Vec<T>, Refusal> {
        let named = |cell| match make(cell) {
            Err(refusal) if !self.axes.is_empty() => {
                Err(refusal.about(format_args!("with {}", self.name(cell))))
            }
            made => made,
        };
        (0..self.cells()).map(named).collect()
    }

    /// A cell in words.
    pub fn name(&self, cell: usize) -> String {
        let settings = self.settings(cell).map(|(key, level)| format!("{key}={}", level.label()));
        settings.collect::<Vec<_>>().join(" ")
    }

    /// `base`, with a cell's settings. `loss` and `outage` act as the flags of those names do.
    pub fn input(&self, cell: usize, base: &Input) -> Result<Input, Refusal> {
        let mut input = base.clone();
        for (key, level) in self.settings(cell) {
            let no_chance = || Refusal::new(format_args!("`{key}` is a chance from 0 to 1"));
            match key {
                "loss" => input.loss = Some(level.value.as_f64().ok_or_else(no_chance)?),
                "outage" => input.outage = Some(level.value.as_f64().ok_or_else(no_chance)?),
                _ => input.set.push((key.into(), level.yaml.clone())),
            }
        }
        Ok(input)
    }

    /// The position of a varied key.
    pub fn axis(&self, key: &str) -> Result<usize, Refusal> {
        self.axes.iter().position(|axis| axis.key == key).ok_or_else(|| {
            let keys = self.axes.iter().map(|axis| &axis.key);
            Refusal::new(format_args!("`{key}` is not varied")).hint(suggest(key, keys))
        })
    }

    /// Finds the levels that these keys and values name.
    pub fn baseline(&self, named: &[(String, Value)]) -> Result<Baseline, Refusal> {
        let find = |(key, value): &(String, Value)| {
            let (axis, wanted) = (self.axis(key)?, Level::new(value.clone()));
            let levels = &self.axes[axis].levels;
            let level = levels.iter().position(|level| level.identity() == wanted.identity());
            level.map(|level| (axis, level)).ok_or_else(|| {
                let wanted = wanted.label();
                Refusal::new(format_args!("`{wanted}` is not among the values of `{key}`"))
                    .hint(suggest(&wanted, levels.iter().map(Level::label)))
            })
        };
        named.iter().map(find).collect::<Result<_, _>>().map(Baseline)
    }
}

impl Baseline {
    /// The cell that one is compared with: the baseline that agrees with it in the other keys.
    pub fn of(&self, grid: &Grid, cell: usize) -> Option<usize> {
        let other = self.0.iter().fold(cell, |cell, &(axis, level)| grid.moved(cell, axis, level));
        (other != cell).then_some(other)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn grid(axes: &[&str]) -> Result<Grid, Refusal> {
        Grid::new(axes.iter().map(|text| Axis::parse(text)).collect::<Result<_, _>>()?)
    }

    #[test]
    fn values_keep_their_types_and_their_inner_commas() {
        let axis =
            Axis::parse(r#"k=1, 0.5,eeu,true,[1,2],{a: 1, b: 2},"x,\"y",'7',it's,z"#).unwrap();
        let values: Value = axis.levels.into_iter().map(|level| level.value).collect();
        let expected =
            json!([1, 0.5, "eeu", true, [1, 2], {"a": 1, "b": 2}, "x,\"y", "7", "it's", "z"]);
        assert_eq!(values, expected);
    }

    #[test]
    fn loss_and_outage_are_flags_and_other_keys_are_set() {
        let grid = grid(&["outage=0,0.3", "loss=0.1", "steps=5,6,7"]).unwrap();
        let input = grid.input(4, &Input::default()).unwrap();
        assert_eq!((input.outage, input.loss), (Some(0.3), Some(0.1)));
        assert_eq!(input.set, [("steps".into(), "6".into())]);
    }

    #[test]
    fn each_cell_is_compared_with_the_baseline_that_shares_its_other_settings() {
        let grid = grid(&["u=a,b,c", "level=0,1"]).unwrap();
        let of = |key: &str, value: Value| {
            let baseline = grid.baseline(&[(key.into(), value)]).unwrap();
            (0..6).map(|cell| baseline.of(&grid, cell)).collect::<Vec<_>>()
        };
        assert_eq!(of("u", json!("b")), [Some(2), Some(3), None, None, Some(2), Some(3)]);
        assert_eq!(of("level", json!(1.0)), [Some(1), None, Some(3), None, Some(5), None]);
    }

    #[test]
    fn mistakes_are_refused() {
        let many: Vec<_> = (0..70).map(|key| format!("k{key}=0,1")).collect();
        let cases: [(&[&str], _); 5] = [
            (&["steps"], "KEY=A,B"),
            (&["k=1,,2"], "a value is empty"),
            (&["k=1,1.0"], "listed twice"),
            (&["k=1", "k=2"], "varied twice"),
            (&many.iter().map(String::as_str).collect::<Vec<_>>(), "more than 10000"),
        ];
        for (axes, cause) in cases {
            assert!(grid(axes).unwrap_err().to_string().contains(cause), "{axes:?}");
        }
    }
}
