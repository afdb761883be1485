//! Collectives: agents that each learn from a private utility, chosen so that together they raise
//! the world utility (Tumer and Agogino, "Overcoming communication restrictions in collectives").

mod difference;
mod learner;

pub use difference::{Difference, Sight, WorldUtility};
pub use learner::{Exploration, Learner};
