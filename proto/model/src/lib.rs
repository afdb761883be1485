//! What all parties of a sepset fleet agree on, with no sockets, clocks or threads.

mod failure;
pub mod hypertree;
mod interface;
mod message;
mod number;
mod outcome;
mod party;
mod random;
mod round;
mod rows;
mod spanning;
mod table;
mod topology;
mod variable;
mod variable_list;

pub use failure::Failure;
pub use interface::{Interface, InterfaceViolation};
pub use message::{Message, Reals, Values};
pub use number::Number;
pub use outcome::{Findings, Fired, Outcome, Status, Traffic, Verdict};
pub use party::Party;
pub use random::Stream;
pub use round::{Choices, Data, Feedback, Moment, Wave};
pub use rows::{Column, Rows};
pub use spanning::{Reachable, SpanningForest, TreeReport, TreeView};
pub use table::{CellKinds, Table};
pub use topology::{AgentId, COORDINATOR, Link, Port, PortId, Seat, Topology};
pub use variable::{Domain, Scope, Var, Variable};
pub use variable_list::VariableList;
