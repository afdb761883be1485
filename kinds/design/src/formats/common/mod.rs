//! What the formats have in common.

mod cells;
mod formula;
mod placement;
mod problem;
mod quota;
mod states;
mod words;
mod xml;

pub use cells::{
    Bound, ILLEGAL, Scope, advance, check_range, extend_scope, mark_illegal, sizes, when,
};
pub use formula::{Argument, Formula, Meaning};
pub use problem::{Heading, Problem};
pub use quota::Quota;
pub use states::{Declared, Interpret, States, parse_range};
pub use words::Words;
pub use xml::{Element, Xml, root_name};
