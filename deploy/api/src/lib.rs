//! All that a kind of scenario is built on. The `sepset` crate re-exports every item here.
//!
//! It is a crate of its own because `sepset` depends on the built-in kinds, which therefore cannot
//! depend on `sepset`. They get nothing here that another program's kinds do not.

pub use sepset_agent::engine::{Assumption, Engine, GraphEngine, Offer, Solution};
pub use sepset_agent::{
    Exchange, Heard, Next, Outbox, Policy, Progress, Wait, collectives, engine,
};
pub use sepset_coordinator::{Dealer, World};
pub use sepset_link::actor::Timing;
pub use sepset_link::fault::{
    Chance, ConnectivityLog, Fault, FaultKind, Length, LinkQuality, LinkScope, Links, Period,
    Thinking,
};
pub use sepset_model::hypertree::{Place, SplitVariable, rooted, rooted_at, running_intersection};
pub use sepset_model::{
    AgentId, COORDINATOR, CellKinds, Choices, Column, Data, Domain, Failure, Feedback, Findings,
    Fired, Interface, InterfaceViolation, Link, Message, Moment, Number, Outcome, Party, Port,
    PortId, Reachable, Reals, Rows, Scope, Seat, SpanningForest, Status, Stream, Table, Topology,
    Traffic, TreeReport, TreeView, Values, Var, Variable, VariableList, Verdict, Wave,
};
pub use sepset_scenario::{
    Agreement, Budget, DecimalMark, Document, Example, File, Files, Fleet, Input, Joining, Kind,
    Kinds, Limits, MOST_DEPTH, Node, Numbers, Plan, Position, Refusal, Row, Scenario, Sharing,
    Sheet, Source, WorldView, check_agent_name, check_name, command, compose, composed,
    exact_float, examples, faults, folded, graph, keys, listed, nearest, parse_number, quoted,
    suggest,
};
/// The generated code of the gRPC package `sepset.v1`.
#[cfg(feature = "grpc")]
pub use sepset_wire::v1;
