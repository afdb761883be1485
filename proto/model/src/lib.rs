//! What all parties of a sepset fleet agree on, with no sockets, clocks or threads.

pub mod actor;
pub mod congestion;
pub mod delivery;
pub mod design;
pub mod expedition;
pub mod fault;
pub mod hypertree;
mod interface;
mod message;
mod outcome;
pub mod pages;
pub mod protocol;
mod random;
mod round;
pub mod supervisor;
mod table;
mod topology;
pub mod trace;
mod variable;

pub use interface::{Interface, Trespass};
pub use message::{Message, Values};
pub use outcome::{Outcome, Status, Traffic, Verdict};
pub use random::Stream;
pub use round::{Choices, Data, Failure, Feedback, Moment, Wave};
pub use table::{Census, Table};
pub use topology::{AgentId, COORDINATOR, Link, Port, PortId, Seat, Topology};
pub use variable::{Domain, Scope, Var, Variable};
