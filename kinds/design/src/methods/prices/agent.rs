//! One agent's model, and the two exchanges that every round is made of: a solve and a sum.

use std::sync::Arc;

use sepset_api::engine::{Axes, Axis, Buckets, Strategy, exact};
use sepset_api::{Failure, Interface, Message, PortId, Rows, Seat, Stream, Table, Var, Variable};

use super::{Bounds, ENTRY, REPLICA, Report, Scales};
use crate::expectation;
use crate::methods::analysis::Positions;
use crate::methods::round::{Links, Ports};
use crate::model::Part;

/// Why a round stopped early.
pub enum Stop {
    /// A message was lost. Its neighbours stop too, as they miss this agent's.
    Lost,
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// One table of uses, with a row of entries for each configuration of its variables.
pub struct Usage {
    pub axes: Axes,
    table: Table,
    /// The entries that it has, among those of all the limits.
    pub entries: std::ops::Range<usize>,
}

impl Usage {
    pub fn row(&self, number: usize) -> &[f64] {
        &self.table.cells()[number * self.entries.len()..][..self.entries.len()]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.table.cells().chunks(self.entries.len())
    }

    pub fn at(&self, design: &Positions) -> &[f64] {
        self.row(design.cell(self.axes.iter().copied()))
    }

    /// What each configuration pays, as a utility.
    fn priced(&self, prices: &[f64]) -> Table {
        let prices = &prices[self.entries.clone()];
        let paid =
            |row: &[f64]| -row.iter().zip(prices).map(|(used, price)| used * price).sum::<f64>();
        Table::new(self.axes.iter().copied(), self.rows().map(paid).collect())
    }
}

/// One agent's model and links. It never changes.
pub struct Agent {
    pub part: Arc<Part>,
    pub bounds: Vec<Bounds>,
    pub has_public: bool,
    pub utilities: Vec<Table>,
    pub uses: Vec<Usage>,
    pub ports: Ports,
    pub random: Stream,
    /// The interfaces with its parent, and with each child.
    above: Option<Interface>,
    below: Vec<Interface>,
}

impl Agent {
    pub fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        let common = part.prices.clone().ok_or_else(|| Failure::new("its part has no prices"))?;
        let usage = |part: &crate::model::Use| {
            let first: usize = common.limits[..part.limit].iter().map(|limit| limit.size).sum();
            let entries = first..first + common.limits[part.limit].size;
            Usage { axes: part.axes().collect(), table: part.table.clone(), entries }
        };
        let ports = Ports::new(&part.place, seat)?;
        Ok(Self {
            bounds: Bounds::of(&common.limits),
            has_public: common.has_public,
            utilities: expectation::tables(&part.subnet, part.objective)?,
            uses: part.subnet.uses.iter().map(usage).collect(),
            random: seat.stream("prices"),
            above: ports.parent.map(|port| Ports::says(port, seat)).transpose()?,
            below: ports
                .children
                .iter()
                .map(|&p| Ports::says(p, seat))
                .collect::<Result<_, _>>()?,
            ports,
            part,
        })
    }

    fn goes_up(&self, variable: Var) -> bool {
        self.above.as_ref().is_some_and(|says| says.get(variable).is_some())
    }

    /// The variables that it holds and no link carries.
    pub fn private(&self) -> impl Iterator<Item = &Variable> {
        let is_carried =
            |id| self.above.iter().chain(&self.below).any(|says| says.get(id).is_some());
        self.part.variables.iter().filter(move |variable| !is_carried(variable.id))
    }

