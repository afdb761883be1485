//! The variables that a link may carry, and the check that holds messages to them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Message, Reals, Rows, Scope, Table, Values, Var, Variable};

/// The variables that may cross a link in one direction: its sepset. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Variable>", into = "Vec<Variable>")]
pub struct Interface(Arc<Declared>);

#[derive(Debug, PartialEq)]
struct Declared {
    variables: Vec<Variable>,
    scope: Scope,
    ranges: Vec<(i32, i32)>,
}

/// Why a message may not cross a link.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InterfaceViolation {
    /// It names a variable that the link does not carry.
    #[error("it names variable {}, which is outside the link's interface", .0.0)]
    Outside(Var),
    /// A value or an axis does not fit its variable.
    #[error("it does not fit the domain of `{0}`")]
    Domain(Arc<str>),
    /// It is not a well-formed message.
    #[error("{0}")]
    Malformed(&'static str),
    /// The link carries nothing in this direction, or there is no such link.
    #[error("no link runs that way")]
    NoLink,
}

impl Interface {
    /// An interface of these variables, which it keeps in the order of their numbers.
    pub fn new(variables: impl IntoIterator<Item = Variable>) -> Self {
        let mut variables: Vec<_> = variables.into_iter().collect();
        variables.sort_by_key(|v| v.id);
        variables.dedup_by_key(|v| v.id);
        let scope = variables.iter().map(|v| v.id).collect();
        let ranges = variables.iter().map(|v| v.domain.range().into_inner()).collect();
        Self(Arc::new(Declared { variables, scope, ranges }))
    }

    /// The variables, in the order of their numbers.
    pub fn variables(&self) -> &[Variable] {
        &self.0.variables
    }

    /// Their numbers.
    #[inline]
    pub fn scope(&self) -> &Scope {
        &self.0.scope
    }

    /// The variable with this number, if the link carries it.
    pub fn get(&self, id: Var) -> Option<&Variable> {
        self.0.scope.binary_search(&id).ok().map(|i| &self.0.variables[i])
    }

    /// Whether the two are clones of one interface, so that one check serves both.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// A message that gives every variable of the interface a value, in order.
    #[inline(always)]
    pub fn fill(&self, values: &[i32]) -> Message {
        Message::Values(Values {
            scope: self.scope().clone(),
            values: SmallVec::from_slice(values),
        })
    }

    /// Checks that a message speaks only of these variables, and within their domains.
    #[inline(always)]
    pub fn admit(&self, message: &Message) -> Result<(), InterfaceViolation> {
        match message {
            Message::Values(values) if self.filled_by(values) => Ok(()),
            Message::Values(values) => self.admit_values(values),
            Message::Reals(reals) => self.admit_reals(reals),
            Message::Variables(list) => {
                match list.named().iter().find(|&&id| self.get(id).is_none()) {
                    Some(&id) => Err(InterfaceViolation::Outside(id)),
                    None => Ok(()),
                }
            }
            Message::Tables(tables) => self.admit_tables(tables),
            Message::Rows(rows) => self.admit_rows(rows),
            Message::Sealed(_) => Ok(()),
        }
    }

    /// Checks a table's axes alone, which a receiver does before it makes room for the cells.
    pub fn admit_axes(
        &self,
        axes: impl Iterator<Item = (Var, usize)>,
    ) -> Result<(), InterfaceViolation> {
        let mut scope = SmallVec::<[Var; 8]>::new();
        for (id, size) in axes {
            let variable = self.get(id).ok_or(InterfaceViolation::Outside(id))?;
            if variable.domain.size() != size || variable.is_real() {
                return Err(InterfaceViolation::Domain(variable.name.clone()));
            }
            scope.push(id);
        }
        distinct(&scope)
    }

    /// The common case, without a search for each variable.
    #[inline(always)]
    fn filled_by(&self, Values { scope, values }: &Values) -> bool {
        let Declared { scope: declared, ranges, .. } = &*self.0;
        (Arc::ptr_eq(scope, declared) || scope == declared)
            && values.len() == ranges.len()
            && values.iter().zip(ranges).fold(true, |ok, (x, (lo, hi))| ok & (lo <= x) & (x <= hi))
    }

    fn admit_values(&self, values: &Values) -> Result<(), InterfaceViolation> {
        if values.scope.len() != values.values.len() {
            return Err(InterfaceViolation::Malformed(
                "its values do not pair up with its variables",
            ));
        }
        for (id, value) in values.iter() {
            let variable = self.get(id).ok_or(InterfaceViolation::Outside(id))?;
            if !variable.domain.range().contains(&value) {
                return Err(InterfaceViolation::Domain(variable.name.clone()));
            }
        }
        distinct(&values.scope)
    }

    fn admit_reals(&self, reals: &Reals) -> Result<(), InterfaceViolation> {
        for (id, number) in reals.iter() {
            let variable = self.get(id).ok_or(InterfaceViolation::Outside(id))?;
            let whole = number as i32;
            let is_state = f64::from(whole) == number && variable.domain.range().contains(&whole);
            if !(is_state || variable.is_real() && number.is_finite()) {
                return Err(InterfaceViolation::Domain(variable.name.clone()));
            }
        }
        distinct(&reals.iter().map(|(id, _)| id).collect::<SmallVec<[Var; 8]>>())
    }

