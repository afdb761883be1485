//! One module for each command.

pub mod cert;
pub mod chaos;
pub mod check;
pub mod conform;
pub mod deploy;
pub mod diff;
pub mod fault;
pub mod gather;
pub mod health;
pub mod image;
pub mod init;
pub mod report;
pub mod role;
pub mod run;
pub mod sweep;
pub mod trace;
pub mod verify;
pub mod watch;
pub mod worker;
