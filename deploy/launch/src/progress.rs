//! A progress bar, which draws only on a terminal.

use indicatif::ProgressBar;
use sepset_link::actor::Notice;

use crate::terminal::progress;

#[derive(Default)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn show(&mut self, notice: &Notice) {
        if let Notice::Progress(done, steps @ 2..) = *notice {
            self.0.get_or_insert_with(|| progress(steps.into(), "steps")).set_position(done.into());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