    fn admit_rows(&self, rows: &Rows) -> Result<(), InterfaceViolation> {
        for (id, column) in rows.columns() {
            let variable = self.get(*id).ok_or(InterfaceViolation::Outside(*id))?;
            let last = column.iter().fold(0, |last, &position| position.max(last));
            if usize::from(last) >= variable.domain.size() {
                return Err(InterfaceViolation::Domain(variable.name.clone()));
            }
        }
        if !rows.utilities().iter().fold(true, |valid, &x| valid & (x < f64::INFINITY)) {
            return Err(InterfaceViolation::Malformed("a utility is NaN or positive infinity"));
        }
        distinct(&rows.columns().iter().map(|&(id, _)| id).collect::<SmallVec<[Var; 8]>>())
    }

    fn admit_tables(&self, tables: &[Table]) -> Result<(), InterfaceViolation> {
        tables.iter().try_for_each(|table| self.admit_table(table))
    }

    fn admit_table(&self, table: &Table) -> Result<(), InterfaceViolation> {
        self.admit_axes(table.axes())?;
        let valid = !table.cell_kinds().invalid;
        valid
            .then_some(())
            .ok_or(InterfaceViolation::Malformed("a cell is NaN or positive infinity"))
    }
}

fn distinct(scope: &[Var]) -> Result<(), InterfaceViolation> {
    if scope.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    let mut sorted = scope.to_vec();
    sorted.sort_unstable();
    let distinct = sorted.is_sorted_by(|a, b| a < b);
    distinct.then_some(()).ok_or(InterfaceViolation::Malformed("it names a variable twice"))
}

impl From<Vec<Variable>> for Interface {
    fn from(variables: Vec<Variable>) -> Self {
        Self::new(variables)
    }
}

impl From<Interface> for Vec<Variable> {
    fn from(interface: Interface) -> Self {
        interface.variables().to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interface() -> Interface {
        Interface::new([
            Variable::integer(Var(4), "count", 0..=9),
            Variable::with_states(Var(1), "voltage", ["36V", "48V"]),
        ])
    }

    fn values(pairs: &[(u32, i32)]) -> Message {
        Message::Values(pairs.iter().map(|&(v, x)| (Var(v), x)).collect())
    }

    fn table(axes: &[(u32, usize)], fill: f64) -> Message {
        let cells = vec![fill; axes.iter().map(|axis| axis.1).product()];
        Message::Tables(vec![Table::new(axes.iter().map(|&(v, n)| (Var(v), n)), cells)])
    }

    fn rows(columns: &[(u32, [u16; 2])], utilities: &[f64]) -> Message {
        let columns = columns.iter().map(|&(id, positions)| (Var(id), positions.into()));
        Message::Rows(Rows::new(columns, utilities.into()))
    }

    #[test]
    fn holds_rows_to_the_same_variables_and_domains() {
        let admit = |message| interface().admit(&message);
        assert_eq!(admit(rows(&[(4, [9, 0]), (1, [0, 1])], &[1.0, f64::NEG_INFINITY])), Ok(()));
        assert_eq!(admit(rows(&[(2, [0, 0])], &[])), Err(InterfaceViolation::Outside(Var(2))));
        let beyond = InterfaceViolation::Domain("voltage".into());
        assert_eq!(admit(rows(&[(1, [0, 2])], &[])), Err(beyond));
        assert!(admit(rows(&[(1, [0, 1]), (1, [0, 1])], &[])).is_err());
        assert!(admit(rows(&[], &[f64::NAN])).is_err());
    }

    #[test]
    fn admits_any_part_of_the_interface_in_any_order() {
        let whole = interface().fill(&[1, 9]);
        let illegal = table(&[(4, 10), (1, 2)], f64::NEG_INFINITY);
        for message in [whole, illegal, values(&[(4, 0), (1, 0)]), values(&[]), table(&[], 1.0)] {
            assert_eq!(interface().admit(&message), Ok(()));
        }
    }

    #[test]
    fn a_real_variable_takes_any_finite_number_and_is_in_no_table() {
        let count = Variable::integer(Var(4), "count", 0..=9);
        let interface = Interface::new([Variable::real(Var(0), "bid"), count]);
        let reals =
            |bid, count| Message::Reals([(Var(0), bid), (Var(4), count)].into_iter().collect());
        assert_eq!(interface.admit(&reals(-1e300, 9.0)), Ok(()));
        for (message, name) in [
            (reals(f64::NAN, 0.0), "bid"),
            (reals(f64::INFINITY, 0.0), "bid"),
            (reals(0.5, 0.5), "count"),
            (reals(0.5, 10.0), "count"),
            (values(&[(0, 0)]), "bid"),
            (table(&[(0, 1)], 0.0), "bid"),
        ] {
            assert_eq!(interface.admit(&message), Err(InterfaceViolation::Domain(name.into())));
        }
    }

    #[test]
    fn refuses_everything_else() {
        let twice = InterfaceViolation::Malformed("it names a variable twice");
        let cases = [
            (values(&[(1, 0), (2, 0)]), InterfaceViolation::Outside(Var(2))),
            (table(&[(1, 2), (7, 2)], 0.0), InterfaceViolation::Outside(Var(7))),
            (interface().fill(&[1, 10]), InterfaceViolation::Domain("count".into())),
            (table(&[(1, 3)], 0.0), InterfaceViolation::Domain("voltage".into())),
            (table(&[(1, 2), (1, 2)], 0.0), twice.clone()),
            (values(&[(4, 1), (1, 1), (4, 2)]), twice),
            (
                table(&[], f64::NAN),
                InterfaceViolation::Malformed("a cell is NaN or positive infinity"),
            ),
        ];
        for (message, violation) in cases {
            assert_eq!(interface().admit(&message), Err(violation));
        }
    }
}
