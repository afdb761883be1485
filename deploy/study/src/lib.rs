//! Many runs of one scenario: over settings, under random faults, or against the runtime's rules.

pub mod chaos;
pub mod conform;
pub mod sweep;