    /// The values of the public variables that it settles.
    pub fn public(&self, design: &Positions) -> Vec<(Var, i32)> {
        let carried = self.below.iter().flat_map(Interface::variables);
        let settled = carried.filter(|v| !self.goes_up(v.id) && ![REPLICA, ENTRY].contains(&v.id));
        let mut values: Vec<_> =
            settled.map(|variable| (variable.id, design.value(variable))).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Its utilities and constraints, with what it pays for its uses.
    pub fn priced(&self, prices: &[f64]) -> Vec<Table> {
        let payments = self.uses.iter().map(|usage| usage.priced(prices));
        self.utilities.iter().cloned().chain(payments).collect()
    }

    /// Collect and distribute, for so many `replicas` at once. Tables may have an axis for those.
    ///
    /// `bias` may give one more table for each variable that this agent settles.
    pub async fn solve(
        &self,
        links: &mut Links,
        mut tables: Vec<Table>,
        replicas: usize,
        bias: impl FnMut(Axis) -> Option<Table>,
    ) -> Result<Vec<Positions>, Stop> {
        tables.extend(receive_tables(links, &self.ports.children).await?.into_iter().flatten());
        let stays = |id| id == REPLICA || self.goes_up(id);
        let mut going: Vec<_> =
            tables.iter().flat_map(Table::axes).filter(|a| !stays(a.0)).collect();
        going.sort_unstable();
        going.dedup();
        tables.extend(going.into_iter().filter_map(bias));
        let mut buckets = Buckets::default();
        let strategy = Strategy { check_numbers: false, ..self.part.strategy.clone() };
        buckets.maximise(&mut tables, stays, &strategy)?;
        links.send(0, self.ports.parent.as_slice(), &Message::Tables(tables));
        links.advance(1);

        let mut designs = vec![Positions::default(); replicas];
        if let Some(parent) = self.ports.parent {
            let told = links.receive_from(parent).await.ok_or(Stop::Lost)?;
            for (id, column) in told.rows().ok_or(Stop::Lost)?.columns() {
                designs
                    .iter_mut()
                    .zip(&**column)
                    .for_each(|(design, &at)| design.set(*id, at.into()));
            }
        }
        for (replica, design) in designs.iter_mut().enumerate() {
            design.set(REPLICA, replica);
            for (axis, tables) in buckets.iter().rev() {
                design.set(axis.0, design.best_state(tables, axis));
            }
        }
        for (&child, says) in self.ports.children.iter().zip(&self.below) {
            let column =
                |&id: &Var| (id, designs.iter().map(|design| design.get(id) as u16).collect());
            let columns = says.scope().iter().filter(|&&id| id != ENTRY).map(column);
            links.send(0, &[child], &Message::Rows(Rows::new(columns, vec![])));
        }
        links.advance(1);
        Ok(designs)
    }

    /// What it uses of each entry in one design, and the terms of its utility.
    pub fn evaluate(&self, design: &Positions) -> (Vec<f64>, Vec<f64>) {
        let mut totals = vec![0.0; self.bounds.len()];
        self.uses
            .iter()
            .for_each(|usage| add(&mut totals[usage.entries.clone()], usage.at(design)));
        (totals, self.utilities.iter().map(|table| table.at(|id| design.get(id))).collect())
    }

    /// Adds up a number for each entry, and some terms, over its subtree. It takes one wave.
    async fn add_up(
        &self,
        links: &mut Links,
        (mut totals, mut terms): (Vec<f64>, Vec<f64>),
    ) -> Result<(Vec<f64>, [f64; 2]), Stop> {
        for table in receive_tables(links, &self.ports.children).await?.iter().flatten() {
            match table.scope() {
                [] => terms.extend(table.cells()),
                _ => add(&mut totals, table.cells()),
            }
        }
        let sum = exact::sum(terms.iter().copied());
        let rest = if sum.is_finite() { exact::sum(terms.into_iter().chain([-sum])) } else { 0.0 };
        let mut tables = vec![Table::constant(sum), Table::constant(rest)];
        tables.extend(Table::checked([(ENTRY, self.bounds.len())], totals.clone()));
        links.send(0, self.ports.parent.as_slice(), &Message::Tables(tables));
        links.advance(1);
        Ok((totals, [sum, rest]))
    }

    /// What its subtree uses in a design, and what that is worth.
    pub async fn score(&self, links: &mut Links, design: &Positions) -> Result<Report, Stop> {
        let (uses, utility) = self.add_up(links, self.evaluate(design)).await?;
        Ok(Report::Design(uses, utility))
    }

    pub async fn measure(&self, links: &mut Links, prices: &[f64]) -> Result<Report, Stop> {
        let mut ranges = vec![0.0; self.bounds.len()];
        for usage in &self.uses {
            for (offset, entry) in usage.entries.clone().enumerate() {
                let [least, most] = extremes(usage.rows().map(|row| row[offset]));
                ranges[entry] += most - least;
            }
        }
        let ends = |table: &Table| extremes(table.cells().iter().copied());
        let [worst, ideal] =
            [0, 1].map(|end| self.utilities.iter().map(|t| ends(t)[end]).collect());
        let payments = self.uses.iter().map(|usage| ends(&usage.priced(prices)));
        let payments = payments.map(|[least, most]| most - least).collect();
        let choosers = self.uses.iter().filter(|usage| !usage.axes.is_empty()).count() as f64;
        let (ranges, [worst, _]) = self.add_up(links, (ranges, worst)).await?;
        let (_, [ideal, _]) = self.add_up(links, (vec![], ideal)).await?;
        let (_, [payments, _]) = self.add_up(links, (vec![], payments)).await?;
        let (_, [choosers, _]) = self.add_up(links, (vec![], vec![choosers])).await?;
        Ok(Report::Scales(Scales { ranges, worst, ideal, payments, choosers }))
    }
}

/// The tables that come from each of some neighbours, in the first wave of the present stage.
pub async fn receive_tables(links: &mut Links, ports: &[PortId]) -> Result<Vec<Vec<Table>>, Stop> {
    let tables = |(_, message)| match message {
        Message::Tables(tables) => Some(tables),
        _ => None,
    };
    let heard: Vec<_> = links.receive(0, ports).await.into_iter().filter_map(tables).collect();
    if heard.len() == ports.len() { Ok(heard) } else { Err(Stop::Lost) }
}

pub fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// The least and the greatest of the finite numbers, or zeros if there are none.
fn extremes(numbers: impl Iterator<Item = f64> + Clone) -> [f64; 2] {
    let finite = numbers.filter(|number| number.is_finite());
    [f64::min, f64::max].map(|pick| finite.clone().reduce(pick).unwrap_or(0.0))
}
